"""Verticals: k-means groups of clients that use the API alike, each described by its endpoints."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_FITTED_ROWS = 50_000
_NAMED, _WORTH_NAMING = 3, 0.1  # a description names up to three endpoints with a tenth of the requests


@dataclass(frozen=True)
class Verticals:
    """Verticals are numbered from 1, the largest first."""

    labels: np.ndarray  # of each client
    shares: pd.DataFrame  # a row a vertical: its typical member's share of requests to each endpoint
    summary: pd.DataFrame  # vertical, clients, labelled, fraud, fraud_share, endpoints


def find_verticals(counts: pd.DataFrame, y: np.ndarray, k: int = 20, seed: int = 0) -> Verticals:
    """Group clients by their mix of requests. `y` (1, 0, or anything else for unknown) only describes groups.

    On raw counts a few giants take every centre. Square roots of shares ignore volume, and give rarely used
    endpoints a say.
    """
    from sklearn.cluster import KMeans

    values = counts.to_numpy(np.float32)
    shares = values / np.maximum(values.sum(axis=1, keepdims=True), 1)
    points = np.sqrt(shares)
    fitted = points[np.random.default_rng(seed).permutation(len(points))[:_FITTED_ROWS]]
    k = min(k, len(np.unique(fitted.round(3), axis=0)))
    found = KMeans(k, n_init=3, random_state=seed).fit(fitted).predict(points)
    labels = 1 + np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
    typical = pd.DataFrame(shares, columns=counts.columns).groupby(labels).mean().astype(float)
    members = pd.DataFrame(
        {"vertical": labels, "clients": 1, "labelled": np.isin(y, (0, 1)), "fraud": y == 1}
    )
    summary = members.groupby("vertical", as_index=False).sum()
    summary["fraud_share"] = summary["fraud"] / summary["labelled"].where(summary["labelled"] > 0)
    summary["endpoints"] = [_describe(row) for _, row in typical.iterrows()]
    return Verticals(labels, typical, summary)


def _describe(shares: pd.Series) -> str:
    top = shares.nlargest(_NAMED)
    top = top[top >= min(_WORTH_NAMING, top.iloc[0])]
    return ", ".join(f"{str(name).replace('_', ' ', 1)} {share:.0%}" for name, share in top.items())

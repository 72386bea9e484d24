"""How much of each cluster is fraud, from training labels alone, and which eps separates best."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fraudlab.density.layout import Placement
from fraudlab.density.tree import DensityTree
from fraudlab.metrics import Confusion, ratio, shrunk_log_odds, wilson

STEPS = 60


@dataclass(frozen=True)
class ClusterCounts:
    """Labelled training clients by cluster, fold and class. Row 0 is noise; cluster c is row c + 1."""

    counts: np.ndarray

    @classmethod
    def of(
        cls,
        cluster: np.ndarray,
        cell: np.ndarray,
        folds: int,
        clusters: int,
        clients: np.ndarray | None = None,
    ) -> ClusterCounts:
        """`cell` is 2 × fold + label. Each entry stands for one client, or for as many as `clients`."""
        counts = np.bincount((cluster + 1) * (2 * folds) + cell, clients, (clusters + 1) * 2 * folds)
        return cls(counts.astype(np.int64, copy=False).reshape(-1, folds, 2))

    @cached_property
    def seen(self) -> np.ndarray:
        """The counts without each fold in turn, and last with every fold, which fold -1 indexes."""
        total = self.counts.sum(axis=1, keepdims=True)
        return np.concatenate([total - self.counts, total], axis=1)

    def flagged(self, threshold: float) -> np.ndarray:
        """By cluster and fold, as in `seen`. Noise is never flagged, nor a cluster with no known fraud."""
        fraud = self.seen[..., 1]
        flagged = (fraud > 0) & (ratio(fraud, self.seen.sum(axis=2)) >= threshold)
        flagged[0] = False
        return flagged

    def log_odds(self) -> np.ndarray:
        """By cluster and fold: the log odds of fraud, shrunk towards the overall rate; 0 is that rate."""
        rate = (self.seen[..., 1].sum(axis=0) + 0.5) / (self.seen.sum(axis=(0, 2)) + 1)
        return shrunk_log_odds(self.seen, rate)

    def flagged_purity(self, threshold: float) -> np.ndarray:
        """The purity of each flagged cluster, and NaN for the others."""
        return np.where(self.flagged(threshold), ratio(self.seen[..., 1], self.seen.sum(axis=2)), np.nan)

    def out_of_fold(self, threshold: float) -> Confusion:
        """Each training client judged by the purity that the other folds give its cluster."""
        flagged = self.flagged(threshold)[:, :-1]
        (fp, tp), (tn, fn) = (self.counts[rows].sum(axis=0).tolist() for rows in (flagged, ~flagged))
        return Confusion(tp, fp, fn, tn)


@dataclass(frozen=True)
class LabelledRows:
    """The labelled training clients, ready for counting."""

    rows: np.ndarray
    cell: np.ndarray
    folds: int

    @classmethod
    def of(cls, labels: np.ndarray, folds: np.ndarray) -> LabelledRows:
        rows = np.flatnonzero(folds >= 0)
        return cls(rows, 2 * folds[rows].astype(np.int32) + labels[rows], max(int(folds.max()) + 1, 1))


@dataclass(frozen=True)
class Sweep:
    """Label counts for each of a range of eps, so that a new purity threshold needs no new cut."""

    eps: np.ndarray
    label_counts: tuple[ClusterCounts, ...]
    cohesion: np.ndarray  # the entropy of cluster sizes, times the share clustered: a guide with no labels

    @classmethod
    def of(cls, tree: DensityTree, placement: Placement, known: LabelledRows) -> Sweep:
        steps = np.unique([float(f"{eps:.3g}") for eps in np.geomspace(*tree.eps_range(), STEPS)])
        # In a draft, many clients share a point.
        clients = np.bincount(placement.point_of[known.rows] * (2 * known.folds) + known.cell)
        points, cell = np.divmod(np.flatnonzero(clients), 2 * known.folds)
        clients, label_counts, cohesion = clients[clients > 0].astype(float), [], []
        for eps in steps:
            cut = tree.cut(eps)
            label_counts.append(ClusterCounts.of(cut[points], cell, known.folds, int(cut.max()) + 1, clients))
            sizes = np.bincount(cut + 1)[1:]
            shares = sizes / max(int(sizes.sum()), 1)
            cohesion.append(-(shares * np.log(shares)).sum() * (sizes.sum() / len(cut)) ** 8)
        return cls(steps, tuple(label_counts), np.array(cohesion))

    def scores(self, purity: float) -> pd.DataFrame:
        """Out-of-fold precision, recall and F1 at each eps."""
        results = [counts.out_of_fold(purity) for counts in self.label_counts]
        rates = {
            name: [getattr(result, name) for result in results] for name in ("precision", "recall", "f1")
        }
        return pd.DataFrame({"eps": self.eps, **rates})

    def best(self, scores: pd.DataFrame) -> float:
        """The eps with the best F1, the middle one among equals; with nothing to go on, the most cohesive."""
        merit = scores["f1"].to_numpy() if scores["f1"].any() else self.cohesion
        equals = np.flatnonzero(merit == merit.max())
        return float(self.eps[equals[len(equals) // 2]])


@dataclass(frozen=True)
class Clusters:
    """Every client's cluster, numbered from the largest among the points of the tree; noise is -1."""

    labels: np.ndarray
    of_references: np.ndarray
    label_counts: ClusterCounts

    @classmethod
    def of(
        cls,
        tree: DensityTree,
        eps: float | None,
        hdbscan: np.ndarray | None,
        placement: Placement,
        known: LabelledRows,
    ) -> Clusters:
        """DBSCAN's clusters at `eps`, unless HDBSCAN's are given."""
        cut = tree.cut(eps or 0.0) if hdbscan is None else hdbscan
        sizes = np.bincount(cut + 1)[1:]
        rank = np.r_[np.argsort(np.argsort(-sizes, kind="stable")), -1].astype(np.int32)
        labels = rank.take(cut).take(placement.point_of)
        return cls(
            labels,
            rank[cut[placement.reference_point]],
            ClusterCounts.of(labels.take(known.rows), known.cell, known.folds, len(sizes)),
        )

    def flags(self, folds: np.ndarray, threshold: float) -> np.ndarray:
        """For each client; a training client's cluster is judged by the other folds."""
        return self.label_counts.flagged(threshold)[self.labels + 1, folds]

    @cached_property
    def sizes(self) -> np.ndarray:
        """Noise first, then each cluster."""
        return np.bincount(self.labels + 1, minlength=len(self.label_counts.counts))

    def table(self, threshold: float) -> pd.DataFrame:
        """One row a cluster. Purity is the fraud share of its labelled training clients."""
        fraud, labelled = self.label_counts.seen[:, -1, 1], self.label_counts.seen[:, -1].sum(axis=1)
        purity = np.where(labelled > 0, ratio(fraud, labelled), np.nan)
        judged = (self.label_counts.counts * self.label_counts.flagged(threshold)[:, :-1, None]).sum(axis=1)
        low, high = wilson(fraud, labelled)
        table = {
            "cluster": np.arange(-1, len(fraud) - 1),
            "size": self.sizes,
            "labelled": labelled,
            "fraud": fraud,
            "purity": purity,
            "low": low,
            "high": high,
            "lift": ratio(purity, ratio(fraud.sum(), labelled.sum())),
            "share_of_fraud": ratio(fraud, fraud.sum()),
            "flagged": self.label_counts.flagged(threshold)[:, -1],
            "caught": judged[:, 1],  # out of fold, so that these two add up to the confusion matrix
            "wrongly_flagged": judged[:, 0],
        }
        return pd.DataFrame(table).iloc[1:].reset_index(drop=True)

    def complaint(self) -> str | None:
        """What to try, if this cut is of no use."""
        if self.sizes[0] >= 0.95 * len(self.labels):
            amount = "Every" if len(self.sizes) == 1 else "Almost every"
            return f"{amount} client is noise here. Raise eps or lower minPts."
        if self.sizes[1:].max() >= 0.95 * len(self.labels):
            return "One cluster swallows almost everything. Lower eps to split it."
        return None


def summary(table: pd.DataFrame) -> str:
    """A cluster table in one sentence."""
    flagged = table[table["flagged"]]
    if not table["labelled"].any():
        return f"The clients form {len(table):,} clusters. With no labels, none has a purity yet."
    if flagged.empty:
        return (
            f"None of the {len(table):,} clusters is pure enough to flag. Lower the purity threshold, or eps."
        )
    are, hold = (
        ("is flagged. It is", "holds") if len(flagged) == 1 else ("are flagged. Together they are", "hold")
    )
    return (
        f"{len(flagged):,} of {len(table):,} clusters {are} "
        f"{flagged['fraud'].sum() / flagged['labelled'].sum():.0%} fraud, "
        f"and {hold} {flagged['share_of_fraud'].sum():.0%} of all known fraud."
    )

"""The service that gets most of a client's requests, from its counts by endpoint."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

DOMINANT_SHARE = 0.7
_COUNT_COLUMN = re.compile(
    r"(?:GET|PUT|POST|PATCH|DELETE|HEAD|OPTIONS)[_ ]/?(?:api/)?(?:v\d+[/_])?([^/_ ]+)", re.I
)


def services_of(columns: Iterable[str]) -> dict[str, list[str]]:
    """Columns named `GET_<endpoint>` and the like, grouped by the endpoint's first segment."""
    services = defaultdict(list)
    for column in columns:
        if found := _COUNT_COLUMN.match(column):
            services[found[1].lower()].append(column)
    return dict(services)


def service_shares(frame: pd.DataFrame, services: dict[str, list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Each client's share of requests by service, and its total."""
    counts = np.column_stack(
        [sum(frame[c].fillna(0).to_numpy(float) for c in columns) for columns in services.values()]
    )
    total = sum(counts.T)
    return counts / np.where(total > 0, total, 1)[:, None], np.asarray(total)


def service_class(frame: pd.DataFrame, services: dict[str, list[str]]) -> np.ndarray:
    """The service with more than 70% of each client's requests, or "" where there is none."""
    shares, _ = service_shares(frame, services)
    return np.where(shares.max(axis=1) > DOMINANT_SHARE, np.array(list(services))[shares.argmax(axis=1)], "")

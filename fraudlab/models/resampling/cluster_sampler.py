"""What the two clustering over-samplers share: cluster a class, then invent rows around each cluster."""

from abc import abstractmethod
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval


class ClusterOverSampler(BaseOverSampler):
    """Shares the new rows among a class's clusters in proportion to their size."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseOverSampler._parameter_constraints,
        "n_clusters": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(self, *, sampling_strategy: Any = "auto", random_state: Any = None, n_clusters: int = 8):
        super().__init__(sampling_strategy=sampling_strategy)
        self.random_state = random_state
        self.n_clusters = n_clusters

    @abstractmethod
    def _cluster(self, rows: np.ndarray, n_clusters: int, rng: np.random.RandomState) -> np.ndarray:
        """The cluster number of each row."""

    @abstractmethod
    def _offsets(self, spread: np.ndarray, count: int, rng: np.random.RandomState) -> np.ndarray:
        """`count` new rows relative to a centroid, given the members' own offsets from it."""

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        rng = check_random_state(self.random_state)
        dtype = X.dtype if X.dtype.kind == "f" else np.float64
        blocks, labels = [X], [y]
        for label, count in self.sampling_strategy_.items():
            if count:
                rows = X[y == label].toarray() if sparse.issparse(X) else X[y == label]
                blocks.append(self._invent(rows.astype(np.float64, order="C"), count, rng).astype(dtype))
                labels.append(np.full(count, label, dtype=y.dtype))
        stacked = sparse.vstack(blocks, format=X.format) if sparse.issparse(X) else np.vstack(blocks)
        return stacked, np.concatenate(labels)

    def _invent(self, rows: np.ndarray, count: int, rng: np.random.RandomState) -> np.ndarray:
        # A cluster of one has no extent to draw from, so a small class gets fewer clusters.
        n_clusters = min(self.n_clusters, len(np.unique(rows, axis=0)) // 3)
        cluster_of = self._cluster(rows, n_clusters, rng) if n_clusters > 1 else np.zeros(len(rows), int)
        clusters, sizes = np.unique(cluster_of, return_counts=True)
        quotas = np.diff(np.cumsum(sizes) * count // len(rows), prepend=0)
        invented = []
        for cluster, quota in zip(clusters, quotas, strict=True):
            members = rows[cluster_of == cluster]
            centroid = members.mean(axis=0)
            invented.append(centroid + self._offsets(members - centroid, quota, rng))
        return np.vstack(invented)

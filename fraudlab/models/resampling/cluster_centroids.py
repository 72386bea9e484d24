"""imbalanced-learn's cluster centroids, averaged in double precision."""

import numpy as np
from imblearn.under_sampling import ClusterCentroids


class ClusterCentroidsSampler(ClusterCentroids):
    """A centroid has exactly the value that all its members share.

    In single precision it is a rounding error away, by an amount that depends on the number of threads. A
    tree then splits between the two, and takes every real row with that value for the rare class.
    """

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, labels = super()._fit_resample(X.astype(np.float64), y)
        return rows.astype(np.result_type(X, np.float32)), labels

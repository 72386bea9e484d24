"""K-means centroid over-sampling (Ye, Zhao and Zhan)."""

import numpy as np
from sklearn.cluster import KMeans

from fraudlab.models.resampling.cluster_sampler import ClusterOverSampler


class KMeansCentroidSampler(ClusterOverSampler):
    """Cluster the rare class by k-means; a new row is a centroid plus uniform noise.

    In each column the noise reaches one standard deviation of the cluster, so it suits any scale.
    """

    def _cluster(self, rows: np.ndarray, n_clusters: int, rng: np.random.RandomState) -> np.ndarray:
        return KMeans(n_clusters, random_state=rng).fit_predict(rows)

    def _offsets(self, spread: np.ndarray, count: int, rng: np.random.RandomState) -> np.ndarray:
        return rng.uniform(-1, 1, (count, spread.shape[1])) * spread.std(axis=0)

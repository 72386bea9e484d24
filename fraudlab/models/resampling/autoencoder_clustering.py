"""Autoencoder clustering over-sampling (Ye, Zhao and Zhan)."""

import numpy as np

from fraudlab.models.resampling.autoencoder import ClusteringAutoencoder
from fraudlab.models.resampling.cluster_sampler import ClusterOverSampler


class AutoencoderClusteringSampler(ClusterOverSampler):
    """Cluster the rare class with an autoencoder's clustering layer, and fill a ball around each cluster.

    A new row lies at a uniform direction and a uniform radius from the centroid, out to the farthest member.
    """

    def _cluster(self, rows: np.ndarray, n_clusters: int, rng: np.random.RandomState) -> np.ndarray:
        centred = rows - rows.mean(axis=0)
        centred /= centred.std()
        return ClusteringAutoencoder(rows.shape[1], rng).fit(centred, n_clusters).predict(centred)

    def _offsets(self, spread: np.ndarray, count: int, rng: np.random.RandomState) -> np.ndarray:
        directions = rng.normal(size=(count, spread.shape[1]))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return directions * rng.uniform(0, np.linalg.norm(spread, axis=1).max(), (count, 1))

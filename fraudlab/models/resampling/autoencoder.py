"""A small autoencoder with a clustering layer on its code, as in deep embedded clustering.

It is plain NumPy: it trains in less time than PyTorch takes to import, and shares a process safely with
the boosting library's OpenMP.
"""

from itertools import pairwise
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

HIDDEN, CODE = 32, 8
PRETRAIN_STEPS, REFINE_STEPS = 200, 100
BATCH, RATE = 128, 0.01
CLUSTER_WEIGHT = 0.1  # of the clustering loss beside the reconstruction loss


class ClusteringAutoencoder:
    """Input → tanh layer → code → tanh layer → output, with Student's t assignment of codes to centres."""

    def __init__(self, n_features: int, rng: np.random.RandomState):
        sizes = (n_features, HIDDEN, min(CODE, n_features), HIDDEN, n_features)
        self.weights = [rng.normal(0, np.sqrt(2 / (a + b)), (a, b)) for a, b in pairwise(sizes)]
        self.biases = [np.zeros(size) for size in sizes[1:]]
        self.centres = np.empty((0, sizes[2]))
        self.rng = rng

    def fit(self, rows: np.ndarray, n_clusters: int) -> Self:
        """Pre-train on reconstruction, start the centres by k-means, then refine everything together."""
        self._train(rows, PRETRAIN_STEPS)
        self.centres = KMeans(n_clusters, random_state=self.rng).fit(self.layers(rows)[2]).cluster_centers_
        self._train(rows, REFINE_STEPS)
        return self

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The cluster of each row."""
        return self._closeness(self.layers(rows)[2]).argmax(axis=1)

    def parameters(self) -> list[np.ndarray]:
        return [*self.weights, *self.biases, self.centres]

    def layers(self, rows: np.ndarray) -> list[np.ndarray]:
        """The input and each layer's output: the code is at index 2, the reconstruction at 4."""
        outputs = [rows]
        for index, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            linear = outputs[-1] @ weight + bias
            outputs.append(linear if index % 2 else np.tanh(linear))
        return outputs

    def gradients(self, rows: np.ndarray) -> list[np.ndarray]:
        """For each parameter, the slope of mean squared error + CLUSTER_WEIGHT × mean KL divergence."""
        outputs = self.layers(rows)
        by_code, by_centre = self._cluster_gradients(outputs[2])
        slope = 2 * (outputs[4] - rows) / rows.size
        by_weight, by_bias = [], []
        for index in (3, 2, 1, 0):
            if index == 1:
                slope = slope + by_code
            elif index % 2 == 0:
                slope = slope * (1 - outputs[index + 1] ** 2)
            by_weight.append(outputs[index].T @ slope)
            by_bias.append(slope.sum(axis=0))
            slope = slope @ self.weights[index].T
        return [*reversed(by_weight), *reversed(by_bias), by_centre]

    def _closeness(self, codes: np.ndarray) -> np.ndarray:
        return 1 / (1 + cdist(codes, self.centres, "sqeuclidean"))

    def _cluster_gradients(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pull the soft assignment towards a sharpened copy of itself, which is held fixed."""
        if not len(self.centres):
            return np.zeros_like(codes), self.centres
        closeness = self._closeness(codes)
        soft = closeness / closeness.sum(axis=1, keepdims=True)
        target = soft**2 / soft.sum(axis=0)
        target /= target.sum(axis=1, keepdims=True)
        pull = 2 * CLUSTER_WEIGHT / len(codes) * closeness * (target - soft)
        by_code = pull.sum(axis=1)[:, None] * codes - pull @ self.centres
        return by_code, pull.sum(axis=0)[:, None] * self.centres - pull.T @ codes

    def _train(self, rows: np.ndarray, steps: int) -> None:
        """Adam on random batches."""
        state = [(value, np.zeros_like(value), np.zeros_like(value)) for value in self.parameters()]
        for step in range(1, steps + 1):
            batch = rows[self.rng.randint(len(rows), size=BATCH)] if len(rows) > BATCH else rows
            rate = RATE * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
            for (value, mean, square), slope in zip(state, self.gradients(batch), strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope**2 - square)
                value -= rate * mean / (np.sqrt(square) + 1e-8)

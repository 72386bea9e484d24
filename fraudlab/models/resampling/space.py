"""The space in which samplers measure distances: no gaps, tamed tails, columns of equal spread."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

_LARGEST = np.arcsinh(np.finfo(np.float32).max / 2)


class SamplingSpace(TransformerMixin, BaseEstimator):
    """Standardised arcsinh of each column, with the mean for a gap. Raw counts would let one column rule."""

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        tamed = np.ma.masked_invalid(np.arcsinh(X, dtype=np.float64))
        self.mean_ = tamed.mean(axis=0).filled(0)
        spread = tamed.std(axis=0).filled(0)
        self.scale_ = np.where(spread > 1e-9, spread, 1)
        self.constant_ = spread <= 1e-9
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        scaled = (np.arcsinh(X, dtype=np.float64) - self.mean_) / self.scale_
        return np.nan_to_num(scaled, posinf=0, neginf=0).astype(np.float32)

    def inverse_transform(self, X: np.ndarray) -> np.ndarray:
        tamed = np.where(self.constant_, 0, X) * self.scale_ + self.mean_
        return np.sinh(tamed.clip(-_LARGEST, _LARGEST)).astype(np.float32)

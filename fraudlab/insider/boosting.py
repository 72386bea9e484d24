"""Three ways to combine weak learners, over a matrix of their scores: a row an item, higher is stranger.

AdaBoost needs labels, and the modes differ in where those come from. `consensus` has none and takes a
faded vote. `synthetic` and `feedback` both call `boost`, with made-up anomalies or an analyst's verdicts.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fraudlab.errors import UserError

MODES = ("consensus", "synthetic", "feedback")
FADING = 0.9
ROUNDS = 20
SMALLEST_ERROR = 1e-6


def consensus(scores: ArrayLike, ages: ArrayLike) -> np.ndarray:
    """Each row's mean, a column weighing `FADING ** age`. Pass booleans for the share of the vote."""
    weights = FADING ** np.asarray(ages, dtype=float)
    return np.asarray(scores, dtype=float) @ weights / weights.sum()


def least_agreeing(votes: ArrayLike, ages: ArrayLike) -> int:
    """The column to evict: least often with the faded majority, the oldest on a tie, never the newest."""
    cast, age = np.asarray(votes, dtype=bool), np.asarray(ages)
    majority = consensus(cast, age) > 0.5
    agreement = (cast == majority[:, None]).sum(axis=0).astype(float)
    agreement[age.argmin()] = np.inf
    return int(np.lexsort((-age, agreement))[0])


@dataclass(frozen=True)
class Stump:
    """A weak learner that calls an item strange when one column exceeds a threshold."""

    column: int
    threshold: float
    alpha: float


@dataclass(frozen=True)
class Booster:
    """A weighted vote of stumps. It has none if no column did better than chance."""

    stumps: tuple[Stump, ...]

    def score(self, scores: ArrayLike) -> np.ndarray:
        """From -1 (every stump says normal) to 1 (every stump says strange); above 0 is a flag."""
        matrix = np.asarray(scores, dtype=float)
        total = np.zeros(len(matrix))
        for stump in self.stumps:
            total += stump.alpha * np.where(matrix[:, stump.column] > stump.threshold, 1, -1)
        return total / (sum(stump.alpha for stump in self.stumps) or 1.0)


def boost(scores: ArrayLike, strange: ArrayLike, rounds: int = ROUNDS) -> Booster:
    """Discrete AdaBoost over thresholded columns, each class starting with half the weight."""
    matrix, positive = np.asarray(scores, dtype=float), np.asarray(strange, dtype=bool)
    if positive.all() or not positive.any():
        raise UserError("Boosting needs examples of both kinds: give at least one strange and one normal.")
    weights = np.where(positive, 0.5 / positive.sum(), 0.5 / (~positive).sum())
    order = np.argsort(matrix, axis=0, kind="stable")
    ranked = np.take_along_axis(matrix, order, axis=0)
    stumps: list[Stump] = []
    for _ in range(rounds):
        column, threshold, error = _best_cut(ranked, np.where(positive, weights, -weights)[order])
        if error >= 0.5 - SMALLEST_ERROR:
            break
        error = max(error, SMALLEST_ERROR)
        stumps.append(Stump(column, threshold, float(0.5 * np.log((1 - error) / error))))
        if error == SMALLEST_ERROR:  # nothing is wrong, so every later round would repeat this one
            break
        right = (matrix[:, column] > threshold) == positive
        weights = weights * np.exp(np.where(right, -stumps[-1].alpha, stumps[-1].alpha))
        weights /= weights.sum()
    return Booster(tuple(stumps))


def _best_cut(ranked: np.ndarray, signed: np.ndarray) -> tuple[int, float, float]:
    """Column, threshold and weighted error of the best cut between two distinct values of sorted columns."""
    normal_weight = -signed[:, 0].clip(max=0).sum()
    errors = np.where(ranked[1:] > ranked[:-1], normal_weight + signed.cumsum(axis=0)[:-1], np.inf)
    column, row = np.unravel_index(errors.T.round(12).argmin(), errors.T.shape)
    low, high = ranked[row, column], ranked[row + 1, column]
    middle = (low + high) / 2
    return int(column), float(middle if middle < high else low), float(errors[row, column])

"""How close two clients are in one respect, as the chance that a random client would be as close.

A pair's level is the number of `WINDOW`, `WINDOW`², ... that this chance does not exceed.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pandas as pd

from fraudlab.data.splits import thin
from fraudlab.features.inputs import in_chunks

WINDOW = 0.2
LEVELS = 8
CHANCES = WINDOW ** np.arange(1, LEVELS + 1)
REFERENCES = 375  # enough to tell the third level
RESOLVED = 3


class Closeness(Protocol):
    def levels(self, first: np.ndarray, second: np.ndarray) -> np.ndarray: ...


def level_of(chance: np.ndarray) -> np.ndarray:
    return (np.log(np.maximum(chance, CHANCES[-1] / 2)) / np.log(WINDOW)).clip(0, LEVELS).astype(np.int8)


@dataclass(frozen=True)
class InOrder:
    """Close by rank, of creation time or of id. A busy day fills many ranks, so it is no burst in itself."""

    below: np.ndarray  # how many clients come before each; NaN where it is not known
    upto: np.ndarray
    known: int

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        order = np.sort(values[~np.isnan(values)])
        below, upto = (
            np.where(np.isnan(values), np.nan, np.searchsorted(order, values, side)).astype(np.float32)
            for side in ("left", "right")
        )
        return cls(below, upto, len(order))

    def levels(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        span = np.maximum(self.upto.take(first), self.upto.take(second))
        span -= np.minimum(self.below.take(first), self.below.take(second))
        return level_of(np.nan_to_num(2 * (span - 1) / max(self.known, 1), nan=1))


@dataclass(frozen=True)
class SameValue:
    """Close by holding the same value; the rarer it is, the closer."""

    code: np.ndarray
    holders: np.ndarray  # of each client's value; 0 for a blank
    level: np.ndarray

    @classmethod
    def of(cls, hashes: np.ndarray) -> Self:
        code = pd.factorize(hashes)[0].astype(np.int32)
        holders = np.bincount(code)[code] * (hashes != 0)
        filled = max(np.count_nonzero(hashes) - 1, 1)
        return cls(code, holders, level_of(np.where(holders > 1, (holders - 1) / filled, 1)))

    @property
    def identifies(self) -> bool:
        """Most values are one client's own, as with devices and unlike countries."""
        return bool(np.count_nonzero(self.holders == 1) > 0.3 * np.count_nonzero(self.holders))

    def levels(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        levels = np.zeros(len(first), np.int8)
        same = np.flatnonzero(self.code.take(first) == self.code.take(second))
        levels[same] = self.level[first[same]]
        return levels


@dataclass(frozen=True)
class Alike:
    """Close in a space. Each client has its own radii, since a crowded region makes everyone near."""

    points: np.ndarray
    radii: np.ndarray  # squared, one for each level

    @classmethod
    def of(cls, points: np.ndarray) -> Self:
        sample = points[thin(np.arange(len(points)), REFERENCES)]
        ranks = (CHANCES[:RESOLVED] * len(sample)).astype(int)

        def radii(rows: np.ndarray) -> np.ndarray:
            part = points[rows]
            squares = part @ (-2 * sample.T)
            squares += np.square(sample).sum(axis=1)
            squares.partition(ranks[0])
            squares = np.sort(squares[:, : ranks[0] + 1])[:, ranks]
            return squares + np.square(part).sum(axis=1, keepdims=True) - 1e-4  # so that a tie is outside

        return cls(points, in_chunks(radii, np.arange(len(points))))

    def levels(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        def part(pairs: np.ndarray) -> np.ndarray:
            own, other = first[pairs], second[pairs]
            gaps = self.points.take(own, axis=0)  # `take` is several times as fast as an index
            gaps -= self.points.take(other, axis=0)
            squares = np.einsum("pd,pd->p", gaps, gaps)
            return np.sum([squares < radius for radius in self.radii.take(own, axis=0).T], 0, np.int8)

        return in_chunks(part, np.arange(len(first)))

"""What a transformer does between its matrix products, compiled so that each token is handled in the cache.

Every kernel treats each row on its own, which is why a vector cannot depend on its batch.
"""

import math

import numpy as np
from numba import njit

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")

_EDGE = np.float32(4.5)  # the normal distribution is complete beyond this


def _normal_series() -> tuple[np.float32, ...]:
    """(Φ(x) − ½) / x as a polynomial in 2(x / edge)² − 1, highest power first. `math.erf` is not SIMD."""

    def ratio(t: float) -> float:
        x = float(_EDGE) * math.sqrt((t + 1) / 2)
        return math.erf(x / math.sqrt(2)) / 2 / x

    chebyshev = np.polynomial.chebyshev
    return tuple(chebyshev.cheb2poly(chebyshev.chebinterpolate(np.vectorize(ratio), 10))[::-1].astype("f"))


_SERIES = _normal_series()


@compiled
def to_bytes(x: np.ndarray, centre: np.ndarray, gain: np.ndarray) -> tuple[np.ndarray, ...]:
    """`(x - centre) * gain` as `low + step * bytes`, each row on a scale of its own."""
    rounded, lows, steps = np.empty(x.shape, np.uint8), np.empty_like(x[:, 0]), np.empty_like(x[:, 0])
    row = np.empty_like(centre)
    for i in range(len(x)):
        low = high = np.float32(0)
        for j in range(len(row)):
            value = row[j] = (x[i, j] - centre[j]) * gain[j]
            low = value if value < low else low
            high = value if value > high else high
        lows[i], steps[i] = low, (high - low) / 255 + 1e-12
        levels = np.float32(1 / steps[i])
        for j in range(len(row)):
            rounded[i, j] = np.int32((row[j] - low) * levels + np.float32(0.5))
    return rounded, lows, steps


@compiled
def from_sums(
    sums: np.ndarray,
    lows: np.ndarray,
    steps: np.ndarray,
    scale: np.ndarray,
    column_sums: np.ndarray,
    bias: np.ndarray,
    exact: np.ndarray,
    exact_weight: np.ndarray,
) -> np.ndarray:
    """A dense layer's output, written over the integer `sums` of bytes times weights."""
    result, row = sums.view(np.float32), np.empty_like(bias)
    for i in range(len(sums)):
        low, step = lows[i], steps[i]
        for j in range(len(row)):
            row[j] = (np.float32(sums[i, j]) * step + column_sums[j] * low) * scale[j] + bias[j]
        for k in range(len(exact_weight)):
            value = exact[i, k]
            for j in range(len(row)):
                row[j] += value * exact_weight[k, j]
        for j in range(len(row)):
            result[i, j] = row[j]
    return result


@compiled
def gelu(x: np.ndarray) -> np.ndarray:
    """x Φ(x), in place."""
    for i in range(len(x)):
        for j in range(x.shape[1]):
            inside = min(max(x[i, j], -_EDGE), _EDGE)
            t, series = inside * inside * np.float32(2 / _EDGE**2) - np.float32(1), np.float32(0)
            for term in _SERIES:
                series = series * t + term
            x[i, j] = max(x[i, j], -_EDGE) * (np.float32(0.5) + inside * series)
    return x


@compiled
def normalise(x: np.ndarray, skip: np.ndarray, gain: np.ndarray, shift: np.ndarray, eps: float) -> np.ndarray:
    """Layer normalisation of `x + skip`, written over `x`."""
    width = x.shape[1]
    for i in range(len(x)):
        total = squares = np.float32(0)
        for j in range(width):
            x[i, j] += skip[i, j]
            total += x[i, j]
        mean = np.float32(total / width)
        for j in range(width):
            squares += (x[i, j] - mean) ** 2
        factor = np.float32(1 / math.sqrt(squares / width + eps))
        for j in range(width):
            x[i, j] = (x[i, j] - mean) * factor * gain[j] + shift[j]
    return x

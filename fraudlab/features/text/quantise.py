"""Turn a dense layer into 8-bit integers while changing its output as little as possible."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky

from fraudlab.features.text.network import Rounded
from fraudlab.features.text.operators import product

_BUDGET = 127  # times an input of 255, this just fits in 16 bits
_BLOCK = 64


@dataclass(frozen=True)
class Observed:
    """`x @ weight + bias`, with the inputs it saw on the probe texts."""

    weight: np.ndarray
    bias: np.ndarray
    inputs: np.ndarray


def quantise(layer: Observed, *, smooth: bool, exact_channels: int) -> Rounded:
    """Quantise a layer, keeping its loudest input channels in float32.

    `smooth` first centres the inputs and evens them out against the weights.
    """
    mean = layer.inputs.mean(axis=0)
    centre, gain = np.zeros_like(mean), np.ones_like(mean)
    if smooth:
        spread = layer.inputs.std(axis=0)
        spread += 0.2 * np.median(spread) + 1e-12
        centre, gain = mean, np.sqrt((layer.weight.std(axis=1) + 1e-12) / spread)
    peaks = np.abs(layer.inputs - centre).max(axis=0) * gain
    exact = np.argsort(-peaks)[:exact_channels]
    scaled = np.ascontiguousarray(layer.weight) / gain[:, None]
    scaled[exact] = gain[exact] = 0
    weight, scale = to_int8(scaled, (layer.inputs - mean) * gain)
    # The bias absorbs the centring, and what rounding the weights does to the average input.
    got = ((mean - centre) * gain) @ weight * scale + mean[exact] @ layer.weight[exact]
    bias = layer.bias + mean @ layer.weight - got
    sums = weight.sum(axis=0, dtype=np.float32)
    return Rounded(product(weight), sums, centre, gain, scale, exact, layer.weight[exact], bias)


def to_int8(weight: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integer weights, and one scale a column, whose products can never overflow.

    Without VNNI, x86 adds the products of each two neighbouring inputs in 16 bits, saturating silently.
    So each pair of weights shares a budget for each sign, and the sum fits whatever the inputs are.
    """
    pairs = weight.reshape(-1, 2, weight.shape[1])
    largest = np.maximum(np.abs(weight).max(axis=0), np.abs(pairs.sum(axis=1)).max(axis=0))
    scale = np.where(largest > 0, largest / (_BUDGET - 1), 1).astype(np.float32)
    return _round(weight / scale, _feedback(inputs)), scale


def _feedback(inputs: np.ndarray) -> np.ndarray:
    """How much of each channel's rounding error each earlier channel can make up for."""
    covariance = inputs.T @ inputs
    variance = covariance.diagonal()
    np.fill_diagonal(covariance, 1.3 * variance + 1e-3 * variance.mean() + 1e-12)  # the probes are few
    factor = cholesky(covariance, lower=True, overwrite_a=True)
    return factor / factor.diagonal()


def _round(weight: np.ndarray, feedback: np.ndarray) -> np.ndarray:
    """Round channel by channel, last first, passing the error on to those that remain (GPTQ)."""
    rounded, error = np.zeros(weight.shape, np.int8), np.zeros_like(weight)
    room = np.full((len(weight) // 2, 2, weight.shape[1]), _BUDGET, weight.dtype)
    for end in range(len(weight), 0, -_BLOCK):
        start = max(end - _BLOCK, 0)
        aims = weight[start:end] + feedback[end:, start:end].T @ error[end:]
        for k in reversed(range(start, end)):
            up, down = room[k // 2]
            row = np.rint(aims[k - start] + feedback[k + 1 : end, k] @ error[k + 1 : end]).clip(-down, up)
            up -= np.maximum(row, 0)
            down += np.minimum(row, 0)
            rounded[k], error[k] = row, weight[k] - row
    return rounded

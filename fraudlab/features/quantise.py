"""Turn a dense layer into 8-bit integers without losing the few channels that carry large values."""

from dataclasses import dataclass

import numpy as np

EXACT_CHANNELS = 8


@dataclass(frozen=True)
class Dense:
    """`x @ weight + bias`, with the inputs it saw on the probe texts."""

    weight: np.ndarray
    bias: np.ndarray
    inputs: np.ndarray


@dataclass(frozen=True)
class Quantised:
    """`((x - centre) * gain) @ (weight * scale) + x[:, exact] @ exact_weight + bias`."""

    centre: np.ndarray
    gain: np.ndarray
    weight: np.ndarray
    scale: np.ndarray
    exact: np.ndarray
    exact_weight: np.ndarray
    bias: np.ndarray


def to_int8(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integer weights and one scale a column, safe on every CPU.

    Without VNNI, x86 adds two neighbouring byte products in 16 bits and saturates silently. Keeping each
    pair's sum within 128 rules that out, and wastes less precision than 7-bit weights would.
    """
    pairs = weight[0:-1:2] + weight[1::2]
    largest = np.maximum(np.abs(weight).max(axis=0), np.abs(pairs).max(axis=0))
    scale = np.where(largest > 0, largest / 127, 1).astype(np.float32)
    return np.rint(weight / scale).astype(np.int8), scale


def quantise(layer: Dense, *, smooth: bool, exact_channels: int) -> Quantised:
    """Quantise a layer. `smooth` centres its inputs and evens them out against the weights first."""
    mean = layer.inputs.mean(axis=0)
    centre, gain = np.zeros_like(mean), np.ones_like(mean)
    if smooth:
        spread = layer.inputs.std(axis=0)
        spread += 0.2 * np.median(spread) + 1e-12
        centre, gain = mean, np.sqrt((layer.weight.std(axis=1) + 1e-12) / spread)
    peaks = np.abs(layer.inputs - centre).max(axis=0) * gain
    exact = np.argsort(-peaks)[:exact_channels]
    scaled = layer.weight / gain[:, None]
    scaled[exact] = gain[exact] = 0
    weight, scale = to_int8(scaled)
    # The bias absorbs the centring, and what rounding the weights does to the average input.
    got = ((mean - centre) * gain) @ (weight * scale) + mean[exact] @ layer.weight[exact]
    bias = layer.bias + mean @ layer.weight - got
    return Quantised(centre, gain, weight, scale, exact, layer.weight[exact], bias)

"""Rounding to bytes and the compiled kernels, against numpy and scipy."""

import numpy as np
import pytest
from scipy.stats import norm, zscore

from fraudlab.features.text import kernels
from fraudlab.features.text.quantise import Observed, quantise, to_int8


def layer(rng, depth, width):
    weight = rng.standard_t(3, (depth, width))
    weight[:, 0], weight[:, 1], weight[:, 2] = 0, 1, -1
    inputs = rng.normal(size=(200, 4)) @ rng.normal(size=(4, depth)) + rng.normal(3, 0.2, (200, depth))
    return Observed(*(array.astype(np.float32) for array in (weight, rng.normal(size=width), inputs)))


@pytest.mark.parametrize("seed", range(3))
def test_no_input_can_overflow_16_bits(seed):
    dense = layer(np.random.default_rng(seed), 80, 200)
    pairs = to_int8(dense.weight, dense.inputs)[0].astype(int).reshape(40, 2, 200)
    assert 255 * pairs.clip(min=0).sum(axis=1).max() < 2**15
    assert 255 * pairs.clip(max=0).sum(axis=1).min() >= -(2**15)


def test_passing_errors_on_beats_rounding_to_the_nearest():
    dense = layer(np.random.default_rng(0), 128, 32)
    inputs = dense.inputs - dense.inputs.mean(axis=0)
    integers, scale = to_int8(dense.weight, inputs)
    ours, nearest = (inputs @ (w * scale - dense.weight) for w in (integers, np.rint(dense.weight / scale)))
    assert np.linalg.norm(ours) < 0.6 * np.linalg.norm(nearest)


def test_a_loud_channel_is_kept_exact():
    dense = layer(np.random.default_rng(1), 32, 16)
    x = dense.inputs
    x[:, 5] *= 1000
    kept, lost = (quantise(dense, smooth=True, exact_channels=count) for count in (1, 0))
    errors = [np.abs(rounded(x) - (x @ dense.weight + dense.bias)).mean() for rounded in (kept, lost)]
    assert kept.exact.tolist() == [5]
    assert errors[0] < min(0.1, errors[1] / 10)


def test_each_row_is_rounded_to_within_half_a_step_of_its_own():
    rng = np.random.default_rng(0)
    x = (rng.standard_t(2, (6, 100)) * [[1e-3], [1], [1e4], [0], [1], [1]]).astype(np.float32)
    x[4], x[5] = np.abs(x[4]), -np.abs(x[5])
    rounded, lows, steps = kernels.to_bytes(x, np.zeros(100, np.float32), np.ones(100, np.float32))
    assert (np.abs(lows[:, None] + steps[:, None] * rounded - x) <= 0.501 * steps[:, None]).all()
    assert (255 * steps <= 1.001 * np.ptp(np.c_[x, np.zeros(6)], axis=1) + 1e-9).all()


def test_gelu_and_layer_normalisation():
    x = np.linspace(-30, 30, 6000, dtype=np.float32).reshape(4, -1)
    assert kernels.gelu(x.copy()) == pytest.approx(x * norm.cdf(x), abs=1e-4, rel=2e-5)
    gain, shift = np.cos(x[0]), np.sin(x[0])
    expected = zscore(x + x**2, axis=1) * gain + shift
    assert kernels.normalise(x.copy(), x**2, gain, shift, 1e-12) == pytest.approx(expected, abs=1e-4)

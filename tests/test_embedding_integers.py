"""Rounding weights to bytes, against numpy."""

import numpy as np
import pytest

from fraudlab.features.quantise import Dense, quantise, to_int8


def layer(rng, depth, width):
    weight = rng.standard_t(3, (depth, width))
    weight[:, 0], weight[:, 1], weight[:, 2] = 0, 1, -1
    inputs = rng.normal(size=(200, 4)) @ rng.normal(size=(4, depth)) + rng.normal(3, 0.2, (200, depth))
    return Dense(*(array.astype(np.float32) for array in (weight, rng.normal(size=width), inputs)))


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
    q = quantise(dense, smooth=True, exact_channels=1)
    got = ((x - q.centre) * q.gain) @ (q.weight * q.scale) + x[:, q.exact] @ q.exact_weight + q.bias
    assert q.exact.tolist() == [5]
    assert np.abs(got - (x @ dense.weight + dense.bias)).max() < 0.5

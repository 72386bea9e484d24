"""Rounding weights to bytes, and the kernel that multiplies by them, against numpy."""

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features

from fraudlab.features import avx2_dense
from fraudlab.features.quantise import Dense, quantise, to_int8

OPTIONS = {"smooth": False, "steps": avx2_dense.STEPS}


def layer(rng, depth, width):
    weight = rng.standard_t(3, (depth, width))
    weight[:, 0], weight[:, 1], weight[:, 2] = 0, 1, -1
    inputs = rng.normal(size=(200, 4)) @ rng.normal(size=(4, depth)) + rng.normal(3, 0.2, (200, depth))
    return Dense(*(array.astype(np.float32) for array in (weight, rng.normal(size=width), inputs)))


@pytest.mark.parametrize("steps", [1, avx2_dense.STEPS])
@pytest.mark.parametrize("seed", range(3))
def test_no_input_can_overflow_16_bits(seed, steps):
    dense = layer(np.random.default_rng(seed), 80, 200)
    integers = to_int8(dense.weight, dense.inputs, steps)[0].astype(int)
    for start in range(0, 80, 4 * steps):
        for pair in (0, 2):
            together = integers[[start + 4 * step + pair + i for step in range(steps) for i in (0, 1)]]
            assert 255 * together.clip(min=0).sum(axis=0).max() < 2**15
            assert 255 * together.clip(max=0).sum(axis=0).min() >= -(2**15)


def test_passing_errors_on_beats_rounding_to_the_nearest():
    dense = layer(np.random.default_rng(0), 128, 32)
    inputs = dense.inputs - dense.inputs.mean(axis=0)
    integers, scale = to_int8(dense.weight, inputs, 1)
    ours, nearest = (inputs @ (w * scale - dense.weight) for w in (integers, np.rint(dense.weight / scale)))
    assert np.linalg.norm(ours) < 0.6 * np.linalg.norm(nearest)


def test_a_loud_channel_is_kept_exact():
    dense = layer(np.random.default_rng(1), 32, 16)
    x = dense.inputs
    x[:, 5] *= 1000
    q = quantise(dense, smooth=True, exact_channels=1, steps=1)
    got = ((x - q.centre) * q.gain) @ (q.weight * q.scale) + x[:, q.exact] @ q.exact_weight + q.bias
    assert q.exact.tolist() == [5]
    assert np.abs(got - (x @ dense.weight + dense.bias)).max() < 0.5


def test_the_kernel_refuses_shapes_that_it_would_read_past():
    panels = avx2_dense.pack(
        quantise(layer(np.random.default_rng(0), 32, 16), **OPTIONS, exact_channels=0), 0
    )
    for rounded, floats in [((6, 48), (6, 1)), ((6, 32), (5, 1)), ((6, 32), (6, 2)), ((6, 33), (6, 1))]:
        with pytest.raises(ValueError):
            avx2_dense.dense(np.zeros(rounded, np.uint8), np.zeros(floats, np.float32), panels)


if get_host_cpu_features().get("avx2"):  # other CPUs cannot run it, and never do

    @pytest.mark.parametrize(("depth", "width", "exact"), [(16, 16, 0), (80, 48, 8), (768, 32, 3)])
    def test_the_kernel_matches_numpy_even_on_the_worst_inputs(depth, width, exact):
        rng = np.random.default_rng(depth)
        q = quantise(layer(rng, depth, width), **OPTIONS, exact_channels=exact)
        worst = 255 * np.vstack([q.weight.T > 0, q.weight.T < 0])
        for x in [worst, *(rng.integers(0, 256, (rows, depth)) for rows in range(1, 15))]:
            floats = rng.normal(size=(len(x), 1 + exact)).astype(np.float32)
            expected = (x - 24) @ q.weight * q.scale * floats[:, :1] + floats[:, 1:] @ q.exact_weight + q.bias
            got = avx2_dense.dense(x.astype(np.uint8), floats, avx2_dense.pack(q, 24))
            np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-4)

"""A BERT-style sentence encoder written as an ONNX graph.

The graph takes the word vectors of texts of equal token length, so it has no padding and no mask. Every step
treats each token or text on its own, which is why a vector cannot depend on its batch.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from fraudlab.features.quantise import EXACT_CHANNELS, Dense, quantise

_CONTRIB = {"MatMulIntegerToFloat", "BiasGelu", "FastGelu"}
_SIGNED_ZERO = 128
_GELU_ZERO = 24
_GELU_FLOOR = 0.171  # GELU is never below minus this


@dataclass(frozen=True)
class Norm:
    """A layer normalisation."""

    gain: np.ndarray
    shift: np.ndarray
    epsilon: float


@dataclass(frozen=True)
class Block:
    """One transformer layer; `qkv` holds the query, key and value weights side by side."""

    qkv: Dense
    mix: Dense
    mix_norm: Norm
    up: Dense
    down: Dense
    down_norm: Norm


class Graph:
    """Collects nodes, in float32 or int8 `form`. Values are named by strings; arrays become constants."""

    def __init__(self, form: str) -> None:
        self.form = form
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return the name of its result."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = f"{kind}.{len(self.nodes)}"
        domain = "com.microsoft" if kind in _CONTRIB else ""
        self.nodes.append(helper.make_node(kind, names, [name], name, domain=domain, **attributes))
        return name

    def norm(self, x: str, skip: Any, norm: Norm) -> str:
        """Normalise `x + skip`. The fused SkipLayerNormalization takes five times as long."""
        total = self.op("Add", x, skip)
        return self.op("LayerNormalization", total, norm.gain, norm.shift, epsilon=norm.epsilon)

    def _by_text(self, x: str) -> str:
        """From a row a token to (texts, tokens, width)."""
        return self.op("Reshape", x, self.op("Concat", self.op("Shape", "words", end=2), [-1], axis=0))

    def blocks(self, x: str, blocks: list[Block], heads: int) -> str:
        """Transformer layers over `x`, which is (texts, tokens, width)."""
        x = self.op("Flatten", x, axis=2)
        for block in blocks:
            x = self._block(x, block, heads)
        return self._by_text(x)

    def _block(self, x: str, block: Block, heads: int) -> str:
        """One transformer layer over `x`, a row a token."""
        width = len(block.mix.bias)
        qkv = self._by_text(self._dense(x, block.qkv, EXACT_CHANNELS))
        parts = [self.op("Slice", qkv, [i * width], [(i + 1) * width], [2]) for i in range(3)]
        attended = self.op("Attention", *parts, q_num_heads=heads, kv_num_heads=heads)
        mixed = self._dense(self.op("Reshape", attended, [-1, width]), block.mix, 0)
        x = self.norm(mixed, x, block.mix_norm)
        hidden = self._dense(x, block.up, 0, add="BiasGelu" if self.form == "float32" else "FastGelu")
        down = self._dense(hidden, block.down, EXACT_CHANNELS, after_gelu=True)
        return self.norm(down, x, block.down_norm)

    def save(self, result: str, path: Path) -> None:
        """Write the graph from `words` to `result`, with its weights in a file beside it."""
        words = helper.make_tensor_value_info("words", TensorProto.FLOAT, None)
        results = [helper.make_empty_tensor_value_info(result)]
        graph = helper.make_graph(self.nodes, path.stem, [words], results, self.constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=11)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.bin")

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def _dense(self, x: str, layer: Dense, exact: int, after_gelu: bool = False, add: str = "Add") -> str:
        """A dense layer with `exact` input channels in float32. `add` is the step that takes the bias."""
        if self.form == "float32":
            return self.op(add, self.op("MatMul", x, layer.weight), layer.bias)
        small = quantise(layer, smooth=not after_gelu, exact_channels=exact)
        zero = _GELU_ZERO if after_gelu else _SIGNED_ZERO
        centred = x if after_gelu else self.op("Sub", x, small.centre)
        rounded, step = self._round(self.op("Mul", centred, small.gain), zero, after_gelu)
        sums = self.op("MatMulIntegerToFloat", rounded, small.weight, 1.0, small.scale, np.uint8(zero))
        rest: Any = small.bias
        if exact:
            rest = self.op("Gemm", self.op("Gather", x, small.exact, axis=1), small.exact_weight, small.bias)
        return self.op(add, self.op("Mul", sums, step), rest)

    def _round(self, x: str, zero: int, after_gelu: bool) -> tuple[str, str]:
        """Each token as bytes on a scale of its own, and the column of those scales."""
        peak = self.op("ReduceMax", x if after_gelu else self.op("Abs", x), [1], keepdims=0)
        floor = _GELU_FLOOR / zero if after_gelu else 1e-12
        step = self.op("Max", self.op("Div", peak, 255.0 - zero), floor)
        zeros = self.op("Expand", np.uint8(zero), self.op("Shape", step))
        return self.op("QuantizeLinear", x, step, zeros, axis=0), self.op("Unsqueeze", step, [1])

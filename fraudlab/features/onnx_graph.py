"""A BERT-style sentence encoder written as an ONNX graph.

The graph takes the word vectors of texts of equal token length, so it has no padding and no mask. Every step
treats each token or text on its own, which is why a vector cannot depend on its batch.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from fraudlab.features.quantise import EXACT_CHANNELS, Dense, Quantised, quantise

_CONTRIB = {"BiasGelu", "MatMulIntegerToFloat", "FastGelu"}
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
    """Collects nodes. Values are named by strings; arrays become constants."""

    def __init__(self, int8: bool) -> None:
        self.int8 = int8
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return the name of its result."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = f"{kind}{len(self.nodes)}"
        domain = "com.microsoft" if kind in _CONTRIB else ""
        self.nodes.append(helper.make_node(kind, names, [name], name, domain=domain, **attributes))
        return name

    def norm(self, x: str, skip: Any, norm: Norm) -> str:
        """Normalise `x + skip`. The fused SkipLayerNormalization takes five times as long."""
        total = self.op("Add", x, skip)
        return self.op("LayerNormalization", total, norm.gain, norm.shift, epsilon=norm.epsilon)

    def block(self, x: str, block: Block, heads: int, shape: str) -> str:
        """One transformer layer over `x`, a row a token; `shape` is (texts, tokens, -1)."""
        width = len(block.mix.bias)
        qkv = self.op("Reshape", self.op("Add", *self._dense(x, block.qkv, EXACT_CHANNELS)), shape)
        parts = [self.op("Slice", qkv, [i * width], [(i + 1) * width], [2]) for i in range(3)]
        attended = self.op("Attention", *parts, q_num_heads=heads, kv_num_heads=heads)
        mixed = self._dense(self.op("Reshape", attended, [-1, width]), block.mix, 0)
        x = self.norm(self.op("Add", *mixed), x, block.mix_norm)
        hidden = self.op("FastGelu" if self.int8 else "BiasGelu", *self._dense(x, block.up, 0))
        down = self._dense(hidden, block.down, EXACT_CHANNELS, after_gelu=True)
        return self.norm(self.op("Add", *down), x, block.down_norm)

    def finish(self, result: str) -> Any:
        """The ONNX model from `words` to `result`."""
        words = helper.make_tensor_value_info("words", TensorProto.FLOAT, ["texts", "tokens", "width"])
        vectors = helper.make_tensor_value_info(result, TensorProto.DOUBLE, None)
        graph = helper.make_graph(self.nodes, "encoder", [words], [vectors], self.constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def _dense(self, x: str, layer: Dense, exact: int, after_gelu: bool = False) -> tuple[str, np.ndarray]:
        """The product, and the bias that the next step adds on its way."""
        if not self.int8:
            return self.op("MatMul", x, layer.weight), layer.bias
        small = quantise(layer, smooth=not after_gelu, exact_channels=exact)
        centred = x if after_gelu else self.op("Sub", x, small.centre)
        product = self._integer_product(self.op("Mul", centred, small.gain), small, after_gelu)
        if exact:
            product = self.op("Gemm", self.op("Gather", x, small.exact, axis=1), small.exact_weight, product)
        return product, small.bias

    def _integer_product(self, x: str, layer: Quantised, after_gelu: bool) -> str:
        """Round each token to bytes on a scale of its own, multiply, and scale back."""
        zero = _GELU_ZERO if after_gelu else _SIGNED_ZERO
        peak = self.op("ReduceMax", x if after_gelu else self.op("Abs", x), [1], keepdims=0)
        floor = _GELU_FLOOR / zero if after_gelu else 1e-12
        step = self.op("Max", self.op("Div", peak, 255.0 - zero), floor)
        zeros = self.op("Expand", np.uint8(zero), self.op("Shape", step))
        rounded = self.op("QuantizeLinear", x, step, zeros, axis=0)
        product = self.op("MatMulIntegerToFloat", rounded, layer.weight, 1.0, layer.scale, np.uint8(zero))
        return self.op("Mul", product, self.op("Unsqueeze", step, [1]))

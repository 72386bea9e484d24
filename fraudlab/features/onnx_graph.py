"""A BERT-style sentence encoder written as an ONNX graph.

The graph takes the word vectors of texts of equal token length, so it has no padding and no mask. Every step
treats each token or text on its own, which is why a vector cannot depend on its batch.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from fraudlab.features import avx2_dense
from fraudlab.features.quantise import EXACT_CHANNELS, Dense, quantise

_CONTRIB = {"MatMulIntegerToFloat", "FastGelu"}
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
    """Collects nodes. Values are named by strings; arrays become constants.

    `form` is float32, int8 or avx2. The last runs its dense layers outside onnxruntime, so it is saved as
    several parts with one such layer between each two.
    """

    def __init__(self, form: str) -> None:
        self.form = form
        self.parts: list[list[Any]] = [[]]
        self.between: list[tuple[str, str, np.ndarray]] = []
        self.constants: dict[str, Any] = {}

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return the name of its result."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = f"{kind}.{len(self.parts)}.{len(self.parts[-1])}"
        domain = "com.microsoft" if kind in _CONTRIB else ""
        self.parts[-1].append(helper.make_node(kind, names, [name], name, domain=domain, **attributes))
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
        hidden = self.op(
            "Gelu" if self.form == "float32" else "FastGelu", self._dense(x, block.up, EXACT_CHANNELS)
        )
        down = self._dense(hidden, block.down, EXACT_CHANNELS, after_gelu=True)
        return self.norm(down, x, block.down_norm)

    def save(self, result: str, target: Path, title: str) -> None:
        """Write the graph from `words` to `result`, and the plan by which `OnnxEncoder` runs it."""
        reads = [{name for node in part for name in node.input} for part in self.parts]
        needed = {result}.union(*(layer[:2] for layer in self.between))
        for i, part in enumerate(self.parts):
            made = {node.output[0] for node in part}
            inputs = sorted(reads[i] - made - self.constants.keys())
            outputs = sorted(made & needed.union(*reads[i + 1 :]))
            constants = [self.constants[name] for name in sorted(reads[i] & self.constants.keys())]
            _save_part(part, inputs, outputs, constants, target / f"{title}{i}.onnx")
        for i, (_, _, panels) in enumerate(self.between):
            np.save(target / f"{title}{i}.npy", panels)
        plan = {"between": [layer[:2] for layer in self.between], "result": result}
        (target / f"{title}.json").write_text(json.dumps(plan))

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.constants[name] = numpy_helper.from_array(array, name)
        return name

    def _dense(self, x: str, layer: Dense, exact: int, after_gelu: bool = False) -> str:
        if self.form == "float32":
            return self.op("Add", self.op("MatMul", x, layer.weight), layer.bias)
        steps = avx2_dense.STEPS if self.form == "avx2" else 1
        small = quantise(layer, smooth=not after_gelu, exact_channels=exact, steps=steps)
        zero = _GELU_ZERO if after_gelu else _SIGNED_ZERO
        centred = x if after_gelu else self.op("Sub", x, small.centre)
        rounded, step = self._round(self.op("Mul", centred, small.gain), zero, after_gelu)
        loud = [self.op("Gather", x, small.exact, axis=1)] if exact else []
        if self.form == "avx2":
            self.between.append(
                (rounded, self.op("Concat", step, *loud, axis=1), avx2_dense.pack(small, zero))
            )
            self.parts.append([])
            return f"dense{len(self.between) - 1}"
        sums = self.op("MatMulIntegerToFloat", rounded, small.weight, 1.0, small.scale, np.uint8(zero))
        rest = self.op("Gemm", *loud, small.exact_weight, small.bias) if exact else small.bias
        return self.op("Add", self.op("Mul", sums, step), rest)

    def _round(self, x: str, zero: int, after_gelu: bool) -> tuple[str, str]:
        """Each token as bytes on a scale of its own, and the column of those scales."""
        peak = self.op("ReduceMax", x if after_gelu else self.op("Abs", x), [1], keepdims=0)
        floor = _GELU_FLOOR / zero if after_gelu else 1e-12
        step = self.op("Max", self.op("Div", peak, 255.0 - zero), floor)
        zeros = self.op("Expand", np.uint8(zero), self.op("Shape", step))
        return self.op("QuantizeLinear", x, step, zeros, axis=0), self.op("Unsqueeze", step, [1])


def _save_part(
    nodes: list[Any], inputs: list[str], outputs: list[str], constants: list[Any], path: Path
) -> None:
    given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in inputs]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, path.stem, given, results, constants)
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=11)
    weights = path.with_suffix(".bin")
    weights.unlink(missing_ok=True)  # onnx would append to it
    onnx.save(model, path, save_as_external_data=True, location=weights.name)

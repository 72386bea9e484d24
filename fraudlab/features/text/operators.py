"""onnxruntime's operators as plain functions of an array. They run on one thread, free of the GIL."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Operator:
    """A small ONNX model from `x` to `y`, started when it is first called."""

    model: bytes

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"x": x})[0]

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Operator, (self.model,)

    @cached_property
    def _session(self) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])


def product(weight: np.ndarray) -> Operator:
    """`x @ weight`. Weights of int8 take unsigned bytes, and give 32-bit sums."""
    from onnx import helper, numpy_helper

    kind, takes = ("MatMulInteger", np.uint8) if weight.dtype == np.int8 else ("MatMul", weight.dtype)
    node = helper.make_node(kind, ["x", "weight"], ["y"])
    return _operator([node], takes, [numpy_helper.from_array(weight, "weight")])


def attention(heads: int) -> Operator:
    """Self-attention over (texts, tokens, queries and keys and values side by side)."""
    from onnx import helper

    split = helper.make_node("Split", ["x"], ["q", "k", "v"], axis=2, num_outputs=3)
    attend = helper.make_node("Attention", ["q", "k", "v"], ["y"], q_num_heads=heads, kv_num_heads=heads)
    return _operator([split, attend], np.float32, [])


def _operator(nodes: list[Any], takes: Any, constants: list[Any]) -> Operator:
    from onnx import helper

    x = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(np.dtype(takes)), None)
    graph = helper.make_graph(nodes, "operator", [x], [helper.make_empty_tensor_value_info("y")], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
    return Operator(model.SerializeToString())

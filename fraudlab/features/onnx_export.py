"""Prepare a loaded sentence-transformers model for onnxruntime, and check it against the original."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from tokenizers import Tokenizer

from fraudlab.features.onnx_encoder import OnnxEncoder
from fraudlab.features.onnx_graph import Block, Graph, Norm
from fraudlab.features.probe_texts import CHECKS, PROBES
from fraudlab.features.quantise import Dense

# A few checks cannot vouch for 8 bits: a model can pass them and still fall to 0.996 on one text in a
# thousand. So 8 bits are for weights that were measured on thousands of texts, wherever they are kept.
PROVEN_IN_8_BITS = {"f33e5adcef977df5"}  # distiluse-base-multilingual-cased-v1
MEAN_COSINE, WORST_COSINE = 0.9998, 0.9994
_BABBLES = 120
_DELICATE_LAYERS = 2  # a rare word can magnify their rounding, and a short text does not average it away

# Where each family keeps its layers and, inside one: query, key, value, mix, norm, up, down, norm.
_BERT = (
    "encoder.layer",
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
)
_DISTILBERT = (
    "transformer.layer",
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
)
_FAMILIES = {"distilbert": _DISTILBERT, "bert": _BERT, "roberta": _BERT, "xlm-roberta": _BERT}


def export(stock: Any, target: Path) -> str:
    """Write the fastest form of `stock` that agrees with it, and name it: int8, float32 or stock."""
    if not _supported(stock):
        return "stock"
    blocks, expected = _observe(stock), _unpadded(stock, CHECKS)
    forms = ["int8", "float32"] if fingerprint(blocks) in PROVEN_IN_8_BITS else ["float32"]
    words = stock[0].auto_model.embeddings.word_embeddings.weight.detach().half().numpy()
    for form in forms:
        np.save(target / "words.npy", words)
        _tokenizer(stock).save(str(target / "tokenizer.json"), pretty=False)
        _write_graphs(stock, blocks, form, target)
        if _agrees(OnnxEncoder(target).encode(CHECKS), expected):
            return form
        for path in target.iterdir():
            path.unlink()
    return "stock"


def fingerprint(blocks: list[Block]) -> str:
    """Tells one model's weights from another's."""
    return hashlib.sha256(b"".join(block.mix.weight.tobytes() for block in blocks)).hexdigest()[:16]


def _supported(stock: Any) -> bool:
    kinds = [type(module).__name__ for module in stock]
    return (
        kinds[:2] == ["Transformer", "Pooling"]
        and set(kinds[2:]) <= {"Dense", "Normalize"}
        and stock[0].auto_model.config.model_type in _FAMILIES
        and stock[1].pooling_mode in ("mean", "cls")
        and hasattr(stock.tokenizer, "backend_tokenizer")
    )


def _agrees(got: np.ndarray, expected: np.ndarray) -> bool:
    """Whether all vectors match in direction and length: for unit vectors, the cosine test."""
    if got.shape != expected.shape:
        return False
    cosines = 1 - np.square(got - expected).sum(axis=1) / np.square(expected).sum(axis=1) / 2
    return bool(cosines.mean() >= MEAN_COSINE and cosines.min() >= WORST_COSINE)


def _tokenizer(stock: Any) -> Tokenizer:
    tokenizer = Tokenizer.from_str(stock.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(stock.max_seq_length, direction=stock.tokenizer.truncation_side)
    return tokenizer


def _array(parameter: Any) -> np.ndarray:
    return parameter.detach().numpy()


def _norm(module: Any) -> Norm:
    return Norm(_array(module.weight), _array(module.bias), module.eps)


def _observe(stock: Any) -> list[Block]:
    """The layers with the inputs they see on the probes."""
    body = stock[0].auto_model
    path, names = _FAMILIES[body.config.model_type]
    layers = [[layer.get_submodule(name) for name in names.split()] for layer in body.get_submodule(path)]
    seen: dict[Any, list[np.ndarray]] = {layer[i]: [] for layer in layers for i in (0, 3, 5, 6)}
    hooks = [m.register_forward_pre_hook(lambda m, x: seen[m].extend(_array(x[0]))) for m in seen]
    _unpadded(stock, [*PROBES, *_babble(stock.tokenizer)])
    for hook in hooks:
        hook.remove()

    def dense(*modules: Any) -> Dense:
        weight = np.concatenate([_array(module.weight) for module in modules]).T
        bias = np.concatenate([_array(module.bias) for module in modules])
        return Dense(weight, bias, np.concatenate(seen[modules[0]]))

    return [
        Block(dense(q, k, v), dense(mix), _norm(mix_norm), dense(up), dense(down), _norm(down_norm))
        for q, k, v, mix, mix_norm, up, down, down_norm in layers
    ]


def _babble(tokenizer: Any) -> list[str]:
    """Random pieces of the model's vocabulary, mostly common ones: they read like user names."""
    draws = np.random.default_rng(0).random((_BABBLES, 6)) ** 2 * len(tokenizer)
    return [tokenizer.decode(ids, skip_special_tokens=True) for ids in draws.astype(int).tolist()]


def _unpadded(stock: Any, texts: list[str]) -> np.ndarray:
    lengths = np.array([len(ids) for ids in stock.tokenizer(texts, truncation=True)["input_ids"]])
    groups = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
    vectors = [stock.encode([texts[row] for row in rows], show_progress_bar=False) for rows in groups]
    return np.concatenate(vectors)[np.argsort(np.concatenate(groups))]


def _positions(body: Any) -> np.ndarray:
    """What is added to the word vector at each place in a text."""
    table = body.embeddings
    first = table.padding_idx + 1 if "roberta" in body.config.model_type else 0
    positions = _array(table.position_embeddings.weight)[first:]
    if hasattr(table, "token_type_embeddings"):
        return positions + _array(table.token_type_embeddings.weight)[0]
    return positions


def _write_graphs(stock: Any, blocks: list[Block], form: str, target: Path) -> None:
    """The first layers twice, in float32 for short texts, and the rest once."""
    body = stock[0].auto_model
    heads = body.config.num_attention_heads
    for name, graph in {"short": Graph("float32"), "long": Graph(form)}.items():
        positions = graph.op("Slice", _positions(body), [0], graph.op("Shape", "words", start=1, end=2))
        x = graph.norm("words", positions, _norm(body.embeddings.LayerNorm))
        graph.save(graph.blocks(x, blocks[:_DELICATE_LAYERS], heads), target / f"{name}.onnx")
    graph = Graph(form)
    # In float32 the last steps would round differently for one text than for several.
    x = graph.op("Cast", graph.blocks("words", blocks[_DELICATE_LAYERS:], heads), to=onnx.TensorProto.DOUBLE)
    for module in list(stock)[1:]:
        x = _head(graph, x, module)
    graph.save(x, target / "rest.onnx")


def _head(graph: Graph, x: str, module: Any) -> str:
    """Pooling, projection or normalisation. A variant that is not written here fails the check."""
    kind = type(module).__name__
    if kind == "Normalize":
        return graph.op("LpNormalization", x, axis=1)
    if kind == "Pooling" and module.pooling_mode == "cls":
        return graph.op("Gather", x, 0, axis=1)
    if kind == "Pooling":
        return graph.op("ReduceMean", x, [1], keepdims=0)
    x = graph.op("MatMul", x, _array(module.linear.weight).T.astype(float))
    if module.linear.bias is not None:
        x = graph.op("Add", x, _array(module.linear.bias).astype(float))
    return graph.op("Tanh", x) if type(module.activation_function).__name__ == "Tanh" else x

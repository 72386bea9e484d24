"""Prepare a loaded sentence-transformers model to run without torch, and check it against the original."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from fraudlab.features.text.fast_encoder import FastEncoder
from fraudlab.features.text.network import Block, Dense, Exact, Norm, Pooled, PooledEarly, SentenceNetwork
from fraudlab.features.text.operators import Operator, attention, product
from fraudlab.features.text.probe_texts import CHECKS, PROBES
from fraudlab.features.text.quantise import Observed, quantise

MEAN_COSINE, WORST_COSINE = 0.9998, 0.9994
_BABBLES = 120
_EXACT_CHANNELS = 8
_LOUD_OUTPUTS = 32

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


@dataclass(frozen=True)
class _Layer:
    """One transformer layer's weights; `qkv` holds those of the queries, keys and values side by side."""

    qkv: Observed
    mix: Observed
    mix_norm: Norm
    up: Observed
    down: Observed
    down_norm: Norm


def export(stock: Any, target: Path, forms: list[str]) -> str:
    """Write the first of `forms`, int8 or float32, that agrees with `stock`. Returns it, or else "stock"."""
    if not _supported(stock):
        return "stock"
    layers, expected = _observe(stock), _unpadded(stock, CHECKS)
    words = stock[0].auto_model.embeddings.word_embeddings.weight.detach().half().numpy()
    for form in forms:
        np.save(target / "words.npy", words)
        _tokenizer(stock).save(str(target / "tokenizer.json"), pretty=False)
        (target / "network.pickle").write_bytes(pickle.dumps(_network(stock, layers, form)))
        if _agrees(FastEncoder(target).encode(CHECKS), expected):
            return form
        for path in target.iterdir():
            path.unlink()
    return "stock"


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


def _observe(stock: Any) -> list[_Layer]:
    """The layers with the inputs they see on the probes."""
    body = stock[0].auto_model
    path, names = _FAMILIES[body.config.model_type]
    layers = [[layer.get_submodule(name) for name in names.split()] for layer in body.get_submodule(path)]
    seen: dict[Any, list[np.ndarray]] = {layer[i]: [] for layer in layers for i in (0, 3, 5, 6)}
    hooks = [m.register_forward_pre_hook(lambda m, x: seen[m].extend(_array(x[0]))) for m in seen]
    _unpadded(stock, [*PROBES, *_babble(stock.tokenizer)])
    for hook in hooks:
        hook.remove()

    def dense(*modules: Any) -> Observed:
        weight = np.concatenate([_array(module.weight) for module in modules]).T
        bias = np.concatenate([_array(module.bias) for module in modules])
        return Observed(weight, bias, np.concatenate(seen[modules[0]]))

    return [
        _Layer(dense(q, k, v), dense(mix), _norm(mix_norm), dense(up), dense(down), _norm(down_norm))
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


def _network(stock: Any, layers: list[_Layer], form: str) -> SentenceNetwork:
    body, mean = stock[0].auto_model, stock[1].pooling_mode == "mean"
    attend = attention(body.config.num_attention_heads)
    *blocks, last = (_block(layer, attend, form) for layer in layers)
    return SentenceNetwork(
        _positions(body),
        _norm(body.embeddings.LayerNorm),
        tuple(blocks),
        _pooled_early(last, layers[-1]) if form == "int8" and mean else Pooled(last, mean),
        tuple(step for module in list(stock)[2:] for step in _head(module)),
    )


def _block(layer: _Layer, attend: Operator, form: str) -> Block:
    def dense(seen: Observed, exact_channels: int, smooth: bool = True) -> Dense:
        if form == "float32":
            return Exact(product(seen.weight), seen.bias)
        return quantise(seen, smooth=smooth, exact_channels=exact_channels)

    qkv, down = dense(layer.qkv, _EXACT_CHANNELS), dense(layer.down, _EXACT_CHANNELS, smooth=False)
    return Block(qkv, attend, dense(layer.mix, 0), layer.mix_norm, dense(layer.up, 0), down, layer.down_norm)


def _pooled_early(block: Block, layer: _Layer) -> PooledEarly:
    down, tokens = layer.down, layer.up.inputs - layer.up.inputs.mean(axis=0)
    outputs = down.inputs @ down.weight + down.bias
    loud = np.argsort(-np.abs(outputs).max(axis=0))[:_LOUD_OUTPUTS]
    slope = (tokens * outputs).sum(axis=0) / np.square(tokens).sum(axis=0)
    return PooledEarly(block, loud, Exact(product(down.weight[:, loud]), down.bias[loud]), slope)


def _head(module: Any) -> list[Exact | str]:
    """A step after pooling. A variant that is not written here fails the check."""
    if type(module).__name__ == "Normalize":
        return ["normalise"]
    weight, bias = _array(module.linear.weight).T.astype(float), module.linear.bias
    dense = Exact(product(weight), np.zeros(1) if bias is None else _array(bias))
    return [dense, "tanh"] if type(module.activation_function).__name__ == "Tanh" else [dense]

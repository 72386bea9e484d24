"""A BERT-style sentence encoder for texts of equal token length, so with no padding and no mask."""

from dataclasses import dataclass

import numpy as np

from fraudlab.features.text import kernels
from fraudlab.features.text.operators import Operator


@dataclass(frozen=True)
class Exact:
    """A dense layer in floating point."""

    product: Operator
    bias: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        result = self.product(x)
        result += self.bias
        return result


@dataclass(frozen=True)
class Rounded:
    """In 8 bits: `((x - centre) * gain) @ weight * scale + x[:, exact] @ exact_weight + bias`."""

    product: Operator
    column_sums: np.ndarray  # of the integer weights
    centre: np.ndarray
    gain: np.ndarray
    scale: np.ndarray
    exact: np.ndarray
    exact_weight: np.ndarray
    bias: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        rounded, lows, steps = kernels.to_bytes(x, self.centre, self.gain)
        sums, exact = self.product(rounded), x.take(self.exact, axis=1)
        return kernels.from_sums(
            sums, lows, steps, self.scale, self.column_sums, self.bias, exact, self.exact_weight
        )


type Dense = Exact | Rounded


@dataclass(frozen=True)
class Norm:
    gain: np.ndarray
    shift: np.ndarray
    epsilon: float

    def __call__(self, x: np.ndarray, skip: np.ndarray) -> np.ndarray:
        return kernels.normalise(x, skip, self.gain, self.shift, self.epsilon)


@dataclass(frozen=True)
class Block:
    """One transformer layer over a row a token. `qkv` gives queries, keys and values side by side."""

    qkv: Dense
    attention: Operator
    mix: Dense
    mix_norm: Norm
    up: Dense
    down: Dense
    down_norm: Norm

    def __call__(self, x: np.ndarray, texts: int) -> np.ndarray:
        x, hidden = self.widen(x, texts)
        return self.down_norm(self.down(hidden), x)

    def widen(self, x: np.ndarray, texts: int) -> tuple[np.ndarray, np.ndarray]:
        """The tokens after attention, and their hidden units."""
        attended = self.attention(_by_text(self.qkv(x), texts)).reshape(x.shape)
        x = self.mix_norm(self.mix(attended), x)
        return x, kernels.gelu(self.up(x))


@dataclass(frozen=True)
class Pooled:
    """The last layer, then each text's mean token or its first."""

    block: Block
    mean: bool

    def __call__(self, x: np.ndarray, texts: int) -> np.ndarray:
        states = _by_text(self.block(x, texts), texts)
        return states.mean(axis=1) if self.mean else states[:, 0]


@dataclass(frozen=True)
class PooledEarly:
    """The mean token of the last layer, with its last product taken once a text and not once a token.

    Layer normalisation is linear but for dividing each token by its spread. So, given the spreads, the
    hidden units can be averaged first. A few `loud` outputs settle the spreads; the others are guessed.
    """

    block: Block
    loud: np.ndarray
    loud_down: Exact
    slope: np.ndarray  # how each output follows the same channel of its token

    def __call__(self, x: np.ndarray, texts: int) -> np.ndarray:
        (x, hidden), norm = self.block.widen(x, texts), self.block.down_norm
        typical = self.block.down(_by_text(hidden, texts).mean(axis=1))
        tokens = _by_text(x, texts)
        guess = tokens + typical[:, None] + (tokens - tokens.mean(axis=1, keepdims=True)) * self.slope
        guess = guess.reshape(x.shape)
        guess[:, self.loud] = x[:, self.loud] + self.loud_down(hidden)
        weight = (guess.var(axis=1) + norm.epsilon).reshape(texts, -1) ** -0.5
        share = weight / weight.sum(axis=1, keepdims=True)
        x, hidden = (np.einsum("nt,ntw->nw", share, _by_text(a, texts)) for a in (x, hidden))
        x += self.block.down(hidden)
        return (x - x.mean(axis=1, keepdims=True)) * weight.mean(axis=1)[:, None] * norm.gain + norm.shift


@dataclass(frozen=True)
class SentenceNetwork:
    """From word vectors to sentence vectors."""

    positions: np.ndarray  # what is added to the word vector at each place in a text
    norm: Norm
    blocks: tuple[Block, ...]
    last: Pooled | PooledEarly
    head: tuple[Exact | str, ...]  # dense layers, "tanh" and "normalise"

    def __call__(self, words: np.ndarray) -> np.ndarray:
        texts, tokens, width = words.shape
        x = self.norm(words.reshape(-1, width), np.tile(self.positions[:tokens], (texts, 1)))
        for block in self.blocks:
            x = block(x, texts)
        x = self.last(x, texts).astype(float)  # in float32, one text would round differently from several
        for step in self.head:
            if isinstance(step, Exact):
                x = step(x)
            else:
                x = np.tanh(x) if step == "tanh" else x / np.linalg.norm(x, axis=1, keepdims=True)
        return x


def _by_text(x: np.ndarray, texts: int) -> np.ndarray:
    return x.reshape(texts, -1, x.shape[1])

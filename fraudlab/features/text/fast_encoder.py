"""Run a prepared model on every core, without torch."""

import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fraudlab.features.text.vector_store import Found
from fraudlab.runtime.threads import on_every_core

BATCH_TOKENS = 256  # enough to keep the multiplier busy, few enough to stay in the CPU's cache
TEXTS_AT_ONCE = 16_384
TOKENISED_AT_ONCE = 256  # the tokenizer holds all of a long text, also the part it cuts off


class FastEncoder:
    """Encodes batches of equal token length, one batch a core."""

    def __init__(self, prepared: Path) -> None:
        from tokenizers import Tokenizer

        with (prepared / "network.pickle").open("rb") as file:  # written on this machine, by `export`
            self.network = pickle.load(file)
        self.tokenizer = Tokenizer.from_file(str(prepared / "tokenizer.json"))
        self.words = np.load(prepared / "words.npy", mmap_mode="r")

    def stream(self, texts: Sequence[str]) -> Iterator[Found]:
        """Yield places in `texts` with their vectors, as they are done."""
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            for rows, vectors in on_every_core(
                self._run, list(self._batches(texts[start : start + TEXTS_AT_ONCE]))
            ):
                yield rows + start, vectors

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """All the vectors, in order."""
        rows, vectors = zip(*self.stream(texts), strict=True)
        return np.concatenate(vectors)[np.argsort(np.concatenate(rows))]

    def _batches(self, texts: Sequence[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        tokens = [
            encoding.ids
            for start in range(0, len(texts), TOKENISED_AT_ONCE)
            for encoding in self.tokenizer.encode_batch_fast(texts[start : start + TOKENISED_AT_ONCE])
        ]
        lengths = np.array([len(ids) for ids in tokens])
        for length in np.unique(lengths)[::-1]:
            equal = np.flatnonzero(lengths == length)
            for rows in np.array_split(equal, np.clip(len(equal) * length // BATCH_TOKENS, 1, len(equal))):
                yield rows, np.array([tokens[row] for row in rows], np.intp)

    def _run(self, batch: tuple[np.ndarray, np.ndarray]) -> Found:
        rows, tokens = batch
        return rows, self.network(self.words[tokens].astype(np.float32))

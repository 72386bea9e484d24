"""Run a prepared model on every core, without torch."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from fraudlab.features.vector_store import Found

BATCH_TOKENS = 256  # enough to keep the multiplier busy, few enough to stay in the CPU's cache
SHORT_TOKENS = 8
TEXTS_AT_ONCE = 16_384
TOKENISED_AT_ONCE = 256  # the tokenizer holds all of a long text, also the part it cuts off


def cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _session(path: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


class OnnxEncoder:
    """Encodes batches of equal token length, one batch a core."""

    def __init__(self, prepared: Path) -> None:
        from tokenizers import Tokenizer

        self.short, self.long, self.rest = (
            _session(prepared / f"{n}.onnx") for n in ("short", "long", "rest")
        )
        self.tokenizer = Tokenizer.from_file(str(prepared / "tokenizer.json"))
        self.words = np.load(prepared / "words.npy", mmap_mode="r")

    def stream(self, texts: Sequence[str]) -> Iterator[Found]:
        """Yield places in `texts` with their vectors, as they are done."""
        pool = ThreadPoolExecutor(cores())
        try:
            for start in range(0, len(texts), TEXTS_AT_ONCE):
                for rows, vectors in pool.map(self._run, self._batches(texts[start : start + TEXTS_AT_ONCE])):
                    yield rows + start, vectors
        finally:
            pool.shutdown(cancel_futures=True)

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
        first_layers = self.short if tokens.shape[1] <= SHORT_TOKENS else self.long
        (states,) = first_layers.run(None, {"words": self.words[tokens].astype(np.float32)})
        return rows, self.rest.run(None, {"words": states})[0]

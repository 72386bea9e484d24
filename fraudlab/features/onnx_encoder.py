"""Run a prepared model on every core, without torch."""

import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fraudlab.features.avx2_dense import dense
from fraudlab.features.vector_store import Found

BATCH_TOKENS = 256  # enough to keep the multiplier busy, few enough to stay in the CPU's cache
SHORT_TOKENS = 8
TEXTS_AT_ONCE = 16_384
TOKENISED_AT_ONCE = 256  # the tokenizer holds all of a long text, also the part it cuts off


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _runtime() -> Any:
    """onnxruntime, with no telemetry and one pool of memory for all the parts."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({}))
    return ort


def _session(path: Path) -> Any:
    onnxruntime = _runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


class _Part:
    """A stretch of the graph that reads named values and adds its own."""

    def __init__(self, path: Path) -> None:
        self.session = _session(path)
        self.inputs = [value.name for value in self.session.get_inputs()]
        self.outputs = [value.name for value in self.session.get_outputs()]

    def run(self, values: dict[str, np.ndarray]) -> None:
        results = self.session.run(self.outputs, {name: values[name] for name in self.inputs})
        values.update(zip(self.outputs, results, strict=True))


class _Network:
    """A saved graph: its parts, with an AVX2 dense layer between each two."""

    def __init__(self, prepared: Path, title: str) -> None:
        plan = json.loads((prepared / f"{title}.json").read_text())
        self.between, self.result = plan["between"], plan["result"]
        self.parts = [_Part(prepared / f"{title}{i}.onnx") for i in range(len(self.between) + 1)]
        self.panels = [np.load(prepared / f"{title}{i}.npy", mmap_mode="r") for i in range(len(self.between))]

    def __call__(self, words: np.ndarray) -> np.ndarray:
        values = {"words": words}
        self.parts[0].run(values)
        for i, (rounded, floats) in enumerate(self.between):
            values[f"dense{i}"] = dense(values.pop(rounded), values.pop(floats), self.panels[i])
            self.parts[i + 1].run(values)
            del values[f"dense{i}"]
        return values[self.result]


class OnnxEncoder:
    """Encodes batches of equal token length, one batch a core."""

    def __init__(self, prepared: Path) -> None:
        from tokenizers import Tokenizer

        self.short, self.long, self.rest = (_Network(prepared, title) for title in ("short", "long", "rest"))
        self.tokenizer = Tokenizer.from_file(str(prepared / "tokenizer.json"))
        self.words = np.load(prepared / "words.npy", mmap_mode="r")

    def stream(self, texts: Sequence[str]) -> Iterator[Found]:
        """Yield places in `texts` with their vectors, as they are done."""
        pool = ThreadPoolExecutor(_cores())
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
        return rows, self.rest(first_layers(self.words[tokens].astype(np.float32)))

"""Text to vectors: each distinct text is encoded once, then found in the cache."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fraudlab.features.vector_store import SHARD_ROWS, Found, VectorStore, key_of, read_shard, write_shard
from fraudlab.paths import SAMPLE_DATA
from fraudlab.progress import report
from fraudlab.workspace.home import folder

DEFAULT_MODEL = "sentence-transformers/distiluse-base-multilingual-cased-v1"
PACK = SAMPLE_DATA / "vectors.npz"
MAX_CHARACTERS = 50_000
STEP = 512
_UNENCODABLE = re.compile("[\x00\ud800-\udfff]")


def embed(texts: Iterable[Any], model: str = DEFAULT_MODEL, *, dtype: DTypeLike = np.float32) -> np.ndarray:
    """One vector a text, from a sentence-transformers name or folder. Missing values count as blank."""
    distinct, codes = _distinct(texts)
    result = None
    for rows, vectors in _vectors(distinct or [""], str(model)):
        if result is None:
            result = np.empty((max(len(distinct), 1), vectors.shape[1]), np.float16)
        result[rows] = vectors
    assert result is not None
    return result[codes].astype(dtype, copy=False)


def forget(texts: Iterable[Any], model: str = DEFAULT_MODEL) -> None:
    """Delete the cached vectors of `texts`."""
    _store(str(model)).remove({key_of(text) for text in _distinct(texts)[0]})


def save_pack(texts: Iterable[Any], path: Path) -> None:
    """Write the default model's vectors of `texts` to an `.npz` that `embed` can use with no model."""
    distinct = _distinct(texts)[0]
    write_shard(Path(path), map(key_of, distinct), embed(distinct, dtype=np.float16))


def clean(text: str) -> str:
    """A text as the model reads it."""
    return unicodedata.normalize("NFKC", _UNENCODABLE.sub("", text.strip()[:MAX_CHARACTERS])).strip()


def _distinct(texts: Iterable[Any]) -> tuple[list[str], np.ndarray]:
    import pandas as pd

    values = [texts] if isinstance(texts, str) else list(texts)
    seen: dict[str, int] = {}
    codes = [
        seen.setdefault(clean(v if isinstance(v, str) else "" if pd.isna(v) is True else str(v)), len(seen))
        for v in values
    ]
    return list(seen), np.array(codes, np.intp)


def _store(model: str) -> VectorStore:
    return VectorStore(folder("vectors") / hashlib.sha256(model.encode()).hexdigest()[:16])


def _vectors(texts: list[str], model: str) -> Iterator[Found]:
    keys = [key_of(text) for text in texts]
    wanted = {key: row for row, key in enumerate(keys)}
    store = _store(model)
    missing = np.ones(len(texts), bool)
    for rows, vectors in store.find(wanted):
        missing[rows] = False
        yield rows, vectors
    shipped = read_shard(PACK, wanted) if model == DEFAULT_MODEL else None
    if shipped and len(shipped[0]):
        missing[shipped[0]] = False
        yield shipped
    todo = np.array(sorted(np.flatnonzero(missing), key=lambda row: len(texts[row])))
    if not len(todo):
        return
    from fraudlab.features.stock_encoder import StockEncoder

    encode = StockEncoder(model)
    for start in range(0, len(todo), min(STEP, SHARD_ROWS)):
        report(start / len(todo), "Embedding text")
        rows = todo[start : start + STEP]
        vectors = encode([texts[row] for row in rows]).astype(np.float16)
        store.add([keys[row] for row in rows], vectors)
        yield rows, vectors

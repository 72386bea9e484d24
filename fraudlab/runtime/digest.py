"""Digests of whole contents, never of a sample, so that one changed cell is a different key."""

import dataclasses
import hashlib
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

_locks: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


def digest(*things: Any) -> str:
    """A short name for the contents of arrays, frames, dataclasses, files and plain values."""
    state = hashlib.sha256()
    _feed(state, things)
    return state.hexdigest()[:24]


def _feed(state: Any, thing: Any) -> None:
    pd = sys.modules.get("pandas")
    if hasattr(type(thing), "fingerprint"):
        state.update(thing.fingerprint.encode())
    elif isinstance(thing, list | tuple):
        state.update(b"[%d" % len(thing))
        for item in thing:
            _feed(state, item)
    elif isinstance(thing, dict):
        _feed(state, list(thing.items()))
    elif isinstance(thing, set | frozenset):
        _feed(state, sorted(map(digest, thing)))
    elif dataclasses.is_dataclass(thing):
        _feed(state, [getattr(thing, field.name) for field in dataclasses.fields(thing)])
    elif isinstance(thing, np.ndarray):
        state.update(f"{thing.dtype}{thing.shape}".encode())
        state.update(ascii(thing.tolist()).encode() if thing.dtype == object else thing.tobytes())
    elif pd and isinstance(thing, pd.DataFrame):
        _feed(state, [column for _, column in thing.items()])
    elif pd and isinstance(thing, pd.Series):
        numeric = isinstance(thing.dtype, np.dtype) and thing.dtype != object
        _feed(state, (thing.name, str(thing.dtype), thing.to_numpy(dtype=None if numeric else object)))
    elif isinstance(thing, Path) and thing.is_file():
        state.update(file_sha256(thing))
    else:
        state.update(f"{thing!a};".encode())


def file_sha256(path: Path) -> bytes:
    """Read once in a process, for as long as the file does not change."""
    path, status = path.resolve(), path.stat()
    with _locks[path]:  # a second reader waits for the first one's answer
        return _file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def start_reading(path: Path) -> None:
    """Work out a file's digest in a thread, so that a large file is read beside other work."""

    def read() -> None:
        with suppress(OSError):  # whoever needs the digest will meet it
            file_sha256(path)

    threading.Thread(target=read, daemon=True).start()


@lru_cache(maxsize=256)
def _file_digest(path: Path, *_unchanged: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()

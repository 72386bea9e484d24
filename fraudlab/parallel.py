"""Threads, for work that frees the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


@cache
def cores() -> int:
    """How many cores this process may use, also under a container's quota."""
    from joblib import cpu_count

    return cpu_count()


def on_every_core(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map(work, items)`. What has not started is dropped when the caller stops reading."""
    pool = ThreadPoolExecutor(cores())
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)

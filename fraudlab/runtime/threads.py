"""Threads, for work that frees the GIL."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_THREAD = "fraudlab-core"
_lock, _pools, _blas_limit = threading.Lock(), set[object](), ExitStack()


@cache
def cores() -> int:
    """How many cores this process may use, also under a container's quota."""
    from joblib import cpu_count

    return cpu_count()


def on_every_core[T, R](work: Callable[[T], R], items: Iterable[T], ahead: int | None = None) -> Iterator[R]:
    """`map(work, items)`, at most `ahead` items ahead. The rest is dropped if the caller stops reading."""
    if (isinstance(items, Sized) and len(items) < 2) or threading.current_thread().name.startswith(_THREAD):
        yield from map(work, items)
        return
    with one_blas_thread(), ThreadPoolExecutor(cores(), _THREAD) as pool:
        yield from pool.map(work, items, buffersize=ahead)


def side_by_side[A, B](first: Callable[[], A], second: Callable[[], B]) -> tuple[A, B]:
    """Both results, from a core each."""
    works: list[Callable[[], Any]] = [first, second]
    one, other = on_every_core(lambda work: work(), works)
    return one, other


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the first pool makes it and the last one lifts it."""
    with _lock:
        if not _pools:
            _blas_limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _pools.add(pool := object())
    try:
        yield
    finally:
        with _lock:
            _pools.remove(pool)
            if not _pools:
                _blas_limit.close()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()

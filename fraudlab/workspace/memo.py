"""Quick results kept in memory, under a digest of what they were computed from."""

from collections.abc import Callable
from typing import Any, TypeVar

from fraudlab.workspace import cache
from fraudlab.workspace.digest import digest

T = TypeVar("T")


def kept(kind: str, inputs: Any, compute: Callable[[], T], keep: int = cache.KEPT_IN_MEMORY) -> T:
    value = cache.recall(kind, key := digest(inputs))
    if value is cache.MISSING:
        cache.remember(kind, key, value := compute(), keep)
    return value

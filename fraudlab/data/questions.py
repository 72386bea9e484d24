"""The error for input that can be read in more than one way."""

from collections.abc import Iterable
from typing import Any

from fraudlab.errors import UserError


class Ambiguous(UserError):
    """The user must pick one of `options` for the choice called `field`."""

    def __init__(self, message: str, field: str, options: Iterable[str]) -> None:
        super().__init__(message)
        self.field = field
        self.options = tuple(options)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.field, self.options)

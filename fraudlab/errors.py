"""The one error that users are meant to read."""


class UserError(Exception):
    """A problem with the input, told in one sentence that says what to do."""

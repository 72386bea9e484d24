"""Text that a spreadsheet would run as a formula. In a CSV file it gets a leading apostrophe."""

from fraudlab.data import names

# Text that already has apostrophes gets one more, so that reading can always take one off.
FORMULA = r"'*(?:[ \n]*[=+\-@]|[ \n]*[\t\r])"


def harmless(column: str) -> str:
    """The pattern of cells that need no apostrophe: numbers, and ids such as `-Xk3_a`."""
    return r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?" + ("|-[0-9A-Za-z_-]*" if names.is_id(column) else "")

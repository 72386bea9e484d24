"""How large an input may be. Past a limit, it is refused before it fills the memory."""

from fraudlab.errors import UserError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 1_000_000_000
MAX_TEXT_LENGTH = 1_000_000  # characters in one cell
MAX_LINE_BYTES = 16 * 2**20
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_PACKING_RATIO = 250  # real tables shrink far less; applied only above the next size
FREE_PACKING_BYTES = 256 * 2**20
MAX_JSON_ARRAY_BYTES = 2**30  # unlike JSON Lines, an array is parsed in one piece
MAX_SHEET_CELLS = 100_000_000  # a sheet is held in memory as a full rectangle


def check_shape(rows: int, columns: int, name: str = "The table") -> None:
    """Refuse a table with too many rows, columns or cells."""
    if columns > MAX_COLUMNS:
        raise UserError(f"{name} has {columns:,} columns and the limit is {MAX_COLUMNS:,}; keep fewer.")
    if rows > MAX_ROWS:
        raise UserError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit; use a sample of it.")
    if rows * columns > MAX_CELLS:
        raise UserError(f"{name} has more than {MAX_CELLS:,} cells, which is the limit; use a sample of it.")


def check_unpacked(size: int, name: str) -> None:
    """Refuse a file that holds too many bytes once unpacked."""
    if size > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES / 2**30:g} GiB"
        raise UserError(f"{name} holds more than {limit} unpacked, which is the limit; use a sample of it.")


def check_packing(unpacked: int, packed: int, name: str) -> None:
    """Refuse a small file that swells into a huge one, as soon as that shows."""
    if unpacked > max(FREE_PACKING_BYTES, MAX_PACKING_RATIO * packed):
        raise UserError(
            f"{name} unpacks to over {MAX_PACKING_RATIO} times its size, which is the limit; "
            "unpack it yourself if you trust it."
        )


def check_text(length: int, name: str) -> None:
    """Refuse a cell that is too long."""
    if length > MAX_TEXT_LENGTH:
        raise UserError(f"{name} has a cell over the limit of {MAX_TEXT_LENGTH:,} characters; shorten it.")


def check_line(size: int, name: str) -> None:
    """Refuse a line that is too long."""
    if size > MAX_LINE_BYTES:
        limit = f"{MAX_LINE_BYTES / 2**20:g} MiB"
        raise UserError(f"{name} has a line over the limit of {limit}; save it with one row a line.")

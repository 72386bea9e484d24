"""Tables out: the format follows the extension, and a file appears whole or not at all."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from fraudlab.data.formulas import FORMULA, harmless
from fraudlab.errors import UserError
from fraudlab.runtime.home import atomic

if TYPE_CHECKING:
    import pandas as pd

EXTENSIONS = (".csv", ".tsv", ".parquet", ".xlsx", ".jsonl")


def check_path(path: str | Path) -> None:
    """Refuse a destination that cannot be written, before any work is done."""
    path = Path(path)
    if path.suffix.lower() not in EXTENSIONS:
        raise UserError(
            f"Cannot tell the format of {path.name!r}; end its name with {', '.join(EXTENSIONS)}."
        )
    check_place(path)


def check_place(path: Path) -> None:
    if not path.parent.is_dir():
        raise UserError(f"The folder {path.parent} does not exist; create it or choose another.")
    if path.is_dir():
        raise UserError(f"{path} is a folder; give the name of a file.")


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write one table, without its index."""
    write_chunks([frame], path)


def write_chunks(frames: Iterable[pd.DataFrame], path: str | Path) -> None:
    """Write frames with the same columns as one table, holding one at a time."""
    from fraudlab.data.encoders import WRITERS, blocks_of

    with _created(Path(path)) as out:
        WRITERS[Path(path).suffix.lower()](blocks_of(frames), out)


def write_rows(header: Sequence[str], rows: Iterable[Sequence[object]], path: str | Path) -> None:
    """Write plain rows. For CSV and TSV this spares a quick command the time that importing pandas takes."""
    separator = {".csv": ",", ".tsv": "\t"}.get(Path(path).suffix.lower())
    if separator is None:
        import pandas as pd

        return write_table(pd.DataFrame(list(rows), columns=list(header)), path)
    with _created(Path(path)) as out, io.TextIOWrapper(out, "utf-8", "replace", newline="") as text:
        lines = (
            [_guarded(cell, name) for cell, name in zip(row, header, strict=True)] for row in (header, *rows)
        )
        csv.writer(text, delimiter=separator).writerows(lines)


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """The table as a CSV file, for a download."""
    from fraudlab.data.encoders import WRITERS, blocks_of

    out = io.BytesIO()
    WRITERS[".csv"](blocks_of([frame]), out)
    return out.getvalue()


def _guarded(cell: object, column: str) -> object:
    risky = isinstance(cell, str) and re.match(FORMULA, cell) and not re.fullmatch(harmless(column), cell)
    return f"'{cell}" if risky else cell


@contextmanager
def _created(path: Path) -> Iterator[BinaryIO]:
    check_path(path)
    try:
        with atomic(path) as draft, draft.open("wb") as out:
            yield out
    except OSError as error:
        cause = error.strerror or error
        raise UserError(f"Could not write {path} ({cause}); free space or choose another place.") from error

"""Tables in: any supported format, known by its content, as people really save it."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fraudlab.data import limits, names
from fraudlab.data.cells import spread, to_text
from fraudlab.data.date_order import proven_order
from fraudlab.data.delimited import read_delimited, separator_of
from fraudlab.data.formats import read_json, read_parquet, read_workbook
from fraudlab.data.source import Source
from fraudlab.data.spelling import HEAD_ROWS, Spelling, is_exact, natural
from fraudlab.data.tidying import tidied, unguarded
from fraudlab.data.times import holds_times, to_times
from fraudlab.errors import UserError


def read_table(path: str | Path | IO[bytes], *, text: bool = False) -> pd.DataFrame:
    """A CSV, TSV, Parquet, Excel or JSON file, gzipped or not. Blank text is "", and ids are text.

    With `text`, cells keep the file's own spelling.
    """
    source = Source.of(path, whole=True)
    with _explained(source):
        tables, rows, size = [], 0, 0
        for table in _tables(source):
            rows, size = rows + len(table), size + table.nbytes
            limits.check_shape(rows, table.num_columns, source.name)
            limits.check_unpacked(size // 2, source.name)  # in memory a cell takes up to twice its size
            tables.append(table)
        table = _joined(tables)
        spelling = Spelling({}) if text else _spelling(source, table)
        columns = dict(zip(table.column_names, table.columns, strict=True))
        del table, tables  # so that each column's text is freed as it is converted
        frame = _frame(columns, spelling, typed=not text and _format(source) != "parquet")
        frame = frame.apply(to_text) if text else frame
        unused = [n for n in frame if n.startswith("Unnamed: ") and spread(frame[n], 1).empty]
        return frame.drop(columns=unused)


def read_chunks(
    path: str | Path | IO[bytes], rows: int = 100_000, *, text: bool = False
) -> Iterator[pd.DataFrame]:
    """The file in frames of `rows` rows, in bounded memory. Cells stay text until they are conformed."""
    source = Source.of(path, whole=False)
    with _explained(source):
        tables = _tables(source)
        head = _joined(_at_least(tables, max(rows, HEAD_ROWS)))
        spelling, orders = (Spelling({}), {}) if text else (_spelling(source, head), _date_orders(head))
        for table in _resized(chain([head], tables), rows):
            frame = _frame(dict(zip(table.column_names, table.columns, strict=True)), spelling, typed=False)
            for name, order in orders.items():
                frame[name] = to_times(frame[name], order)
            yield frame.apply(to_text) if text else frame


def read_batches(source: Source) -> Iterator[pa.Table]:
    """The file as it is parsed, for callers that stay in Arrow. Only Parquet cells have types."""
    with _explained(source):
        yield from _tables(source)


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    name = source.name
    try:
        yield
    except FileNotFoundError as error:
        raise UserError(f"There is no file at {source.path}; check the path.") from error
    except (IsADirectoryError, PermissionError) as error:
        raise UserError(
            f"Could not open {source.path} ({error.strerror}); name a file you may read."
        ) from error
    except MemoryError as error:
        raise UserError(f"{name} does not fit in this machine's memory; use a sample of it.") from error
    except UnicodeError as error:
        raise UserError(f"{name} is not a table in one text encoding; save it as UTF-8 CSV.") from error
    except (
        OSError,
        EOFError,
        ValueError,
        RecursionError,
        zlib.error,
        zipfile.BadZipFile,
        pa.ArrowException,
    ) as error:
        raise UserError(f"{name} is damaged or cut short; export or download it again.") from error


def _format(source: Source) -> str:
    with source.open() as file:
        start = file.read(256)
    if start.startswith(b"PAR1") and b"\x15" in start:
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    squeezed = start.translate(None, b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n")
    named_json = source.path.suffix.lower() in (".json", ".jsonl")
    if squeezed.startswith((b'{"', b"{}", b"[{", b"[]", b"[[")) or (squeezed and named_json):
        return "json"
    if source.path.suffix.lower() in (".parquet", ".xlsx") and b"\x00" in start:
        raise ValueError("a binary file without its signature")
    return "delimited"


def _tables(source: Source) -> Iterator[pa.Table]:
    """Batches under distinct names. A file with no rows at all is refused."""
    kind, rows = _format(source), 0
    tables = {"parquet": read_parquet, "workbook": read_workbook, "json": read_json}.get(
        kind, read_delimited
    )(source)
    if kind in ("delimited", "workbook"):
        tables = tidied(tables, source.name)
    for table in map(unguarded, tables) if kind == "delimited" else tables:
        rows += len(table)
        yield table.rename_columns(names.distinct(table.column_names))
    if not rows:
        raise UserError(f"{source.name} has no rows; give it one row a client under a header.")


def _joined(tables: list[pa.Table]) -> pa.Table:
    alike = all(table.num_columns == tables[0].num_columns for table in tables)
    return pa.concat_tables(tables, promote_options="none" if alike else "default")


def _at_least(tables: Iterator[pa.Table], rows: int) -> list[pa.Table]:
    taken = []
    for table in tables:
        taken.append(table)
        rows -= len(table)
        if rows <= 0:
            break
    return taken


def _resized(tables: Iterator[pa.Table], rows: int) -> Iterator[pa.Table]:
    rest = next(tables)
    while True:
        if len(rest) < rows:
            rest = _joined([rest, *_at_least(tables, rows - len(rest))])
        if not len(rest):
            return
        yield rest.slice(0, rows)
        rest = rest.slice(min(rows, len(rest)))


def _spelling(source: Source, head: pa.Table) -> Spelling:
    if _format(source) != "delimited":
        return Spelling.of(head, source.name, semicolons=False)
    return Spelling.of(head, source.name, semicolons=separator_of(source) == ";")


def _date_orders(head: pa.Table) -> dict[str, str]:
    """The order of day and month where the first rows prove it, for later chunks that might not."""
    orders = {}
    for name, cells in zip(head.column_names, head.columns, strict=True):
        if cells.type == pa.string() and names.is_time(name):
            series = pd.Series(cells, dtype="str", name=name)
            if holds_times(spread(series), named_so=True) and (order := proven_order(series)):
                orders[name] = order
    return orders


def _frame(columns: dict[str, pa.ChunkedArray], spelling: Spelling, typed: bool) -> pd.DataFrame:
    converted = {name: _column(name, columns.pop(name), spelling, typed) for name in list(columns)}
    return pd.DataFrame(converted, copy=False)


def _column(name: str, cells: pa.ChunkedArray, spelling: Spelling, typed: bool) -> pd.Series:
    if pa.types.is_integer(cells.type):
        bounds = pc.min_max(cells).as_py().values()
        if is_exact(name) or any(abs(bound or 0) > 2**53 for bound in bounds):
            cells = cells.cast(pa.string())
    elif cells.type == pa.string():
        if (pc.max(pc.binary_length(cells)).as_py() or 0) > limits.MAX_TEXT_LENGTH:
            limits.check_text(pc.max(pc.utf8_length(cells)).as_py(), f"Column {name!r}")
        cells = spelling.apply(name, cells)
        cells = natural(cells) if typed and not is_exact(name) else cells
    if cells.type == pa.string():
        return pd.Series(cells.fill_null(""), dtype="str")
    return cells.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get if cells.null_count else None)

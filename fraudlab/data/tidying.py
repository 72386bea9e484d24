"""Taking out of a sheet or a CSV file what is there for people and is not data."""

from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from fraudlab.data.cells import raw_bytes
from fraudlab.data.formulas import FORMULA
from fraudlab.data.header import is_data, is_total
from fraudlab.errors import UserError


def tidied(tables: Iterator[pa.Table], file: str) -> Iterator[pa.Table]:
    """The tables without empty rows, repeated headers or a closing row of totals."""
    first = next(tables)
    rest = filter(len, map(_without_filler, chain([first], tables)))
    last = next(rest, first.slice(0, 0))
    if is_data(last.column_names, [cells.to_pylist() for cells in last.slice(0, 100).columns]):
        raise UserError(f"{file} starts with values; add a first row that names the columns.")
    for table in rest:
        yield last
        last = table
    total = len(last) and is_total(last.column_names, [cells[-1].as_py() for cells in last.columns])
    yield last.slice(0, len(last) - 1) if total else last


def unguarded(table: pa.Table) -> pa.Table:
    """The table as it was before a CSV writer guarded its formulas."""
    headers = _unguarded(pa.chunked_array([table.column_names], pa.string())).to_pylist()
    return pa.table([_unguarded(cells) for cells in table.columns], names=headers)


def _unguarded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the apostrophe that keeps a formula as text in a CSV file."""
    if (
        not any(ord("'") in data for data, _ in raw_bytes(cells))
        or not pc.any(pc.starts_with(cells, "'")).as_py()
    ):
        return cells
    return pc.replace_substring_regex(cells, f"^'({FORMULA})", r"\1")


def _without_filler(table: pa.Table) -> pa.Table:
    """Without empty or ruled rows, and without the header repeated where files were joined."""
    blank = repeated = pa.scalar(True)
    for name, cells in zip(table.column_names, table.columns, strict=True):
        cells = pc.utf8_trim(cells, " \t\r\n\ufeff\u00a0")
        blank = pc.and_(blank, pc.equal(pc.ascii_trim(cells, "-") if table.num_columns > 2 else cells, ""))
        repeated = pc.and_(repeated, pc.equal(cells, name.strip() if table.num_columns > 1 else ""))
        if not pc.any(pc.or_(blank, repeated)).as_py():
            return table
    return table.filter(pc.invert(pc.or_(blank, repeated)))

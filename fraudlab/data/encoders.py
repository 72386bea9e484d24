"""Frames as the bytes of each output format, a block of rows at a time."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fraudlab.data import names
from fraudlab.data.cells import to_text
from fraudlab.data.formulas import FORMULA, harmless
from fraudlab.errors import UserError

_BLOCK_ROWS = 50_000
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_TEXT = 1_048_576, 16_384, 32_767


def blocks_of(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """At least one block of rows, with text headers and no columns of mixed types."""
    frame = None
    for frame in frames:
        frame = frame.set_axis(names.distinct(frame.columns), axis=1).infer_objects()
        frame = pd.DataFrame({name: _simple(cells) for name, cells in frame.items()}, copy=False)
        for start in range(0, max(len(frame), 1), _BLOCK_ROWS):
            yield frame.iloc[start : start + _BLOCK_ROWS]
    if frame is None:
        yield pd.DataFrame()


def _simple(cells: pd.Series) -> pd.Series:
    return cells if cells.dtype.kind in "biufM" or cells.dtype == "str" else to_text(cells)


def _csv_cells(cells: pd.Series, separator: str) -> pa.Array:
    """Quoted where needed. An apostrophe keeps a spreadsheet from running text as a formula."""
    if cells.dtype.kind in "iuf":
        return pc.fill_null(pa.array(cells, from_pandas=True).cast(pa.large_string()), "")
    text = to_text(cells)
    text = text.mask(
        text.str.match(f"(?:{FORMULA})") & ~text.str.fullmatch(harmless(str(cells.name))), "'" + text
    )
    quoted = '"' + text.str.replace('"', '""', regex=False) + '"'
    return pa.array(text.mask(text.str.contains(f'["\r\n\t;{separator}]'), quoted))


def _write_delimited(blocks: Iterator[pd.DataFrame], out: BinaryIO, separator: str) -> None:
    for number, block in enumerate(blocks):
        if number == 0:
            header = _csv_cells(pd.Series(block.columns, dtype="str"), separator).to_pylist()
            out.write(f"{separator.join(header)}\n".encode())
        if not block.empty:
            columns = [_csv_cells(cells, separator) for _, cells in block.items()]
            lines = pc.binary_join_element_wise(*columns, pa.scalar(separator, pa.large_string()))
            out.write("".join((line or '""') + "\n" for line in lines.to_pylist()).encode())


def _write_parquet(blocks: Iterator[pd.DataFrame], out: BinaryIO) -> None:
    import pyarrow.parquet as pq

    first = pa.Table.from_pandas(next(blocks), preserve_index=False)
    with pq.ParquetWriter(out, first.schema) as writer:
        writer.write_table(first)
        for block in blocks:
            writer.write_table(pa.Table.from_pandas(block, preserve_index=False).cast(first.schema))


def _records(block: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Rows of plain Python values: times as ISO text, and None for what is missing or infinite."""
    columns = []
    for _, cells in block.items():
        if cells.dtype.kind == "M":
            cells = to_text(cells).where(cells.notna())
        elif cells.dtype.kind == "f":
            cells = cells.mask(np.isinf(cells.to_numpy(float, na_value=np.nan)))
        columns.append(pa.array(cells, from_pandas=True).to_pylist())
    return zip(*columns, strict=True)


def _write_json_lines(blocks: Iterator[pd.DataFrame], out: BinaryIO) -> None:
    for block in blocks:
        keys = list(block.columns)
        lines = (json.dumps(dict(zip(keys, row, strict=True))) + "\n" for row in _records(block))
        out.write("".join(lines).encode())


def _sheet_cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if isinstance(value, int) and abs(value) >= 10**15:  # Excel keeps 15 digits
        value = str(value)
    if not isinstance(value, str):
        return value
    text = ILLEGAL_CHARACTERS_RE.sub("\ufffd", value).replace("\uffff", "\ufffd").replace("\ufffe", "\ufffd")
    cell = WriteOnlyCell(sheet, text[:_SHEET_TEXT])
    cell.data_type = "s"
    if text.startswith(("=", "+", "-", "@")):
        cell.quotePrefix = True  # still text after someone edits the cell
    return cell


def _write_workbook(blocks: Iterator[pd.DataFrame], out: BinaryIO) -> None:
    from openpyxl import Workbook

    book, rows = Workbook(write_only=True), 0
    sheet = book.create_sheet("data")
    try:
        for number, block in enumerate(blocks):
            rows += len(block)
            if rows >= _SHEET_ROWS or block.shape[1] > _SHEET_COLUMNS:
                raise UserError("The table does not fit in an Excel sheet; write it as .csv or .parquet.")
            for row in [*([block.columns] if number == 0 else []), *_records(block)]:
                sheet.append([_sheet_cell(sheet, value) for value in row])
    except BaseException:
        sheet.close()
        raise
    book.save(out)


WRITERS: dict[str, Callable[[Iterator[pd.DataFrame], BinaryIO], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
    ".jsonl": _write_json_lines,
}

"""CSV and its relatives as text cells.

Arrow parses a regular file. The `csv` module takes the rest, more slowly, and can name the line at fault.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fraudlab.data import limits
from fraudlab.data.header import extent, find_header, is_spaced, usual_length
from fraudlab.data.source import Source
from fraudlab.errors import UserError

_SEPARATORS = ",;\t|"
_HEAD_ROWS, _HEAD_CHARACTERS = 200, 2**20
_BATCH_CELLS = 500_000
_RETURN = "\ud800"  # stands in for a lone carriage return; no decoded text can hold it


@dataclass(frozen=True)
class _Layout:
    separator: str
    newline: str
    header: tuple[str, ...] = ()
    skip: int = 0  # lines down to and including the header
    trimmed: bool = False  # rows stop at their last filled cell
    padded: bool = False  # a space follows each separator
    quoting: Any = csv.QUOTE_MINIMAL
    escape: str | None = None


def read_delimited(source: Source) -> Iterator[pa.Table]:
    """Tables of text cells under the file's own header; at least one."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    layout = _find_layout(source)
    limits.check_shape(0, len(layout.header), source.name)
    yield _table([], layout)
    layout, regular = _survey(source, layout)
    done = 0
    if regular:
        with suppress(pa.ArrowInvalid):
            for table in _arrow_tables(source, layout):
                done += len(table)
                yield table
            return
    rows = _even_rows(source, layout, done)
    while batch := list(islice(rows, _BATCH_CELLS // len(layout.header))):
        yield _table(batch, layout)


def _table(rows: list[list[str]], layout: _Layout) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * len(layout.header)
    return pa.table([pa.array(cells, pa.string()) for cells in columns], names=list(layout.header))


def _rows(source: Source, layout: _Layout, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Rows below `layout.skip`, each with the number of its last line."""
    returns = False

    def lines() -> Iterator[str]:
        nonlocal returns
        for line in islice(source.lines(layout.newline), layout.skip, None):
            body = line.rstrip("\r\n")
            returns |= "\r" in body
            yield body.replace("\r", _RETURN) + line[len(body) :]

    options: dict[str, Any] = {
        "quoting": layout.quoting,
        "escapechar": layout.escape,
        "strict": strict,
        "skipinitialspace": layout.padded,
    }
    reader, line = csv.reader(lines(), delimiter=layout.separator, **options), layout.skip
    try:
        for row in reader:
            line = layout.skip + reader.line_num
            yield line, [cell.replace(_RETURN, "\r") for cell in row] if returns else row
            returns = False
    except csv.Error as error:
        problem = f"Line {line + 1:,} of {source.name} has a quote that is not closed properly"
        raise UserError(f"{problem}; double any quote inside a quoted cell.") from error


def _head(source: Source, layout: _Layout) -> list[tuple[int, list[str]]]:
    head, size = [], 0
    with suppress(UserError):  # under the wrong separator anything can happen; the real pass reports it
        for line, row in islice(_rows(source, layout, strict=False), 100 * _HEAD_ROWS):
            size += sum(map(len, row)) + len(row)
            if extent(row):
                head.append((line, row))
            if len(head) >= _HEAD_ROWS or (size > _HEAD_CHARACTERS and len(head) > 5):
                break
    return head


def _find_layout(source: Source) -> _Layout:
    """The separator under which a header and the most rows agree on their length; quotes break a tie."""
    with source.text() as file:
        start = file.read(_HEAD_CHARACTERS)
    newline = "\r" if "\r" in start and _mostly_returns(start) else "\n"
    limits.check_line(len(next(source.lines(newline), "")), source.name)
    marks = [mark for mark in _SEPARATORS if mark in start or mark == ","]
    tried = [_try_layout(source, _Layout(mark, newline)) for mark in marks]
    if " " in start and max(score for score, _ in tried) < 0.5:  # no other separator fits
        tried.append(_try_layout(source, _Layout(" ", newline, padded=True)))
    best = max(score for score, _ in tried)
    layout = max(
        (layout for score, layout in tried if score == best),
        key=lambda layout: (_quoted_cells(start, layout.separator), len(layout.header)),
    )
    if not layout.header:
        raise UserError(f"{source.name} is empty; give it a header and one row a client.")
    if "".join(layout.header).count("\0") > 1:
        raise UserError(
            f"{source.name} is not a table in a format that fraudlab reads; save it as UTF-8 CSV."
        )
    return layout


def _quoted_cells(start: str, separator: str) -> int:
    """How many whole cells are in quotes. A separator that only occurs inside them finds none."""
    inside = f"[^{separator}\r\n]"
    return len(re.findall(f'(?<!{inside})"(?:[^"]|"")*+"(?!{inside})', start[: _HEAD_CHARACTERS // 16]))


def _mostly_returns(start: str) -> bool:
    """Whether lines end in a bare carriage return, as old Mac programs write them."""
    unquoted = "".join(start.split('"')[::2])
    return "\n" not in unquoted.rstrip("\n")


def _starts_quoted(source: Source) -> bool:
    return next(source.lines()).startswith('"')


def _try_layout(source: Source, layout: _Layout) -> tuple[float, _Layout]:
    head = _head(source, layout)
    rows = [row for _, row in head]
    spaces = layout.separator == " "
    limits.check_shape(0, 0 if spaces else usual_length(rows), source.name)
    place = find_header(rows)
    if place is None or (spaces and not is_spaced(rows[place], rows[place + 1 :])):
        return -1, layout
    header, body = rows[place], rows[place + 1 :]
    longer = all(len(row) == len(header) + 1 for row in body) and any(row[-1].strip() for row in body)
    if longer and (not spaces or _starts_quoted(source)):
        header = ["", *header] if len(header) > 1 else header  # R leaves its row names without a header
    if not layout.padded and len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]):
        return _try_layout(source, replace(layout, padded=True))
    short = sum(len(row) < extent(header) for row in body)
    trimmed = short > 1 and all(row[-1].strip() for row in body)
    agreeing = sum(extent(row) <= len(header) and (trimmed or len(row) >= extent(header)) for row in body)
    score = (agreeing + 1) / len(rows) if len(header) > 1 else 0.3 * (layout.separator == ",")
    score = 1 if spaces else score  # uneven rows are then refused, not read as one column
    return score, replace(layout, header=tuple(header), skip=head[place][0], trimmed=trimmed)


def _survey(source: Source, layout: _Layout) -> tuple[_Layout, bool]:
    """One quick pass over the bytes: enforce the limits, and see whether Arrow would read them rightly."""
    is_edge = np.isin(np.arange(256), list(f'{layout.separator}"\r\n'.encode()))
    quotes, stray, escaped = 0, False, False
    regular = source.encoding == "utf_8_sig" and not layout.padded and "\r" not in "".join(layout.header)
    for block in source.blocks():
        if source.encoding == "utf_16":
            continue
        data = np.frombuffer(b"\n%b\n" % block.removeprefix(b"\xef\xbb\xbf"), np.uint8)
        found, returns = np.flatnonzero(data == ord('"')), np.flatnonzero(data == ord("\r"))
        lone = returns[data[returns + 1] != ord("\n")]
        regular &= b"\0" not in block and bool(((quotes + np.searchsorted(found, lone)) % 2).all())
        before, after = data[found[quotes % 2 :: 2] - 1], data[found[1 - quotes % 2 :: 2] + 1]
        stray |= not (is_edge[before].all() and is_edge[after].all())
        escaped |= bool((data[found - 1] == ord("\\")).any())
        quotes += len(found)
    if stray or quotes % 2:
        return _loosened(source, layout, escaped), False
    return layout, regular


def _loosened(source: Source, layout: _Layout, escaped: bool) -> _Layout:
    """For irregular quotes: Spark writes \\", and many TSV files do not quote at all."""
    if layout.separator == "\t":
        unquoted = replace(layout, quoting=csv.QUOTE_NONE)
        if all(len(row) in (0, len(layout.header)) for _, row in _rows(source, unquoted, strict=True)):
            return unquoted
    return replace(layout, escape="\\") if escaped else layout


def _arrow_tables(source: Source, layout: _Layout) -> Iterator[pa.Table]:
    places = [str(place) for place in range(len(layout.header))]
    block_size = max(2**22, 2**13 * len(places))
    stored = str(source.path) if source.content is None else pa.py_buffer(source.content)
    with pa.input_stream(stored, compression="gzip" if source.packed else None) as stream:
        for batch in pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(
                column_names=places, skip_rows=layout.skip, block_size=min(block_size, 2**25)
            ),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
        ):
            yield pa.table(batch.columns, names=list(layout.header))


def _even_rows(source: Source, layout: _Layout, done: int) -> Iterator[list[str]]:
    """Rows as long as the header, after the first `done`. Notes below the last row are left out."""
    width, needed, note = len(layout.header), extent(layout.header), None
    for line, row in islice((item for item in _rows(source, layout, strict=True) if item[1]), done, None):
        if len(row) == width and note is None:
            yield row
        elif not extent(row):
            continue
        elif extent(row) == 1 and len(row) < needed and not layout.trimmed:
            note = note or (line, row)
        elif note or extent(row) > width or (len(row) < needed and not layout.trimmed):
            line, row = note or (line, row)
            raise UserError(
                f"Line {line:,} of {source.name} has {len(row)} cells where the header has {width}; "
                "complete it, or quote cells that hold the separator or a line break."
            )
        else:
            yield (row + [""] * width)[:width]


def separator_of(source: Source) -> str:
    """The character between the file's cells."""
    return _find_layout(source).separator

"""How one file writes its numbers and dates, and text cells turned into their natural types."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fraudlab.data import names
from fraudlab.data.cells import raw_bytes, to_text, try_cast
from fraudlab.data.numbers import EITHER_WAY, decimal_mark, holds_numbers, respell
from fraudlab.data.times import from_iso
from fraudlab.errors import UserError

HEAD_ROWS = 5_000
_CODE = r"^(\+|0[\dxX])|^-?\d{16,}$"  # 007, +34600…, and ids too long for a float
_DRESSED = r"^[^a-zA-Z]*\d[^a-zA-Z]*$|^(USD|EUR|GBP|CHF)|(USD|EUR|GBP|CHF)$|^-?\d+,\d+[eE]"


def is_exact(name: str) -> bool:
    """Whether the column stays text, whatever its cells look like."""
    return names.is_id(name) or names.is_owner(name) or names.is_surely_text(name) or names.key(name) == "ip"


def _series(cells: pa.ChunkedArray) -> pd.Series:
    return pd.Series(cells, dtype="str")


def _any(cells: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


@dataclass(frozen=True)
class Spelling:
    """The decimal mark of each column whose numbers need rewriting."""

    marks: dict[str, str]

    @classmethod
    def of(cls, head: pa.Table, file: str, semicolons: bool, usual: dict[str, str]) -> Spelling:
        """Judged from the first rows alone, so that every chunk is read alike; else as is `usual`."""
        texts = {
            name: cells
            for name, cells in zip(head.column_names, head.slice(0, HEAD_ROWS).columns, strict=True)
            if cells.type == pa.string() and not is_exact(name)
        }
        plain = {name for name, cells in texts.items() if try_cast(_nulled(cells), pa.float64()) is not None}
        dressed = [
            n
            for n in texts
            if n not in plain and _any(texts[n], _DRESSED) and holds_numbers(_series(texts[n]))
        ]
        headers = names.Headers(texts)
        usual = {found: mark for name, mark in usual.items() if (found := headers.find(name))}
        if not (dressed or semicolons or usual):
            return cls({})
        columns = {
            name: _series(texts[name]).str.strip() for name in texts if name in plain or name in dressed
        }
        own = {name: decimal_mark(cells) for name, cells in columns.items()}
        proven = set(own.values()) - {None}
        if len(proven) != 1:
            own = {name: mark or usual.get(name) for name, mark in own.items()}
            proven = {_unproven_mark(columns, own, file) if semicolons else "."}
        marks = {name: own[name] or min(filter(None, proven)) for name in columns}
        return cls(
            {name: mark for name, mark in marks.items() if mark == "," or semicolons or name in dressed}
        )

    def apply(self, table: pa.Table) -> pa.Table:
        """The table with its numbers written plainly."""
        for place, (name, cells) in enumerate(zip(table.column_names, table.columns, strict=True)):
            if name in self.marks and _any(
                cells, r"[^\d-]" if self.marks[name] == "," else r"[^\d.-]|\..*\."
            ):
                plain = pa.array(respell(to_text(_series(cells)), self.marks[name]))
                table = table.set_column(place, name, plain.cast(pa.string()))
        return table


def _unproven_mark(columns: dict[str, pd.Series], own: dict[str, str | None], file: str) -> str:
    """Between semicolons `1.234` may be either. Beside whole numbers, `1.230` shows thousands."""
    unsure = {n: cells[cells.str.fullmatch(EITHER_WAY)] for n, cells in columns.items() if own[n] is None}
    unsure = {name: cells for name, cells in unsure.items() if len(cells)}
    for name, cells in unsure.items():
        if cells.str.endswith("0").any() and columns[name].str.fullmatch(r"-?[1-9]\d{0,2}").any():
            return "," if "." in cells.iloc[0] else "."
    for name, cells in unsure.items():
        raise UserError(
            f"In column {name!r} of {file}, {cells.iloc[0]!r} could have decimals or thousands; "
            "save the file without thousands separators, or with commas between the cells."
        )
    return "."


def _nulled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    trimmed = pc.ascii_trim_whitespace(cells)
    blank = pc.equal(pc.binary_length(trimmed), 0)
    return pc.if_else(blank, pa.scalar(None, cells.type), trimmed) if pc.any(blank).as_py() else trimmed


def _has_codes(values: pa.ChunkedArray, numbers: pa.ChunkedArray) -> bool:
    """Whether any number is really a code. The slow pattern only runs where a cell could match it."""
    suspect = any(abs(bound) >= 1e15 for bound in pc.min_max(numbers).as_py().values())
    for data, bounds in raw_bytes(values):
        if len(data):
            low = np.flatnonzero(data.take(bounds[:-1], mode="clip") <= ord("0"))
            starts = bounds[low][bounds[low + 1] - bounds[low] > 1]
            first, second = data.take(starts), data.take(starts + 1)
            suspect |= bool(((first == ord("+")) | (first == ord("0")) & (second != ord("."))).any())
    return suspect and _any(values, _CODE)


def _numbers(values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    if values.null_count == len(values):
        return None
    numbers = try_cast(values, pa.int64())
    if numbers is None:
        numbers = try_cast(values, pa.float64())
        if numbers is None or pc.any(pc.is_nan(numbers)).as_py():
            return None
    return None if _has_codes(values, numbers) else numbers


def natural(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, truth values or UTC times if every cell is one and nothing is lost; otherwise the text."""
    numbers = _numbers(cells)
    if numbers is not None:
        return numbers
    values = _nulled(cells)
    if values.null_count == len(values):
        return cells
    numbers = _numbers(values)
    if numbers is not None:
        return numbers
    truths = try_cast(values, pa.bool_())
    if truths is not None and not _any(values, r"\d"):
        return truths
    times = from_iso(values)
    return cells if times is None else times

"""Cells as exact text, whatever type they arrived in."""

import datetime as dt
import json
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fraudlab.data.names import vocabulary

# What people write for "no value" where a number, a time or a label belongs. In text they are words.
MISSING = vocabulary(r"na n/a n.a. nan nat null none nil unknown missing undefined <na> #n/a \n ? - -- – — .")
MISSING |= {"", "#div/0!", "#value!", "#num!", "#ref!", "(null)", "[null]"}
# What exports write for it. In a category only these are missing: `NA` may be Namibia, `none` a plan.
NULLS = (r"\N", "NULL", "(null)", "[NULL]", "NaN", "<NA>", "#N/A")
# Spreadsheets save truth values in their own language.
TRUE_WORDS = vocabulary("true t yes y wahr vrai verdadero verdadeiro vero waar sant")
FALSE_WORDS = vocabulary("false f no n falsch faux falso onwaar falskt")


def cell_text(cell: object) -> str:
    """One cell as text: 1.0 is `1`, True is `true`, and a missing value is empty."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(cell + 0.0).removesuffix(".0")
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, Decimal):
        return format(cell, "f").rstrip("0").rstrip(".") if "." in format(cell, "f") else format(cell, "f")
    if isinstance(cell, dt.date):
        return cell.isoformat()
    if isinstance(cell, bytes):
        return cell.hex()
    if isinstance(cell, list | tuple | dict | np.ndarray):
        return json.dumps(
            cell.tolist() if isinstance(cell, np.ndarray) else cell, ensure_ascii=False, default=str
        )
    return str(cell)


def text_array(cells: list[object]) -> pa.Array:
    """Python values as Arrow text. Half an emoji, which UTF-8 cannot hold, becomes a question mark."""
    texts = [cell if type(cell) is str else cell_text(cell) for cell in cells]
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError:
        return pa.array([text.encode(errors="replace") for text in texts], pa.string())


def raw_bytes(cells: pa.ChunkedArray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each chunk of `pa.string()` cells as its bytes and their bounds, for scans that Arrow makes slowly."""
    for chunk in filter(len, cells.chunks):
        _, offsets, data = chunk.buffers()
        bounds = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        yield np.frombuffer(data or b"", np.uint8), bounds


def try_cast(cells: pa.Array | pa.ChunkedArray, kind: pa.DataType) -> pa.Array | pa.ChunkedArray | None:
    """The cells as this type, or None unless every one fits it."""
    with suppress(pa.ArrowInvalid):
        cells.slice(0, 100).cast(kind)  # failing is slow, so fail on a few
        return cells.cast(kind)
    return None


def to_text(series: pd.Series) -> pd.Series:
    """A column as `str`, with "" for missing values and whole numbers exact."""
    if isinstance(series.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(series.dtype):
        cells = pa.array(series).cast(pa.large_string())
    elif pd.api.types.is_datetime64_any_dtype(series.dtype):
        moments = pa.array(pd.to_datetime(series, utc=True).dt.tz_localize(None)).cast(pa.large_string())
        cells = pc.replace_substring_regex(moments, r"^(\S+) ([\d:]+)(?:\.0+|(\.\d*?)0*)?$", r"\1T\2\3Z")
    elif series.dtype == object:
        cells = text_array(series.tolist())
    else:
        codes, uniques = pd.factorize(series)
        cells = text_array([*uniques, None]).take(np.where(codes < 0, len(uniques), codes))
    return pd.Series(pc.fill_null(cells, ""), index=series.index, name=series.name, dtype="str")


def is_blank(series: pd.Series) -> np.ndarray:
    """Which cells are missing, or hold only spaces."""
    if series.dtype.kind in "biufmM":
        return series.isna().to_numpy()
    return (to_text(series).str.strip() == "").to_numpy()


def among(texts: Any, others: Any) -> np.ndarray:
    """Which texts are among the others. pandas' `isin` takes seconds when there are many others."""
    return pc.is_in(pa.array(texts, pa.large_string()), pa.array(others, pa.large_string())).to_numpy(False)


def filled(series: pd.Series) -> pd.Series:
    """The cells that say something, as trimmed text."""
    text = to_text(series).str.strip()
    return text[~text.str.lower().isin(MISSING)]


def spread(series: pd.Series, size: int = 2_000) -> pd.Series:
    """Up to `size` cells that are not blank, from all over the column."""
    rows = np.flatnonzero(~is_blank(series))
    if len(rows) > size:
        rows = rows[np.linspace(0, len(rows) - 1, size).astype(int)]
    return series.iloc[rows]


def normalised(text: pd.Series) -> pd.Series:
    """The text in NFKC. pandas normalises in Python, a cell at a time, so ASCII cells are passed over."""
    foreign = ~text.str.isascii()
    if foreign.any():
        text = text.copy()
        text[foreign] = text[foreign].str.normalize("NFKC").array
    return text

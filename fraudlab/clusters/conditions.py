"""One readable test of one column: in words, on a table, and in SQL, which always agree."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_WORDS = {
    "at least": "is at least {number}",
    "at most": "is at most {number}",
    "missing": "is missing",
    "blank": "is blank",
    "is": "is “{value}”",
    "contains": "contains “{value}”",
}
_SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"  # what the table's reader trims
_UNSAFE = re.compile(r"([\x00-\x1f\x7f\\])")  # some databases read a backslash as an escape


@dataclass(frozen=True)
class Condition:
    """A missing value meets no condition but "missing" and "blank". "contains" ignores case."""

    column: str
    test: str
    value: float | str = ""

    def __str__(self) -> str:
        number = f"{self.value:,.15g}" if isinstance(self.value, float) else ""
        return f"{self.column} " + _WORDS[self.test].format(number=number, value=self.value)

    def holds(self, frame: pd.DataFrame) -> np.ndarray:
        """For each row of a prepared table."""
        cells = frame[self.column]
        if self.test == "contains":
            return np.asarray(pc.match_substring(pc.utf8_lower(pa.array(cells)), self.value), bool)
        if self.test in ("is", "blank"):
            return (cells == self.value).to_numpy(bool)
        values = cells.to_numpy(float)
        if self.test == "missing":
            return np.isnan(values)
        return values >= self.value if self.test == "at least" else values <= self.value

    def sql(self) -> str:
        """For the table as it was exported, whether its columns are typed or all text."""
        name = quoted_name(self.column)
        text, number = f"CAST({name} AS VARCHAR)", f"TRY_CAST({name} AS DOUBLE)"
        if self.test == "contains":
            return f"strpos(lower({text}), {quoted_text(str(self.value))}) > 0"
        if self.test == "blank":
            return f"regexp_full_match(coalesce({text}, ''), '{_SPACE}*')"
        if self.test == "is":
            return _equals(text, str(self.value))
        if self.test == "missing":
            return f"NOT coalesce(isfinite({number}), false)"
        # A database ranks NaN and infinity above every number; the far bound keeps them out, as missing.
        low, high = (_real(self.value), "1e308") if self.test == "at least" else ("-1e308", _real(self.value))
        return f"{number} BETWEEN {low} AND {high}"


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted_text(text: str) -> str:
    parts = [
        f"chr({ord(part)})" if _UNSAFE.fullmatch(part) else "'" + part.replace("'", "''") + "'"
        for part in _UNSAFE.split(text)
        if part
    ]
    return parts[0] if len(parts) == 1 else f"({' || '.join(parts)})" if parts else "''"


def _equals(text: str, value: str) -> str:
    """A category has one spelling in a prepared table, and maybe others in the export."""
    trimmed = f"regexp_replace({text}, '^{_SPACE}+|{_SPACE}+$', '', 'g')"
    trimmed = trimmed if value.isascii() else f"nfc_normalize({trimmed})"
    if value in ("true", "false"):
        return f"lower({trimmed}) = '{value}'"
    if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", value, re.ASCII):
        zeros = "0*" if "." in value else "([.]0+)?"
        return f"regexp_full_match({trimmed}, '{value.replace('.', '[.]')}{zeros}')"
    return f"{trimmed} = {quoted_text(value)}"


def _real(value: float | str) -> str:
    return repr(value).removesuffix(".0")

"""Times in their usual spellings, as UTC."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from fraudlab.data.cells import filled, to_text, try_cast
from fraudlab.data.date_order import DAY_MONTH, settle_order, year_first
from fraudlab.data.numbers import holds_numbers, to_numbers

UTC = "datetime64[us, UTC]"
_EXCEL_EPOCH = 25_569  # its day count on 1 January 1970
ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?"
_YEAR_FIRST = r"^(\d{4})[./-](\d\d?)[./-](\d\d?)(,? .*|T.*|)$"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY_FIRST_WORDS = rf"\d\d?(st|nd|rd|th|\.)?[ /-]?{_MONTH}[ ,./-]*\d\d"
_MONTH_FIRST_WORDS = rf"{_MONTH}\.?[ -]+\d\d?\D.*\d\d"
_WORDED = rf"(?i)([a-z]+,? )?({_DAY_FIRST_WORDS}|{_MONTH_FIRST_WORDS}).{{0,50}}"
# Tried in turn before the general parser, which is much slower. The second is Twitter's, the third Apache's.
_FORMATS = (
    "ISO8601",
    "%a %b %d %H:%M:%S %z %Y",
    "%d/%b/%Y:%H:%M:%S %z",
    "%a, %d %b %Y %H:%M:%S %z",
    "%Y-%m-%d %I:%M:%S %p",
    "%Y-%m-%d %I:%M %p",
    "%d %b %Y %H:%M:%S",
    "%b %d, %Y %H:%M:%S.%f",
    "mixed",
)
_OFFSETS = {
    "-1000": "HST", "-0900": "AKST", "-0800": "PST AKDT", "-0700": "MST PDT", "-0600": "CST MDT",
    "-0500": "EST CDT", "-0400": "EDT AST", "-0330": "NST", "-0300": "ADT BRT ART", "-0230": "NDT",
    "+0000": "UTC GMT WET", "+0100": "CET BST WEST WAT MEZ", "+0200": "CEST EET SAST CAT MESZ",
    "+0300": "EEST MSK EAT IDT TRT", "+0400": "GST", "+0500": "PKT", "+0530": "IST", "+0700": "WIB ICT",
    "+0800": "HKT SGT AWST PHT MYT", "+0900": "JST KST", "+0930": "ACST", "+1000": "AEST", "+1030": "ACDT",
    "+1100": "AEDT", "+1200": "NZST", "+1300": "NZDT",
}  # fmt: skip
_ZONES = {zone: offset for offset, zones in _OFFSETS.items() for zone in zones.split()}
# Several places use these names; this is the one that is meant.
SHARED_ZONES = {"CST": "US Central", "IST": "Indian", "BST": "British", "AST": "Atlantic", "GST": "Gulf"}
_END_OF_9999 = 253_402_300_800  # epoch seconds


def _from_numbers(numbers: pd.Series) -> pd.Series:
    """Epoch seconds to nanoseconds, 20240131, or Excel's day count: each is known by its size."""
    numbers = numbers.where(numbers > 0)
    far = np.isclose(numbers.to_numpy()[:, None], _END_OF_9999 * np.array([1, 1e3, 1e6]), 1e-6).any(axis=1)
    numbers = numbers.mask(far | numbers.isin([99991231, 99991231235959, 99991231000000, 2958465]))
    low, high, size = numbers.min(), numbers.max(), numbers.to_numpy()
    for start, end, layout in ((19e6, 21e6, "%Y%m%d"), (19e12, 21e12, "%Y%m%d%H%M%S")):
        if start < low and high < end:
            return pd.to_datetime(to_text(numbers), format=layout, errors="coerce", utc=True).astype(UTC)
    if low > 20_000 and high < 80_000:
        size = np.round((size - _EXCEL_EPOCH) * 86_400)
    units = [size < 1e11, size < 1e14, size < 1e17, size < 9e18]
    micros = np.round(np.select(units, [size * 1e6, size * 1e3, size, size / 1e3], np.nan))
    return pd.Series(micros.astype("datetime64[us]"), index=numbers.index).dt.tz_localize("UTC")


def _with_offsets(text: pd.Series) -> pd.Series:
    for zone in text.str.replace(r"^.*\d.* ([A-Z]{3,4})\b.*$|.*", r"\1", regex=True).unique():
        if zone in _ZONES:
            text = text.str.replace(rf" {zone}( |$)", rf" {_ZONES[zone]}\1", regex=True)
    return text.str.replace(r" ?(?:GMT|UTC)([+-][\d:]+)( \(.*\))?$", r" \1", regex=True)


def _from_text(text: pd.Series, order: str) -> pd.Series:
    times = _from_numbers(to_numbers(text.where(text.str.fullmatch(r"[\d.,' ]+([eE]\+?\d+)?"), "")))
    text = _with_offsets(year_first(text, order))
    waiting = (text.str.match(_YEAR_FIRST) | text.str.fullmatch(_WORDED + r"|\d{8}T\d{4,6}Z?")).to_numpy(
        copy=True
    )
    for layout in _FORMATS:
        with warnings.catch_warnings(action="ignore"):
            parsed = pd.to_datetime(text[waiting], format=layout, errors="coerce", utc=True)
        times[waiting] = parsed.astype(UTC).array
        waiting &= times.isna().to_numpy()
    return times


def from_iso(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray | None:
    """The quick way, for a column that is all ISO 8601 in one style."""
    for zone in ("UTC", None):
        if (times := try_cast(cells, pa.timestamp("us", zone))) is not None:
            return times.cast(pa.timestamp("us", "UTC"))
    return None


def to_times(series: pd.Series, order: str | None = None) -> pd.Series:
    """A column as UTC times; whatever is not a time is NaT. A time without a zone is taken as UTC."""
    if series.dtype.kind == "M":
        return pd.to_datetime(series, utc=True).astype(UTC)
    if series.dtype.kind in "iuf":
        return _from_numbers(to_numbers(series)).rename(series.name)
    text = to_text(series).str.strip()
    quick = from_iso(pa.array(text.where(text != "")))
    if quick is not None:
        return quick.to_pandas().astype(UTC).set_axis(series.index).rename(series.name)
    codes, uniques = pd.factorize(text)
    cells = pd.Series(uniques, name=series.name, dtype="str").str.replace(
        "[\\s\u00a0\u202f]+(@ )?", " ", regex=True
    )
    times = _from_text(cells, settle_order(cells, order))
    return times.take(codes).set_axis(series.index).rename(series.name)


def without_placeholders(times: pd.Series) -> pd.Series:
    """Without what programs write for "never": the years 1, 1601, 1900 or 9999, or epoch 0."""
    early, late, epoch = (pd.Timestamp(day, tz="UTC") for day in ("1902-01-01", "2099-01-01", "1970-01-01"))
    return times.mask((times < early) | (times >= late) | (times == epoch))


def holds_times(series: pd.Series, *, named_so: bool) -> bool:
    """Whether the cells are times. Numbers count only where the column's name says so too."""
    if series.dtype.kind == "M":
        return True
    if holds_numbers(series):
        if not named_so:
            return False
        numbers = to_numbers(series)
        times = _from_numbers(numbers[numbers > 0]).dropna()
        return len(times) > 0 and bool(times.dt.year.between(1995, 2060).mean() >= 0.99)
    cells = filled(series)[:200]
    dated = cells.str.match(DAY_MONTH) & (named_so | cells.str.contains(r"\d{4}|/"))  # 1.2.10 is a version
    dated |= cells.str.match(_YEAR_FIRST) | cells.str.fullmatch(_WORDED + r"|\d{8}T\d{4,6}Z?")
    return len(cells) > 0 and bool(dated.mean() >= 0.8)


def seconds(times: pd.Series) -> np.ndarray:
    """Seconds since 1970; NaN where the time is missing."""
    moments = times.dt.tz_localize(None).to_numpy().astype("datetime64[s]")
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64))

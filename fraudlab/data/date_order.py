"""Which of the numbers in a date like 01/02/24 is the day, the month and the year."""

import datetime as dt

import pandas as pd

from fraudlab.data.cells import to_text
from fraudlab.data.questions import Ambiguous
from fraudlab.errors import UserError

DAY_MONTH = r"^([0-9]{1,2})[./-] ?([0-9]{1,2})[./-] ?([0-9]{4}|[0-9]{2})(,? .*|T.*|)$"
ORDERS = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}
_CENTURY_TURN = 70  # two-digit years below it are 20xx


def _this_year() -> int:
    return dt.date.today().year


def _readings(series: pd.Series) -> pd.DataFrame:
    """For each such date, the number 20240201 under each order; 0 where the order gives no date."""
    text = to_text(series.iloc[: 0 if series.dtype.kind in "biufM" else None]).str.strip()
    dates = text[text.str.match(DAY_MONTH)].drop_duplicates()
    if dates.empty:
        return pd.DataFrame(columns=list(ORDERS), index=dates, dtype=int)
    parts = [dates.str.replace(DAY_MONTH, rf"\{group}", regex=True) for group in (1, 2, 3)]
    readings = {}
    for order in ORDERS:
        written = parts[order.index("y")]
        year, month, day = (parts[order.index(part)].astype(int) for part in "ymd")
        year += 1900 * (year < 100) + 100 * (year < _CENTURY_TURN)
        valid = month.between(1, 12) & day.between(1, 31) & (written.str.len() > 1)
        readings[order] = (year * 10_000 + month * 100 + day).where(valid, 0)
    table = pd.DataFrame(readings).set_axis(dates)
    return table[table.any(axis=1)]


def _dotted(readings: pd.DataFrame) -> bool:
    return len(readings) > 0 and bool(readings.index.str.match(r"\d+\.").all())


def _fitting(readings: pd.DataFrame, name: object) -> list[str]:
    """The orders that make a date of every cell. Between dots, the month is first only if it must be."""
    fitting = [order for order in ORDERS if readings[order].all()]
    if not fitting:
        first, second = (readings[order].idxmin() for order in ("mdy", "dmy"))
        raise UserError(
            f"Column {name!r} has both {first!r} and {second!r}; write all its dates in one order."
        )
    return [order for order in fitting if order != "mdy" or not ("dmy" in fitting and _dotted(readings))]


def _likely(readings: pd.DataFrame, name: object) -> list[str]:
    """Less those that reach into the years to come, if others do not. Dots mean that the day is first."""
    fitting, far = _fitting(readings, name), (_this_year() + 1) * 10_000
    past = [order for order in fitting if (readings[order] < far).all()] or fitting
    return ["dmy"] if "dmy" in past and _dotted(readings) else past


def proven_order(series: pd.Series, usual: str | None = None) -> str | None:
    """`usual` where the cells allow it, else the order that they show; None where they leave it open."""
    readings = _readings(series)
    if usual in _fitting(readings, series.name):
        return usual
    likely = _likely(readings, series.name)
    return likely[0] if len(likely) == 1 else None


def settle_order(series: pd.Series, chosen: str | None) -> str:
    """The user's order once checked, or the only sensible one. Raises `Ambiguous` where there are several."""
    readings = _readings(series)
    fitting, likely = _fitting(readings, series.name), _likely(readings, series.name)
    if chosen and chosen not in fitting:
        raise UserError(
            f"The dates in column {series.name!r} only fit --date-order {'|'.join(fitting)}; use that."
        )
    unsure = readings.index[readings[likely].ne(readings[likely[0]], axis=0).any(axis=1)]
    if len(unsure) and not chosen:
        message = (
            f"In column {series.name!r}, {unsure[0]!r} could be {' or '.join(ORDERS[o] for o in likely)}; "
            f"say which with --date-order {'|'.join(likely)}."
        )
        raise Ambiguous(message, "date_order", likely)
    return chosen or likely[0]


def year_first(text: pd.Series, order: str) -> pd.Series:
    """Such dates rewritten as 2024-2-1, with whatever follows them."""
    year, month, day = (order.index(part) + 1 for part in "ymd")
    text = text.str.replace(DAY_MONTH, rf"\{year}|\{month}-\{day}\4", regex=True)
    for short, full in ((r"^([0-6]\d)\|", r"20\1-"), (r"^(\d\d)\|", r"19\1-"), (r"^(\d{4})\|", r"\1-")):
        text = text.str.replace(short, full, regex=True)
    return text

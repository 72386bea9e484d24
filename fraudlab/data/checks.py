"""Columns that give the label away, and a summary of every column."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fraudlab.data import names
from fraudlab.data.cells import is_blank, to_text
from fraudlab.data.table import Table
from fraudlab.runtime.threads import on_every_core

_SLIPS = 0.02  # a copy may differ from the label in this share of the smaller class
_FEW_VALUES = 12
_FEW_LABELS = 500
_SCREEN_ROWS = 2_000


@dataclass(frozen=True)
class Leak:
    """`reason` completes a sentence that starts with the column's name."""

    column: str
    reason: str


@dataclass(frozen=True)
class _Evidence:
    """One column's labelled training rows, and how much luck a finding may owe."""

    cells: pd.Series
    fraud: np.ndarray
    role: str
    outcome: bool  # it may record a ban: its name says so, or it is the time of some event
    doubt: float

    def beyond_luck(self, marked: np.ndarray, side: np.ndarray, doubt: float) -> bool:
        """Whether so many of the marked rows would hardly fall on one side by chance."""
        rows, drawn, size, hits = len(side), int(marked.sum()), int(side.sum()), int((marked & side).sum())
        chance = _log_choose(size, hits) + _log_choose(rows - size, drawn - hits) - _log_choose(rows, drawn)
        return hits * rows > drawn * size and chance < math.log(doubt)

    def slips(self, marked: np.ndarray, side: np.ndarray) -> bool:
        """Whether the marked rows are that side, but for a few slips."""
        return bool((marked != side).sum() <= _SLIPS * min(side.sum(), (~side).sum()))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def find_leaks(table: Table, train: np.ndarray) -> tuple[Leak, ...]:
    """The columns that give the label away, judged by the labels of training rows only."""
    rows = np.flatnonzero(np.asarray(train, bool) & (table.labels >= 0))
    fraud = table.labels[rows] == 1
    if fraud.all() or not fraud.any():
        return ()
    roles = {name: role for name, role in table.roles.by_column().items() if role != "label"}
    # A few chosen labels are easily told apart by honest columns. Then a column is suspect only by its name,
    # or by being blank where the label is.
    unlabelled = np.flatnonzero(np.asarray(train, bool) & (table.labels < 0))[:_SCREEN_ROWS]
    few = len(rows) < min(_FEW_LABELS, len(unlabelled))

    def leak_in(name: str) -> Leak | None:
        named, timed = names.is_outcome(name), roles[name] == "times"
        if few and not named and is_blank(table.frame[name].take(unlabelled)).mean() < 0.5:
            return None
        cells = table.frame[name].take(rows).reset_index(drop=True)
        seen = _Evidence(cells, fraud, roles[name], named or timed, 0.05 if named else 0.05 / len(roles))
        reason = _by_gaps(seen) or _by_values(seen) or _by_order(seen)
        for other in table.roles.moments[: table.roles.moments.index(name)] if timed else ():
            reason = reason or _by_distance(seen, table.frame[other].take(rows).reset_index(drop=True))
        return Leak(name, reason) if reason else None

    return tuple(filter(None, on_every_core(leak_in, [name for name in table.frame if name in roles])))


def _by_distance(seen: _Evidence, other: pd.Series) -> str | None:
    """A time that looks harmless by itself can be that of the ban, as its distance from another shows."""
    gap = replace(seen, cells=(seen.cells - other).dt.total_seconds())
    reason = _by_values(gap) or _by_order(gap)
    return reason and f"has a gap from {other.name!r} that {reason}"


def _only_fraud(seen: _Evidence, marked: np.ndarray, coverage: float) -> bool:
    hits = (marked & seen.fraud).sum()
    enough = hits >= (1 - _SLIPS / 2) * marked.sum() and hits >= coverage * seen.fraud.sum()
    return bool(enough) and seen.beyond_luck(marked, seen.fraud, seen.doubt)


def _by_gaps(seen: _Evidence) -> str | None:
    blank = is_blank(seen.cells)
    if _only_fraud(seen, ~blank, 0 if seen.outcome else 0.5):
        return "is filled only for fraud"
    for side, word in ((~seen.fraud, "legitimate clients"), (seen.fraud, "fraud")):
        if seen.slips(blank, side) and seen.beyond_luck(blank, side, seen.doubt):
            return f"is empty only for {word}"
    return None


def _by_values(seen: _Evidence) -> str | None:
    """A copy or a recoding: legitimate rows share a value that fraud lacks, or few values, each pure."""
    head = pd.factorize(seen.cells.take(np.flatnonzero(~seen.fraud)[:_SCREEN_ROWS]), use_na_sentinel=False)[0]
    if head.max() >= _FEW_VALUES and np.bincount(head).max() < 0.9 * len(head):
        return None
    codes, values = pd.factorize(seen.cells, use_na_sentinel=False)
    frauds, legits = (np.bincount(codes[side], minlength=len(values)) for side in (seen.fraud, ~seen.fraud))
    unusual = codes != legits.argmax()
    pure = not np.minimum(frauds, legits).any()
    if (
        len(values) == 2
        and seen.slips(unusual, seen.fraud)
        and seen.beyond_luck(unusual, seen.fraud, seen.doubt)
    ):
        return "is a copy of the label" if pure else "is almost a copy of the label"
    if seen.outcome and _only_fraud(seen, unusual, 0):
        return "is set only for fraud"
    recoded = np.count_nonzero(legits) == 1 or (len(values) <= _FEW_VALUES and seen.role != "text")
    if (
        pure
        and recoded
        and seen.beyond_luck(seen.fraud, seen.fraud, 1e-6 / 2 ** min(len(values), _FEW_VALUES))
    ):
        return "has values that each go with one label"
    return None


def _by_order(seen: _Evidence) -> str | None:
    """Sorted by this column, the classes come apart without one exception."""
    cells = seen.cells
    if seen.role in ("text", "categorical"):
        return None
    if cells.dtype.kind not in "biufM":
        text = to_text(cells)
        cells = text.str.pad(min(text.str.len().max(), 64)).where(text != "")  # so that 9 sorts before 10
    known = cells.notna().to_numpy()
    fraud, legit = cells[known & seen.fraud], cells[known & ~seen.fraud]
    if len(fraud) < 0.9 * seen.fraud.sum() or len(legit) < 0.9 * (~seen.fraud).sum():
        return None
    feature = seen.role in ("numeric", "time", "times")
    apart = fraud.min() > legit.max() or fraud.max() < legit.min()
    if not apart and not feature:
        apart = fraud.is_unique and not legit.between(fraud.min(), fraud.max()).any()
    if apart and seen.beyond_luck(known & seen.fraud, seen.fraud, 1e-7 if feature else 1e-4):
        return "separates fraud from the rest without one exception" if feature else "is sorted by the label"
    return None


def column_summary(table: Table) -> pd.DataFrame:
    """One row a column: its role, the share of missing cells, its distinct values and an example."""
    roles, rows = table.roles.by_column(), []
    for name, series in table.frame.items():
        blank = is_blank(series)
        present = series[~blank] if blank.any() else series
        example = "".join(to_text(present.iloc[:1]))[:80]
        rows.append((name, roles.get(name, "ignored"), float(blank.mean()), present.nunique(), example))
    return pd.DataFrame(rows, columns=["column", "role", "missing", "distinct", "example"])

"""A group as a rule of a few readable conditions, found on training rows and tried on held-out ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import ROUND_FLOOR, Context

import numpy as np
import pandas as pd

from fraudlab.clusters.conditions import Condition, quoted_name
from fraudlab.clusters.profile import describe
from fraudlab.clusters.traits import MOST_NUMBERS, WORDED
from fraudlab.data.splits import TEST, thin
from fraudlab.data.table import Written
from fraudlab.data.times import ISO
from fraudlab.errors import UserError
from fraudlab.metrics import Confusion
from fraudlab.study import Study

MOST_CONDITIONS = 4
FEWEST_MEMBERS = 5
MEMBERS, OTHERS = 5_000, 30_000  # training rows searched
BEAM = 8
ALARM_WEIGHT = 4.0  # a wrong match weighs as much as this many missed members, as in F0.5
WORTH = 0.01  # the gain in that score for which one more condition is worth reading
_AS_TEXT = "-- Load the file as text (all_varchar = true): 1.510 means 1510 in it.\n"


@dataclass(frozen=True)
class Rule:
    """Matches the clients that meet every condition."""

    conditions: tuple[Condition, ...]
    written: dict[str, Written] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))

    def matches(self, frame: pd.DataFrame) -> np.ndarray:
        return np.logical_and.reduce([condition.holds(frame) for condition in self.conditions])

    def sql(self, table: str = "clients") -> str:
        written = [self.written.get(condition.column, Written()) for condition in self.conditions]
        where = "\n  AND ".join(map(Condition.sql, self.conditions, written, strict=True))
        advice = _AS_TEXT if any(column.mark == "," for column in written) else ""
        return f"{advice}SELECT *\nFROM {quoted_name(table)}\nWHERE {where};\n"


@dataclass(frozen=True)
class Backtest:
    """A rule on the held-out rows, by the file's labels."""

    counts: Confusion  # tp is caught, fp is wrongly flagged
    unlabelled: int  # matches with no label
    members: int  # the group's held-out members, and
    members_matched: int  # those that the rule finds
    rows: int
    matched: np.ndarray  # every matching row of the table


def derive(study: Study, rows: np.ndarray) -> Rule:
    """The rule that best tells these rows from the other training clients."""
    wanted, unwanted = _sides(study, rows)
    positives, negatives = thin(wanted, MEMBERS), thin(unwanted, OTHERS)
    frames = study.table.frame.iloc[positives], study.table.frame.iloc[negatives]
    conditions = list(dict.fromkeys(_candidates(study, positives, frames[0])))
    weight = len(unwanted) / len(negatives) * len(positives) / len(wanted)
    if not conditions:
        raise UserError("A rule needs columns to test; check the column roles.")
    inside, outside = (_bits(conditions, frame) for frame in frames)
    chosen = _search(inside, outside, len(positives), weight)
    if not chosen:
        raise UserError("No short rule tells these clients from the rest; try a tighter group.")
    return Rule(tuple(conditions[at] for at in chosen), study.table.written)


def backtest(study: Study, rule: Rule, rows: np.ndarray) -> Backtest:
    matched, held_out, labels = rule.matches(study.table.frame), study.sides == TEST, study.table.labels
    members = rows[held_out[rows]]
    return Backtest(
        Confusion.of(labels[study.test], matched[study.test]),
        int(np.count_nonzero(matched & held_out & (labels < 0))),
        len(members),
        int(np.count_nonzero(matched[members])),
        int(np.count_nonzero(held_out)),
        np.flatnonzero(matched),
    )


def _sides(study: Study, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The training rows to match and to spare. For a group of fraud, other fraud is neither."""
    member, labels = np.zeros(len(study.labels), bool), study.labels
    member[rows] = True
    wanted, unwanted = member & study.train, ~member & study.train
    fraud, legitimate = (int(np.count_nonzero(labels[rows] == label)) for label in (1, 0))
    if fraud >= max(legitimate, FEWEST_MEMBERS):
        wanted, unwanted = wanted & (labels != 0), (unwanted & (labels != 1)) | (labels == 0)
    if np.count_nonzero(wanted) < FEWEST_MEMBERS:
        raise UserError(
            f"A rule needs at least {FEWEST_MEMBERS} training clients to learn from; select more."
        )
    if not unwanted.any():
        raise UserError("A rule needs other clients to tell these from; select fewer.")
    return np.flatnonzero(wanted), np.flatnonzero(unwanted)


def _candidates(study: Study, rows: np.ndarray, frame: pd.DataFrame) -> Iterator[Condition]:
    for shared in describe(study, rows).shared:
        if shared.kind == "template":
            longest = max(shared.value.split("#"), key=len).strip()[:40].strip().lower()
            yield from [Condition(shared.column, "contains", longest)] if len(longest) > 2 else []
        elif shared.kind in WORDED:
            yield Condition(shared.column, "contains", shared.value)
        elif shared.kind == "value" and not re.fullmatch(ISO, shared.value):  # a time has many spellings
            yield Condition(shared.column, "is", shared.value)
    yield from (Condition(column, "blank") for column in study.roles.text)
    yield from (Condition(column, "empty") for column in study.roles.categorical)
    for column in study.roles.numeric[:MOST_NUMBERS]:
        values = frame[column].to_numpy(float)
        known = values[~np.isnan(values)]
        yield from [Condition(column, "missing")] if len(known) < len(values) else []
        yield from _bounds(column, known) if len(known) else ()


def _bounds(column: str, values: np.ndarray) -> Iterator[Condition]:
    """Round limits just outside most of the values, the widest and roundest first."""
    low, high = float(values.min()), float(values.max())
    yield Condition(column, "at least", _round_down(low - abs(low) / 2, 1))
    yield Condition(column, "at most", 0.0 - _round_down(-high - min(abs(high), 1e300), 1))
    for digits in (1, 2, 3):
        for cut in (0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5)[: 7 if digits < 3 else 2]:
            low, high = np.quantile(values, [cut, 1 - cut], method="nearest")
            yield Condition(column, "at least", _round_down(low, digits))
            yield Condition(column, "at most", 0.0 - _round_down(-high, digits))


def _round_down(value: float, digits: int) -> float:
    return float(Context(digits, ROUND_FLOOR).create_decimal(repr(float(value)))) + 0.0


def _bits(conditions: list[Condition], frame: pd.DataFrame) -> np.ndarray:
    """One row for each condition, and one bit for each client."""
    bits = np.array([np.packbits(condition.holds(frame)) for condition in conditions])
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)


def _search(inside: np.ndarray, outside: np.ndarray, members: int, weight: float) -> tuple[int, ...]:
    """A beam search for the conditions with the best F0.5, less a price for each."""
    beam: list[tuple[int, ...]] = [()]
    best, best_score, price = beam[0], 0.1, max(WORTH, 0.5 / members)
    for length in range(1, MOST_CONDITIONS + 1):
        hits, alarms = (np.array([_counts(bits, rule) for rule in beam]) for bits in (inside, outside))
        alarms = weight * (alarms + 0.5)  # matching none of a sample is not matching none
        scores = (1 + ALARM_WEIGHT) * hits / (members + ALARM_WEIGHT * (hits + alarms)) - price * length
        # A first condition is promising if it keeps the members and drops others, though its score is low.
        promise = hits * np.log((hits + 1) / (hits + alarms + 2) / (1e-9 + (hits / (hits + alarms)).min()))
        grown = [_leaders(beam, merit, hits, alarms) for merit in (scores, promise)]
        if scores.max() > best_score:
            best, best_score = grown[0][0], scores.max()
        beam = list(dict.fromkeys(grown[0] + grown[1]))
    return best


def _counts(bits: np.ndarray, rule: tuple[int, ...]) -> np.ndarray:
    """How many clients meet this rule and each further condition."""
    both = bits & np.bitwise_and.reduce(bits[list(rule)]) if rule else bits
    return np.bitwise_count(both).sum(axis=1, dtype=float)


def _leaders(
    beam: list[tuple[int, ...]], merit: np.ndarray, hits: np.ndarray, alarms: np.ndarray
) -> list[tuple[int, ...]]:
    """The best longer rules that differ in effect."""
    found: dict[tuple[float, float], tuple[int, ...]] = {}
    for flat in np.argsort(-merit, axis=None, kind="stable")[: 50 * BEAM]:
        rule, condition = divmod(int(flat), merit.shape[1])
        if len(found) < BEAM:
            found.setdefault((hits[rule, condition], alarms[rule, condition]), (*beam[rule], condition))
    return list(found.values())

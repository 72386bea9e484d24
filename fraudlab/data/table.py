"""A table ready for modelling: each column in the type of its role, with ids and labels beside it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fraudlab.data import limits, names
from fraudlab.data.cells import FALSE_WORDS, TRUE_WORDS, filled, is_blank
from fraudlab.data.date_order import proven_order
from fraudlab.data.hashing import hashed
from fraudlab.data.kinds import kind_of
from fraudlab.data.labels import classes, to_labels
from fraudlab.data.notes import CellNotes, in_rows
from fraudlab.data.numbers import decimal_mark
from fraudlab.data.roles import Choices, Roles, guess_roles
from fraudlab.data.times import seconds, without_placeholders
from fraudlab.data.values import to_categories, to_numbers, to_text, to_times
from fraudlab.errors import UserError
from fraudlab.runtime.threads import on_every_core

MOST_WIDE_CELLS = 100_000_000


@dataclass(frozen=True)
class Written:
    """How the source writes a column, for SQL that must read it as fraudlab did."""

    path: tuple[str, ...] = ()  # the keys that lead to a nested value
    mark: str = ""  # the decimal mark of numbers that are not written plainly
    truths: tuple[str, ...] = ()  # the words that stand for 1 and 0


@dataclass(frozen=True, eq=False)
class Table:
    """`labels` is 1 for fraud, 0 for legitimate and -1 for unlabelled."""

    frame: pd.DataFrame
    roles: Roles
    ids: np.ndarray
    labels: np.ndarray
    warnings: tuple[str, ...] = ()
    digest: str = ""  # of the file that it was read from
    written: dict[str, Written] = field(default_factory=dict)  # only the columns that are not plain

    def __getstate__(self) -> dict[str, Any]:
        """Ids are stored in one block: a million separate strings take seconds to load."""
        return vars(self) | {"ids": pd.array(self.ids, "str")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, ids=state["ids"].to_numpy(object))


def prepare(frame: pd.DataFrame, choices: Choices | None = None) -> Table:
    """Guess the roles of any DataFrame's columns and convert them. The DataFrame is left as it is."""
    limits.check_shape(*frame.shape)
    frame = _plain(frame)
    if frame.empty:
        raise UserError("The table has no rows; give it one row a client under a header.")
    roles = guess_roles(frame, choices)
    if not (roles.text or roles.numeric or roles.categorical):
        raise UserError("The table has no column to learn from; add text, numbers or categories.")
    conformed, cells = conform(frame, roles, narrow=frame.size > MOST_WIDE_CELLS), CellNotes()
    cells.add(frame, conformed, roles)
    labels = labels_of(frame, roles)
    notes = _id_notes(conformed, roles) + _label_notes(frame, roles) + cells.sentences()
    notes += _ignored_notes(frame, roles, choices or Choices())
    written = {name: _written(frame[name]) for name in roles.numeric if frame[name].dtype.kind not in "iuf"}
    return Table(conformed, roles, ids_of(conformed, roles), labels, tuple(notes), written=written)


def _written(series: pd.Series) -> Written:
    cells = filled(series.drop_duplicates()).str.lower()
    truths = cells.isin(TRUE_WORDS | FALSE_WORDS)
    dressed = not cells[~truths].str.fullmatch(r"-?[\d.]+").all()
    return Written((), decimal_mark(cells) or "." if dressed else "", tuple(sorted({*cells[truths]})))


def conform(frame: pd.DataFrame, roles: Roles, narrow: bool = False) -> pd.DataFrame:
    """Columns renamed and converted to fit `roles`. The id, the label and ignored columns may be absent.

    With `narrow`, numbers that single precision holds exactly take half the memory.
    """
    frame, role = renamed(frame, roles), roles.by_column()

    def converted(name: str) -> pd.Series:
        column = _convert(frame[name], role.get(name), roles)
        return _narrowed(column) if narrow else column

    return pd.DataFrame(dict(zip(frame, on_every_core(converted, list(frame)), strict=True)), copy=False)


def _narrowed(series: pd.Series) -> pd.Series:
    if series.dtype != np.float64:
        return series
    values = series.to_numpy()
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    exact = ((single == values) | np.isnan(values)).all()
    return pd.Series(single, series.index, name=series.name, copy=False) if exact else series


def renamed(frame: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """The frame under the headers that `roles` uses, in whatever letter case it had them."""
    frame, role = _plain(frame), roles.by_column()
    headers, exact = names.Headers(frame.columns), frozenset(role)
    found = {name: headers.find(name, exact) for name in role}
    missing = [name for name in role if found[name] is None and role[name] not in ("id", "label", "ignored")]
    if missing:
        listed = ", ".join(map(repr, missing[:8])) + (
            f" and {len(missing) - 8:,} more" if missing[8:] else ""
        )
        raise UserError(f"The table lacks {listed}, which the model was trained on; add what is missing.")
    wanted = {column: name for name, column in found.items() if column is not None}
    return frame.set_axis([wanted.get(column, column) for column in frame.columns], axis=1)


def ids_of(frame: pd.DataFrame, roles: Roles, start: int = 0) -> np.ndarray:
    """The ids as exact text. Without an id column they are row numbers, counted from `start`."""
    frame = _plain(frame)
    column = roles.id and names.Headers(frame.columns).find(roles.id, frozenset(roles.by_column()))
    ids = frame[column] if column else pd.Series(np.arange(start, start + len(frame)))
    return to_text(ids).to_numpy(object)


def labels_of(frame: pd.DataFrame, roles: Roles) -> np.ndarray:
    if roles.label not in frame or roles.positive is None:
        return np.full(len(frame), -1, np.int8)
    return to_labels(frame[roles.label], roles.positive)


def values_of(table: Table, column: str | None) -> np.ndarray | None:
    """What each client is worth, by the column that the user named. A blank counts as nothing."""
    if not column:
        return None
    values = to_numbers(table.frame[names.Headers(table.frame.columns).require(column)]).to_numpy(float)
    if not np.isfinite(values).any():
        raise UserError(f"The value column {column!r} holds no numbers; choose one that does.")
    return np.where(np.isfinite(values), values, 0)


def client_marks(frame: pd.DataFrame, roles: Roles) -> np.ndarray:
    """A hash that tells a conformed client again: of its id and creation time, or else of its cells."""
    named = [roles.id] if roles.id in frame else [*roles.text, *roles.categorical, *roles.numeric]
    cells = [hashed(frame[column]) for column in named]
    cells += [hashed(pd.Series(seconds(frame[roles.time])))] if roles.time else []
    return pd.util.hash_pandas_object(pd.DataFrame(np.column_stack(cells)), index=False).to_numpy()


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    """Distinct text headers and a RangeIndex. A named index becomes a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    headers = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame.columns]
    return frame.set_axis(names.distinct(headers), axis=1).reset_index(drop=True)


def _convert(series: pd.Series, role: str | None, roles: Roles) -> pd.Series:
    if role == "numeric":
        numbers = to_numbers(series)
        infinite = np.isinf(numbers.to_numpy())
        return numbers.mask(infinite) if infinite.any() else numbers
    if role in ("time", "times"):
        return without_placeholders(to_times(series, proven_order(series, roles.date_order)))
    if role == "categorical":
        return to_categories(series)
    if role == "text":
        text = to_text(series)
        limits.check_text(text.str.len().max() if len(text) else 0, f"Column {series.name!r}")
        return text.mask(is_blank(text), "")
    if role == "id":
        return to_text(series).replace(r"\N", "")
    return to_text(series) if series.dtype == object else series


def _id_notes(frame: pd.DataFrame, roles: Roles) -> list[str]:
    if roles.id is None:
        return []
    blank = is_blank(frame[roles.id])
    ids = frame[roles.id][~blank]
    repeats, notes = ids[ids.duplicated()], []
    if blank.any():
        notes.append(f"Column {roles.id!r} is blank in {in_rows(blank.sum())}; every row is kept.")
    if len(repeats):
        example, count = repeats.iloc[0][:60], in_rows(len(repeats))
        notes.append(f"Column {roles.id!r} repeats an id, such as {example!r}, in {count}; all are kept.")
    return notes


def _label_notes(frame: pd.DataFrame, roles: Roles) -> list[str]:
    if roles.label is None or roles.positive is None:
        return []
    values = pd.Series(sorted(classes(frame[roles.label])), dtype="str")
    if len(values) <= 2:
        return []
    meanings = np.array(["legitimate", "fraud", "unlabelled"])[to_labels(values, roles.positive)]
    told = ", ".join(f"{value!r} as {meaning}" for value, meaning in zip(values, meanings, strict=True))
    return [f"Column {roles.label!r} has more than two values, read as follows: {told}."]


def _ignored_notes(frame: pd.DataFrame, roles: Roles, choices: Choices) -> list[str]:
    """Why a column was left out, where its name does not make that obvious."""
    asked = set(map(names.Headers(frame.columns).find, choices.ignore))
    notes = []
    for name in (name for name in roles.ignored if name not in asked and not names.is_counter(name)):
        kind = kind_of(name, frame[name])
        if kind == "time":
            what = "says when a client was judged" if names.is_outcome(name) else "is not the creation time"
            notes.append(f"Column {name!r} seems to be a time that {what}, so it is not trained on.")
        elif kind == "clock":
            notes.append(
                f"Column {name!r} looks like a clock, which later clients run past, so it is not trained on."
            )
        elif kind in ("counter", "identifier") and not names.is_id(name):
            notes.append(f"Column {name!r} looks like an id or a row number, so it is not trained on.")
    return notes

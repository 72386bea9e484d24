"""Event tables: who did what, and perhaps when. Shell commands and API calls are alike here."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fraudlab.data.names import Headers
from fraudlab.errors import UserError

NAMES = {
    "user": ("user", "userid", "username", "client", "clientid", "account", "accountid", "actor", "apikey"),
    "action": ("command", "action", "cmd", "commandline", "call", "operation", "endpoint", "event"),
    "time": ("time", "timestamp", "datetime", "ts", "eventtime", "createdat", "date"),
}


def read_events(
    path: str | Path, user: str | None = None, action: str | None = None, time: str | None = None
) -> pd.DataFrame:
    """Columns `user`, `action` and, if the file has one, `time`, in stream order.

    Columns that are not named are found by their usual names. Stream order is time order, with ties and
    tables without times in file order; `time=""` keeps file order whatever the columns.
    """
    from fraudlab.data.reading import read_table

    return to_events(read_table(path, text=True), user, action, time)


def to_events(
    table: pd.DataFrame,
    user: str | None = None,
    action: str | None = None,
    time: str | None = None,
    keep: Sequence[str] = (),
) -> pd.DataFrame:
    """The same as `read_events`, from a table in memory. Columns named in `keep` come along if they exist."""
    table = table.reset_index(drop=True)
    events = pd.DataFrame(
        {
            "user": as_text(table[require_column(table, "user", user)]),
            "action": as_text(table[require_column(table, "action", action)]),
        }
    )
    for name in keep:
        if column := find_column(table, [name]):
            events[name] = table[column]
    if events.empty:
        raise UserError("The table has no events: give one row for each command or call.")
    if (events["action"] == "").all():
        raise UserError("The command column is empty: choose the one that holds the commands (--command).")
    nameless = events["user"] == ""
    if nameless.any():
        raise UserError(f"Event {nameless.argmax() + 1:,} has no user: fill it in or remove the row.")
    clock = require_column(table, "time", time) if time else find_column(table, NAMES["time"])
    if clock is None or time == "":
        return events
    events["time"] = _times(table[clock])
    if not time and _could_be_durations(events):
        raise UserError(
            f"Column {clock} may hold durations: give --time {clock} to order the events by it, "
            "or --time '' to keep the file's order."
        )
    return events.sort_values("time", kind="stable", ignore_index=True)


def find_column(table: pd.DataFrame, names: Sequence[str]) -> str | None:
    """The column with the first of these names, whatever its letter case and punctuation."""
    return next(filter(None, map(Headers(map(str, table.columns)).find, names)), None)


def require_column(table: pd.DataFrame, role: str, name: str | None = None) -> str:
    """The column called `name`, or else the one usually playing `role`."""
    found = find_column(table, [name] if name else NAMES[role])
    if found is None:
        present = ", ".join(str(column) for column in table.columns[:12])
        option = "command" if role == "action" else role
        wanted = f"called {name}" if name else f"for the {option}"
        raise UserError(f"There is no column {wanted}: choose one of {present} (--{option}).")
    return found


def as_text(values: pd.Series) -> pd.Series:
    """Trimmed text, with nothing as the empty string."""
    return values.astype("str").fillna("").str.strip()


def _could_be_durations(events: pd.DataFrame) -> bool:
    """Small numbers that mostly repeat, and that disagree with the file's order."""
    if events["time"].dt.year.max() > 1970:
        return False
    seconds = events["time"].dt.floor("s").groupby(events["user"])
    return bool(2 * seconds.nunique().sum() < len(events) and not seconds.is_monotonic_increasing.all())


def _times(values: pd.Series) -> pd.Series:
    from fraudlab.data.values import to_numbers, to_times

    times = to_times(values)
    if times.isna().any() and (seconds := to_numbers(values)).abs().lt(1e9).all():
        return pd.to_datetime(seconds, unit="s", utc=True)  # a counter, or seconds since the stream began
    if times.isna().any():
        row = int(times.isna().argmax())
        raise UserError(
            f"Event {row + 1:,} has no readable time in {values.name} ({as_text(values).iloc[row][:40]!r}): "
            "correct it, or keep the file's order with --time ''."
        )
    return times

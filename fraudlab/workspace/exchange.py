"""Verdicts in and out of a project, as a table: the id column, verdict, note, reviewer and time."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from fraudlab.data import names
from fraudlab.data.client_keys import id_of
from fraudlab.data.reading import Reader
from fraudlab.data.values import Ambiguous, to_times
from fraudlab.errors import UserError
from fraudlab.runtime.database import now, storable, transaction
from fraudlab.workspace import verdicts
from fraudlab.workspace.projects import Project

_SPELLINGS = {
    "fraud": ("fraud", "fraudulent", "abuse", "banned", "1", "1.0", "true", "yes"),
    "legitimate": ("legitimate", "legit", "not fraud", "cleared", "0", "0.0", "false", "no"),
    "unsure": ("unsure", "not sure", "unknown"),
}
_HEADERS = {
    "verdict": ("verdict",),
    "note": ("note", "notes"),
    "reviewer": ("reviewer",),
    "time": ("time", "at"),
}
_DETAILS = ["verdict", "note", "reviewer", "time"]


@dataclass(frozen=True)
class Imported:
    """What an import did. `revisions` are the actions that it wrote, to undo it by."""

    added: int
    unchanged: int
    outdated: int
    absent: int  # of those added, the clients that the project's latest table lacks
    revisions: range

    def __str__(self) -> str:
        rest = {
            "already there": self.unchanged,
            "older than the verdict that stands, and left out": self.outdated,
            "for clients that the latest table lacks, and kept": self.absent,
        }
        parts = "".join(f"; {number:,} {words}" for words, number in rest.items() if number)
        return f"Imported {self.added:,} {'verdict' if self.added == 1 else 'verdicts'}{parts}."


def read(
    file: Path | IO[bytes],
    project: Project | None = None,
    *,
    id: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """A file's verdicts, one a client, as `client`, `verdict`, `note`, `reviewer` and `time` ("" if none).

    A row with a blank verdict has not been reviewed. `project` knows its usual id column.
    """
    frame, path = Reader(file, text=True, sheet=sheet).frame(), Path(file.name)
    headers = names.Headers(frame.columns)
    found = {role: next(filter(None, map(headers.find, spelled)), None) for role, spelled in _HEADERS.items()}
    if found["verdict"] is None:
        raise UserError(f"{path.name} has no column called verdict; it needs one, and the clients' ids.")
    others = [name for name in frame if name not in found.values()]
    client = headers.require(id) if id else _id_column(path, others, project.id_column if project else None)
    given = pd.DataFrame({role: frame[name].str.strip() if name else "" for role, name in found.items()})
    given = given.assign(client=frame[client])[given["verdict"] != ""]
    meaning = {word: verdict for verdict, words in _SPELLINGS.items() for word in words}
    verdict, times = given["verdict"].str.lower().map(meaning), to_times(given["time"], date_order)
    _refuse(path, given, verdict.isna(), "verdict", "a verdict is fraud, legitimate or unsure")
    _refuse(path, given, given["client"].str.strip() == "", "client", "each verdict needs a client's id")
    _refuse(path, given, times.isna() & (given["time"] != ""), "time", "write a time like 2026-03-31 14:00")
    too_long = given["note"].str.len() > verdicts.LONGEST_NOTE
    _refuse(path, given, too_long, "note", f"a note holds up to {verdicts.LONGEST_NOTE:,} characters")
    if given.empty:
        raise UserError(f"{path.name} holds no verdict; fill in its verdict column.")
    given = given.assign(verdict=verdict, time=times.dt.strftime("%Y-%m-%dT%H:%M:%SZ").fillna(""))
    return given.sort_values("time", kind="stable").drop_duplicates("client", keep="last")


def add(project: Project, given: pd.DataFrame, source: str = "", reviewer: str | None = None) -> Imported:
    """Record the verdicts from `read`, all or none. The same file twice adds nothing."""
    table, reviewer, at = verdicts.latest_table(project), reviewer or verdicts.default_reviewer(), now()
    present = pd.Index(table.ids if table else [], dtype=object)
    with project.writing() as db:
        rows = np.flatnonzero(present.isin(given["client"]))
        numbering = verdicts.number_rows(db, project, table, rows) if table else _usual_numbering(db, project)
        old = _current(db, project, numbering).drop_duplicates("client").set_index("client")
        old = old.reindex(given["client"], fill_value="").set_axis(given.index)
        same = ((given[_DETAILS] == old[_DETAILS]) | (given[_DETAILS] == "")).all(axis=1)
        outdated = ~same & (given["time"] != "") & (given["time"] < old["time"].astype("str"))
        new, batches = given[~same & ~outdated], dict[tuple[str, ...], list[tuple[str, int | None]]]()
        for client, *details in new[["client", *_DETAILS]].to_numpy(object).tolist():
            batches.setdefault(tuple(details), []).append((storable(client), None))
        revisions = [
            verdicts.record(
                db,
                project,
                verdicts.Action(verdict, note, source, who or reviewer, "import", when or at),
                clients,
                numbering,
            )
            for (verdict, note, who, when), clients in batches.items()
        ]
        verdicts.note_labels(db, project, [table] if table else [])
    absent = int((~new["client"].isin(present[rows])).sum()) if table else 0
    written = range(revisions[0], revisions[-1] + 1) if revisions else range(0)
    return Imported(len(new), int(same.sum()), int(outdated.sum()), absent, written)


def export(project: Project, numbering: str | None = None) -> pd.DataFrame:
    """Each judged client's latest verdict, the latest first, in the form that `read` takes."""
    with transaction() as db:
        numbering = _usual_numbering(db, project) if numbering is None else numbering
        found = _current(db, project, numbering)
    header = "row" if numbering else project.id_column or "client_id"
    return found.set_axis(names.distinct([header, *_DETAILS]), axis=1)


def _current(db: sqlite3.Connection, project: Project, numbering: str) -> pd.DataFrame:
    found = verdicts.current(db, project, numbering, "client, verdict, note, reviewer, at AS time")
    return found.assign(client=[id_of(key) for key in found["client"]]).astype("str")


def _usual_numbering(db: sqlite3.Connection, project: Project) -> str:
    """That of the project's latest verdict, unless its table has ids."""
    query = "SELECT numbering FROM actions WHERE project = ? ORDER BY revision DESC LIMIT 1"
    last = db.execute(query, (project.key,)).fetchone()
    return last[0] if last and not project.id_column else ""


def _id_column(path: Path, others: list[str], usual: str | None) -> str:
    if not others:
        raise UserError(f"{path.name} has no column of client ids beside its verdicts; add one.")
    headers = names.Headers(others)
    for name in filter(None, (usual, "client_id", "row")):
        if column := headers.find(name):
            return column
    likely = [name for name in others if names.is_id(name)] or others
    if len(likely) > 1:
        listed = ", ".join(map(repr, likely[:10]))
        raise Ambiguous(
            f"Say which column of {path.name} holds the client ids with --id: one of {listed}.", "id", others
        )
    return likely[0]


def _refuse(path: Path, given: pd.DataFrame, wrong: pd.Series, column: str, advice: str) -> None:
    if wrong.any():
        row = wrong.idxmax()
        raise UserError(f"Row {int(row) + 1:,} of {path.name} has {given[column][row][:40]!r}, but {advice}.")

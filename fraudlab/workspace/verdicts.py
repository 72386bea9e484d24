"""Reviewers' verdicts: a history that only grows, keyed by project and client id.

`project` is a project or its name. Without one, a table goes to the project that has verdicts on its ids.
"""

import contextlib
import getpass
import json
import os
import sqlite3
import uuid
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fraudlab.data.client_keys import ClientKeys, id_of
from fraudlab.data.splits import thin
from fraudlab.data.standing import (
    STANDING,
    VERDICTS,
    Standing,
    latest_revision,
    numbering_of,
    query_frame,
    standing_in,
)
from fraudlab.data.table import Table
from fraudlab.errors import UserError
from fraudlab.runtime.database import now, storable, transaction
from fraudlab.study import Study
from fraudlab.workspace import matching, projects
from fraudlab.workspace.projects import Project
from fraudlab.workspace.views import stored_name

LONGEST_NOTE = 2_000
ORIGINS = ("queue", "audit", "import")
LISTED_CONFLICTS = 100


def default_reviewer() -> str:
    """`FRAUDLAB_REVIEWER`, or else the login name."""
    try:
        return os.environ.get("FRAUDLAB_REVIEWER") or getpass.getuser()
    except OSError:  # a container's user may have no name
        return ""


@dataclass(frozen=True)
class Action:
    """One verdict on one or more clients. `source` is the list or file that prompted it."""

    verdict: str
    note: str = ""
    source: str = ""
    reviewer: str = field(default_factory=default_reviewer)
    origin: str = "queue"
    at: str = field(default_factory=now)


def standing(table: Table, project: Project | str | None = None, revision: int | None = None) -> Standing:
    """The verdicts on a table's clients; by default as they are now."""
    found = projects.find(project) if isinstance(project, str) else project or matching.project_of(table)
    return standing_in(table, found.key if found else None, revision)


def use_latest(study: Study, project: Project | str | None = None) -> Study:
    """The study, learning from its project's verdicts as they are now. Warns of what the user must know."""
    found = projects.named(project) if isinstance(project, str) else project or project_for(study)
    if found is None:
        return study
    if project is None and study.table.digest and study.table.digest not in found.exports():
        warnings.warn(
            f"{study.name} has ids of the project {found.name!r}, and gets its verdicts.", stacklevel=2
        )
    record_export(found, study.table)
    latest = standing_in(study.table, found.key)
    if len(latest.overruled):
        warnings.warn(describe_overruled(study.table, latest), stacklevel=2)
    if not (latest.of_row.any() or study.settings.verdict_book):
        return study
    return study.replace(verdict_book=found.key, verdicts=latest.revision)


def project_for(study: Study) -> Project | None:
    """The project that a study's settings name, or else the one that its ids match."""
    if key := study.settings.verdict_book:
        return projects.get(key)
    return matching.project_of(study.table)


def describe_overruled(table: Table, verdicts: Standing) -> str:
    ids = table.ids[verdicts.overruled]
    listed = ", ".join(repr(client[:60]) for client in ids[:LISTED_CONFLICTS])
    more = f" and {len(ids) - LISTED_CONFLICTS:,} more" if len(ids) > LISTED_CONFLICTS else ""
    who = "1 client" if len(ids) == 1 else f"{len(ids):,} clients"
    return f"A later label conflicts with the verdict on {who}, and the label wins: {listed}{more}."


def mark(
    table: Table,
    rows: Any,
    verdict: str,
    note: str = "",
    source: str = "",
    *,
    project: Project | str | None = None,
    reviewer: str | None = None,
    origin: str = "queue",
) -> int:
    """Give these rows one verdict, and return the revision."""
    clients, rows = ClientKeys.of(table), np.atleast_1d(np.asarray(rows, np.intp))
    if verdict not in VERDICTS:
        raise UserError(f"A verdict is one of {', '.join(VERDICTS)}, not {verdict!r}.")
    if origin not in ORIGINS:
        raise UserError(f"A verdict's origin is one of {', '.join(ORIGINS)}, not {origin!r}.")
    if len(note) > LONGEST_NOTE:
        raise UserError(f"A note holds up to {LONGEST_NOTE:,} characters; shorten this one.")
    if not len(rows):
        raise UserError("No client is selected; choose at least one to mark.")
    labels = dict(zip(clients.keys[rows], table.labels[rows].tolist(), strict=True))
    if isinstance(project, str):
        project = projects.named(project)
    project = project or matching.project_of(table) or projects.create(Path(stored_name(table.digest)).stem)
    action = Action(verdict, note, source, reviewer or default_reviewer(), origin)
    record_export(project, table)
    with project.writing() as db:
        return record(db, project, action, sorted(labels.items()), number_rows(db, project, table, rows))


def undo(revision: int, through: int | None = None) -> None:
    """Take back an action, or all up to `through`, where they stand. Earlier verdicts count again."""
    with transaction(write=True) as db:
        db.execute(
            """INSERT INTO actions (project, at, verdict, note, source, clients, undoes, reviewer, numbering)
            SELECT project, ?3, 'undo', '', source, clients, revision, ?4, numbering FROM actions
            WHERE revision BETWEEN ?1 AND ?2 AND undoes IS NULL
                AND revision NOT IN (SELECT undoes FROM actions WHERE undoes NOT NULL)""",
            (int(revision), int(through or revision), now(), storable(default_reviewer())),
        )


def history(verdicts: Standing, key: str | None = None) -> pd.DataFrame:
    """Every verdict that the project has had, on one client or all; the latest first."""
    one = "" if key is None else "AND a.numbering = :numbering AND client IN (:key, :id)"
    query = f"""
        SELECT client AS client_id, a.verdict, a.note, a.reviewer, a.origin, a.source, a.at, a.revision,
            u.at AS undone_at
        FROM actions a CROSS JOIN judged j ON j.revision = a.revision
        LEFT JOIN actions u ON u.undoes = a.revision
        WHERE a.project = :project {one} ORDER BY a.revision DESC"""
    values = {
        "project": verdicts.project,
        "numbering": verdicts.numbering,
        "key": key,
        "id": key and id_of(key),
    }
    with transaction() as db:
        found = query_frame(db, query, values)
    return found.assign(client_id=[id_of(key) for key in found["client_id"]])


def current(db: sqlite3.Connection, project: Project, numbering: str, columns: str) -> pd.DataFrame:
    """These columns of the action that stands on each client, the latest first."""
    query = f"SELECT {columns} FROM ({STANDING}) JOIN actions USING (revision) ORDER BY revision DESC, client"
    which = {"project": project.key, "numbering": numbering, "after": 0}
    return query_frame(db, query, which | {"revision": latest_revision(db, project.key)})


def revision(project: Project) -> int:
    """That of the project's latest action; 0 if it has had none."""
    with transaction() as db:
        return latest_revision(db, project.key)


def count(project: Project) -> int:
    """How many clients have ever had a verdict in a project."""
    query = "SELECT count(DISTINCT client) FROM actions JOIN judged USING (revision) WHERE project = ?"
    return project.select(query)[0][0]


def record(
    db: sqlite3.Connection,
    project: Project,
    action: Action,
    labels: list[tuple[str, int | None]],
    numbering: str,
) -> int:
    """Write an action on these clients, each with the label that its table gives it, if that is known."""
    texts = map(storable, (action.note.strip(), action.source, action.reviewer))
    revision = db.execute(
        """INSERT INTO actions (project, at, verdict, note, source, reviewer, origin, clients, numbering)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (project.key, action.at, action.verdict, *texts, action.origin, len(labels), numbering),
    ).lastrowid
    db.executemany("INSERT INTO judged VALUES (?, ?, ?)", ((revision, *client) for client in labels))
    return revision or 0


def number_rows(db: sqlite3.Connection, project: Project, table: Table, rows: np.ndarray) -> str:
    """The numbering under which verdicts on these rows are written; "" if the table has ids."""
    if (numbering := numbering_of(db, table, project.key)) == "":
        return ""
    checked = thin(rows, 20)
    if numbering is None:
        numbering, checked = uuid.uuid4().hex[:12], np.r_[thin(np.arange(len(table.ids)), 200), checked]
    checksums = ClientKeys.of(table).checksums(checked).items()
    db.executemany(
        "INSERT OR REPLACE INTO numbered_rows VALUES (?, ?, ?, ?)",
        ((project.key, numbering, key, json.dumps(cells)) for key, cells in checksums),
    )
    return numbering


def record_export(project: Project, table: Table) -> None:
    """Note that a project has read a table, so that its labels can be told from earlier and later ones."""
    columns = matching.columns_of(table)
    is_new = bool(table.digest) and table.digest not in project.exports()
    if not is_new and (project.id_column, project.columns) == (table.roles.id, columns):
        return
    earlier = latest_table(project) if is_new and _unknown_labels(project) else None
    with project.writing() as db:
        about = (table.roles.id and storable(table.roles.id), json.dumps(sorted(columns)), project.key)
        db.execute("UPDATE projects SET id_column = ?, columns = ? WHERE project = ?", about)
        if is_new:
            export = (project.key, table.digest, latest_revision(db, project.key), now())
            db.execute("INSERT OR IGNORE INTO exports VALUES (?, ?, ?, ?)", export)
            note_labels(db, project, filter(None, (earlier, table)))


def latest_table(project: Project) -> Table | None:
    """The table that the project used last, if its file is still as the project read it."""
    for last in project.tables()[:1]:
        with contextlib.suppress(UserError, OSError):
            study = Study(last.source, last.settings)
            return study.table if study.identity in project.exports() else None
    return None


def note_labels(db: sqlite3.Connection, project: Project, tables: Iterable[Table]) -> None:
    """A verdict that came without a table answers the label in the first table that has its client."""
    unknown = (
        "label IS NULL AND revision IN (SELECT revision FROM actions WHERE project = ? AND numbering = ?)"
    )
    for table in tables:
        which = (project.key, numbering_of(db, table, project.key))
        judged = db.execute(f"SELECT client, revision FROM judged WHERE {unknown}", which).fetchall()
        if keys := list({key for key, _ in judged}):
            places = ClientKeys.of(table).lookup(keys, range(1, len(keys) + 1))
            label = {keys[places[row] - 1]: int(table.labels[row]) for row in np.flatnonzero(places)}
            db.executemany(
                "UPDATE judged SET label = ? WHERE revision = ? AND client = ?",
                ((label[key], revision, key) for key, revision in judged if key in label),
            )


def _unknown_labels(project: Project) -> bool:
    query = "SELECT 1 FROM actions JOIN judged USING (revision) WHERE project = ? AND label IS NULL LIMIT 1"
    return bool(project.select(query))

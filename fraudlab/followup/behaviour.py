"""Has a client's behaviour changed much? Numbers are compared on a logarithmic scale."""

import json
import sqlite3

import numpy as np
import pandas as pd

from fraudlab.clusters.profile import number
from fraudlab.data.client_keys import ClientKeys
from fraudlab.data.standing import Standing
from fraudlab.data.table import Table
from fraudlab.runtime.database import storable
from fraudlab.workspace import verdicts
from fraudlab.workspace.projects import Project

MOST_COLUMNS = 64
STEP = 16  # a stored number is within about 3% of the true one
MARK = "behaviour: "  # keeps a table's headers apart from a state's own


def sketch(table: Table) -> pd.DataFrame:
    numbers = table.frame[list(table.roles.numeric[:MOST_COLUMNS])]
    return (np.round(np.arcsinh(numbers) * STEP) / STEP).astype(np.float32).add_prefix(MARK)


def leeway(now: pd.DataFrame) -> pd.Series:
    """How far each column must move: two standard deviations, and for a count three- to tenfold."""
    return (2 * now.std()).clip(np.where(now.abs().max() > 3, np.log(3), 0.25), np.log(10))


def movement(now: pd.DataFrame, then: pd.DataFrame, leeway: pd.Series) -> np.ndarray:
    """Each cell's change, in units of its leeway. A change to or from a blank is none."""
    return np.nan_to_num(
        np.abs(now.to_numpy() - then.reindex(columns=now.columns).to_numpy(np.float32)) / leeway.to_numpy()
    )


def reopened(
    project: Project, table: Table, standing: Standing, now: pd.DataFrame, before: pd.DataFrame, since: str
) -> pd.DataFrame:
    """For each cleared client, by row: its behaviour when it was cleared, and why it needs another look.

    `before` is the state after the last run, which was `since`. A client's first run after its verdict fixes
    the behaviour that later runs are compared with.
    """
    rows = np.flatnonzero(standing.codes == 0)
    found = pd.DataFrame({"client": ClientKeys.of(table).keys[rows], "revision": standing.of_row[rows]}, rows)
    query = "SELECT client, revision, behaviour FROM cleared WHERE project = ?"
    stored = {(client, revision): cells for client, revision, cells in project.select(query)}
    cells = [stored.get(key) for key in zip(found["client"], found["revision"].tolist(), strict=True)]
    then = pd.DataFrame([json.loads(cell or "{}") for cell in cells], rows, now.columns, np.float32)
    if len(fresh := rows[[cell is None for cell in cells]]):
        for source in _as_reviewed(project, before, since):
            earlier = source.reindex(table.ids[fresh], columns=now.columns).set_axis(fresh)
            then = then.fillna(earlier)
        then = then.fillna(now.iloc[fresh])
    moved, reasons = movement(now.iloc[rows], then, leeway(now)), np.full(len(rows), "", object)
    for at in np.flatnonzero((moved > 1).any(axis=1)):
        column = now.columns[moved[at].argmax()]
        name, day = column.removeprefix(MARK), standing.actions["at"][found["revision"].iloc[at]][:10]
        old, new = float(f"{np.sinh(then[column].iloc[at]):.2g}"), table.frame[name].iloc[rows[at]]
        reasons[at] = f"cleared on {day}, but {name} has gone from about {number(old)} to {number(new)}"
    packed = [json.dumps(record) for record in then.to_dict("records")] if len(now.columns) else "{}"
    return found.assign(behaviour=packed, reason=reasons)


def _as_reviewed(project: Project, before: pd.DataFrame, since: str) -> list[pd.DataFrame]:
    """What a reviewer saw, by id: the last run's clients and the project's own table, the later one first."""
    sources = [before.set_index("id")]
    if table := verdicts.latest_table(project):
        query = "SELECT at FROM exports WHERE project = ? AND digest = ?"
        (read,) = next(iter(project.select(query, table.digest)), ("",))
        own = sketch(table).set_axis(table.ids)
        sources.insert(read < since, own[~own.index.duplicated()])
    return sources


def remember(db: sqlite3.Connection, project: Project, cleared: pd.DataFrame) -> None:
    rows = ((project.key, storable(client), *rest) for client, *rest in cleared.itertuples(index=False))
    db.executemany("INSERT OR REPLACE INTO cleared VALUES (?, ?, ?, ?, ?)", rows)

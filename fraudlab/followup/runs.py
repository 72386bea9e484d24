"""The record of a project's scoring runs. A run stores only the clients that differ from the run before."""

import io
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

import filelock
import numpy as np
import pandas as pd

from fraudlab.errors import UserError
from fraudlab.runtime.database import transaction
from fraudlab.workspace.projects import Project

STATE = ["id", "present", "flagged", "label"]  # beside these, a state holds each client's behaviour


@dataclass(frozen=True)
class Presence:
    """A campaign in one run."""

    size: int
    arrived: int  # members that are new to the project
    flagged: int
    value: float
    rings: int
    merged_with: list[int]


@dataclass(frozen=True)
class ScoringRun:
    number: int
    date: str
    table: str
    detector: str  # its name
    fitted: str  # a digest of its fit, apart from its threshold
    threshold: float
    clients: int
    suspected: int  # flagged, or spared only by a verdict
    flagged: int
    new: int
    gone: int
    newly_flagged: int
    no_longer_flagged: int
    reopened: int
    emerging: list[int]  # the sizes of the emerging rings that are in no campaign
    drifted: list[str]
    value_column: str | None
    value: float
    value_flagged: float
    campaigns: dict[int, Presence]

    def change_from(self, before: ScoringRun) -> str:
        """What, other than the clients, differs between two runs."""
        if self.fitted != before.fitted:
            return "new detector"
        return "new threshold" if self.threshold != before.threshold else ""


@contextmanager
def one_at_a_time(project: Project) -> Iterator[None]:
    """Each run builds on the one before, so runs wait for each other. A killed one frees the lock."""
    project.place.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(project.place / "scoring.lock"):
        yield


def listing(project: Project) -> list[ScoringRun]:
    """The oldest first."""
    query = "SELECT scoring, summary FROM scorings WHERE project = ? ORDER BY scoring"
    found = []
    for number, summary in project.select(query):
        row = json.loads(summary)
        seen = {int(key): Presence(**presence) for key, presence in row["campaigns"].items()}
        found.append(ScoringRun(**row | {"number": number, "campaigns": seen}))
    return found


def number_of(project: Project, contents: str) -> int | None:
    query = "SELECT scoring FROM scorings WHERE project = ? AND contents = ?"
    return next((number for (number,) in project.select(query, contents)), None)


def differences(project: Project, before: int | None = None, whole: bool = False) -> pd.DataFrame:
    """Every stored change of state, in order, with its `run`. With `whole`, behaviour comes too."""
    query = "SELECT scoring, clients FROM scorings WHERE project = ? AND clients NOT NULL ORDER BY scoring"
    with transaction() as db:
        parts = [
            pd.read_parquet(io.BytesIO(stored), columns=None if whole else [*STATE, "raised"]).assign(run=at)
            for at, stored in db.execute(query, (project.key,))
            if before is None or at < before
        ]
    kinds = {"id": "str", "present": bool, "flagged": bool, "label": np.int8, "raised": bool, "run": int}
    return pd.concat(parts or [pd.DataFrame(columns=list(kinds)).astype(kinds)], ignore_index=True)


def latest(differences: pd.DataFrame) -> pd.DataFrame:
    """The last state of every client that was ever seen."""
    return differences.drop_duplicates("id", keep="last").reset_index(drop=True)


def write(
    db: sqlite3.Connection, project: Project, run: ScoringRun, contents: str, *frames: pd.DataFrame
) -> None:
    """`frames` are its map and its differences. A run that has a number is replaced."""
    row = (run.number or None, project.key, contents, json.dumps(asdict(run)), *map(packed, frames))
    db.execute("INSERT OR REPLACE INTO scorings VALUES (?, ?, ?, ?, ?, ?)", row)


def map_of(run: ScoringRun) -> pd.DataFrame | None:
    """A sample of its clients: `x`, `y`, `flagged`, `emerging`, `new` and `campaign`. `None` once pruned."""
    with transaction() as db:
        stored = db.execute("SELECT map FROM scorings WHERE scoring = ?", (run.number,)).fetchone()
    return pd.read_parquet(io.BytesIO(stored[0])) if stored and stored[0] else None


def prune(project: Project, keep: int) -> int:
    """Keep only the figures of all but the last `keep` runs, and forget clients that had gone by then."""
    if keep < 1:
        raise UserError("Keep at least one run, since the next is compared with it.")
    with one_at_a_time(project):
        if len(runs := listing(project)) <= keep:
            return 0
        last, first_kept = runs[-keep - 1].number, runs[-keep].number
        state = latest(differences(project, first_kept, whole=True))
        state = state[state["present"]].drop(columns="run").assign(raised=False)
        with transaction(write=True) as db:
            emptied = "UPDATE scorings SET map = NULL, clients = NULL WHERE project = ? AND scoring <= ?"
            pruned = db.execute(f"{emptied} AND map NOT NULL", (project.key, last)).rowcount
            db.execute(emptied, (project.key, last))
            if len(state):
                db.execute("UPDATE scorings SET clients = ? WHERE scoring = ?", (packed(state), last))
    return pruned


def packed(frame: pd.DataFrame) -> bytes:
    return frame.to_parquet(compression="zstd", index=False)

"""A project's campaigns: rings and clusters that someone has named or judged, followed from run to run."""

import io
import json
import sqlite3
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
import pandas as pd

from fraudlab.errors import UserError
from fraudlab.followup import runs
from fraudlab.followup.signatures import Holdings, Signature
from fraudlab.runtime.database import now, storable, transaction
from fraudlab.study import Study
from fraudlab.workspace import verdicts
from fraudlab.workspace.projects import Project

STATUSES = ("watching", "banned", "cleared")
OF_VERDICT = {"fraud": "banned", "legitimate": "cleared", "unsure": "watching"}
SMALLEST = 5  # a verdict on fewer clients makes no campaign
MOST_OFFERED = 200  # rings
LONGEST_NAME = 80


@dataclass(frozen=True)
class Campaign:
    """One with no status is a ring of the latest run or search, which nobody has taken up."""

    key: int
    name: str
    notes: str
    status: str
    first_seen: str
    banned_after: int  # the last run before its ban
    emerging: bool  # when it was found


def listing(project: Project, offered: bool = False) -> list[Campaign]:
    query = "SELECT campaign, name, notes, status, first_seen, banned_after, emerging FROM campaigns"
    found = (Campaign(*row) for row in project.select(f"{query} WHERE project = ? ORDER BY campaign"))
    return [campaign for campaign in found if offered != bool(campaign.status)]


def keep(
    study: Study,
    rows: np.ndarray,
    project: Project,
    name: str,
    status: str | None = None,
    first_seen: str = "",
) -> Campaign:
    """Make these clients a campaign. If they are mostly one already, it takes the status and the new ones."""
    if study.roles.id is None:
        raise UserError("A campaign follows clients by id, and this table has no id column.")
    group = np.full(len(study.table.ids), -1)
    group[rows] = 0
    signature = Holdings.of(study.table, study.traces, study.links).signatures(group)[0]
    ids = set(signature.ids)
    same = (
        key
        for key, old in signatures(project).items()
        if 2 * len(ids & {*old.ids}) > max(len(ids), len(old.ids))
    )
    key = next(same, None)
    with project.writing() as db:
        status = status or (None if key else "watching")
        key = key or _insert(db, project, name, first_seen or now()[:10], False)
        add(db, key, signature, "")
        _set(db, project, key, status=status)
    return next(campaign for campaign in listing(project) if campaign.key == key)


def judge(study: Study, rows: np.ndarray, project: Project, name: str, verdict: str) -> Callable[[], None]:
    """Make a group that got a verdict a campaign. Returns what takes that back."""
    before = {campaign.key: campaign.status for campaign in listing(project)}
    key = keep(study, rows, project, name, OF_VERDICT[verdict]).key
    return partial(edit, project, key, status=before[key]) if key in before else partial(delete, project, key)


def edit(project: Project, key: int, **changes: str) -> None:
    """Change a campaign's `name`, `notes` or `status`. Giving an offered ring a status takes it up."""
    with transaction(write=True) as db:
        _set(db, project, key, **changes)


def delete(project: Project, key: int) -> None:
    """Its clients' verdicts stay, and do not make it a campaign again."""
    with transaction(write=True) as db:
        db.execute("DELETE FROM campaigns WHERE project = ? AND campaign = ?", (project.key, key))


def signatures(project: Project, without: str | None = None, offered: bool = False) -> dict[int, Signature]:
    """By campaign, leaving out what the run with these contents added."""
    query = f"""
        SELECT campaign, ids, shared, examples, newest FROM signatures JOIN campaigns USING (campaign)
        WHERE project = ? AND contents IS NOT ? AND status {"=" if offered else "!="} '' ORDER BY campaign"""
    parts: dict[int, list[Signature]] = {}
    for key, ids, shared, examples, newest in project.select(query, without):
        frame = pd.read_parquet(io.BytesIO(examples))
        parts.setdefault(key, []).append(
            Signature(json.loads(ids), np.frombuffer(shared, "<u8"), [frame], newest)
        )
    return {key: Signature.concat(found) for key, found in parts.items()}


def add(db: sqlite3.Connection, key: int, found: Signature, contents: str) -> None:
    packed = (json.dumps(found.ids), found.shared.astype("<u8").tobytes(), runs.packed(found.examples[0]))
    query = "INSERT INTO signatures SELECT campaign, ?, ?, ?, ?, ? FROM campaigns WHERE campaign = ?"
    db.execute(query, (contents, *packed, found.newest, key))


def offer(
    db: sqlite3.Connection,
    project: Project,
    rings: dict[int, Signature],
    day: str,
    emerging: Container[int] = (),
) -> dict[int, int]:
    """Remember these rings in place of the last ones, so that a verdict from elsewhere can take one up.

    Returns each ring's key.
    """
    db.execute("DELETE FROM campaigns WHERE project = ? AND status = ''", (project.key,))
    keys = {ring: _insert(db, project, f"Ring {ring} of {day}", day, ring in emerging) for ring in rings}
    for ring, key in keys.items():
        add(db, key, rings[ring], "")
    return keys


def offer_rings(study: Study, project: Project) -> None:
    if study.roles.id is None:
        return
    take_up_judged(project)
    holdings = Holdings.of(study.table, study.traces, study.links)
    taken = holdings.joined(signatures(project), study.rings.cores, lambda _: None)[0] >= 0
    rings = holdings.signatures(free_rings(study.rings.cores, taken))
    with transaction(write=True) as db:
        offer(db, project, rings, now()[:10])


def free_rings(ring: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The largest rings that no campaign has a foothold in; -1 for other clients."""
    free = np.r_[np.bincount(ring + 1, taken)[1:] == 0, False]
    return np.where((free & (np.cumsum(free) <= MOST_OFFERED))[ring], ring, -1)


def take_up_judged(project: Project) -> None:
    """An offered ring becomes a campaign once most of its clients have the same verdict."""
    members = """
        SELECT campaign, ids FROM signatures JOIN campaigns USING (campaign)
        WHERE project = ? AND status = ''"""
    with transaction() as db:
        given = dict(verdicts.current(db, project, "", "client, verdict").to_numpy(object))
    offered = project.select(members) if given else []
    followed = {client for found in signatures(project).values() for client in found.ids} if offered else ()
    for key, ids in offered:
        clients = json.loads(ids)
        for verdict in ("fraud", "legitimate"):
            judged = [client for client in clients if given.get(client) == verdict and client not in followed]
            if 2 * len(judged) > len(clients):
                with transaction(write=True) as db:
                    db.execute("UPDATE signatures SET ids = ? WHERE campaign = ?", (json.dumps(judged), key))
                    _set(db, project, key, status=OF_VERDICT[verdict])


def _insert(db: sqlite3.Connection, project: Project, name: str, day: str, emerging: bool) -> int:
    row = (project.key, _free_name(db, project, name, 0), day, emerging)
    return db.execute("INSERT INTO campaigns VALUES (NULL, ?, ?, '', '', ?, 0, ?)", row).lastrowid or 0


def _set(
    db: sqlite3.Connection,
    project: Project,
    key: int,
    name: str | None = None,
    notes: str | None = None,
    status: str | None = None,
) -> None:
    if status not in (None, *STATUSES):
        raise UserError(f"A campaign's status is one of {', '.join(STATUSES)}, not {status!r}.")
    db.execute(
        """UPDATE campaigns SET name = coalesce(?3, name), notes = coalesce(?4, notes),
            banned_after = iif(status = 'banned', banned_after,
                (SELECT coalesce(max(scoring), 0) FROM scorings WHERE project = ?1)),
            status = coalesce(?5, status)
        WHERE project = ?1 AND campaign = ?2""",
        (
            project.key,
            key,
            None if name is None else _free_name(db, project, name, key),
            notes and storable(notes),
            status,
        ),
    )


def _free_name(db: sqlite3.Connection, project: Project, name: str, key: int) -> str:
    if not (name := " ".join(storable(name).split())[:LONGEST_NAME]):
        raise UserError("Give the campaign a name.")
    query = "SELECT name FROM campaigns WHERE project = ? AND campaign != ?"
    taken = {other for (other,) in db.execute(query, (project.key, key))}
    return next(free for at in count(1) if (free := name if at == 1 else f"{name} ({at})") not in taken)

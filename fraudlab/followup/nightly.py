"""Scoring in a project: verdicts are respected, campaigns followed, and the run recorded whole or not at all.

scores = nightly.score(load_model("detector.fraudlab"), "week-2.csv", "api")
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fraudlab.data.splits import thin
from fraudlab.data.standing import VERDICTS, standing_in
from fraudlab.data.table import Table, values_of
from fraudlab.detector.pipeline import Detector, Scoring
from fraudlab.errors import UserError
from fraudlab.features.traces import Traces
from fraudlab.followup import behaviour, campaigns, runs
from fraudlab.followup.runs import Presence, ScoringRun
from fraudlab.followup.signatures import Holdings, Signature
from fraudlab.runtime.database import now
from fraudlab.runtime.digest import digest
from fraudlab.workspace import projects
from fraudlab.workspace.projects import Project

MAPPED = 8_000
SMALLEST_PART = 5


@dataclass(frozen=True)
class About:
    """What a run is listed under. The date is today's unless given."""

    table: str = "table"
    detector: str = "detector"
    date: str | None = None
    value_column: str | None = None


def score(
    detector: Detector,
    source: pd.DataFrame | str | Path,
    project: Project | str,
    about: About | None = None,
    deliver: Callable[[pd.DataFrame], object] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """What `Detector.predict` gives, with `campaign` and `verdict`; `options` are its own.

    The run is recorded only after `deliver` has taken the result. Scoring the same clients with the same
    detector again replaces the latest run, and leaves an earlier one as it is.
    """
    scoring, about = detector.assess(source, keep_table=True, **options), about or About()
    if (table := scoring.table) is None or table.roles.id is None:
        raise UserError(
            "A project follows clients by id, and this table has no id column; name it with --id."
        )
    project = projects.named(project) if isinstance(project, str) else project
    with runs.one_at_a_time(project):
        campaigns.take_up_judged(project)
        night = _Night(detector, scoring, table, project, about)
        if deliver:
            deliver(night.result)
        night.record()
    return night.result


class _Night:
    def __init__(
        self, detector: Detector, scoring: Scoring, table: Table, project: Project, about: About
    ) -> None:
        self.detector, self.scoring, self.table = detector, scoring, table
        self.project, self.about = project, about
        self.fitted = digest(detector.classifier, detector.blend, detector.method)
        rows = pd.util.hash_pandas_object(table.frame, index=False).to_numpy().sum()
        self.contents = digest(int(rows), self.fitted, detector.cutoff)
        self.number, self.earlier = runs.number_of(project, self.contents), runs.listing(project)
        self.before = runs.latest(runs.differences(project, self.number, whole=True))
        self.value_column = about.value_column or next(
            (name for name in table.frame if name.lower() == (detector.value_column or "").lower()), None
        )
        self.values = values_of(table, self.value_column)

        found, self.sketch = scoring.predictions, behaviour.sketch(table)
        self.ring, self.suspected = scoring.rings.cores, found["flagged"].to_numpy()
        self.holdings = Holdings.of(table, scoring.traces, scoring.links)
        self.known = campaigns.signatures(project, without=self.contents)
        self.campaign, self.was_member = self.holdings.joined(self.known, self.ring, self._trace)
        followed = {campaign.key: campaign for campaign in campaigns.listing(project)}
        keys = pd.Index(list(followed), dtype=int).get_indexer(self.campaign)

        standing = standing_in(table, project.key)
        since = self.earlier[-1].date if self.earlier else ""
        self.cleared = behaviour.reopened(project, table, standing, self.sketch, self.before, since)
        again = self.cleared["reason"][self.cleared["reason"] != ""]
        spared, codes = standing.codes == 0, standing.codes.copy()
        spared[again.index], codes[again.index] = False, len(VERDICTS)
        reasons = found["reasons"].mask(spared, "")
        reasons[again.index] = (again + "; " + reasons[again.index]).str.removesuffix("; ")
        harmless = np.array([*(campaign.status == "cleared" for campaign in followed.values()), False])
        self.result = found.assign(
            flagged=self.suspected & ~spared,
            reasons=reasons,
            emerging=found["emerging"] & ~spared & ~harmless[keys],
            campaign=pd.array([*(campaign.name for campaign in followed.values()), ""], "str")[keys],
            verdict=pd.array([*VERDICTS, "reopened", ""], "str")[codes],
        )

    def _trace(self, examples: pd.DataFrame) -> Traces | None:
        with contextlib.suppress(UserError):  # they lack a column that this detector reads
            return self.detector.trace(examples)
        return None

    def record(self) -> None:
        if self.number and self.number != self.earlier[-1].number:
            return
        day = self.about.date or (self.earlier[-1].date if self.number else now())
        differences, counts, is_new = self._differences()
        offered = campaigns.free_rings(self.ring, self.campaign >= 0)
        rings = self.holdings.signatures(offered)
        joined = self.holdings.signatures(np.where(self.was_member, -1, self.campaign))
        flagged = self.result["flagged"].to_numpy()
        values = np.zeros(len(is_new)) if self.values is None else self.values
        known = 2 * np.bincount(self.ring + 1, self.table.labels == 1) > np.bincount(self.ring + 1)
        unclaimed = self.ring[self.result["emerging"].to_numpy() & (offered >= 0) & ~known[self.ring + 1]]
        run = ScoringRun(
            number=self.number or 0,
            date=day,
            table=self.about.table,
            detector=self.about.detector,
            fitted=self.fitted,
            threshold=self.detector.cutoff.threshold,
            clients=len(flagged),
            suspected=int(self.suspected.sum()),
            flagged=int(flagged.sum()),
            **counts,
            reopened=int(np.count_nonzero(self.cleared["reason"] != "")),
            emerging=sorted(np.unique(unclaimed, return_counts=True)[1].tolist(), reverse=True),
            drifted=self.scoring.drifted,
            value_column=self.value_column,
            value=float(values.sum()),
            value_flagged=float(values[flagged].sum()),
            campaigns={key: self._presence(key, found, is_new, values) for key, found in self.known.items()},
        )
        with self.project.writing() as db:
            behaviour.remember(db, self.project, self.cleared)
            own = "campaign IN (SELECT campaign FROM campaigns WHERE project = ?)"
            db.execute(
                f"DELETE FROM signatures WHERE contents = ? AND {own}", (self.contents, self.project.key)
            )
            for key, signature in joined.items():
                campaigns.add(db, key, signature, self.contents)
            for ring, key in campaigns.offer(
                db, self.project, rings, day[:10], {*unclaimed.tolist()}
            ).items():
                rows = np.flatnonzero(offered == ring)  # so that its history starts here, if it is taken up
                run.campaigns[key] = Presence(
                    len(rows), 0, int(flagged[rows].sum()), float(values[rows].sum()), 1, []
                )
            runs.write(db, self.project, run, self.contents, self._map(is_new), differences)

    def _differences(self) -> tuple[pd.DataFrame, dict[str, int], np.ndarray]:
        """The states to store, how many changed in each way, and which rows are new to the project."""
        ids, flagged = pd.Series(self.table.ids, dtype="str"), self.result["flagged"]
        state = pd.DataFrame({"id": ids, "present": True, "flagged": flagged, "label": self.table.labels})
        single = ~state.sort_values("flagged", ascending=False, kind="stable")["id"].duplicated().sort_index()
        before, place = self.before, pd.Index(self.before["id"]).get_indexer(ids)
        then = before.reindex(place).set_axis(state.index)
        was_there, was_flagged = then["present"].eq(True), then["flagged"].eq(True)
        state["label"] = state["label"].where(state["label"] >= 0, then["label"].fillna(-1)).astype(np.int8)
        moved = behaviour.movement(self.sketch, then, behaviour.leeway(self.sketch)).max(axis=1, initial=0)
        changed = ~was_there | (flagged != was_flagged) | (state["label"] != then["label"]) | (moved > 0.5)
        raised = flagged & ~was_flagged
        gone = before["present"].to_numpy() & (np.bincount(place + 1, minlength=len(before) + 1)[1:] == 0)
        stored = [
            state.assign(raised=raised & ~self.detector.has_learned(self.table.frame)).join(self.sketch)[
                changed & single
            ],
            before[gone].drop(columns="run").assign(present=False, flagged=False, raised=False),
        ]
        counts = {
            "new": ~was_there & single,
            "gone": gone,
            "newly_flagged": raised & single,
            "no_longer_flagged": was_flagged & ~flagged & single,
        }
        return pd.concat(stored), {name: int(mask.sum()) for name, mask in counts.items()}, place < 0

    def _presence(self, key: int, known: Signature, is_new: np.ndarray, values: np.ndarray) -> Presence:
        rows = np.flatnonzero(self.campaign == key)
        arrived = is_new[rows] & ~self.was_member[rows]
        if not len(self.before):  # with no earlier run, only a later creation time shows a client to be new
            arrived &= self.holdings.created[rows] > (known.newest or np.inf)
        rings, sizes = np.unique(self.ring[rows], return_counts=True)
        parts = rings[(rings >= 0) & (sizes >= SMALLEST_PART)]
        others, shared = np.unique(self.campaign[np.isin(self.ring, parts)], return_counts=True)
        merged = others[(others >= 0) & (others != key) & (shared >= SMALLEST_PART)].tolist()
        flagged = int(self.result["flagged"].to_numpy()[rows].sum())
        return Presence(len(rows), int(arrived.sum()), flagged, float(values[rows].sum()), len(parts), merged)

    def _map(self, is_new: np.ndarray) -> pd.DataFrame:
        x, y = self.scoring.positions.astype(np.float32).round(2).T
        marks = self.result[["flagged", "emerging"]].assign(x=x, y=y, new=is_new, campaign=self.campaign)
        notable = np.flatnonzero(marks["emerging"] | (self.campaign >= 0))
        return marks.iloc[np.union1d(thin(np.arange(len(marks)), MAPPED), thin(notable, MAPPED // 3))]

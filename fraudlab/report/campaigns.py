"""The leading clusters, and the one place that decides what a report may say about single clients."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fraudlab.clusters import ranking
from fraudlab.clusters.profile import describe
from fraudlab.clusters.traits import shorten
from fraudlab.data.standing import Standing
from fraudlab.models.thresholds import top
from fraudlab.report.brief import unreviewed_rings
from fraudlab.report.evidence import Grid
from fraudlab.report.words import percent, period
from fraudlab.runtime.cache import kept
from fraudlab.study import Study

SHOWN = 10
TRAITS = 3
LISTED = 20


@dataclass(frozen=True)
class LeadingCluster:
    rank: int
    record: dict[Any, Any]  # its row of the cluster table, with its name
    period: str
    headline: str
    traits: list[str]
    examples: list[tuple[str, str]]  # ids and text, if they were asked for
    tested: int  # its frauds among the test clients
    caught: int


def leading(study: Study, include_clients: bool) -> list[LeadingCluster]:
    """The flagged clusters that hold the most fraud; if none is flagged, those that come closest."""
    table = ranking.clusters(study, include_clients).table
    table = table[table["flagged"]] if table["flagged"].any() else table
    records = table[:SHOWN].to_dict("records")
    return [_campaign(study, rank, record, include_clients) for rank, record in enumerate(records, 1)]


def rings(study: Study, include_clients: bool) -> Grid | None:
    """The largest rings, and the largest of those that nobody has labelled."""
    new = unreviewed_rings(study)[: SHOWN // 2]
    shown = np.r_[new, np.setdiff1d(np.arange(len(study.rings.sizes)), new)][:SHOWN]
    cells = [
        [
            ring.name,
            f"{ring.size:,}",
            f"{ring.fraud:,} of {ring.labelled:,}" if ring.labelled else "No labels",
        ]
        for ring in ranking.rings(study, include_clients, shown).table.itertuples()
    ]
    return Grid(["Ring", "Clients", "Known fraud"], cells, study.rings.sentences(shown)) if cells else None


def listed(study: Study, verdicts: Standing) -> Grid | None:
    """The flagged clients with the highest scores that are neither known as fraud nor cleared."""
    if study.shortage:
        return None
    scores = study.decision.scores.values
    settled = (study.table.labels == 1) | (study.labels == 1) | np.isin(verdicts.codes, (0, 1))
    rows = np.flatnonzero(study.decision.flagged & ~settled)
    rows = rows[top(scores[rows], LISTED)]
    if not len(rows):
        return None
    cells = [[*_quoted(study, row), percent(scores[row])] for row in rows]
    return Grid(["Client", "Text", "Score"], cells, study.reasons(rows), labels=2)


def _campaign(study: Study, rank: int, record: dict[Any, Any], include_clients: bool) -> LeadingCluster:
    rows, time = np.flatnonzero(study.clusters.labels == record["cluster"]), study.roles.time
    inputs = (study.key("table"), study.key("clusters"), study.key("rings"), record["cluster"])
    profile = kept("report profiles", inputs, lambda: describe(study, rows))
    headline, *traits = (shorten(sentence, 220) for sentence in profile.sentences(quote=include_clients))
    frauds = rows[study.test[rows] & (study.table.labels[rows] == 1)] if not study.shortage else rows[:0]
    return LeadingCluster(
        rank,
        record,
        period(study.table.frame[time].iloc[rows]) if time else "",
        headline,
        traits[:TRAITS],
        [_quoted(study, row) for row in profile.typical[:2]] if include_clients else [],
        len(frauds),
        int(study.decision.flagged[frauds].sum()) if len(frauds) else 0,
    )


def _quoted(study: Study, row: int) -> tuple[str, str]:
    texts = (study.table.frame[column].iloc[row] for column in study.roles.text[:3])
    return shorten(study.table.ids[row], 80), shorten(" · ".join(filter(None, texts)), 140)

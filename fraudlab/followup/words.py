"""A project's changes in words, the same from a command, on the page and in the report."""

import numpy as np
import pandas as pd

from fraudlab.clusters import creation
from fraudlab.clusters.profile import number, percent
from fraudlab.followup.changes import Changes, Course, share
from fraudlab.followup.runs import ScoringRun

FEWEST_LABELS = 5


def day(stamp: str) -> str:
    return creation.day(pd.Timestamp(stamp[:10]))


def direction(changes: Changes) -> str:
    """Is abuse rising or falling? Only runs with one detector and threshold are compared."""
    runs, last = changes.comparable(), changes.last
    now = share(last.suspected, last.clients)
    rate = f"{now.value:.1%} of clients ({now.low:.1%}–{now.high:.1%})"
    if len(runs) == 1:
        why = (
            f"this run had a {last.change_from(changes.runs[-2])}"
            if changes.runs[1:]
            else "this is the first run"
        )
        return f"It is too early to tell a trend, since {why}: the detector suspects {rate}."

    def way(before: ScoringRun) -> str:
        then = share(before.suspected, before.clients)
        noise = np.hypot(now.high - now.low, then.high - then.low) / 2
        if abs(now.value - then.value) <= noise:
            return "steady"
        return "rising" if now.value > then.value else "falling"

    before = next((run for run in runs[-5:-1][::-1] if way(run) != "steady"), runs[-2])
    then = before.suspected / before.clients
    return f"Abuse is {way(before)}: the detector suspects {rate}, against {then:.1%} on {day(before.date)}."


def stopped(run: ScoringRun) -> str:
    told = f"{run.flagged:,} of {run.clients:,} clients are flagged, {run.newly_flagged:,} of them newly."
    return f"{told} {worth(run.value_column, run.value_flagged, run.value)}".strip()


def worth(column: str | None, flagged: float, total: float) -> str:
    if not (column and total):
        return ""
    return f"Their {column} adds up to {number(flagged)}, which is {percent(flagged / total)} of the total."


def clients(changes: Changes) -> str:
    last = changes.last
    if not changes.runs[1:]:
        return f"The first run, on {day(last.date)}, scored {last.clients:,} clients."
    return (
        f"Since {day(changes.runs[-2].date)}, {last.new:,} clients are new and {last.gone:,} are gone; "
        f"{last.newly_flagged:,} are newly flagged, and {last.no_longer_flagged:,} no longer."
    )


def course(found: Course, name: str = "") -> str:
    size, was = found.now.size, f", from {found.before.size:,}" if found.before else ""
    told = {
        "new": f"is new, with {size:,} clients" if size else "is new, and will be followed from the next run",
        "returned": f"is back after its ban, with {found.now.arrived:,} new clients",
        "growing": f"has grown to {size:,} clients{was}",
        "shrinking": f"has shrunk to {size:,} clients{was}",
        "steady": f"still has {size:,} clients",
        "ended": "has ended",
        "absent": "has not come back",
    }[found.change]
    if found.split_into:
        told += f", and has split into {found.split_into} rings"
    if found.merged_with:
        told += f", and has merged with {'another' if name else ' and '.join(found.merged_with)}"
    return f"{name or found.campaign.name} {told}."


def news(changes: Changes, named: bool = True) -> list[str]:
    """Unless `named`, campaigns go by number, since a name can quote a client."""
    last = changes.last
    told = [
        course(found, "" if named else f"Campaign {at}")
        for at, found in enumerate(changes.campaigns, 1)
        if found.change not in ("steady", "absent") or found.split_into or found.merged_with
    ]
    if last.emerging:
        rings = (
            f"{len(last.emerging):,} emerging rings hold" if last.emerging[1:] else "One emerging ring holds"
        )
        told.append(f"{rings} {sum(last.emerging):,} clients that are in no campaign.")
    if last.drifted:
        told.append(f"These columns have drifted since training: {', '.join(last.drifted[:8])}.")
    return told


def past_flags(changes: Changes) -> list[str]:
    return [
        f"Of the {past.flags:,} new flags of {day(past.date)}, {past.labelled:,} have a label now, and "
        f"{precision.value:.0%} of those are fraud ({precision.low:.0%}–{precision.high:.0%})."
        for past in changes.past_flags[-4:]
        if past.labelled >= FEWEST_LABELS and (precision := past.precision)
    ]


def decisions(changes: Changes) -> list[str]:
    last = changes.last
    back = [found for found in changes.campaigns if found.came_back and found.now.size]
    needed = {
        f"Ban the {sum(found.now.size for found in back):,} clients of campaigns that came back?": back,
        f"Review the {sum(last.emerging):,} clients of emerging rings?": last.emerging,
        f"Look again at {last.reopened:,} cleared clients whose behaviour has changed?": last.reopened,
        "Retrain the detector, since the clients have drifted?": last.drifted,
    }
    return [question for question, cause in needed.items() if cause]


def summary(changes: Changes) -> list[str]:
    last = changes.last
    return [
        clients(changes),
        direction(changes),
        stopped(last),
        *news(changes),
        *past_flags(changes),
        *decisions(changes),
    ]

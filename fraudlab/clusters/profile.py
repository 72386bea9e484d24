"""What a group of clients has in common, beside the population. Only training labels are read."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fraudlab.clusters.creation import IdRun, Timeline, id_runs, some
from fraudlab.clusters.traits import WORDED, Index, Trait, index_of, shorten, surprise, worded
from fraudlab.data.splits import thin
from fraudlab.study import Study

SAMPLE = 1_000  # members whose text and values are read
CANDIDATES = 250  # among whom the typical members are found
LISTED = 8
TELLING = 0.3  # the share of members, and
LIFT = 3.0  # the multiple of everyone's share, from which something shared is a finding
APART = 0.4  # the same for the gap between two distributions


@dataclass(frozen=True)
class Shared:
    """Something that several members have: a `kind` of template, phrase, word, blank or value."""

    kind: str
    column: str
    value: str
    share: float
    overall: float  # the share of all clients

    @property
    def telling(self) -> bool:
        return self.share >= TELLING and self.share >= min(LIFT * self.overall, (1 + self.overall) / 2)

    def sentence(self, quote: bool = True) -> str:
        shown = f"“{shorten(self.value, 60)}”"
        quoted, veiled = {
            "template": (f"have the {self.column} {shown}", f"repeat one {self.column}"),
            "word": (f"use the word {shown} in their {self.column}", f"share a word in their {self.column}"),
            "phrase": (f"say {shown} in their {self.column}", f"share a phrase in their {self.column}"),
            "value": (f"have the {self.column} {shown}", f"have the same {self.column}"),
            "blank": (f"have a blank {self.column}",) * 2,
        }[self.kind]
        return (
            f"{percent(self.share)} {quoted if quote else veiled}, against {percent(self.overall)} overall."
        )


@dataclass(frozen=True)
class Contrast:
    """A numeric column in the group and overall. `gap` is the Kolmogorov distance between the two."""

    column: str
    gap: float
    inside: np.ndarray  # known values, sorted
    overall: np.ndarray
    missing: float
    missing_overall: float

    def finding(self) -> str:
        if not len(self.inside) or abs(self.missing - self.missing_overall) >= 0.9 * self.gap:
            return f"missing for {percent(self.missing)}, against {percent(self.missing_overall)} overall"
        own, usual = (number(values[len(values) // 2]) for values in (self.inside, self.overall))
        if own == usual:
            low, high = map(number, np.quantile(self.inside, [0.1, 0.9], method="nearest"))
            return f"mostly {low if low == high else f'between {low} and {high}'}"
        return f"typically {own}, against {usual} overall"

    def sentence(self) -> str:
        return f"{self.column} is {self.finding()}."


@dataclass(frozen=True)
class Profile:
    size: int
    sampled: int  # how many members were read, if not all
    fraud: int  # by training labels
    labelled: int
    shared: tuple[Shared, ...]  # the most telling first
    contrasts: tuple[Contrast, ...]
    timeline: Timeline | None
    runs: tuple[IdRun, ...] | None  # `None` where they were not looked for
    typical: np.ndarray  # table rows
    coordinated_by: list[str]  # the kinds of evidence, if many members are in rings

    def of_kind(self, *kinds: str) -> list[Shared]:
        return [shared for shared in self.shared if shared.kind in kinds][:LISTED]

    @property
    def in_runs(self) -> int:
        return sum(run.clients for run in self.runs or ())

    def _pooled(self) -> list[Shared]:
        """A few rare values of one column that together cover many members, as a ring's domains do."""
        rare = [
            s
            for s in self.of_kind("value")
            if s.overall < 0.02 and s.share >= max(10 * s.overall, 4 / self.size)
        ]
        pools = [[s for s in rare if s.column == first.column] for first in rare]
        return next((pool for pool in pools if sum(s.share for s in pool) >= TELLING), [])

    @property
    def headline(self) -> str:
        links, telling = self.coordinated_by, [shared for shared in self.shared if shared.telling]
        blank = next((s for s in self.shared if s.kind == "blank" and s.telling and s.share >= 0.8), None)
        alike = any(contrast.gap >= APART for contrast in self.contrasts)
        if self.size < 3:
            return "These are too few clients to have a pattern; select more."
        if len(links) > 1:
            return f"These clients look coordinated, with {', '.join(links[:-1])} and {links[-1]}."
        if links:
            return f"These clients look coordinated, with {links[0]}."
        if blank and not any(shared.kind in WORDED for shared in telling):
            what = "similar behaviour and a blank" if alike else "only a blank"
            return f"These clients share {what} {blank.column}, which is no sign of a ring."
        if alike or telling or self._pooled() or (self.timeline and self.timeline.bursty):
            verb = "behave" if alike else "look"
            return f"These clients {verb} alike, but most are in no ring."
        return "Nothing sets these clients apart from the rest."

    def sentences(self, quote: bool = False) -> list[str]:
        """The findings in plain words. Unless `quote`, they hold no id, and no client's text or value."""
        best: dict[str, Shared] = {}
        for shared in sorted(
            self.shared, key=lambda shared: (shared.kind in WORDED) + (shared.kind == "word")
        ):
            if shared.telling:
                best.setdefault(shared.column, shared)
        found = [shared.sentence(quote) for shared in list(best.values())[:3]]
        if (pool := self._pooled()) and pool[0].column not in best:
            share = percent(sum(shared.share for shared in pool))
            found.append(f"{share} have one of {len(pool)} rare values of {pool[0].column}.")
        found += [self.timeline.sentence()] if self.timeline and self.timeline.bursty else []
        if self.runs and self.in_runs >= 0.1 * self.size:
            span = f"; the longest run is from {self.runs[0].first} to {self.runs[0].last}" * quote
            found.append(f"{some(self.in_runs, self.size)} have nearly consecutive ids{span}.")
        found += [contrast.sentence() for contrast in self.contrasts[:2] if contrast.gap >= APART]
        return [self.headline, *(found if self.size >= 3 else ())]


def describe(study: Study, rows: np.ndarray) -> Profile:
    """The profile of these table rows, of which there must be one."""
    rows = np.asarray(rows, np.intp)
    index, roles, sample = index_of(study), study.roles, thin(rows, SAMPLE)
    frame, labels = study.table.frame.iloc[sample], study.labels[rows]
    times = study.table.frame[roles.time] if roles.time else None
    rings, in_rings = study.rings.among(rows)
    return Profile(
        size=len(rows),
        sampled=len(sample) if len(sample) < len(rows) else 0,
        fraud=int(np.count_nonzero(labels == 1)),
        labelled=int(np.count_nonzero(labels >= 0)),
        shared=_shared(worded(frame, roles), index),
        contrasts=_contrasts(frame, index),
        timeline=None if times is None else Timeline.of(times, rows, index.rows),
        runs=id_runs(study.table.ids, rows, index.rows) if roles.id else None,
        typical=_typical(study, thin(sample, CANDIDATES)),
        coordinated_by=study.rings.kinds(rings) if in_rings >= TELLING * len(rows) else [],
    )


def _shared(traits: list[list[Trait]], index: Index) -> tuple[Shared, ...]:
    counts = Counter(trait for row in traits for trait in row)
    found = [(t, n / len(traits), index.share_of(t)) for t, n in counts.items() if n > 1]
    found = [(trait, share, overall) for trait, share, overall in found if share > 1.2 * overall]
    merit = surprise(*np.array([shares for _, *shares in found]).reshape(-1, 2).T)
    best, listed = [], Counter[str]()
    for trait, share, overall in (found[at] for at in np.argsort(-merit, kind="stable")):
        listed[trait.kind] += 1
        if listed[trait.kind] <= LISTED:
            best.append(Shared(trait.kind, trait.column, trait.value, share, overall))
    return tuple(best)


def _contrasts(frame: pd.DataFrame, index: Index) -> tuple[Contrast, ...]:
    found = []
    for column, overall in index.numbers.items():
        values = frame[column].to_numpy(float)
        inside = np.sort(values[~np.isnan(values)])
        missing, usually = 1 - len(inside) / len(values), 1 - len(overall) / len(index.rows)
        gaps = [
            np.searchsorted(inside, inside, side) / len(values)
            - np.searchsorted(overall, inside, side) / len(index.rows)
            for side in ("left", "right")
        ]
        gap = max(float(np.abs(gaps).max(initial=0)), abs(missing - usually))
        if len(overall) and gap > 1.95 / np.sqrt(len(values)):  # Kolmogorov's bound at p = 0.001
            found.append(Contrast(column, gap, inside, overall, missing, usually))
    return tuple(sorted(found, key=lambda contrast: -contrast.gap)[:LISTED])


def _typical(study: Study, rows: np.ndarray) -> np.ndarray:
    """The members nearest to the middle of the group."""
    points = study.map_sample.references.space.coordinates(study.map_inputs.take(rows))
    return rows[np.argsort(np.square(points - np.median(points, axis=0)).sum(axis=1), kind="stable")[:5]]


def percent(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}" if 0 < share < 0.02 else f"{share:.0%}"


def number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"

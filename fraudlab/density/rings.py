"""Rings: groups of clients that one hand seems to have made. No label is read."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from fraudlab.data.groups import components
from fraudlab.data.names import id_header
from fraudlab.density.coordination import NEIGHBOURS, Coordination, Pairs
from fraudlab.density.evidence import COLUMNS, KINDS, evidence_of, sentences
from fraudlab.features.inputs import CHUNK
from fraudlab.features.traces import Traces
from fraudlab.runtime.threads import on_every_core

SMALLEST = 3
FEWEST_CLIENTS = 12  # with fewer, chance cannot be judged
MARGIN = 1.0  # a ring's core is ten times less likely than the luckiest of all the clients tried
IN_COMMON = 0.4  # the share of their partners that two members have in common
MEMBER = 3.0  # the surprise from which a client joins a core that it agrees with
FRINGE = 0.5  # and that from which it joins a ring that holds some of its nearest neighbours
AROUND = 4  # how many of them


@dataclass(frozen=True)
class Rings:
    """`ring` is -1 for none, and 0 for the largest. A higher `coordination` is more coordinated."""

    ring: np.ndarray
    coordination: np.ndarray
    evidence: pd.DataFrame  # one row a ring and finding; see `evidence_of`

    @classmethod
    def of(cls, traces: Traces, accounts: np.ndarray | None = None) -> Self:
        """Rows with one number in `accounts` are one client, who cannot be a ring alone."""
        first = which = np.arange(len(traces))
        if accounts is not None and len(accounts):
            named = np.where(accounts < 0, -1 - first, accounts)
            _, first, which = np.unique(named, return_index=True, return_inverse=True)
        order = np.random.default_rng(0).permutation(len(first))
        traces, which = traces.take(first[order]), np.argsort(order)[which]
        if len(order) < FEWEST_CLIENTS:
            return cls(np.full(len(which), -1), np.zeros(len(which)), pd.DataFrame(columns=COLUMNS))
        found = Coordination.of(traces)
        ring = _grouped(found)
        evidence = evidence_of(ring, traces, found.nearest)
        told = np.isin(
            np.arange(ring.max() + 1), evidence["ring"]
        )  # a ring needs evidence that can be put in words
        number = np.r_[np.where(told, np.cumsum(told) - 1, -1), -1]
        ring, evidence = number[ring], evidence.assign(ring=number[evidence["ring"].to_numpy(int)])
        score = np.log1p(found.surprise) + found.hints + (ring >= 0) / 2
        return cls(ring[which], score[which].astype(float).round(4), evidence)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.ring + 1)[1:]

    @property
    def cores(self) -> np.ndarray:
        """`ring`, without the members whose evidence is far weaker than their ring's usual."""
        usual = pd.Series(self.coordination).groupby(self.ring).transform("median").to_numpy()
        return np.where(self.coordination >= usual - 1, self.ring, -1)

    def summary(self) -> str:
        if not len(sizes := self.sizes):
            return f"No group of the {len(self.ring):,} clients has more in common than chance would give."
        rings = "One ring holds" if len(sizes) == 1 else f"{len(sizes):,} rings hold"
        return f"{rings} {sizes.sum():,} of the {len(self.ring):,} clients."

    def among(self, rows: np.ndarray) -> tuple[np.ndarray, int]:
        """The rings that hold these clients, those with the most of them first, and how many they hold."""
        counts = np.bincount(self.ring[rows] + 1)[1:]
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)], int(counts.sum())

    def kinds(self, rings: np.ndarray) -> list[str]:
        """The kinds of evidence for these rings, in words."""
        found = set(self.evidence["kind"][self.evidence["ring"].isin(rings)])
        return list(dict.fromkeys(words for kind, words in KINDS.items() if kind in found))

    def members(self, ring: int) -> np.ndarray:
        return np.flatnonzero(self.ring == ring)

    def sentence(self, ring: int) -> str:
        """A ring's evidence in words. It holds column names, but no client's text or value."""
        return self.sentences(np.array([ring]))[0]

    def sentences(self, rings: np.ndarray) -> list[str]:
        found = sentences(self.evidence[self.evidence["ring"].isin(rings)])
        return [
            f"{size:,} clients: {found[ring]}." for ring, size in zip(rings, self.sizes[rings], strict=True)
        ]

    def table(self, ids: np.ndarray, id_column: str | None) -> pd.DataFrame:
        """What `fraudlab rings` writes."""
        told = pd.array([*self.sentences(np.arange(len(self.sizes))), ""], "str")
        columns = {"ring": self.ring, "coordination": self.coordination, "evidence": told[self.ring]}
        return pd.DataFrame({id_header(id_column, columns): pd.array(ids, "str"), **columns})


def _without_bridges(first: np.ndarray, second: np.ndarray, n: int) -> Pairs:
    """The pairs whose two ends have many partners in common. A few stray pairs then join no two rings."""
    graph = coo_array((np.ones(len(first), np.float32), (first, second)), (n, n)).tocsr()
    graph = (graph + graph.T).sign()
    partners = np.diff(graph.indptr)

    def kept(start: int) -> np.ndarray:
        part = graph[start : start + CHUNK]
        common = (part @ graph).multiply(part).tocoo()
        ends = np.array([common.row + start, common.col])
        return ends[:, common.data + 1 >= IN_COMMON * np.sqrt(partners[ends].prod(axis=0))]

    first, second = np.hstack(list(on_every_core(kept, range(0, n, CHUNK))))
    return first, second


def _grouped(found: Coordination) -> np.ndarray:
    surprise, (first, second), n = found.surprise, found.agreeing, len(found.surprise)
    ends = surprise[first], surprise[second]
    joined = np.minimum(*ends) >= np.maximum(MEMBER, np.maximum(*ends) / 5)
    group = components(*_without_bridges(first[joined], second[joined], n), n)
    core = np.bincount(group, surprise >= np.log10(n) + MARGIN)
    ring = np.where(core[group] >= SMALLEST, group, -1)
    for _ in range(4 if found.nearest.shape[1] else 0):
        agrees = np.bincount(first[ring[second] >= 0], minlength=n) > 0
        rows = np.flatnonzero((ring < 0) & (surprise >= FRINGE))
        around = np.sort(ring[found.nearest[rows]])
        middle = around[:, -min(AROUND, around.shape[1])]
        surrounded = (around == middle[:, None]).sum(axis=1) >= AROUND
        large = np.bincount(ring + 1)[middle + 1] > NEIGHBOURS  # a small ring's neighbours are bystanders
        ring[rows] = np.where(
            surrounded & (agrees[rows] | large & (surprise[rows] >= 2 * FRINGE)), middle, -1
        )
    sizes = np.bincount(ring + 1, minlength=n + 1)[1:]
    return np.r_[np.argsort(np.argsort(-sizes, kind="stable")), -1][ring]

"""How a campaign is known again: by its members, by what only they hold, and by likeness to some of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fraudlab.data.links import LinksFile
from fraudlab.data.splits import thin
from fraudlab.data.table import Table
from fraudlab.data.times import seconds
from fraudlab.density.closeness import SameValue
from fraudlab.features.link_graph import HUB
from fraudlab.features.neighbours import nearest
from fraudlab.features.traces import Traces

EXAMPLES = 20
OWN = 0.8  # the share of a value's holders that must be members, for the value to be the campaign's
# The share of a ring that must be linked to a campaign for the rest to join; a half for members.
FOOTHOLD = 0.2
FEWEST_ALIKE = 5  # of a ring's clients, for them to join by likeness
RARE = 0.005  # likeness counts only where so few of the clients in no ring are as alike
BYSTANDERS = 20_000


@dataclass(frozen=True)
class Signature:
    ids: list[str]
    shared: np.ndarray  # hashes
    examples: list[pd.DataFrame]  # a few members' rows, from each of several times
    newest: float | None  # when its latest member was created, in seconds

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        """The examples are the first part's and the latest, so that a changing disguise is followed."""
        return cls(
            [client for part in parts for client in part.ids],
            np.concatenate([part.shared for part in parts]),
            [rows for part in parts[:1] + parts[1:][-2:] for rows in part.examples],
            max((part.newest for part in parts if part.newest is not None), default=None),
        )


@dataclass(frozen=True)
class Holdings:
    """A table, with a `holder` and a `held` hash for each link, template and identifying value."""

    table: Table
    traces: Traces
    holder: np.ndarray
    held: np.ndarray
    holders: np.ndarray  # of each entry's value
    least: np.ndarray  # how many members must share it: a template can be anyone's words

    @classmethod
    def of(cls, table: Table, traces: Traces, links: LinksFile | None) -> Self:
        found = [(links.links.client, links.links.value, 1)] if links else []
        for name, hashes in (traces.templates | traces.values).items():
            rows = np.flatnonzero(hashes)
            of_column = pd.util.hash_array(np.array([name.lower()], object))
            own = name in traces.values and SameValue.of(hashes).identifies
            found.append((rows, hashes[rows] ^ of_column, 2 if own else 5))
        parts = [(rows, held, np.full(len(rows), least, np.int8)) for rows, held, least in found]
        empty = (np.empty(0, int), np.empty(0, np.uint64), np.empty(0, np.int8))
        holder, held, least = (np.concatenate(side) for side in zip(empty, *parts, strict=True))
        code = pd.factorize(held)[0]
        return cls(table, traces, holder, held, np.bincount(code)[code], least)

    @property
    def created(self) -> np.ndarray:
        time = self.table.roles.time
        return seconds(self.table.frame[time]) if time else np.full(len(self.table.ids), np.nan)

    def signatures(self, group: np.ndarray) -> dict[int, Signature]:
        """One for each group; -1 is none."""
        entries = np.flatnonzero(group[self.holder] >= 0)
        held = pd.DataFrame({"group": group[self.holder[entries]], "value": self.held[entries]})
        inside = held.groupby(["group", "value"]).transform("size").to_numpy()
        own = held[(inside >= OWN * self.holders[entries]) & (inside >= self.least[entries])]
        values = {key: part.unique() for key, part in own.groupby("group")["value"]}
        table, created, members = self.table, self.created, np.flatnonzero(group >= 0)
        left_out = [*table.roles.ignored, *filter(None, [table.roles.label])]
        return {
            int(key): Signature(
                table.ids[rows := members[places]].tolist(),
                values.get(key, np.empty(0, np.uint64)),
                [table.frame.iloc[thin(rows, EXAMPLES)].drop(columns=left_out, errors="ignore")],
                None if np.isnan(newest := np.fmax.reduce(created[rows])) else float(newest),
            )
            for key, places in pd.Series(members).groupby(group[members]).indices.items()
        }

    def joined(
        self, known: dict[int, Signature], ring: np.ndarray, trace: Callable[[pd.DataFrame], Traces | None]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each client's campaign, or -1, and whether it was a member already. Later campaigns win."""
        campaign, ids = np.full(len(ring), -1), pd.Index(self.table.ids, dtype="str")
        if not known:
            return campaign, campaign >= 0
        listed = pd.Series({client: key for key, found in known.items() for client in found.ids})
        by_id = np.r_[listed.to_numpy(int), -1][listed.index.astype("str").get_indexer(ids)]
        for key, found in known.items():
            holds = np.isin(self.held, found.shared) & (
                (self.least > 1) | (self.holders <= HUB + len(found.ids))
            )
            campaign[self.holder[holds]] = key
        campaign = np.where(by_id >= 0, by_id, campaign)

        sizes, of_ring = np.bincount(ring + 1)[1:], np.full(ring.max() + 2, -1)
        weights = pd.Series(np.where(by_id >= 0, 2, 1 / FOOTHOLD))[inside := (ring >= 0) & (campaign >= 0)]
        for (number, key), weight in (
            weights.groupby([ring[inside], campaign[inside]]).sum().sort_values().items()
        ):
            if weight >= sizes[number]:
                of_ring[number] = key
        campaign = np.where(campaign >= 0, campaign, of_ring[ring])
        for key, found in reversed(known.items()) if self.traces.points.shape[1] else ():
            for examples in filter(None, map(trace, found.examples)):
                campaign[self._alike(examples, ring, campaign < 0)] = key
        return campaign, by_id >= 0

    def _alike(self, examples: Traces, ring: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The clients of rings that lie among the examples, in all respects or in behaviour alone."""
        rows, others = np.flatnonzero(free & (ring >= 0)), thin(np.flatnonzero(free & (ring < 0)), BYSTANDERS)
        if len(examples) < 3 or not len(rows) or not len(others):
            return rows[:0]
        near = np.zeros(len(rows), bool)
        for start in {0, self.traces.text_width} - {self.traces.points.shape[1]}:
            own, points = examples.points[:, start:], self.traces.points[:, start:]
            usual = np.median(nearest(own, own, 3)[0][:, -1])
            rare = np.quantile(nearest(own, points[others], 1)[0], RARE)
            near |= nearest(own, points[rows], 1)[0][:, 0] <= min(2 * usual + 0.02, rare)
        return rows[near & (np.bincount(ring[rows], near)[ring[rows]] >= FEWEST_ALIKE)]

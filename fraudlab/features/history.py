"""What came before a client: creation bursts, and earlier clients that share its values."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fraudlab.data.hashing import hashed
from fraudlab.data.links import Links, LinksFile
from fraudlab.data.roles import Roles
from fraudlab.features.link_graph import link_columns
from fraudlab.runtime.threads import on_every_core

WINDOWS = {"10 minutes": 600, "hour": 3_600, "day": 86_400}
UNKNOWN = np.iinfo(np.int64).max // 2  # a client with no time comes after all others
FEW_VALUES = 12
MOST_SHAREABLE_NUMBERS = 4


def shareable_columns(frame: pd.DataFrame, roles: Roles) -> tuple[str, ...]:
    """The columns in which an equal value says something: text, categories with many values, and numbers
    that seldom repeat but for a few values that repeat often."""
    categories = [c for c in roles.categorical if len(pd.unique(hashed(frame[c]))) > FEW_VALUES]
    spikes = {c: _spikes(frame[c][:100_000].dropna().to_numpy(float)) for c in roles.numeric}
    numbers = sorted(filter(spikes.get, spikes), key=lambda c: -spikes[c])[:MOST_SHAREABLE_NUMBERS]
    return (*roles.text, *categories, *numbers)


def _spikes(values: np.ndarray) -> int:
    """How many values occur four times or more while the two on each side of them occur once."""
    _, counts = np.unique(values, return_counts=True)
    if len(counts) < max(len(values) / 2, 5):
        return 0
    around = np.lib.stride_tricks.sliding_window_view(counts, 5)
    found = int(np.count_nonzero((around[:, 2] >= 4) & (around.sum(axis=1) - around[:, 2] == 4)))
    return found if found >= 2 and 2 * found > np.count_nonzero(counts >= 4) else 0


@dataclass(frozen=True)
class EarlierCounts:
    """For each client: the others created in each window before it, and the earlier ones with its values."""

    bursts: dict[str, np.ndarray]
    sharers: dict[str, np.ndarray]
    hashes: dict[str, np.ndarray]  # its own values

    @property
    def clients(self) -> int:
        return len(next(iter(self.bursts.values())))

    def take(self, rows: np.ndarray | slice) -> EarlierCounts:
        return EarlierCounts(*(taken(columns, rows) for columns in vars(self).values()))


@dataclass(frozen=True)
class History:
    """Clients reduced to hashes and times."""

    who: np.ndarray
    seconds: np.ndarray
    values: dict[str, np.ndarray]  # for each column whose values can be shared
    links: Links = field(default_factory=Links.none)

    @classmethod
    def of(cls, frame: pd.DataFrame, roles: Roles, columns: tuple[str, ...]) -> History:
        seconds = np.full(len(frame), UNKNOWN)
        if roles.time:
            known = frame[roles.time].notna().to_numpy()
            seconds[known] = frame[roles.time][known].dt.as_unit("s").astype("int64")
        values = {column: hashed(frame[column]) for column in columns}
        named = roles.id and roles.id in frame
        ids = hashed(frame[roles.id].astype("str").fillna("")) if named else np.zeros(len(frame), np.uint64)
        who = pd.util.hash_pandas_object(
            pd.DataFrame(np.column_stack([ids, seconds.view(np.uint64), *values.values()])), index=False
        )
        return cls(np.where(ids == 0, np.uint64(0), who.to_numpy()), seconds, values)

    @classmethod
    def concat(cls, parts: list[History]) -> History:
        """The parts' links are left out."""
        return cls(
            np.concatenate([part.who for part in parts]),
            np.concatenate([part.seconds for part in parts]),
            {column: np.concatenate([part.values[column] for part in parts]) for column in parts[0].values},
        )

    def take(self, rows: np.ndarray) -> History:
        links = self.links.of_rows(rows, len(self.who))
        return History(self.who[rows], self.seconds[rows], taken(self.values, rows), links)

    def with_links(self, file: LinksFile | None) -> History:
        """Where the table has no time, each client's first link stands in for it."""
        if file is None:
            return self
        first = np.nan_to_num(file.first_seen, nan=UNKNOWN).astype(np.int64).clip(max=UNKNOWN)
        return replace(
            self, links=file.links, seconds=first if (self.seconds == UNKNOWN).all() else self.seconds
        )

    def counts(self, stored: History) -> EarlierCounts:
        """Counted over these clients and the `stored` ones; a client that is in both counts once."""
        others = stored.take((stored.who == 0) | ~np.isin(stored.who, self.who))
        links = replace(self.links, kinds=stored.links.kinds).followed_by(others.links, len(self.who))
        known = np.r_[np.isin(self.who, stored.who) & (self.who != 0), np.ones(len(others.who), bool)]
        return replace(History.concat([self, others]), links=links).counts_of(len(self.who), known)

    def counts_of(self, n: int, stored: np.ndarray) -> EarlierCounts:
        """The first `n` clients' counts. `stored` marks the clients that a model knows."""
        times, shared = np.sort(self.seconds), self.values | link_columns(self.links, stored)
        upto = np.searchsorted(times, self.seconds, "right")
        bursts = {
            window: _blanked(
                upto[:n] - np.searchsorted(times, self.seconds[:n] - span) - 1, self.seconds[:n] == UNKNOWN
            )
            for window, span in WINDOWS.items()
        }

        def earlier(values: np.ndarray) -> np.ndarray:
            start = pd.factorize(values)[0] * (len(times) + 1)
            order = np.sort(start + upto)
            last, first = (np.searchsorted(order, place[:n], "right") for place in (start + upto, start))
            return _blanked(last - first - 1, values[:n] == 0)

        sharers = dict(zip(shared, on_every_core(earlier, shared.values()), strict=True))
        return EarlierCounts(bursts, sharers, taken(shared, slice(n)))


def taken(columns: dict[str, np.ndarray], rows: np.ndarray | slice) -> dict[str, np.ndarray]:
    return {name: values[rows] for name, values in columns.items()}


def _blanked(counts: np.ndarray, blank: np.ndarray) -> np.ndarray:
    return np.where(blank, np.nan, counts).astype(np.float32)

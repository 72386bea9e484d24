"""What one hand leaves on many clients: likeness, creation times, serial ids, shared values and links."""

import contextlib
import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from fraudlab.data.hashing import hashed
from fraudlab.data.links import LinksFile
from fraudlab.data.roles import Roles
from fraudlab.data.splits import thin
from fraudlab.data.table import Table
from fraudlab.data.times import seconds
from fraudlab.errors import UserError
from fraudlab.features.feature import Feature
from fraudlab.features.history import taken
from fraudlab.features.inputs import Inputs, in_chunks
from fraudlab.features.link_graph import link_columns
from fraudlab.features.space import MEASURED, Space
from fraudlab.runtime.threads import on_every_core

READ = 300  # characters of a text
CLOCK = 0.9  # a rank correlation with the creation time


@dataclass(frozen=True)
class Traces:
    """Row-aligned arrays. No two of them are made from the same column, but for `points` and `templates`."""

    points: np.ndarray  # text, then behaviour
    text_width: int
    orders: dict[str, np.ndarray]  # "time" and "id"; NaN where unknown
    templates: dict[str, np.ndarray]  # these three hold hashes, which are 0 for a blank
    values: dict[str, np.ndarray]
    links: dict[str, np.ndarray]

    @classmethod
    def of(
        cls, space: Space | None, inputs: Inputs, frame: pd.DataFrame, roles: Roles, ids: np.ndarray
    ) -> Self:
        points = np.empty((len(inputs), 0), np.float32)
        if space:
            points = in_chunks(lambda rows: space.coordinates(inputs.take(rows)), np.arange(len(inputs)))
        orders = {"time": seconds(frame[roles.time])} if roles.time else {}
        if roles.id in frame:
            orders["id"] = _serials(ids)
        own = roles.by_column()
        return cls(
            points,
            points.shape[1] - space.behaviour_width if space else 0,
            orders,
            dict(
                zip(roles.text, on_every_core(lambda c: hashed(template(frame[c])), roles.text), strict=True)
            ),
            {column: found for column, found in inputs.hashes.items() if column in roles.categorical},
            {column: found for column, found in inputs.hashes.items() if column not in own},
        )

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        def joined(name: str) -> dict[str, np.ndarray]:
            return {key: np.hstack([getattr(p, name)[key] for p in parts]) for key in getattr(parts[0], name)}

        points = np.vstack([part.points for part in parts])
        return cls(points, parts[0].text_width, *map(joined, ("orders", "templates", "values", "links")))

    @property
    def shared(self) -> dict[str, np.ndarray]:
        return self.templates | self.values | self.links

    @classmethod
    def of_links(cls, file: LinksFile | None) -> Self | None:
        if file is None:
            return None
        n, first = len(file.first_seen), {} if np.isnan(file.first_seen).all() else {"time": file.first_seen}
        return cls(
            np.empty((n, 0), np.float32), 0, first, {}, {}, link_columns(file.links, np.zeros(n, bool))
        )

    def with_links(self, linked: Traces | None) -> Traces:
        """Where the table has no time, each client's first link stands in for it."""
        if linked is None:
            return self
        return replace(self, orders=linked.orders | self.orders, links=self.links or linked.links)

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: np.ndarray | slice) -> Traces:
        columns = (self.orders, self.templates, self.values, self.links)
        return Traces(self.points[rows], self.text_width, *(taken(found, rows) for found in columns))


def likeness_space(inputs: Inputs, table: Table, roles: Roles, train: np.ndarray) -> Space | None:
    """The clustering space without what counts as evidence of its own: bursts, columns of many values, and
    numbers that tell the creation time, as an age does."""
    rows, clocks = np.flatnonzero(train), set()
    if roles.time:
        sample = table.frame.iloc[thin(rows, 2_000)]
        ranks = sample[list(roles.numeric)].rank()
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):  # constant columns
            clocks = set(ranks.columns[ranks.corrwith(sample[roles.time].rank()).abs() > CLOCK])

    def measured(feature: Feature) -> bool:
        many = feature.kind == "category" and feature.column in inputs.hashes
        return feature.kind in MEASURED and not (many or feature.kind == "burst" or feature.column in clocks)

    with contextlib.suppress(UserError):  # nothing is left to measure
        return Space.fit(inputs, rows, "both", measured=measured)
    return None


def template(text: pd.Series) -> pd.Series:
    """Each text with its numbers as # and its spaces made one, so that "bot 7" and "bot 12" are the same."""
    numbered = text.str.slice(0, READ).str.replace(r"[0-9]+", "#", regex=True)
    return numbered.str.replace(r"\s\s+|[^\S ]", " ", regex=True)  # most are single, and need no change


def _serials(ids: np.ndarray) -> np.ndarray:
    """The number of each id that is a prefix and a number."""
    digits = pd.Series(ids, dtype="str").str.replace(r"^[^0-9]*", "", regex=True)
    return (
        digits.where(digits.str.fullmatch(r"[0-9]{1,20}"))
        .astype("float64[pyarrow]")
        .to_numpy(float, na_value=np.nan)
    )

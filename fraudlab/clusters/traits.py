"""Traits of clients (words, templates, values, extremes), indexed once for a sample of the table."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from fraudlab.data.roles import Roles
from fraudlab.data.splits import thin
from fraudlab.features.traces import READ, template
from fraudlab.runtime.cache import kept
from fraudlab.study import Study

INDEXED = 20_000  # rows
MOST_NUMBERS = 200  # columns
WORDED = ("word", "phrase")
_WORD = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff\u0e31-\u0e4e]){3,24}")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "the and for with that this from you your are was has have not but all any our out its into who what "
        "when which will can just http https www com una uno los las del que por con para les des une pour "
        "der die das und von für mit per che non",
    )
)


class Trait(NamedTuple):
    kind: str  # word, phrase, template, blank, value, high or low
    column: str
    value: str = ""


@dataclass(frozen=True)
class Index:
    """`has[i, t]` is 1 if the client in table row `rows[i]` has `traits[t]`; `share[t]` of them do."""

    rows: np.ndarray
    traits: tuple[Trait, ...]
    has: csr_array
    share: np.ndarray
    numbers: dict[str, np.ndarray]  # each numeric column's known values, sorted
    position: dict[Trait, int]

    def share_of(self, trait: Trait) -> float:
        """The share of all clients with a trait. One too rare to be indexed counts as one client's."""
        return float(self.share[self.position[trait]]) if trait in self.position else 1 / len(self.rows)


def index_of(study: Study) -> Index:
    return kept(
        "traits", (study.key("table"), study.key("roles")), lambda: _index(study.table.frame, study.roles)
    )


def words(text: str) -> list[str]:
    """The distinct words of a text and its pairs of adjacent words, in lower case and without filler."""
    text = text[:READ].lower()
    found = [word for word in _WORD.findall(text) if word not in _FILLER]
    pairs = [pair for pair in map(" ".join, pairwise(found[:12])) if pair in text]
    return list(dict.fromkeys(found + pairs))


def worded(frame: pd.DataFrame, roles: Roles) -> list[list[Trait]]:
    """Each row's traits, but for those of its numbers."""
    found: list[list[Trait]] = [[] for _ in range(len(frame))]
    for column in (*roles.text, *roles.categorical):
        codes, distinct = pd.factorize(frame[column])
        if column in roles.text:
            templates = template(pd.Series(distinct)).tolist()
            traits = [_text_traits(column, *pair) for pair in zip(distinct.tolist(), templates, strict=True)]
        else:
            traits = [[Trait("value", column, cell)] if cell else [] for cell in distinct.tolist()]
        for row, code in zip(found, codes.tolist(), strict=True):
            row += traits[code]
    return found


def _text_traits(column: str, cell: str, template: str) -> list[Trait]:
    if not cell:
        return [Trait("blank", column)]
    found = [Trait("phrase" if " " in word else "word", column, word) for word in words(cell)]
    return [Trait("template", column, template), *found]


def _index(table: pd.DataFrame, roles: Roles) -> Index:
    rows = thin(np.arange(len(table)), INDEXED)
    frame = table[[*roles.text, *roles.categorical, *roles.numeric[:MOST_NUMBERS]]].iloc[rows]
    found = worded(frame, roles)
    counts = Counter(trait for row in found for trait in row)
    position = {trait: at for at, trait in enumerate(t for t, count in counts.items() if count > 1)}
    pairs = [(row, position[t]) for row, traits in enumerate(found) for t in traits if t in position]
    cells, numbers = [np.array(pairs, np.int32).reshape(-1, 2)], {}
    for column in roles.numeric[:MOST_NUMBERS]:
        values = frame[column].to_numpy(float)
        numbers[column] = np.sort(values[~np.isnan(values)])
        for kind, holders in _extremes(values, numbers[column]).items():
            at = position[Trait(kind, column)] = len(position)
            cells.append(np.c_[holders, np.full(len(holders), at)].astype(np.int32))
    row, trait = np.vstack(cells).T
    has = csr_array((np.ones(len(row), np.float32), (row, trait)), shape=(len(rows), len(position)))
    return Index(rows, tuple(position), has, has.sum(axis=0) / len(rows), numbers, position)


def _extremes(values: np.ndarray, known: np.ndarray) -> dict[str, np.ndarray]:
    """Who is in the top or bottom seventh, and not at the median."""
    if not len(known):
        return {}
    low, middle, high = known[[len(known) // 7, len(known) // 2, -1 - len(known) // 7]]
    return {
        "high": np.flatnonzero((values >= high) & (values > middle)),
        "low": np.flatnonzero((values <= low) & (values < middle)),
    }


def surprise(inside: np.ndarray | float, overall: np.ndarray | float) -> np.ndarray:
    """How well a trait describes a group: it is both common inside and rare overall."""
    return inside * np.log(np.maximum(inside, 1e-9) / np.maximum(overall, 0.02))


def shorten(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"

"""Short names for clusters, from what their members share. No label is read."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from fraudlab.clusters.profile import number
from fraudlab.clusters.traits import WORDED, Index, Trait, index_of, shorten, surprise
from fraudlab.data.times import seconds
from fraudlab.runtime.cache import kept
from fraudlab.study import Study

LONGEST = 38
CANDIDATES = 14
MEASURED = 40  # columns in which a group with no trait of its own is placed
NARROW = 0.5  # at most this share of all clients lies among the middle 80% of such a group
CROWD = 10  # a word that this many clients use is no one's own
# For each kind of trait: how much it is preferred as a name, and the share of members that must have it.
_KINDS = {
    "template": (2.0, 0.5),
    "phrase": (1.8, 0.25),
    "word": (1.5, 0.25),
    "blank": (1.0, 0.85),
    "value": (0.7, 0.5),
    "high": (0.45, 0.4),
    "low": (0.3, 0.5),
}


def cluster_names(study: Study, clusters: Sequence[int], quote: bool = True) -> dict[int, str]:
    return group_names(study, study.clusters.labels, clusters, "Cluster", quote)


def group_names(
    study: Study, group_of: np.ndarray, wanted: Sequence[int], noun: str, quote: bool = True
) -> dict[int, str]:
    """A distinct name for each wanted group; earlier ones get the plainer names.

    Unless `quote`, a name holds only column names and words that many clients use.
    """
    index, names, taken = index_of(study), dict[int, str](), set[frozenset[str]]()
    slot = np.full(group_of.max() + 2, -1)
    slot[np.asarray(wanted, np.intp) + 1] = np.arange(len(wanted))
    groups = slot[group_of[index.rows] + 1]
    terms = kept("trait terms", (study.key("table"), study.key("roles"), quote), lambda: _terms(index, quote))
    for at, (group, traits) in enumerate(
        zip(wanted, _telling(index, groups, len(wanted), *terms), strict=True)
    ):
        options = chain(_options(traits), _measured(study, index, groups, at, traits))
        free = next((name for name in options if _parts(name) not in taken), None)
        names[group] = free or (f"{next(_options(traits))} ({group})" if traits else f"{noun} {group}")
        taken.add(_parts(names[group]))
    return names


def _parts(name: str) -> frozenset[str]:
    """Two names are alike if they list the same traits, in any order."""
    return frozenset(name.lower().split(", "))


def _anonymous(trait: Trait, index: Index) -> bool:
    if trait.kind == "word":
        return index.share_of(trait) * len(index.rows) >= CROWD
    return not trait.value


def _terms(index: Index, quote: bool) -> np.ndarray:
    """The weights and the floors of the indexed traits. One that may not be used has no weight."""
    terms = [_KINDS[t.kind] if quote or _anonymous(t, index) else (0, 1) for t in index.traits]
    return np.array(terms).reshape(-1, 2).T


def _telling(
    index: Index, groups: np.ndarray, count: int, weight: np.ndarray, floor: np.ndarray
) -> Iterator[list[Trait]]:
    """For each group of the indexed rows, its most telling traits, best first."""
    members = np.flatnonzero(groups >= 0)
    member_of = csr_array(
        (np.ones(len(members), np.float32), (groups[members], members)), shape=(count, len(groups))
    )
    counts, sizes = member_of @ index.has, np.bincount(groups[members], minlength=count)
    for group in range(count):
        span = slice(*counts.indptr[group : group + 2])
        trait, holders = counts.indices[span], counts.data[span]
        common = (holders >= np.maximum(floor[trait] * sizes[group], 2)).nonzero()[0]
        trait, inside = trait[common], holders[common] / sizes[group]
        score = weight[trait] * surprise(inside, index.share[trait])
        order = np.lexsort((trait, -score))[:CANDIDATES]
        yield [index.traits[t] for t in trait[order[score[order] > 0.1]]]


def _options(traits: list[Trait]) -> Iterator[str]:
    """Names, from the plainest to the most specific."""
    if not traits:
        return
    lead = shorten(_label(traits[0]), LONGEST)
    lead = lead[0].upper() + lead[1:]
    others = [
        t
        for t in traits[1:]
        if t.kind not in (*WORDED, "template") or not _repeats(t.value.lower(), lead.lower())
    ]
    if traits[0].kind == "word":
        others.sort(key=lambda trait: trait.kind not in WORDED)
    elif traits[0].kind != "value":
        yield lead
    # Two traits are named only where both fit whole.
    yield from (
        pair for trait in others if len(pair := f"{lead}, {_label(trait)}") <= LONGEST and "…" not in pair
    )
    yield lead
    yield from (name[0].upper() + name[1:] for name in map(_label, others) if len(name) <= LONGEST)


def _measured(study: Study, index: Index, groups: np.ndarray, at: int, traits: list[Trait]) -> Iterator[str]:
    """Names by when the members were created, or by a number in which they lie close together."""
    if len(members := np.flatnonzero(groups == at)[:200]) < 3:
        return
    columns, values, ordered = kept(
        "trait numbers", (study.key("table"), study.key("roles")), lambda: _numbers(study, index)
    )
    low, middle, high = np.sort(values[members], axis=0)[np.array([1, 5, 9]) * len(members) // 10]
    spans = np.array(
        [
            np.searchsorted(all_, b, "right") - np.searchsorted(all_, a)
            for all_, a, b in zip(ordered, low, high, strict=True)
        ]
    )
    lead = next(_options(traits), "")
    if not lead and np.mean(groups == at) > NARROW:
        yield "Most clients"
    for place in np.argsort(spans, kind="stable")[:4]:
        if spans[place] <= NARROW * len(values) and np.isfinite(high[place]):
            words = (
                f"created around {pd.Timestamp(middle[place], unit='s'):%b %Y}"
                if columns[place] == study.roles.time
                else f"{_column(columns[place])} near {number(float(f'{middle[place]:.2g}'))}"
            )
            name = f"{lead}, {words}" if lead and len(lead) + len(words) + 2 <= LONGEST else words
            if len(name) <= LONGEST:
                yield name[0].upper() + name[1:]


def _numbers(study: Study, index: Index) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Some columns' names, their values in the indexed rows, and each column in order. Times are seconds."""
    frame, time = study.table.frame, study.roles.time
    found = frame[list(index.numbers)[:MEASURED]].iloc[index.rows]
    if time:
        found = found.assign(**{time: seconds(frame[time].iloc[index.rows])})
    values = found.to_numpy(float)
    return list(found), values, np.sort(values.T, axis=1)


def _label(trait: Trait) -> str:
    column = _column(trait.column)
    if trait.kind in (*WORDED, "template"):
        return f"“{shorten(trait.value, LONGEST - 2)}”"
    if trait.kind == "value":
        return f"{column} {trait.value}" if len(trait.value) < 16 else f"one {column}"
    if trait.kind == "blank":
        return f"blank {column}"
    if state := re.fullmatch(r"(is|has) (.+)", column):
        return state[2] if trait.kind == "high" else f"{'not' if state[1] == 'is' else 'no'} {state[2]}"
    if column.startswith("/"):
        return f"{'many' if trait.kind == 'high' else 'few'} {column} calls"
    return f"{trait.kind} {column}"


def _repeats(words: str, name: str) -> bool:
    return any(word[:5] in name for word in words.split())


def _column(name: str) -> str:
    """A column in few words: GET_/v1/me/top/{type} is /me/top."""
    if endpoint := re.fullmatch(r"[A-Z]+[_ ]/(.+)", name):
        parts = [part for part in endpoint[1].split("/") if not re.fullmatch(r"v\d+|\{.*\}|", part)]
        return "/" + "/".join(parts[-2:])
    return name.removeprefix("n_").replace("_", " ")

"""Short names for clusters, from what their members share. No label is read."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from fraudlab.clusters.traits import Index, Trait, index_of, shorten, surprise
from fraudlab.workspace.memo import kept

if TYPE_CHECKING:
    from fraudlab.study import Study

LONGEST = 34
CANDIDATES = 10
# For each kind of trait: how much it is preferred as a name, and the share of members that must have it.
_KINDS = {
    "template": (2.0, 0.5),
    "word": (1.5, 0.2),
    "blank": (1.0, 0.85),
    "value": (0.7, 0.5),
    "high": (0.45, 0.5),
    "low": (0.3, 0.6),
}


def cluster_names(study: "Study", clusters: Sequence[int]) -> dict[int, str]:
    """A distinct name for each of these clusters. Earlier ones get the shorter names."""
    index, names = index_of(study), {}
    slot = np.full(len(study.clusters.sizes), -1)
    slot[np.asarray(clusters, np.intp) + 1] = np.arange(len(clusters))
    groups = slot[study.clusters.labels[index.rows] + 1]
    for cluster, traits in zip(clusters, _telling(study, index, groups, len(clusters)), strict=True):
        taken = set(names.values())
        options = list(_options(traits))
        fallback = f"{options[0]} ({cluster})" if options else f"Cluster {cluster}"
        names[cluster] = next((name for name in options if name not in taken), fallback)
    return names


def _telling(study: "Study", index: Index, groups: np.ndarray, count: int) -> Iterator[list[Trait]]:
    """For each group of the indexed rows, its most telling traits, best first."""
    weight, floor = kept(
        "trait weights",
        (study.key("table"), study.key("roles")),
        lambda: np.array([_KINDS[trait.kind] for trait in index.traits]).reshape(-1, 2).T,
    )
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
    lead, words = traits[0], list(dict.fromkeys(t.value for t in traits if t.kind == "word"))
    name = _label(lead)
    if lead.kind == "word" and words[1:]:
        name = f"{name}, {words[1]}"
    yield shorten(name, LONGEST)
    for trait in traits[1:]:
        if trait.kind != "word" or trait.value not in name.lower():
            yield f"{shorten(name, LONGEST - 10)}, {shorten(_label(trait, first=False), 22)}"


def _label(trait: Trait, first: bool = True) -> str:
    if trait.kind == "template":
        return f"“{shorten(trait.value, LONGEST - 2)}”"
    if trait.kind == "value":
        return f"{shorten(trait.column, 16)}: {trait.value}"
    words = trait.value if trait.kind == "word" else f"{trait.kind} {trait.column}"
    return words[0].upper() + words[1:] if first else words

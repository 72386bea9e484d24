"""SUBDUE: a beam search for the connected patterns that compress a graph best."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fraudlab.insider.graphs.graph import Graph
from fraudlab.insider.graphs.growth import Extensions, Instances, seeds
from fraudlab.insider.graphs.options import Options
from fraudlab.insider.graphs.packed import Packed
from fraudlab.insider.graphs.shapes import Shape

SHORTLIST = 4  # for each place in the beam, how many children get their exact value worked out
MAX_EDGES = 300  # matching recurses once for each edge of a pattern


class Pattern(NamedTuple):
    shape: Shape
    instances: int
    value: float

    @property
    def graph(self) -> Graph:
        return self.shape.graph

    @property
    def saving(self) -> int:
        return self.instances * (self.graph.size - 1)


@dataclass(frozen=True)
class Discovery:
    """The best patterns, best first, the vertices that the first one covers, and any budget that ran out."""

    patterns: list[Pattern]
    covered: np.ndarray
    notes: list[str]


def discover(graph: Packed, options: Options, results: int = 3) -> Discovery:
    """Search from single vertices until no pattern repeats or `options.limit` patterns have been expanded."""
    slots = np.full(len(graph.vertex_label), -1)
    best: list[tuple[float, Instances]] = []
    parents: Iterable[Instances] = seeds(graph)
    left, notes = options.limit, []
    while children := _shortlist(graph, parents, options, slots, _hopeless(best, options)):
        valued = sorted(((value(graph, child, options.measure), child) for child in children), key=_order)
        best = sorted(best + valued[:results], key=_order)[:results]
        if not left or len(children[0].shape.graph.edges) == MAX_EDGES:
            budget = f"{MAX_EDGES} edges" if left else f"{options.limit:,} expansions"
            notes.append(f"The pattern search reached its budget of {budget}.")
            break
        beam = [child for _, child in valued[: min(options.beam, left)]]
        parents, left = beam, left - len(beam)
    patterns = [Pattern(found.shape, len(found.vertices), worth) for worth, found in best]
    if patterns and len(patterns[0].graph.labels) == options.max_vertices:
        notes.append(f"A pattern reached the cap of {options.max_vertices} vertices; a larger one may exist.")
    return Discovery(patterns, best[0][1].vertices.ravel() if best else slots[:0], notes)


def value(graph: Packed, found: Instances, measure: str) -> float:
    """How well a pattern compresses the graph; higher is better."""
    pattern = found.shape.graph
    if measure == "size":
        return graph.size / (pattern.size + graph.size - found.saving)
    if measure == "edges":
        return (len(found.vertices) - 1) * len(pattern.edges) / len(graph.source)
    return graph.bits / graph.bits_with(pattern, found.vertices, found.edges)


def _order(valued: tuple[float, Instances]) -> tuple[object, ...]:
    return -round(valued[0], 12), valued[1].shape.signature


def _hopeless(best: list[tuple[float, Instances]], options: Options) -> int:
    """With this few instances, even a clique of the most vertices would save less than the best pattern."""
    clique = options.max_vertices * (options.max_vertices + 1) // 2
    return best[0][1].saving // max(clique, 2 * best[0][1].shape.graph.size) if best else 0


def _shortlist(
    graph: Packed, parents: Iterable[Instances], options: Options, slots: np.ndarray, too_few: int
) -> list[Instances]:
    """The parents' children that save the most vertices and edges."""
    room = SHORTLIST * options.beam
    children: dict[Shape, Instances] = {}
    bar = 0  # what a child must beat, once the list is full
    for parent in parents:
        if len(parent.vertices) * (parent.shape.graph.size + 1) <= bar:
            continue
        extensions = Extensions(graph, parent, options.max_vertices, slots)
        for bound, rows in extensions.families():
            if bound <= max(bar, too_few * (parent.shape.graph.size + 1)):
                break
            for child in extensions.children(rows, too_few):
                if child.saving > children.setdefault(child.shape, child).saving:
                    children[child.shape] = child
            if len(children) >= room:
                leaders = heapq.nlargest(room, children.values(), key=lambda child: child.saving)
                children, bar = {child.shape: child for child in leaders}, leaders[-1].saving
    return list(children.values())

"""Made-up anomalies of GBAD's three kinds, for the ensemble's synthetic mode and for trials."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from fraudlab.insider.graphs.graph import Graph


def modify(graph: Graph, labels: Sequence[str], rng: Random) -> Graph:
    """Give one vertex another of `labels`."""
    vertex = rng.randrange(len(graph.labels))
    label = rng.choice([label for label in labels if label != graph.labels[vertex]] or labels)
    return Graph((*graph.labels[:vertex], label, *graph.labels[vertex + 1 :]), graph.edges)


def insert(graph: Graph, labels: Sequence[str], rng: Random) -> Graph:
    """Hang a new vertex with one of `labels` on any vertex, by an edge like one of the others."""
    label, directed = rng.choice(graph.edges)[2:] if graph.edges else ("", True)
    edge = rng.randrange(len(graph.labels)), len(graph.labels), label, directed
    return Graph((*graph.labels, rng.choice(labels)), (*graph.edges, edge))


def delete(graph: Graph, labels: Sequence[str], rng: Random) -> Graph:
    """Take out a vertex that has one edge, or else any edge."""
    degree = Counter(end for edge in graph.edges for end in edge[:2])
    if leaves := [vertex for vertex, edges in degree.items() if edges == 1]:
        gone = rng.choice(leaves)
        kept = [edge for edge in graph.edges if gone not in edge[:2]]
        edges = tuple((a - (a > gone), b - (b > gone), label, directed) for a, b, label, directed in kept)
        return Graph(graph.labels[:gone] + graph.labels[gone + 1 :], edges)
    cut = rng.randrange(len(graph.edges) or 1)
    return Graph(graph.labels, graph.edges[:cut] + graph.edges[cut + 1 :])


EDITS = {"mdl": modify, "p": insert, "mps": delete}  # under the detector that looks for each

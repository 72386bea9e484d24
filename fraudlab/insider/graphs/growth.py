"""One step of SUBDUE: grow every instance of a pattern by one edge, all instances at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fraudlab.insider.graphs.graph import EITHER, IN, Graph
from fraudlab.insider.graphs.packed import Packed
from fraudlab.insider.graphs.shapes import Shape


@dataclass(frozen=True)
class Instances:
    """Disjoint copies of a shape: a row of vertices, in the shape's order, and a row of edges for each."""

    shape: Shape
    vertices: np.ndarray
    edges: np.ndarray

    @property
    def saving(self) -> int:
        return len(self.vertices) * (self.shape.graph.size - 1)


def seeds(graph: Packed) -> Iterator[Instances]:
    """A one-vertex pattern for each label that occurs twice, commonest first."""
    order = np.argsort(graph.vertex_label, kind="stable")
    counts = np.bincount(graph.vertex_label)
    ends = counts.cumsum()
    for label in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]:
        vertices = order[ends[label] - counts[label] : ends[label], None]
        yield Instances(Shape(Graph((graph.names[label],), ())), vertices, vertices[:, :0])


class Extensions:
    """Every way to add one edge to one of a parent's instances, a row each."""

    def __init__(self, graph: Packed, parent: Instances, max_vertices: int, slots: np.ndarray) -> None:
        """`slots` is scratch space, -1 for each vertex of the graph, and is left that way."""
        self.graph, self.parent = graph, parent
        half, members, width = graph.half_edges, parent.vertices.ravel(), parent.vertices.shape[1]
        degree = half.start[members + 1] - half.start[members]
        slot = np.repeat(np.arange(len(members)), degree)
        rows = np.arange(len(slot)) + (half.start[members] - degree.cumsum() + degree)[slot]
        slots[members] = np.arange(len(members))
        other_slot = slots[half.other[rows]]
        slots[members] = -1
        instance, owner = slot // width, other_slot // width
        inside = owner == instance
        keep = np.where(inside, slot <= other_slot, width < max_vertices)
        both = np.flatnonzero(inside & keep)
        keep[both] = (parent.edges[instance[both]] != half.edge[rows[both], None]).all(axis=1)
        rows, self.instance, self.owner, self.inside = rows[keep], instance[keep], owner[keep], inside[keep]
        self.edge, self.other = half.edge[rows], half.other[rows]
        to = np.where(self.inside, other_slot[keep] % width, width)
        self.place = ((slot[keep] % width) * (width + 1) + to) * 3 + half.way[rows]

    def families(self) -> Iterator[tuple[int, np.ndarray]]:
        """Rows that add the same kind of edge, with the most that any child of theirs can save, best first.

        Children of different families cannot be isomorphic, so a family that cannot win is never built.
        """
        if not len(self.edge):
            return
        kind = self.graph.edge_kind[self.edge] * 2 + self.inside
        order = np.argsort(kind, kind="stable")
        first = np.append(True, np.diff(kind[order]) != 0)
        starts = np.append(np.flatnonzero(first), len(order))
        instances = np.add.reduceat(first | np.append(True, np.diff(self.instance[order]) != 0), starts[:-1])
        bound = instances * (self.parent.shape.graph.size + 1 - self.inside[order[first]]) * (instances > 1)
        for family in np.argsort(-bound, kind="stable")[: np.count_nonzero(bound)]:
            yield int(bound[family]), order[starts[family] : starts[family + 1]]

    def children(self, rows: np.ndarray, too_few: int = 0) -> Iterator[Instances]:
        """A family's rows grouped by isomorphism, each group thinned to disjoint instances."""
        places = self.place[rows]
        groups: dict[Shape, dict[int, Shape]] = {}
        for place in np.flatnonzero(np.bincount(places)).tolist():
            shape = self._grown(place, rows[(places == place).argmax()])
            groups.setdefault(shape, {})[place] = shape
        for shape, members in groups.items():
            group = rows[(places[:, None] == list(members)).any(axis=1)]
            if len(group) > too_few and len(chosen := self._disjoint(group)) > max(1, too_few):
                yield self._instances(shape, members, chosen)

    def _grown(self, place: int, row: int) -> Shape:
        labels, edges = self.parent.shape.graph
        ends, way = divmod(place, 3)
        at, to = divmod(ends, len(labels) + 1)
        if to == len(labels):
            labels = (*labels, self.graph.names[self.graph.vertex_label[self.other[row]]])
        source, target = (to, at) if way == IN else (at, to)
        label = self.graph.names[self.graph.edge_label[self.edge[row]]]
        return Shape(Graph(labels, (*edges, (source, target, label, way != EITHER))))

    def _disjoint(self, rows: np.ndarray) -> np.ndarray:
        """In order, the rows that share no vertex with one already accepted."""
        firsts = rows[np.append(True, np.diff(self.instance[rows]) != 0)]
        if self.inside[rows[0]]:
            return firsts
        if (self.owner[firsts] < 0).all() and np.diff(np.sort(self.other[firsts])).all():
            return firsts
        chosen: list[int] = []
        grown, robbed, taken = set(), set(), set()
        columns = (
            column.tolist() for column in (rows, self.instance[rows], self.other[rows], self.owner[rows])
        )
        for row, instance, vertex, owner in zip(*columns, strict=True):
            if not (instance in grown or instance in robbed or vertex in taken or owner in grown):
                chosen.append(row)
                grown.add(instance)
                robbed.add(owner)
                taken.add(vertex)
        return np.array(chosen)

    def _instances(self, shape: Shape, members: dict[int, Shape], rows: np.ndarray) -> Instances:
        vertices = self.parent.vertices[self.instance[rows]]
        if not self.inside[rows[0]]:
            vertices = np.column_stack([vertices, self.other[rows]])
        for place, member in members.items():
            if member is not shape:
                renumbered = self.place[rows] == place
                vertices[renumbered] = vertices[renumbered][:, shape.onto(member)]
        edges = np.column_stack([self.parent.edges[self.instance[rows]], self.edge[rows]])
        return Instances(shape, vertices, edges)

"""A normal pattern beside an anomaly, drawn alike so that the difference stands out."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from fraudlab.charts.theme import DEEP_BLUE, FRAUD, INK, LEGIT, MUTED, NEUTRAL
from fraudlab.insider.graphs.anomalies import Anomaly, same_edge
from fraudlab.insider.graphs.graph import Edge, Graph

type Point = tuple[float, float]
# Outline, fill and text of a vertex; an edge takes the outline. `usual` is what the example does otherwise.
LOOKS = {
    "same": (NEUTRAL, "#F1F4F8", INK),
    "usual": (LEGIT, DEEP_BLUE, "#FFFFFF"),
    "changed": (FRAUD, FRAUD, "#FFFFFF"),
    "missing": (FRAUD, "#FDF1E9", "#A8440A"),
}
ROW_HEIGHT = 50
HEIGHT = 270  # at least, so that the page stays still from one anomaly to the next


def comparison(anomaly: Anomaly) -> alt.LayerChart:
    """The pattern on the left. On the right, what is changed or added is solid and what is missing dashed."""
    vertices, edges = anomaly.vertices(), anomaly.edges()
    drawing = _Drawing(len(vertices), [edge for pair in edges for edge in pair if edge], panels=2)
    for vertex, (usual, found) in enumerate(vertices):
        if usual is not None:
            drawing.vertex(0, vertex, usual, "same" if usual == found else "usual")
        if found is None:
            drawing.vertex(1, vertex, usual or "", "missing")
        else:
            drawing.vertex(1, vertex, found, "same" if usual == found else "changed")
    for before, after in edges:
        same = bool(before and after and same_edge(before, after))
        if before:
            drawing.edge(0, before, "same" if same else "usual")
        if shown := after or before:
            drawing.edge(1, shown, "same" if same else "changed" if after else "missing")
    return drawing.chart(["Normal pattern", f"Example {anomaly.example.name}"])


def pattern(graph: Graph, title: str) -> alt.LayerChart:
    drawing = _Drawing(len(graph.labels), graph.edges, panels=1)
    for vertex, label in enumerate(graph.labels):
        drawing.vertex(0, vertex, label, "same")
    for edge in graph.edges:
        drawing.edge(0, edge, "same")
    return drawing.chart([title])


def layout(count: int, edges: Sequence[Edge]) -> tuple[list[tuple[int, int]], set[frozenset[int]]]:
    """A column and a row for each vertex, from a spanning tree with its longest branch straight down."""
    entering = Counter(target for _, target, _, directed in edges if directed)
    order = [min(range(count), key=lambda vertex: entering[vertex])]
    children: dict[int, list[int]] = {}
    for vertex in order:
        near = [end for edge in edges if vertex in edge[:2] for end in edge[:2] if end not in order]
        children[vertex] = list(dict.fromkeys(near))
        order += children[vertex]
    common = Counter(edge[2] for edge in edges)
    # Breaks ties, so that `next` goes straight on.
    ordinary = {frozenset(edge[:2]): common[edge[2]] for edge in edges}
    height: dict[int, int] = {}
    for vertex in reversed(order):
        height[vertex] = 1 + max((height[child] for child in children[vertex]), default=0)
    places, free = [(0, 0)] * count, Counter[int]()

    def place(vertex: int, column: int, row: int) -> None:
        places[vertex] = max(column, free[row]), row
        free[row] = places[vertex][0] + 1
        for child in sorted(children[vertex], key=lambda c: (-height[c], -ordinary[frozenset((vertex, c))])):
            place(child, places[vertex][0], row + 1)

    place(order[0], 0, 0)
    return places, {frozenset((vertex, child)) for vertex in order for child in children[vertex]}


class _Drawing:
    """Panels side by side, each one unit wide, that share a layout. Rows are one unit high."""

    def __init__(self, count: int, edges: Sequence[Edge], panels: int) -> None:
        places, self.tree = layout(count, edges)
        columns, rows = (max(axis) + 1 for axis in zip(*places, strict=True))
        if columns > max(rows, 4):  # labels are wide, so many siblings fit better one under another
            places, columns, rows = [(row, column) for column, row in places], rows, columns
        self.panels, self.rows, self.pitch = panels, rows, min(0.92 / columns, 0.36)
        self.height = max(HEIGHT, round((rows + 0.4) * ROW_HEIGHT))
        self.row_height = self.height / (rows + 0.4)
        self.points = [(0.5 + (column - (columns - 1) / 2) * self.pitch, row) for column, row in places]
        self.vertices: list[dict[str, Any]] = []
        self.edges: list[dict[str, Any]] = []
        self.arrows: list[dict[str, Any]] = []
        self.paths: list[dict[str, Any]] = []
        self.drawn: Counter[tuple[int, frozenset[int]]] = Counter()

    def vertex(self, panel: int, vertex: int, label: str, look: str) -> None:
        x, y = self.points[vertex]
        self.vertices.append({"x": panel + x, "y": y, "label": label[:200], "look": look})

    def edge(self, panel: int, edge: Edge, look: str) -> None:
        """An edge bows out if it would run over others: off the tree, or after one between the same ends."""
        source, target, label, directed = edge
        ends = frozenset((source, target))
        in_line = any(a == b for a, b in zip(self.points[source], self.points[target], strict=True))
        bow = self.drawn[panel, ends] + (in_line and ends not in self.tree)
        self.drawn[panel, ends] += 1
        curve = [self._along(source, target, bow, step / 20) for step in range(21)]
        for step, (x, y) in enumerate(curve):
            self.paths.append({"x": panel + x, "y": y, "edge": len(self.edges), "step": step, "look": look})
        x, y = curve[10 if bow else 9 if in_line else 11]
        self.edges.append({"x": panel + x, "y": y, "label": label[:200], "look": look})
        (x, y), (next_x, next_y) = curve[14:16] if in_line else curve[15:17]
        self.arrows += [{"x": panel + x, "y": y, "dx": next_x - x, "dy": next_y - y, "look": look}] * directed

    def _along(self, source: int, target: int, bow: int, t: float) -> Point:
        (x0, y0), (x1, y1) = self.points[source], self.points[target]
        x, y, out = x0 + t * (x1 - x0), y0 + t * (y1 - y0), 4 * t * (1 - t)
        if source == target:
            return x + out * (0.14 + 0.04 * bow), y + out * (1 - 2 * t) * 0.6
        if y0 == y1:
            return x, y + out * 0.35 * bow
        if x0 != x1:  # arching, to clear the vertices in between
            return x, y - out * (0.13 * min(abs(x1 - x0) / self.pitch - 1, 2) - 0.3 * bow)
        return x + (-1) ** bow * out * 0.13 * ((bow + 1) // 2), y

    def chart(self, titles: list[str]) -> alt.LayerChart:
        heads = [{"x": panel + 0.5, "y": -0.75, "label": title} for panel, title in enumerate(titles)]
        head = self._marks(heads).mark_text(color=MUTED, fontSize=14, fontWeight=600, limit=400)
        layers = [*self._edge_layers(), *self._vertex_layers(), head.encode(text="label:N")]
        return alt.layer(*layers).resolve_scale(color="independent").properties(height=self.height)

    def _marks(self, rows: list[dict[str, Any]], x: str = "x", y: str = "y") -> alt.Chart:
        return alt.Chart(pd.DataFrame(rows)).encode(
            alt.X(f"{x}:Q", scale=alt.Scale(domain=[0, self.panels], nice=False), axis=None),
            alt.Y(f"{y}:Q", scale=alt.Scale(domain=[self.rows - 0.55, -0.95], nice=False), axis=None),
        )

    def _edge_layers(self) -> list[alt.Chart]:
        lines = self._marks(self.paths).mark_line(strokeWidth=1.8)
        slope = f"datum.dy * {self.row_height}, datum.dx * width / {self.panels}"
        arrows = self._marks(self.arrows).transform_calculate(angle=f"90 + atan2({slope}) * 180 / PI")
        arrows = arrows.mark_point(shape="triangle-up", filled=True, size=85, opacity=1)
        words = self._marks(self.edges).encode(text="label:N", tooltip=alt.Tooltip("label:N", title="Edge"))
        return [
            lines.encode(_colour(alt.Color, 0), _DASHES, detail="edge:N", order="step:Q"),
            words.mark_text(style="halo", strokeWidth=6, strokeJoin="round", fontSize=11, limit=110),
            words.mark_text(color=MUTED, fontSize=11, limit=110),
            arrows.encode(_colour(alt.Color, 0), angle=alt.Angle("angle:Q", scale=None)),
        ]

    def _vertex_layers(self) -> list[alt.Chart]:
        """The chart stretches with the page, so the browser works out how wide each box may be."""
        room = f"width / {self.panels} * {self.pitch} - 8"
        wide = f"min(length(datum.label) * 6.8 + 22, {room}) / 2 * {self.panels} / width"
        tall = 12 / self.row_height
        boxes = self._marks(self.vertices, "left", "top").transform_calculate(
            left=f"datum.x - {wide}",
            right=f"datum.x + {wide}",
            top=f"datum.y - {tall}",
            foot=f"datum.y + {tall}",
        )
        boxes = boxes.encode(_colour(alt.Stroke, 0), _colour(alt.Fill, 1), x2="right:Q", y2="foot:Q")
        dashes = alt.expr("datum.look == 'missing' ? [5, 3] : [1, 0]")
        words = self._marks(self.vertices).mark_text(fontSize=12.5, limit=alt.expr(f"{room} - 8"))
        return [
            boxes.mark_rect(cornerRadius=12, strokeWidth=1.4, strokeDash=dashes),
            words.encode(
                _colour(alt.Color, 2), text="label:N", tooltip=alt.Tooltip("label:N", title="Vertex")
            ),
        ]


_DASHES = alt.StrokeDash(
    "look:N", scale=alt.Scale(domain=list(LOOKS), range=[[1, 0]] * 3 + [[5, 3]]), legend=None
)


def _colour(channel: Any, part: int) -> Any:
    colours = [look[part] for look in LOOKS.values()]
    return channel("look:N", scale=alt.Scale(domain=list(LOOKS), range=colours), legend=None)

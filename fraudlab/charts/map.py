"""The map: a picture of every client, under a few marks that answer the pointer."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraudlab.charts import theme
from fraudlab.charts.export import Filled
from fraudlab.charts.paint import Paint
from fraudlab.charts.raster import Box, Canvas
from fraudlab.data.cells import to_text
from fraudlab.data.table import Table

MOST_MARKS = 1_000
MOST_NAMES = 9


def hover_marks(canvas: Canvas, table: Table) -> pd.DataFrame:
    """What the pointer can find in this view. Field names are ours, since a user's can break a chart."""
    rows = canvas.spread(MOST_MARKS)
    marks = {"x": canvas.positions[rows, 0], "y": canvas.positions[rows, 1], "Id": table.ids[rows]}
    for field, column in zip(("Text", "More"), table.roles.text, strict=False):
        marks[field] = to_text(table.frame[column].iloc[rows]).str.slice(0, 90).to_numpy()
    return pd.DataFrame(
        marks | {"Label": np.array(["Legitimate", "Fraud", "Unlabelled"])[table.labels[rows]]}
    )


def name_marks(canvas: Canvas, cluster: np.ndarray, names: dict[int, str]) -> pd.DataFrame:
    """Names at their clusters, in the order given, leaving out any that would overlap an earlier one."""
    left, right, bottom, top = canvas.box
    step = max(1, len(cluster) // 30_000)
    positions, cluster = canvas.positions[::step], cluster[::step]
    placed: list[tuple[float, float, str]] = []
    for number, name in names.items():
        members = positions[cluster == number]
        if len(placed) == MOST_NAMES or not len(members) or name == f"Cluster {number}":
            continue
        x, y = (members.mean(axis=0) - (left, bottom)) / (right - left, top - bottom)
        name = name if len(name) <= 26 else name[:25] + "…"
        half = 0.0062 * len(name)
        spot = float(np.clip(x, half, 1 - half)), min(float(y) + 0.03, 0.98)
        clear = all(
            abs(spot[1] - b) > 0.04 or abs(spot[0] - a) > half + 0.0062 * len(other) for a, b, other in placed
        )
        if 0 <= x <= 1 and 0 <= y <= 1 and clear:
            placed.append((*spot, name))
    return pd.DataFrame(
        [(left + x * (right - left), bottom + y * (top - bottom), name) for x, y, name in placed],
        columns=["x", "y", "name"],
    ).astype({"x": float, "y": float, "name": "str"})


def client_map(
    canvas: Canvas,
    paint: Paint,
    *,
    selected: np.ndarray | None = None,
    names: pd.DataFrame | None = None,
    hover: pd.DataFrame | None = None,
    width: int = 640,
) -> Filled:
    """`selected` clients are solid over a pale whole.

    With `hover`, the chart has the selections `box` and `zoom`.
    """
    left, right, bottom, top = canvas.box
    url = canvas.picture(paint.levels, paint.colours, selected)
    data = {
        "picture": pd.DataFrame({"x": [left], "x2": right, "y": bottom, "y2": top, "url": url}),
        # A letter in front keeps the legend in our order.
        "legend": pd.DataFrame(
            [(chr(65 + i) + name, colour) for i, (name, colour) in enumerate(paint.legend.items())],
            columns=["name", "colour"],
        ),
        "names": name_marks(canvas, np.empty(0), {}) if names is None else names,
    }
    tooltip = () if hover is None else tuple(hover.columns[2:])
    return Filled(_map, (canvas.box, tooltip, width), data if hover is None else data | {"hover": hover})


def _map(box: Box, tooltip: tuple[str, ...], width: int) -> Any:
    def layer(name: str) -> Any:
        return alt.Chart(alt.NamedData(name)).encode(
            x=alt.X("x:Q", axis=None, scale=alt.Scale(domain=box[:2], nice=False, zero=False)),
            y=alt.Y("y:Q", axis=None, scale=alt.Scale(domain=box[2:], nice=False, zero=False)),
        )

    legend = alt.Legend(
        title=None, orient="bottom", offset=4, columns=5, symbolOpacity=1, labelExpr="slice(datum.label, 1)"
    )
    colour = alt.Color("name:N", scale=alt.Scale(range={"field": "colour"}), legend=legend)
    font = {"fontSize": 12, "fontWeight": 600, "clip": True}
    layers = [
        layer("picture")
        .mark_image(aspect=False, clip=True, aria=False)
        .encode(x2="x2:Q", y2="y2:Q", url="url:N"),
        alt.Chart(alt.NamedData("legend")).mark_circle(opacity=0).encode(color=colour),
        layer("names")
        .mark_text(style="halo", strokeWidth=3.5, strokeJoin="round", opacity=0.85, **font)
        .encode(text="name:N"),
        layer("names").mark_text(style="ink", **font).encode(text="name:N"),
    ]
    if tooltip:
        marks = layer("hover").mark_square(size=170, opacity=0, clip=True, aria=False)
        layers.append(marks.encode(tooltip=[f"{field}:N" for field in tooltip]).add_params(*_selections()))
    return alt.layer(*layers, width=width, height=620)


def _selections() -> tuple[Any, Any]:
    drag = "[pointerdown[{}event.shiftKey], window:pointerup] > window:pointermove!"
    brush = alt.BrushConfig(fill=theme.MUTED, fillOpacity=0.15, stroke=theme.MUTED)
    return (
        alt.selection_interval(
            name="box", encodings=["x", "y"], on=drag.format("!"), translate=False, zoom=False, mark=brush
        ),
        alt.selection_interval(name="zoom", encodings=["x", "y"], bind="scales", translate=drag.format("")),
    )

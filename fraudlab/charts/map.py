"""The map: a picture of every client, with outlines, names and the client under the pointer."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraudlab.charts import theme
from fraudlab.charts.export import Filled
from fraudlab.charts.outlines import Outlines
from fraudlab.charts.paint import Paint
from fraudlab.charts.raster import HEIGHT, WIDTH, Box, Canvas
from fraudlab.data.cells import to_text
from fraudlab.data.table import Table

MOST_MARKS = 8_000
REACH = 12  # pixels from the pointer within which a client is found
_MOVES = {"pointermove": "[x(), y()]", "view:pointerleave": "null"}
_POINTER = {
    "name": "pointer",
    "value": None,
    "on": [{"events": on, "update": to} for on, to in _MOVES.items()],
}


def hover_marks(canvas: Canvas, table: Table, paint: Paint, quote: bool = True) -> pd.DataFrame:
    """What the pointer can find in this view. Field names are ours, since a user's can break a chart."""
    rows = canvas.spread(MOST_MARKS, paint.levels)
    words = pd.Series(np.array(["Legitimate", "Fraud", "Unlabelled"])[table.labels[rows]], dtype="str")
    if quote:
        words = pd.Series(table.ids[rows], dtype="str").str[:24] + " · " + words
        for column in table.roles.text[:1]:
            words = to_text(table.frame[column].iloc[rows]).str[:40].reset_index(drop=True) + " · " + words
    x, y = canvas.positions[rows].astype(np.float32).T
    return pd.DataFrame({"x": x, "y": y, "row": rows.astype(np.int32), "words": words})


def client_map(
    canvas: Canvas,
    paint: Paint,
    *,
    selected: np.ndarray | None = None,
    outlines: Outlines | None = None,
    hover: pd.DataFrame | None = None,
    width: int = 900,
    letters: int = 12,
) -> Filled:
    """`selected` clients are solid over a pale whole. `letters` is the size of the names.

    With `hover`, the chart has the selections `box`, `zoom` and `client`.
    """
    left, right, bottom, top = canvas.box
    url = canvas.picture(paint.levels, paint.colours, selected)
    outlines = outlines or Outlines.of(canvas, np.zeros(len(canvas.pixel)), {})
    data = {
        "picture": pd.DataFrame({"x": [left], "x2": right, "y": bottom, "y2": top, "url": url}),
        # A letter in front keeps the legend in our order.
        "legend": pd.DataFrame(
            [(chr(65 + i) + name, colour) for i, (name, colour) in enumerate(paint.legend.items())],
            columns=["name", "colour"],
        ),
        "shapes": outlines.shapes,
        "names": outlines.names,
    }
    arguments = (canvas.box, hover is not None, width, letters)
    if hover is None:
        return Filled(_map, arguments, data)
    return Filled(_map, arguments, data | {"hover": hover}, (_POINTER,))


def _map(box: Box, interactive: bool, width: int, letters: int) -> Any:
    def layer(name: str, x: str = "x", y: str = "y") -> Any:
        return alt.Chart(alt.NamedData(name)).encode(
            x=alt.X(f"{x}:Q", axis=None, scale=alt.Scale(domain=box[:2], nice=False, zero=False)),
            y=alt.Y(f"{y}:Q", axis=None, scale=alt.Scale(domain=box[2:], nice=False, zero=False)),
        )

    def written(base: Any, field: str, **look: Any) -> list[Any]:
        font = {"fontSize": letters, "fontWeight": 600, "clip": True, **look}
        halo = base.mark_text(style="halo", strokeWidth=5, strokeJoin="round", opacity=0.95, **font)
        return [text.encode(text=f"{field}:N") for text in (halo, base.mark_text(style="ink", **font))]

    legend = alt.Legend(
        title=None,
        orient="bottom",
        offset=2,
        columns=5,
        symbolOpacity=1,
        labelFontSize=letters,
        labelExpr="slice(datum.label, 1)",
    )
    colour = alt.Color("name:N", scale=alt.Scale(range={"field": "colour"}), legend=legend)
    line = {"color": theme.MUTED, "strokeWidth": 1.1, "clip": True, "aria": False}
    layers = [
        layer("picture")
        .mark_image(aspect=False, clip=True, aria=False)
        .encode(x2="x2:Q", y2="y2:Q", url="url:N"),
        alt.Chart(alt.NamedData("legend")).mark_circle(opacity=0).encode(color=colour),
        layer("shapes")
        .mark_line(interpolate="linear-closed", **line)
        .encode(detail="shape:N", order="step:Q"),
        layer("names", "from_x", "from_y").mark_rule(**line).encode(x2="to_x:Q", y2="to_y:Q"),
        *written(layer("names"), "name"),
    ]
    size: dict[str, Any] = {"width": width, "height": round(width * HEIGHT / WIDTH)}
    if not interactive:
        return alt.layer(*layers, **size)
    # Only the client nearest to the pointer becomes a mark, so thousands cost the browser little.
    distance = "hypot(scale('x', datum.x) - pointer[0], scale('y', datum.y) - pointer[1])"
    nearest = (
        layer("hover")
        .transform_filter(f"pointer && {distance} < {REACH}")
        .transform_calculate(distance=distance)
        .transform_window(place="row_number()", sort=[alt.SortField("distance")])
        .transform_filter("datum.place == 1")
    )
    side = alt.expr(
        "!pointer || pointer[0] < width * 0.3 ? 'left' : pointer[0] > width * 0.7 ? 'right' : 'center'"
    )
    ring = nearest.mark_point(size=(2 * REACH) ** 2, fill="transparent", cursor="pointer", opacity=1, **line)
    words = written(nearest, "words", dy=alt.expr("pointer && pointer[1] < 40 ? 24 : -22"), align=side)
    return alt.layer(*layers, *words, ring.add_params(*_selections()), **size)


def _selections() -> tuple[Any, ...]:
    drag = "[pointerdown[{}event.shiftKey], window:pointerup] > window:pointermove!"
    brush = alt.BrushConfig(fill=theme.MUTED, fillOpacity=0.15, stroke=theme.MUTED)
    return (
        alt.selection_interval(
            name="box", encodings=["x", "y"], on=drag.format("!"), translate=False, zoom=False, mark=brush
        ),
        alt.selection_interval(name="zoom", encodings=["x", "y"], bind="scales", translate=drag.format("")),
        alt.selection_point(name="client", fields=["row"], toggle=False),
    )

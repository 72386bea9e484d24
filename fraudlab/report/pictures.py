"""The report's charts, as SVG to put straight into the page."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from markupsafe import Markup

from fraudlab.charts import curves, export, paint, summaries, theme, trends
from fraudlab.charts import map as map_chart
from fraudlab.charts.raster import Canvas
from fraudlab.metrics import Confusion, Curve
from fraudlab.runtime.cache import kept
from fraudlab.study import Study

_SIDES = 0.036 * np.array([(1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1.5), (0, -1.5), (1.5, 0), (-1.5, 0)])


def client_map(study: Study, numbered: list[int]) -> Markup:
    """Every client in one picture, so that no row is in the file, with these clusters numbered from 1."""

    def draw() -> Any:
        canvas = Canvas.of(study.placement.positions)
        colours = paint.paint(study, "Label" if (study.table.labels >= 0).any() else "Cluster")
        picture = map_chart.client_map(canvas, colours, width=740)
        badges = _badges(canvas, study.clusters.labels, numbered)
        return replace(picture, template=lambda *arguments: alt.layer(picture.template(*arguments), *badges))

    return _drawn("map", (study.key("table"), study.key("clusters"), numbered), draw)


def _badges(canvas: Canvas, cluster: np.ndarray, numbered: list[int]) -> list[Any]:
    """A number beside each cluster, on the first side that no earlier number takes."""
    left, right, bottom, top = canvas.box
    size, spots, rows = np.array([right - left, top - bottom]), [np.full(2, np.inf)], []
    for rank, number in enumerate(numbered, 1):
        centre = np.median(canvas.positions[cluster == number], axis=0)
        around = ((centre - (left, bottom)) / size + _SIDES).clip(0.02, 0.98)
        room = np.linalg.norm(around[:, None] - spots, axis=2).min(axis=1).clip(max=0.045)
        spots.append(around[room.argmax()])
        rows.append((*(spots[-1] * size + (left, bottom)), *centre, str(rank)))
    at = alt.Chart(pd.DataFrame(rows, columns=["x", "y", "x2", "y2", "rank"])).encode(x="x:Q", y="y:Q")
    return [
        at.mark_rule(color=theme.INK, strokeWidth=1.2).encode(x2="x2:Q", y2="y2:Q"),
        at.mark_circle(color=theme.INK, size=440, opacity=1, stroke="white"),
        at.mark_text(color="white", fontSize=12, fontWeight=700, dy=1).encode(text="rank:N"),
    ]


def trade_off(curve: Curve, counts: Confusion) -> Markup:
    """Precision against recall, with the chosen point."""

    def draw() -> Any:
        point = (
            alt.Chart()
            .mark_circle(color=theme.FRAUD, size=170, opacity=1, stroke="white", strokeWidth=2)
            .encode(x=alt.datum(counts.recall), y=alt.datum(counts.precision))
        )
        line = curves.precision_recall(curve, height=250)
        return (line + point if counts.tp + counts.fp else line).properties(width=300)

    return _drawn("trade-off", (curve.thinned, counts), draw)


def trend(shares: pd.DataFrame) -> Markup:
    return _drawn("trend", shares, lambda: trends.trend(shares, 150).properties(width=660))


def importance(study: Study) -> Markup:
    top = study.importance[:10].assign(feature=lambda rows: rows["feature"].str[:60])
    return _drawn("importance", top, lambda: summaries.importance(top, 3).properties(width=150, height=250))


def _drawn(name: str, inputs: Any, draw: Callable[[], Any]) -> Markup:
    """Vega escapes the text that it draws, so its SVG is safe as it stands."""
    return kept(f"report {name}", inputs, lambda: Markup(export.svg(draw())))

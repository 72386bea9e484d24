"""A project from run to run: the trend, campaigns' sizes, and each run on the detector's map."""

from collections.abc import Iterable
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraudlab.charts import paint, theme
from fraudlab.charts.map import client_map
from fraudlab.charts.raster import Box, Canvas
from fraudlab.data.names import distinct
from fraudlab.followup.words import day


def _runs() -> Any:
    return alt.X(
        "run:O", title=None, sort=None, axis=alt.Axis(labelAngle=0, labelOverlap=True, labelFlush=False)
    )


def _days(dates: Iterable[str]) -> list[str]:
    return distinct([day(date) for date in dates])


def trend(shares: pd.DataFrame, height: int = 220) -> Any:
    """`shares` is `Changes.trend()`. The line breaks where the detector or its threshold changed."""
    shares = shares.assign(run=_days(shares["date"]), period=(shares["mark"] != "").cumsum())
    base = alt.Chart(shares).encode(x=_runs())
    y = alt.Y("value:Q", title="Suspected", axis=alt.Axis(format=".1~%", tickCount=5))
    marked = base.transform_filter(alt.datum.mark != "")
    return alt.layer(
        base.mark_line(color=theme.FRAUD, point=alt.OverlayMarkDef(color=theme.FRAUD, size=60)).encode(
            y=y, detail="period:N", tooltip=["table:N", alt.Tooltip("value:Q", title="share", format=".1%")]
        ),
        base.mark_rule(color=theme.FRAUD, strokeWidth=7, opacity=0.25).encode(y="low:Q", y2="high:Q"),
        marked.mark_rule(color=theme.MUTED, strokeDash=[4, 3]),
        marked.mark_text(style="ink", align="right", dx=-4, y=8).encode(text="mark:N"),
        height=height,
    )


def sizes(dates: list[str], clients: list[int]) -> Any:
    frame = pd.DataFrame({"run": _days(dates), "Clients": clients})
    base = alt.Chart(frame).encode(x=_runs(), y=alt.Y("Clients:Q", axis=alt.Axis(tickCount=4)))
    bars = base.mark_bar(color=theme.ACCENT, size=min(40, 300 // max(len(dates), 1)))
    return alt.layer(bars, base.mark_text(style="ink", dy=-7).encode(text="Clients:Q"), height=200)


def run_map(marks: pd.DataFrame, names: dict[int, str], box: Box | None) -> Any:
    """`marks` is `runs.map_of`, and `names` has the campaigns to show."""
    shown = dict(list(names.items())[:5])
    kinds = [
        marks["new"] & ~marks["new"].all(),
        marks["flagged"],
        marks["emerging"],
        *(marks["campaign"] == key for key in shown),
    ]
    levels = np.select(kinds[::-1], list(range(len(kinds), 0, -1))).astype(np.uint8)
    colours = [
        theme.NEUTRAL,
        theme.LEGIT,
        theme.FRAUD,
        theme.YELLOW,
        theme.ACCENT,
        theme.GOOD,
        *theme.CATEGORIES[6:],
    ]
    legend = tuple(
        distinct(["Others", "New", "Flagged", "Emerging", *(name[:22] for name in shown.values())])
    )
    canvas = Canvas.of(marks[["x", "y"]].to_numpy(), box)
    return client_map(canvas, paint.named(levels, legend, colours), width=620)

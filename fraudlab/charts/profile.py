"""A group drawn solid over the pale population."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraudlab.charts import theme
from fraudlab.charts.export import Filled
from fraudlab.clusters.creation import Timeline
from fraudlab.clusters.profile import Contrast, Shared, number
from fraudlab.clusters.traits import shorten

BINS = 20
GROUP, EVERYONE = "This group", "All clients"


def distribution(contrast: Contrast) -> Any:
    """A histogram of one column. Long-tailed values get bins of growing width."""
    edges = _edges(contrast.inside, contrast.overall)
    labels = [number(edge) for edge in edges]
    inside, overall = (
        np.bincount(np.searchsorted(edges[1:], values, "right"), minlength=len(edges)) / max(len(values), 1)
        for values in (contrast.inside, contrast.overall)
    )
    data = pd.DataFrame({"from": labels, "inside": inside, "overall": overall})
    data = data.groupby("from", sort=False, as_index=False).sum()
    ticks = data["from"][:: len(data) // 5 + 1].tolist()
    title = alt.Title(
        shorten(contrast.column, 38),
        fontSize=13,
        fontWeight=600,
        anchor="start",
        offset=8,
        subtitle=contrast.finding(),
        subtitleColor=theme.MUTED,
    )
    base = alt.Chart(data, height=190, title=title).encode(
        x=alt.X(
            "from:N",
            sort=None,
            title=None,
            axis=alt.Axis(values=ticks, labelAngle=0, labelOverlap=True),
            scale=alt.Scale(paddingInner=0.06),
        ),
        tooltip=[alt.Tooltip("from:N", title="From"), *_share_tips()],
    )
    axis = alt.Axis(format="%", tickCount=3)
    whole = base.mark_bar(color=theme.NEUTRAL, opacity=0.4).encode(
        y=alt.Y("overall:Q", title=None, axis=axis)
    )
    return whole + base.mark_bar(color=theme.ACCENT, width=alt.RelativeBandSize(0.6)).encode(y="inside:Q")


def timeline(found: Timeline) -> Any:
    """The share created in each period."""
    periods = found.periods.assign(
        **{edge: found.periods[edge].dt.strftime("%Y-%m-%dT%H:%M:%SZ") for edge in ("start", "end")}
    )
    sides = {EVERYONE: periods["overall"], GROUP: periods["inside"]}
    data = pd.concat(periods.assign(who=who, share=share) for who, share in sides.items())
    return Filled(_timeline, (), {"periods": data})


def _timeline() -> Any:
    return (
        alt.Chart(alt.NamedData("periods"), height=190)
        .mark_rect()
        .encode(
            x=alt.X(
                "start:T", title=None, scale=alt.Scale(type="utc"), axis=alt.Axis(grid=False, tickCount=6)
            ),
            x2="end:T",
            y=alt.Y("share:Q", title=None, axis=alt.Axis(format="%", tickCount=3)),
            y2=alt.datum(0),
            color=theme.colour("who", {GROUP: theme.ACCENT, EVERYONE: theme.NEUTRAL + "66"}),
            tooltip=[
                alt.Tooltip("utcyearmonthdate(start):T", title="From"),
                alt.Tooltip("clients:Q", title="Members", format=","),
                *_share_tips(),
            ],
        )
    )


def words(shared: list[Shared]) -> Any:
    """The share of clients that use each word."""
    data = pd.DataFrame(
        [(f"{s.value} ({shorten(s.column, 14)})", s.share, s.overall) for s in shared],
        columns=["word", "inside", "overall"],
    ).drop_duplicates("word")
    return Filled(_words, (len(data),), {"words": data})


def _words(count: int) -> Any:
    base = alt.Chart(alt.NamedData("words"), height=20 * count + 35).encode(
        y=alt.Y(
            "word:N",
            sort=None,
            title=None,
            axis=alt.Axis(labelLimit=190, labelOverlap=False, labelFlush=False),
        ),
        tooltip=[alt.Tooltip("word:N", title="Word"), *_share_tips()],
    )
    own = base.mark_bar(color=theme.ACCENT, height=alt.RelativeBandSize(0.6)).encode(
        x=alt.X("inside:Q", title=None, axis=alt.Axis(format="%", tickCount=4))
    )
    return own + base.mark_bar(color=theme.NEUTRAL, opacity=0.6).encode(x="overall:Q")


def _share_tips() -> list[Any]:
    return [
        alt.Tooltip("inside:Q", title=GROUP, format=".1%"),
        alt.Tooltip("overall:Q", title=EVERYONE, format=".1%"),
    ]


def _edges(inside: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """The lower edge of each bin."""
    distinct = np.unique(np.r_[inside, overall])
    if len(distinct) <= BINS:
        return distinct
    ends = np.array([np.quantile(values, [0.005, 0.995]) for values in (inside, overall) if len(values)])
    low, high = ends.min(), ends.max()
    if low < 0 or high <= 20 * max(float(np.median(overall)), 1e-9):
        edges = np.linspace(low, high, BINS + 1)[:-1]
    else:
        edges = np.r_[low, np.geomspace(min(distinct[distinct > low][0], high), high, BINS)[:-1]]
        edges = np.array([float(f"{edge:.2g}") for edge in edges])
    return np.unique(np.ceil(edges) if not (distinct % 1).any() else edges)

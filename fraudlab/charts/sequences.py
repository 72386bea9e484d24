"""A user's blocks over time."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraudlab.charts import theme

MOST_POINTS = 1500


def timeline(blocks: pd.DataFrame, chosen: int) -> Any:
    """One user's scores and threshold, over bands for labelled masquerades. `pick` holds a clicked block."""
    stretch = np.arange(len(blocks)) * MOST_POINTS // len(blocks)  # a long stream keeps each stretch's peak
    shown = blocks.index.isin(blocks.groupby(stretch)["score"].idxmax()) | (blocks["block"] == chosen)
    data = blocks.loc[shown].reindex(columns=["block", "score", "flagged", "label"])
    data["state"] = np.where(data.pop("flagged"), "Flagged", "Not flagged")
    edges = [int(blocks["block"].min()) - 0.5, int(blocks["block"].max()) + 0.5]
    axis = alt.Axis(format=",d", tickMinStep=1, tickCount=10, grid=False)
    x = alt.X("block:Q", title="Block", scale=alt.Scale(domain=edges, nice=False, zero=False), axis=axis)
    base = alt.Chart().encode(x=x, y=alt.Y("score:Q", title="Score (higher is stranger)"))
    colours = {"Not flagged": theme.LEGIT, "Flagged": theme.FRAUD}
    points = base.mark_circle(size=60 if len(data) < 300 else 18, opacity=1, cursor="pointer").encode(
        color=theme.colour("state", colours, "top", offset=4),
        tooltip=[alt.Tooltip("block:Q", format=","), alt.Tooltip("score:Q", format=".2f")],
    )
    pick = alt.selection_point(name="pick", fields=["block"], nearest=True, toggle=False)
    ring = base.transform_filter(alt.datum.block == chosen).mark_point(size=260, color=theme.MUTED, opacity=1)
    line = base.mark_line(color=theme.NEUTRAL, strokeWidth=1.3)
    threshold = _threshold(float(blocks["threshold"].iloc[0]))
    return alt.layer(_bands(), *threshold, line, ring, points.add_params(pick), data=data, height=300)


def _bands() -> Any:
    return (
        alt.Chart()
        .transform_filter("datum.label == 1")
        .transform_calculate(block="datum.block - 0.5", end="datum.block + 1", band="'Labelled masquerade'")
        .mark_rect(opacity=0.2)
        .encode(
            x="block:Q",
            x2="end:Q",
            fill=alt.Fill(
                "band:N",
                scale=alt.Scale(range=[theme.YELLOW]),
                legend=alt.Legend(title=None, orient="top", offset=4, symbolType="square"),
            ),
        )
    )


def _threshold(value: float) -> list[Any]:
    level = alt.Chart(pd.DataFrame({"score": [value]})).encode(y="score:Q")
    words = level.mark_text(text="Threshold", align="left", x=4, dy=-8, color=theme.MUTED)
    return [level.mark_rule(color=theme.MUTED, strokeDash=[5, 3], strokeWidth=1.5), words]

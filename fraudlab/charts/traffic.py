"""Traffic over time, verticals, and the endpoint study."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraudlab.charts import theme
from fraudlab.data.splits import thin

_MOST_BARS, _MOST_POINTS, _MOST_COLUMNS = 400, 3_000, 20
_EVERY_LABEL: dict[str, Any] = {"labelOverlap": False, "labelBound": False, "labelFlush": False}
_STEPS = {1: "hour", 6: "6 hours", 24: "day", 168: "week", 720: "30 days"}
_PARTS = {"Counted": theme.LEGIT, "Training": theme.LEGIT, "Test": theme.ACCENT, "Left out": theme.NEUTRAL}


def timeline(hours: pd.DataFrame, windows: dict[str, tuple[pd.Timestamp, pd.Timestamp]]) -> Any:
    """Requests over time, coloured by the window that they fall in."""
    span = (hours["hour"].max() - hours["hour"].min()) / pd.Timedelta(hours=1)
    step = next((size for size in _STEPS if span / size < _MOST_BARS), max(_STEPS))
    part = pd.Series("Left out", hours.index)
    for name, (start, end) in windows.items():
        part[hours["hour"].between(start, end, inclusive="left")] = name
    starts = hours["hour"].dt.floor(f"{step}h")
    data = hours[["requests", "errors"]].groupby([starts, part.rename("part")]).sum().reset_index()
    data["end"] = data["hour"] + pd.Timedelta(hours=step)
    data["when"] = data["hour"].dt.strftime("%d %b %Y, %H:%M UTC")
    parts = {name: colour for name, colour in _PARTS.items() if name in set(part)}
    return (
        alt.Chart(data, height=150)
        .mark_rect()
        .encode(
            x=alt.X(
                "hour:T", title=None, scale=alt.Scale(type="utc"), axis=alt.Axis(grid=False, tickCount=8)
            ),
            x2="end:T",
            y=alt.Y("requests:Q", title=f"Per {_STEPS[step]}"),
            y2=alt.datum(0),
            color=theme.colour("part", parts, "right" if len(parts) > 1 else None, offset=8),
            tooltip=["when:N", alt.Tooltip("requests:Q", format=","), alt.Tooltip("errors:Q", format=",")],
        )
    )


def verticals(shares: pd.DataFrame, summary: pd.DataFrame) -> Any:
    """A row a vertical: where its requests go, and beside it the share of fraud if there are labels."""
    rows = [f"{row.vertical}: {row.clients:,} clients" for row in summary.itertuples()]
    shown = shares[shares.max().nlargest(_MOST_COLUMNS).index.sort_values()].set_axis(
        pd.Index(rows, name="row")
    )
    cells = shown.rename_axis(columns="endpoint").stack().rename("share").reset_index()
    cells["endpoint"] = cells["endpoint"].str.replace("_", " ", n=1)
    y, height = alt.Y("row:N", sort=rows, title=None, axis=alt.Axis(**_EVERY_LABEL)), 17 * len(rows)
    heat = (
        alt.Chart(cells[cells["share"] >= 0.005], height=height, width=700)
        .mark_rect(cornerRadius=2, color=theme.LEGIT)
        .encode(
            x=alt.X("endpoint:N", title=None, axis=alt.Axis(labelAngle=-35, labelLimit=150, **_EVERY_LABEL)),
            y=y.scale(domain=rows),
            opacity=alt.Opacity("share:Q", scale=alt.Scale(type="sqrt", range=[0, 1]), legend=None),
            tooltip=[
                alt.Tooltip("row:N", title="vertical"),
                "endpoint:N",
                alt.Tooltip("share:Q", format=".0%"),
            ],
        )
    )
    if not summary["labelled"].any():
        return heat
    bars = (
        alt.Chart(summary[["fraud", "labelled", "fraud_share"]].assign(row=rows), height=height, width=150)
        .mark_bar(color=theme.FRAUD, cornerRadiusEnd=3)
        .encode(
            x=alt.X("fraud_share:Q", title="Fraud", scale=theme.UNIT, axis=alt.Axis(format="%", tickCount=2)),
            y=y.scale(domain=rows).axis(None),
            tooltip=["fraud:Q", "labelled:Q"],
        )
    )
    return heat | bars


def search(steps: pd.DataFrame) -> Any:
    """Average precision as each endpoint joins those above it."""
    data = pd.DataFrame(
        {
            "endpoint": steps["endpoint"].str.replace("_", " ", n=1),
            "precision": steps["average_precision"],
            "use": np.where(steps["fraud_uses_more"], "More by fraud", "Less by fraud"),
        }
    )
    colours = {"More by fraud": theme.FRAUD, "Less by fraud": theme.LEGIT}
    return (
        alt.Chart(data, height=262)
        .mark_bar(cornerRadiusEnd=3)
        .encode(
            x=alt.X("precision:Q", title="Average precision so far", axis=theme.PERCENT),
            y=alt.Y("endpoint:N", title=None, sort=None, axis=alt.Axis(labelLimit=200, **_EVERY_LABEL)),
            color=theme.colour("use", colours, "bottom", offset=0),
            tooltip=["endpoint:N", alt.Tooltip("precision:Q", format=".1%")],
        )
    )


def learning_curve(curve: pd.DataFrame) -> Any:
    """Average precision against the number of training clients."""
    names = {"seen": "Trained on", "unseen": "Out of fold"}
    colours = {"Trained on": theme.NEUTRAL, "Out of fold": theme.GOOD}
    return (
        alt.Chart(curve.rename(columns=names).melt("clients", var_name="on"), height=262)
        .mark_line(point=True)
        .encode(
            x=alt.X(
                "clients:Q",
                title="Training clients",
                scale=alt.Scale(type="log", nice=False),
                axis=alt.Axis(grid=False),
            ),
            y=theme.share(alt.Y, "value", "Average precision"),
            color=theme.colour("on", colours, "bottom", offset=0),
            tooltip=["clients:Q", "on:N", alt.Tooltip("value:Q", format=".1%")],
        )
    )


def plane(points: pd.DataFrame) -> Any:
    """Clients on two principal components, with fraud drawn on top."""
    shown = points.iloc[thin(np.arange(len(points)), _MOST_POINTS, points["label"].to_numpy())].sort_values(
        "label"
    )
    bare = alt.Axis(labels=False, grid=False)
    return (
        alt.Chart(shown.assign(label=np.where(shown["label"], "Fraud", "Legitimate")), height=262)
        .mark_circle(size=18, opacity=0.6)
        .encode(
            x=alt.X("x:Q", title="First component", axis=bare, scale=alt.Scale(zero=False)),
            y=alt.Y("y:Q", title="Second component", axis=bare, scale=alt.Scale(zero=False)),
            color=theme.colour("label", theme.CLASSES, "bottom", offset=0),
        )
    )

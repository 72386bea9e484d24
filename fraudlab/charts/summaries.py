"""Small charts of small tables."""

from typing import Any

import altair as alt
import pandas as pd

from fraudlab.charts import theme
from fraudlab.charts.export import Filled

_SWEPT = {"Precision": theme.LEGIT, "Recall": theme.GOOD, "F1": theme.ACCENT}
_TICKS = [float(f"{digit}e{power}") for power in range(-4, 4) for digit in (1, 3)]


def sweep(scores: pd.DataFrame, eps: float) -> Any:
    """Precision, recall and F1 over eps, with the current eps marked."""
    data = scores.set_axis(["eps", *_SWEPT], axis=1)
    return Filled(_sweep, (), {"sweep": data, "now": pd.DataFrame({"eps": [eps]})})


def _sweep() -> Any:
    lines = (
        alt.Chart(alt.NamedData("sweep"), height=170)
        .transform_fold([*_SWEPT], as_=["measure", "value"])
        .mark_line(strokeWidth=1.8)
        .encode(
            x=alt.X(
                "eps:Q",
                title=None,
                scale=alt.Scale(type="log", nice=False),
                axis=alt.Axis(grid=False, format="~g", values=_TICKS, labelOverlap=True),
            ),
            y=alt.Y("value:Q", title=None, scale=theme.UNIT, axis=alt.Axis(format="%", values=[0, 0.5, 1])),
            color=theme.colour("measure", _SWEPT, "bottom", offset=2, padding=0),
            tooltip=[alt.Tooltip("eps:Q", format=".3~g"), "measure:N", alt.Tooltip("value:Q", format=".1%")],
        )
    )
    return lines + alt.Chart(alt.NamedData("now")).mark_rule(
        color=theme.MUTED, strokeDash=[4, 3], strokeWidth=1.5
    ).encode(x="eps:Q")


def importance(top: pd.DataFrame, ticks: int = 5) -> Any:
    """A bar for each of these rows of `Study.importance`."""
    data = pd.DataFrame({"name": top["feature"], "share": top["share"]})
    return (
        alt.Chart(data, height=24 * len(data) + 60)
        .mark_bar(color=theme.LEGIT, cornerRadiusEnd=3)
        .encode(
            x=alt.X(
                "share:Q", title="Share of the effect on scores", axis=alt.Axis(format="%", tickCount=ticks)
            ),
            y=alt.Y("name:N", title=None, sort=None, axis=alt.Axis(labelLimit=280, labelOverlap=False)),
            tooltip=["name:N", alt.Tooltip("share:Q", format=".1%")],
        )
    )


def class_balance(fraud: int, legitimate: int, unlabelled: int) -> Any:
    """One bar, parted by label."""
    names = [f"Fraud: {fraud:,}", f"Legitimate: {legitimate:,}", f"Unlabelled: {unlabelled:,}"]
    data = pd.DataFrame({"label": names, "clients": [fraud, legitimate, unlabelled], "order": range(3)})
    colours = dict(zip(names, [theme.FRAUD, theme.LEGIT, theme.NEUTRAL], strict=True))
    return (
        alt.Chart(data, height=70)
        .mark_bar(size=22, cornerRadius=3)
        .encode(
            x=alt.X("clients:Q", stack="normalize", axis=None),
            color=theme.colour("label", colours, "bottom", offset=4),
            order="order:Q",
            tooltip=["label:N"],
        )
    )


def grid(results: pd.DataFrame) -> Any:
    """F1 by trees and depth, one panel for each value of the grid's first setting."""
    first = results.columns[0]
    data = results.reindex(columns=[first, "trees", "depth", "f1"])
    data = data.assign(
        panel=[f"{first.replace('_', ' ').capitalize()} {value:g}" for value in data[first]],
        best=data["f1"] == data["f1"].max(),
    )
    base = alt.Chart(width=230, height=170).encode(
        x=alt.X("trees:O", title="Trees", axis=alt.Axis(labelAngle=0)), y=alt.Y("depth:O", title="Depth")
    )
    cells = base.mark_rect(cornerRadius=4, stroke="white", strokeOpacity=0.3).encode(
        color=alt.Color("f1:Q", scale=alt.Scale(range=list(theme.HEAT_RAMP)), legend=None)
    )
    text = base.transform_filter("isValid(datum.f1)").transform_calculate(
        text="format(datum.f1, '.1%') + (datum.best ? ' ★' : '')"
    )
    return alt.layer(cells, text.mark_text(color="#10151C").encode(text="text:N"), data=data).facet(
        column=alt.Column("panel:N", title=None)
    )

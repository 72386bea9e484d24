"""How well scores separate the classes."""

import time
from functools import partial
from itertools import cycle
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraudlab.charts import theme
from fraudlab.charts.export import Filled
from fraudlab.metrics import COUNTS, Confusion, Curve, wilson

_CURRENT = "datum.step == (drag.drawing && drag.drawing[0] == datum.drawing ? drag.step[0] : -1)"
_TITLES = {
    "recall": "Recall: share of fraud caught",
    "precision": "Precision: share of flags that are fraud",
    "alarms": "False alarms: share of legitimate flagged",
}
# Each cell of a confusion matrix: its count, title, column, row and colour.
CELLS = (
    ("tp", "Caught", "Flagged", "Fraud", theme.FRAUD),
    ("fn", "Missed", "Not flagged", "Fraud", theme.FRAUD),
    ("fp", "Wrongly flagged", "Flagged", "Legitimate", theme.LEGIT),
    ("tn", "Cleared", "Not flagged", "Legitimate", theme.LEGIT),
)


def _points(curve: Curve, fraud_rate: float | None = None) -> pd.DataFrame:
    thin = curve.thinned
    c, restated = thin.counts, thin.counts.at_rate(fraud_rate)
    rates = {"recall": c.recall, "precision": restated.precision, "alarms": c.false_alarm_rate}
    return pd.DataFrame(
        {"threshold": thin.thresholds, **rates, **{name: getattr(c, name).round() for name in COUNTS}}
    )


def _lines(curves: Curve | dict[str, Curve], x: str, y: str, height: int) -> Any:
    named = curves if isinstance(curves, dict) else {"": curves}
    origin = [pd.DataFrame({"threshold": [np.nan], x: 0.0, y: 0.0})] if x == "alarms" else []
    data = pd.concat(
        pd.concat([*origin, _points(curve)[["threshold", x, y]]], ignore_index=True).assign(name=name)
        for name, curve in named.items()
    )
    colours, side = dict(zip(named, cycle(theme.CATEGORIES))), "bottom" if len(named) > 1 else None
    chart = alt.Chart(data.reset_index(names="step"), height=height).mark_line(strokeWidth=2.2)
    return chart.encode(
        *_axes(x, y),
        theme.colour("name", colours, side, labelLimit=320, columns=2),
        order="step:Q",
        tooltip=[
            alt.Tooltip("threshold:Q", title="Threshold", format=".3~g"),
            *(alt.Tooltip(f"{name}:Q", title=_TITLES[name], format=".1%") for name in (x, y)),
        ],
    )


def _axes(x: str, y: str) -> tuple[Any, Any]:
    return theme.share(alt.X, x, _TITLES[x]), theme.share(alt.Y, y, _TITLES[y])


def _diagonal() -> Any:
    return (
        alt.Chart()
        .mark_rule(color=theme.NEUTRAL, strokeDash=[4, 4])
        .encode(x=alt.datum(0), y=alt.datum(0), x2=alt.datum(1), y2=alt.datum(1))
    )


def precision_recall(curves: Curve | dict[str, Curve], height: int = 320) -> Any:
    """One curve, or several by name."""
    return _lines(curves, "recall", "precision", height)


def roc(curves: Curve | dict[str, Curve], height: int = 320) -> Any:
    """One curve, or several by name."""
    return _lines(curves, "alarms", "recall", height) + _diagonal()


def live_threshold(curve: Curve, counts: Confusion, threshold: float, fraud_rate: float | None) -> Any:
    """The precision-recall curve beside a confusion matrix that follows the pointer while it drags.

    The selection `pick` holds the threshold at which the pointer was let go.
    """
    precision = counts.at_rate(fraud_rate).precision
    chosen = counts.as_dict() | {"threshold": threshold, "precision": precision, "step": -1}
    data = _points(curve, fraud_rate).rename_axis("step").reset_index()
    data = pd.concat([data, pd.DataFrame([chosen])])[["step", "threshold", "recall", "precision", *COUNTS]]
    data["drawing"] = time.monotonic_ns() % 10**12  # so that a drag on an earlier drawing no longer counts
    return Filled(_live_threshold, (), {"curve": data})


def _live_threshold() -> Any:
    nearest = partial(alt.selection_point, nearest=True, clear=False, toggle=False)
    drag = nearest("drag", fields=["step", "drawing"], on="pointerdown, pointermove[event.buttons]")
    pick = nearest("pick", fields=["threshold", "drawing"], on="pointerup")
    base = alt.Chart().encode(*_axes("recall", "precision"))
    line = base.transform_filter("datum.step >= 0").mark_line(color=theme.LEGIT, strokeWidth=2.5)
    handle = base.transform_filter(_CURRENT).mark_circle(
        color=theme.FRAUD, size=260, opacity=1, stroke="white", strokeWidth=2
    )
    targets = base.mark_point(opacity=0, cursor="grab").add_params(drag, pick)
    left = alt.layer(line.encode(order="step:Q"), handle, targets, width=430, height=310)
    return alt.hconcat(
        left, _live_matrix(), data=alt.NamedData("curve"), spacing=20, autosize="pad"
    ).resolve_scale(color="independent")


def _live_matrix() -> Any:
    def by_cell(index: int) -> str:
        return f"{ {cell[0]: cell[index] for cell in CELLS} }[datum.key]"

    current, gaps = alt.Chart().transform_filter(_CURRENT), alt.Scale(paddingInner=0.03)
    above = alt.Axis(orient="top", labelAngle=0, labelFontSize=13)
    beside = alt.Axis(labelAngle=-90, labelAlign="center", labelBaseline="bottom", labelFontSize=13)
    cells = (
        current.transform_fold(list(COUNTS))
        .transform_calculate(name=by_cell(1), column=by_cell(2), row=by_cell(3))
        .transform_calculate(
            share="datum.value / max(1, datum.row == 'Fraud' ? datum.tp + datum.fn : datum.fp + datum.tn)"
        )
        .transform_calculate(note="datum.name + ' · ' + format(datum.share, '.1%')")
        .encode(
            x=alt.X("column:N", title=None, axis=above, scale=gaps),
            y=alt.Y("row:N", title=None, axis=beside, scale=gaps),
        )
    )
    fill = cells.mark_rect(cornerRadius=8).encode(**_shading())
    count = cells.mark_text(fontSize=30, fontWeight=600, dy=-8, style="ink").encode(
        text=alt.Text("value:Q", format=",")
    )
    note = cells.mark_text(fontSize=13, dy=20, style="ink").encode(text="note:N")
    summary = (
        "'Threshold ' + format(min(datum.threshold, 1), '.1%') + ' · precision ' + "
        "format(datum.precision, '.1%') + ' · recall ' + format(datum.recall, '.1%')"
    )
    caption = (
        current.transform_calculate(text=summary)
        .mark_text(fontSize=13, style="ink", y=330)
        .encode(text="text:N")
    )
    return alt.layer(fill, count, note, caption, width=330, height=310)


def matrices(counts: dict[str, Confusion]) -> Any:
    """Confusion matrices side by side, each under its title. A cell's share is of its true class."""
    cells = pd.DataFrame(
        {
            "title": title,
            "x": 2.2 * place + (column != "Flagged") + 0.5,
            "y": 0.5 + (row != "Fraud"),
            "count": getattr(found, name),
            "outcome": outcome,
            "row": row,
        }
        for place, (title, found) in enumerate(counts.items())
        for name, outcome, column, row, _ in CELLS
    )
    cells["share"] = cells["count"] / cells.groupby(["title", "row"])["count"].transform("sum").clip(lower=1)
    return Filled(_matrices, (len(counts),), {"cells": cells})


def _matrices(count: int) -> Any:
    rows = alt.Axis(
        values=[0.5, 1.5], labelExpr="datum.value < 1 ? 'Fraud' : 'Legitimate'", title=None, grid=False
    )
    cells = alt.Chart(alt.NamedData("cells")).encode(
        x=alt.X("x:Q", axis=None, scale=alt.Scale(domain=[0, 2.2 * count - 0.2], nice=False)),
        y=alt.Y("y:Q", axis=rows, scale=alt.Scale(domain=[2, -0.3], nice=False)),
    )
    fill = (
        cells.transform_calculate(x="datum.x - 0.49", y="datum.y - 0.485")
        .transform_calculate(right="datum.x + 0.98", foot="datum.y + 0.97")
        .mark_rect(cornerRadius=6)
        .encode(x2="right:Q", y2="foot:Q", **_shading())
    )
    titles = (
        cells.transform_filter("datum.outcome == 'Caught'")
        .transform_calculate(x="datum.x + 0.5", y="0")
        .mark_text(style="ink", fontSize=15, fontWeight=700, dy=-12)
        .encode(text="title:N")
    )
    return alt.layer(
        fill,
        titles,
        cells.mark_text(style="ink", fontSize=19, fontWeight=600, dy=-14).encode(
            text=alt.Text("count:Q", format=",")
        ),
        cells.mark_text(style="ink", fontSize=12, dy=4).encode(text="outcome:N"),
        cells.mark_text(style="ink", fontSize=12, dy=19).encode(text=alt.Text("share:Q", format=".1%")),
        width=220 * count,
        height=190,
    )


def _shading() -> dict[str, Any]:
    return {
        "color": theme.colour("row", theme.CLASSES),
        "opacity": alt.Opacity("share:Q", scale=alt.Scale(domain=[0, 1], range=[0.1, 0.5]), legend=None),
    }


def score_histogram(y: np.ndarray, scores: np.ndarray, threshold: float) -> Any:
    """Clients by score and label, on a log axis."""
    counts = np.bincount(np.minimum(scores * 40, 39).astype(int) * 2 + (y == 1), minlength=80)
    index = np.flatnonzero(counts)
    data = pd.DataFrame(
        {
            "low": index / 80,
            "high": (index + 0.9) / 80,
            "clients": counts[index],
            "label": np.where(index % 2, "Fraud", "Legitimate"),
        }
    )
    return Filled(_histogram, (), {"bars": data, "now": pd.DataFrame({"at": [min(threshold, 1.0)]})})


def _histogram() -> Any:
    bars = (
        alt.Chart(alt.NamedData("bars"), height=260)
        .mark_rect()
        .encode(
            x=alt.X("low:Q", title="Score", scale=theme.UNIT, axis=alt.Axis(format="%", tickCount=10)),
            x2="high:Q",
            y=alt.Y(
                "clients:Q",
                title="Clients (log scale)",
                scale=alt.Scale(type="log", domainMin=0.7),
                axis=alt.Axis(format=",", values=[10**i for i in range(7)]),
            ),
            y2=alt.datum(0.7),
            color=theme.colour("label", theme.CLASSES, "top"),
            tooltip=["label:N", alt.Tooltip("clients:Q", format=",")],
        )
    )
    return bars + alt.Chart(alt.NamedData("now")).mark_rule(
        color=theme.MUTED, strokeDash=[5, 3], strokeWidth=2
    ).encode(x="at:Q")


def reliability(y: np.ndarray, scores: np.ndarray) -> Any:
    """Of the clients given about this score, how many are fraud?

    On the diagonal, scores mean what they say.
    """
    band = np.minimum(scores * 10, 9).astype(int)
    clients, fraud, said = (np.bincount(band, weights, 10) for weights in (None, y == 1, scores))
    low, high = wilson(fraud, clients)
    size = np.maximum(clients, 1)
    data = pd.DataFrame(
        {"score": said / size, "fraud": fraud / size, "low": low, "high": high, "clients": clients}
    )[clients > 0]
    base = alt.Chart(data, height=300).encode(theme.share(alt.X, "score", "Score"))
    points = base.mark_line(point={"color": theme.FRAUD, "size": 70}, color=theme.FRAUD).encode(
        y=theme.share(alt.Y, "fraud", "Share that are fraud"),
        tooltip=[
            alt.Tooltip("score:Q", format=".1%"),
            alt.Tooltip("fraud:Q", format=".1%"),
            alt.Tooltip("clients:Q", format=","),
        ],
    )
    return (
        base.mark_rule(color=theme.FRAUD, opacity=0.5).encode(y="low:Q", y2="high:Q") + points + _diagonal()
    )

"""The sampler × classifier heat map, and what a sampler does to the rows."""

from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraudlab.charts import theme
from fraudlab.charts.curves import precision_recall
from fraudlab.evaluation.resampling_results import METRICS, Grid
from fraudlab.metrics import Curve
from fraudlab.models.classifiers import CLASSIFIERS
from fraudlab.models.resampling.registry import SAMPLERS

MOST_POINTS = 1200  # of each class and fate
_SHORT = {
    "boosting": "XGBoost",
    "forest": "Forest",
    "logistic": "Logistic",
    "svm": "SVM",
    "knn": "k-NN",
    "tree": "Tree",
    "classic_boosting": "Boosting",
    "neural": "Neural net",
}


def _cells(grid: Grid, metric: str) -> pd.DataFrame:
    """Every cell of the full grid: done, refused or still to come."""
    form = "{:.3f}" if metric == "mcc" else "{:.1%}"
    rows = []
    for sampler, row in SAMPLERS.items():
        for classifier, entry in CLASSIFIERS.items():
            record = grid[sampler, classifier].record() if (sampler, classifier) in grid else {}
            value, reason = record.get(metric), record.get("reason")
            text = form.format(value) if value is not None else "n/a" if reason else ""
            spread = "" if value is None else f"± {form.format(record[f'{metric}_std']).removesuffix('%')}"
            names = (f"{sampler} {classifier}", row, _SHORT.get(classifier, classifier), entry.title)
            rows.append((*names, value, text, spread, reason or f"{text} {spread}"))
    columns = ["cell", "row", "column", "title", "value", "text", "spread", "note"]
    return pd.DataFrame(rows, columns=columns).astype({"value": float})


def heat_map(grid: Grid, metric: str, selectable: bool = False) -> Any:
    """Mean ± standard deviation over the folds. The selection `pick` holds "sampler classifier" as `cell`."""
    data = _cells(grid, metric)
    low, high = data["value"].quantile([0.15, 1])  # a few disasters must not wash out the rest
    data["shade"] = ((data["value"] - low) / max(high - low, 0.01)).clip(0, 1).fillna(-1)
    data["best"] = data["value"] == high
    axis = partial(alt.Axis, ticks=False, domain=False, labelFontSize=12, labelLimit=200, labelFlush=False)
    base = alt.Chart(data, height=38 * len(SAMPLERS)).encode(
        x=alt.X("column:N", title=None, sort=None, axis=axis(orient="top", labelAngle=0)),
        y=alt.Y("row:N", title=None, sort=None, axis=axis()),
        tooltip=[
            alt.Tooltip("row:N", title="Sampler"),
            alt.Tooltip("title:N", title="Classifier"),
            alt.Tooltip("note:N", title=METRICS[metric]),
        ],
    )
    ramp = alt.Color("shade:Q", scale=alt.Scale(domain=[0, 1], range=list(theme.HEAT_RAMP)), legend=None)
    fill = alt.when("datum.shade >= 0").then(ramp).otherwise(alt.value(f"{theme.NEUTRAL}30"))
    tiles = base.mark_rect(cornerRadius=5, style="halo", strokeWidth=3).encode(fill=fill)
    ink = alt.value(alt.expr(f"datum.shade >= 0 ? '{theme.INK}' : '{theme.MUTED}'"))
    weight = alt.expr("datum.best ? 800 : 500")
    values = base.mark_text(fontSize=13, dy=-6, fontWeight=weight).encode(text="text:N", color=ink)
    spreads = base.mark_text(fontSize=10.5, dy=8).encode(text="spread:N", color=ink)
    if not selectable:
        return alt.layer(tiles, values, spreads)
    pick = alt.selection_point(name="pick", fields=["cell"], empty=False)
    outline = base.mark_rect(
        fill="transparent", stroke=theme.YELLOW, cornerRadius=5, cursor="pointer"
    ).encode(strokeWidth=alt.when(pick).then(alt.value(3)).otherwise(alt.value(0)))
    return alt.layer(tiles, values, spreads, outline.add_params(pick))


def cell_curves(curves: dict[str, Curve], rare_class: str) -> Any:
    """Precision against recall for the rare class, one named curve a cell."""
    picture = precision_recall(curves, 275 + 15 * len(curves))
    picture.encoding.x["title"] = f"Recall: share of {rare_class} rows found"
    picture.encoding.y["title"] = "Precision"
    picture.encoding.color["legend"] = alt.Legend(
        title=None, orient="bottom", offset=2, columns=1, labelLimit=420
    )
    return picture


def rows_picture(rows: pd.DataFrame, *, after: bool) -> Any:
    """Rows before a sampler, with those it removes in solid; or after, with those it adds in solid."""
    scales = {name: alt.Scale(domain=np.quantile(rows[name], [0, 1]).tolist()) for name in "xy"}
    rows = rows[rows["copies"] > 0] if after else rows[rows["fate"] != "invented"]
    rows = rows.sample(frac=1, random_state=0).groupby(["fraud", "fate"]).head(MOST_POINTS)
    fate = rows["fate"] if after else rows["fate"].replace("repeated", "kept")
    kind = fate.str.capitalize() + np.where(rows["fraud"], " fraud", " legitimate")
    data = rows[["x", "y"]].round(3).assign(kind=kind, changed=fate != "kept")
    data = data.sort_values("changed", kind="stable")
    kinds = sorted(set(kind), key=lambda name: (not name.startswith("Kept"), name))
    colours = [theme.FRAUD if name.endswith("fraud") else theme.LEGIT for name in kinds]
    shapes = ["circle" if name.startswith("Kept") else "cross" for name in kinds]
    legend, axis = alt.Legend(title=None, orient="top", symbolOpacity=1), alt.Axis(tickCount=5)
    return (
        alt.Chart(data, height=265)
        .mark_point(filled=True, size=36)
        .encode(
            x=alt.X("x:Q", title="First principal component", scale=scales["x"], axis=axis),
            y=alt.Y("y:Q", title="Second principal component", scale=scales["y"], axis=axis),
            color=alt.Color("kind:N", scale=alt.Scale(domain=kinds, range=colours), legend=legend),
            shape=alt.Shape("kind:N", scale=alt.Scale(domain=kinds, range=shapes), legend=legend),
            opacity=alt.when("datum.changed").then(alt.value(0.8)).otherwise(alt.value(0.25)),
        )
    )

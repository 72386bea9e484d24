"""Beside the map: the controls that form the clusters, and the table of groups."""

import numpy as np
import pandas as pd
import streamlit as st

from fraudlab.charts import summaries, theme
from fraudlab.clusters.ranking import LISTED, Ranking
from fraudlab.study import Study
from fraudlab.ui import controls, elements, selection, session, widgets
from fraudlab.ui.map_view import whole_group
from fraudlab.ui.selection import Selection
from fraudlab.ui.text import say

PROJECTIONS = {"umap": "UMAP", "pca": "PCA", "joined": "UMAP of text, then behaviour", "none": "None"}
OUT_OF_FOLD = "Training clients that it flags when each is judged by the other folds' labels."


def sliders(study: Study) -> None:
    wanted = session.settings()
    first, second, third = st.container(key="controls-clusters").columns([1, 1, 1.45], gap="small")
    with first:
        if wanted.clusterer == "dbscan":
            steps = sorted({*study.sweep.eps.tolist(), eps := _eps(study)})
            near = "How near clients must be to join a cluster."
            controls.bound(
                st.select_slider, "eps", "eps", steps, value=eps, format_func="{:.3g}".format, help=near
            )
        else:
            controls.slider("min_cluster_size", "Smallest cluster", 2, 200)
    with second:
        core = "How many clients within eps, counting itself, make a client a core."
        controls.slider("min_pts", "minPts", 2, 50, help=core)
    with third:
        if len(study.labelled.rows):
            pure = "A cluster with at least this share of fraud is flagged."
            controls.slider("purity", "Purity threshold", 0.05, 1.0, 0.01, format="percent", help=pure)


def advanced(study: Study) -> None:
    with st.popover("Advanced", type="tertiary", key="map-advanced", on_change="rerun") as menu:
        if not menu.open:
            return
        wanted = session.settings()
        if wanted.clusterer == "dbscan":
            if study.gradable:
                say("Precision, recall and F1 of the clusters at each eps, out of fold.")
                widgets.chart(summaries.sweep(study.sweep_scores, _eps(study)), "eps sweep", width=380)
            controls.button("Back to the best eps", {"eps": None}, disabled=wanted.eps is None)
        controls.choice("clusterer", "Clusterer", {"dbscan": "DBSCAN", "hdbscan": "HDBSCAN"})
        controls.choice("space", "Cluster on", controls.BLOCKS, store=lambda new: {"space": new, "eps": None})
        controls.choice(
            "projection", "Projection", PROJECTIONS, store=lambda new: {"projection": new, "eps": None}
        )
        if len(study.labelled.rows):
            controls.bound(
                st.toggle,
                "scaling",
                "Weight columns by what the labels say matters",
                value=wanted.scaling == "labels",
                store=lambda on: {"scaling": "labels" if on else None, "eps": None},
            )


def _eps(study: Study) -> float:
    eps = session.settings().eps
    return study.sweep.best(study.sweep_scores) if eps is None else eps


def table(study: Study, groups: Ranking, picked: Selection | None) -> None:
    """Groups that hold selected clients are shaded, and come first unless one was clicked here."""
    held = groups.holding(picked.rows) if picked else np.zeros(len(groups.table), int)
    order = (
        np.arange(len(held)) if not picked or picked.source == "groups" else np.argsort(-held, kind="stable")
    )
    order, key = order[:LISTED], elements.key("groups") + groups.key

    def pick() -> None:
        cells = st.session_state[key].selection.cells
        number = int(groups.numbers[order[cells[0][0]]]) if cells else None
        selection.choose(study, None if number is None else whole_group(groups, number, "groups"))

    columns = ["name", "size", *(["purity", "flagged"] if len(study.labelled.rows) else [])]
    shown = _shown(groups.table.iloc[order]).filter(columns).reset_index(drop=True)
    widgets.table(
        shown,
        _config(groups),
        shaded=np.flatnonzero(held[order]) if picked else None,
        height=118 if picked else "stretch",
        row_height=None if session.presenting() else 28,
        key=key,
        on_select=pick,
        selection_mode="single-cell",
    )


@st.dialog("Every figure for each group", width="large")
def details(groups: Ranking) -> None:
    config = _config(groups)
    shown = _shown(groups.table[:LISTED]).filter(list(config))
    widgets.table(shown, config)
    widgets.footer(f"Showing {len(shown):,} of {len(groups.table):,}.", groups.table, f"{groups.noun}s")


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    if "low" in table:
        bounds = zip(table["low"], table["high"], table["labelled"], strict=True)
        table = table.assign(interval=[f"{low:.0%}–{high:.0%}" if n else "" for low, high, n in bounds])
    return table.assign(**{name: 100 * table[name] for name in ("purity", "share_of_fraud") if name in table})


def _config(groups: Ranking) -> dict:
    column = st.column_config
    return {
        "name": column.TextColumn(groups.noun, width=210),
        "size": widgets.count_column("Clients", width=54),
        "purity": widgets.bar_column(
            "Purity", theme.FRAUD, 82, help="The fraud share of its labelled training clients."
        ),
        "flagged": column.CheckboxColumn("Flag", width=36),
        "evidence": column.TextColumn("Evidence", width="large"),
        "interval": column.TextColumn("Purity, 95% interval"),
        "lift": column.NumberColumn("Lift", format="%.1f×", help="Its purity over the table's fraud rate."),
        "share_of_fraud": column.NumberColumn("Share of known fraud", format="%.0f%%"),
        "caught": widgets.count_column("Caught", help=OUT_OF_FOLD),
        "wrongly_flagged": widgets.count_column("Wrongly flagged", help=OUT_OF_FOLD),
    }

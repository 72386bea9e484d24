"""The Traffic page's analyses: verticals, and what endpoint counts alone say about fraud."""

import numpy as np
import pandas as pd
import streamlit as st

from fraudlab.charts import traffic as charts
from fraudlab.clusters.verticals import find_verticals
from fraudlab.data.cells import among
from fraudlab.logs import steps
from fraudlab.metrics import TITLES
from fraudlab.models.classifiers import CLASSIFIERS
from fraudlab.review.listing import LABELS, VERDICT_NAMES
from fraudlab.runtime.digest import digest
from fraudlab.ui import background, controls, elements, review_verdicts, session, widgets
from fraudlab.ui.text import say
from fraudlab.ui.traffic_tables import Tables, open_tables

_COMPARED = ["features", "columns", "mcc", "fp", "tp", "fn", "precision", "recall"]
_CLASSIFIERS = ("svm", "logistic")
_HEAD, _LISTED = 100, 1_000
_ENOUGH = 10  # labelled members, before a vertical's share of fraud is worth a headline


def verticals(tables: Tables) -> None:
    """Groups of clients that call the API alike."""
    headline = st.empty()
    picture = st.container()
    with (tools := elements.row(key="controls-verticals")):
        k = tables.saved.widget(st.slider, "k", "Verticals (k-means)", 2, 40, default=20, width=320)
    counts, labels = tables.measures[0].counts(tables.mapping), tables.labels[0]
    found = background.call("Finding verticals", find_verticals, counts, labels, k, session.settings().seed)
    judged = found.summary[found.summary["labelled"] >= _ENOUGH]
    with headline:
        if judged["fraud"].any():
            worst = judged.loc[judged["fraud_share"].idxmax()]
            say(
                f"Vertical {worst['vertical']} has the most fraud for its size, {worst['fraud']:,} of "
                f"{worst['labelled']:,} labelled clients: {worst['endpoints']}."
            )
        else:
            largest = found.summary.iloc[0]
            say(f"The largest vertical has {largest['clients']:,} clients: {largest['endpoints']}.")
    with picture:
        widgets.chart(charts.verticals(found.shares, found.summary), "verticals", scaled=275)
    with tools:
        with st.popover("As a table", type="tertiary", icon=":material/table_view:"):
            config = {"Fraud share": widgets.percent_column()}
            widgets.table(found.summary.rename(columns=widgets.heading), config, width=680)
        widgets.download_table(
            lambda: tables.active[0][["client_id"]].assign(vertical=found.labels),
            "verticals",
            "Each client's vertical",
        )


def _unlabelled(tables: Tables) -> bool:
    if lacking := bool((tables.labels[0] < 0).all()):
        st.info("This needs labels: use **Join names and labels** to add a table that has them.")
    return lacking


def _findings(tables: Tables) -> steps.Findings:
    settings, name = session.settings(), tables.saved.get("classifier", _CLASSIFIERS[0])
    usage = steps.labelled_usage(tables.measures, tables.labels, tables.mapping, settings)
    return background.call("Studying endpoints", steps.analyse, usage, name, settings.review_budget)


def telling_endpoints(tables: Tables) -> None:
    """Four feature sets under the review budget, and the charts that explain them."""
    if _unlabelled(tables):
        return
    settings = session.settings()
    left, right = st.columns([3.6, 1])
    with right, st.container(key="controls-study"):
        titles = {key: CLASSIFIERS[key].title for key in _CLASSIFIERS}
        tables.saved.choice("classifier", "Classifier", titles)
        if settings.rule != "hours":
            controls.number("budget", "Review budget, in clients", 1, 50)
    with left:
        found = _findings(tables)
        best = found.comparison.loc[found.comparison["mcc"].idxmax()]
        where = "the test window" if tables.names[1:] else "the test clients"
        say(
            f"On {where}, within {settings.review_budget:,} reviews, “{best['features']}” "
            f"is best: it catches {best['tp']:,} of {best['tp'] + best['fn']:,} frauds and wrongly flags "
            f"{best['fp']:,}."
        )
        widgets.results_table(
            found.comparison[_COMPARED].rename(
                columns=TITLES | {"features": "Features", "columns": "Columns"}
            )
        )
    if tables.names[1:]:
        again = among(tables.measures[1].clients, tables.measures[0].clients).mean()
        say(
            f"{again:.0%} of the test window's clients were also trained on, which flatters these figures.",
            muted=True,
        )
    _charts(found)


def ranked_clients(tables: Tables) -> None:
    """The last window's clients, the most suspect first, to download or to judge."""
    if _unlabelled(tables):
        return
    found, frame, labels = _findings(tables), tables.active[-1], tables.labels[-1]
    counts = tables.measures[-1].counts(tables.mapping)
    ranked = pd.DataFrame(
        {
            **{name: frame[name].to_numpy() for name in ("client_id", "name") if name in frame},
            "score": found.ranking.score.round(3),
            "label": LABELS[labels],
            "n_requests": frame["n_requests"].to_numpy(),
            "calls_most": counts.idxmax(axis=1).str.replace("_", " ", n=1),
        }
    ).sort_values("score", ascending=False, kind="stable", ignore_index=True)
    ranked.insert(0, "rank", ranked.index + 1)
    head = ranked["label"][:_HEAD]
    say(
        f"All {len(ranked):,} clients, ranked by “{found.ranking.features}”, which did best out of fold. "
        f"Among the first {len(head)}: {(head == 'fraud').sum()} known as fraud, "
        f"{(head == '').sum()} without a label."
    )
    shown = ranked[:_LISTED].copy()
    if tables.are_open:
        study = session.study()
        row_of = pd.Series(np.arange(len(study.table.ids)), study.table.ids).groupby(level=0).last()
        rows = row_of[shown["client_id"]].to_numpy()
        shown["verdict"] = VERDICT_NAMES[session.verdicts(study).codes[rows]]
    with widgets.client_text("ranked"), widgets.down_to_the_edge("ranked", 300):
        picked = widgets.table(
            shown.rename(columns=widgets.heading),
            {"Score": st.column_config.NumberColumn(format="%.2f")},
            height="stretch",
            key=f"traffic-ranked-{digest(shown['client_id'])}",
            on_select="rerun" if tables.are_open else "ignore",
        )
    row = elements.row(key="controls-ranked")
    with row:
        widgets.download_table(ranked, "ranked-clients", "The ranked list")
    if not tables.are_open:
        if row.button("Review these clients", help="Opens them as a project, which keeps the verdicts."):
            open_tables(tables)
            st.rerun()
        return
    if chosen := picked.selection.rows:
        review_verdicts.buttons(study, rows[chosen], "traffic", "traffic", f"Mark {len(chosen):,} as")
    else:
        say("Tick clients in the list to give a verdict.", muted=True)
    review_verdicts.receipt(study, "traffic")


def _charts(found: steps.Findings) -> None:
    search, curve, plane = st.columns([1.4, 1, 1])
    with search:
        st.subheader("Which endpoints tell most?")
        if len(found.search):
            first = found.search.iloc[0]
            say(f"First comes {first['endpoint'].replace('_', ' ', 1)}.", muted=True)
            widgets.chart(charts.search(found.search), "forward search")
    with curve:
        st.subheader("Would more labels help?")
        before, last = found.curve.iloc[-2], found.curve.iloc[-1]
        gain = 100 * (last["unseen"] - before["unseen"])
        say(
            f"From {before['clients']:,.0f} to {last['clients']:,.0f} clients: {gain:+.1f} points.",
            muted=True,
        )
        widgets.chart(charts.learning_curve(found.curve), "learning curve")
    with plane:
        st.subheader("Does fraud stand apart?")
        say("Training clients, by PCA of their counts.", muted=True)
        widgets.chart(charts.plane(found.plane), "endpoint pca")

"""The Review page's tabs, and retraining."""

from typing import Any

import numpy as np
import streamlit as st

from fraudlab.clusters import ranking
from fraudlab.data.standing import Standing
from fraudlab.errors import UserError
from fraudlab.report.words import count
from fraudlab.review import queue as review
from fraudlab.review import search
from fraudlab.runtime.cache import kept
from fraudlab.runtime.digest import digest
from fraudlab.study import Study
from fraudlab.ui import background, controls, elements, profile, selection, session, widgets
from fraudlab.ui.review_client import browse, open_line
from fraudlab.ui.text import say


def opened() -> Study:
    """The tab's study, with a way out if its settings name verdicts that are not here."""
    study = background.ready("table", "roles", "sides", "groups")
    try:
        study.labels  # noqa: B018
    except UserError:
        if study.settings.verdict_book:
            controls.button("Drop the verdicts from the settings", {"verdict_book": None, "verdicts": 0})
        raise
    return study


def scored() -> Study:
    """The tab's study, once it can rank and explain clients."""
    ranking = "anomaly" if session.study().shortage else "decision"
    return background.ready(ranking, "clusters", "map_sample", "map_inputs", "inputs")


def retraining(now: Standing) -> None:
    """How far the model is behind the verdicts, and the button that catches it up."""
    study = session.study()
    changed, held_out = review.lessons(study, now)
    given = int(np.count_nonzero(now.of_row))
    # Where the threshold follows the audit, a verdict on a held-out client can move it too.
    behind = changed or (given and not study.gradable and study.settings.verdicts != now.revision)
    if not given and not changed:
        words = "No verdicts yet."
    else:
        state = f"{count(changed, 'label')} to learn" if behind else "the detector is up to date"
        words = f"{count(given, 'verdict')}; {state}."
    say(words, muted=True)
    controls.button(
        "Retrain",
        {"verdict_book": now.project, "verdicts": now.revision},
        type="primary",
        icon=":material/model_training:",
        disabled=not behind,
        help=f"Learn from the verdicts, apart from the {held_out:,} on test clients.",
    )


def queue(study: Study, now: Standing) -> None:
    with elements.row():
        sentence = st.container()
        with elements.row(key="controls-queue", width="content"):
            known = bool((study.table.labels == 1).any()) and st.toggle(
                "Include known fraud", key="known-fraud", persist_state="session"
            )
            st.markdown("Queue length", width="content")
            controls.number("queue_length", "Queue length", 0, 10, label_visibility="collapsed", width=130)
    rows = review.queue(study, now, known)
    with sentence:
        say(_queue_sentence(study, rows))
    if len(rows):
        browse(study, now, rows, "Queue")


def _queue_sentence(study: Study, rows: np.ndarray) -> str:
    if not len(rows):
        return "The queue is empty: its length is 0, or every client has a verdict or a fraud label."
    if study.shortage:
        return (
            f"With too few labels to train on, these are the {len(rows):,} most unusual clients. "
            "Mark some of each kind, then retrain."
        )
    flagged, expected = study.decision.flagged[rows].sum(), review.scores(study)[rows].sum()
    return (
        f"The {len(rows):,} most suspicious clients still to review. "
        f"{flagged:,} are flagged, and the scores expect about {expected:,.0f} frauds."
    )


def inside(study: Study, now: Standing) -> None:
    rows = review.inside_fraud_clusters(study, now)
    if not len(rows):
        say("No client that is labelled legitimate, and still to review, is in a flagged cluster.")
        return
    say(
        f"{count(len(rows), 'client')} labelled legitimate in flagged clusters: "
        "fraud that was missed, or look-alikes."
    )
    browse(study, now, rows, "Inside fraud clusters")


def doubtful(study: Study, now: Standing) -> None:
    if study.shortage:
        say(study.shortage)
    elif not len(rows := review.doubtful_fraud(study, now)):
        say("Every fraud label that is still to review agrees with the classifier or the clusters.")
    else:
        say(
            f"{count(len(rows), 'client')} labelled fraud, "
            "yet less suspicious than average and in no flagged cluster."
        )
        browse(study, now, rows, "Doubtful fraud labels")


def rings(study: Study, now: Standing) -> None:
    study = background.ready("rings", "traces", study=study)
    if not len(numbers := review.rings(study, now)):
        say(f"No ring is waiting for a verdict. {study.rings.summary()}")
        return
    found, is_open = ranking.rings(study, session.quoting(), numbers), review.still_open(study, now)
    waiting = found.holding(np.flatnonzero(is_open))
    held = f"{waiting.sum():,} clients still to review are in {count(len(numbers), 'ring')}."
    say(f"{held} One verdict settles a ring; under “Clients”, take members out first.")
    left, right = st.columns([5, 7], gap="small")
    column, key = st.column_config, f"rings-{digest(numbers)}"
    config = {
        "name": column.TextColumn("Ring", width=250),
        "size": widgets.count_column("Clients", width=60),
        "waiting": widgets.count_column("To review", width=74),
        "fraud": widgets.count_column("Known fraud", width=90),
    }
    with left, widgets.down_to_the_edge("rings", 182):
        shown = found.table.assign(waiting=waiting)[: ranking.LISTED][list(config)]
        line = open_line(shown, key, config)
    with right, widgets.down_to_the_edge("ring", 182):
        record, rows = found.table.iloc[line], np.flatnonzero(is_open & (found.of_row == numbers[line]))
        profile.show(study, rows, record["name"], receipt=False, evidence=record["evidence"])


def find(study: Study, now: Standing) -> None:
    with elements.row():
        hidden: dict[str, Any] = {"label_visibility": "collapsed", "persist_state": "session"}
        query = st.text_input(
            "Search clients",
            placeholder="An id, a name, an owner, a phrase",
            key="query",
            max_chars=500,
            width=460,
            icon=":material/search:",
            **hidden,
        ).strip()
        ways = ["Words", "Meaning"] if search.has_meaning(study) else ["Words"]
        way = st.segmented_control(
            "Search by", ways, default="Words", required=True, key="search-by", **hidden
        )
        sentence = st.container()
    picked = selection.current(study)
    if not query:
        rows = picked.rows if picked else np.empty(0, int)
        words = (
            f"The {count(len(rows), 'client')} selected on the Map." if picked else "Type, then press Enter."
        )
    elif way == "Meaning":
        embedded = background.ready("vectors", "components", study=study.replace(fine_tune=0))
        model = embedded.settings.model, embedded.static_text
        vector = background.call("Reading your query", search.query_vector, query, *model)
        rows = kept(
            "meaning", (embedded.key("components"), vector), lambda: search.by_meaning(embedded, vector)[0]
        )
        words = f"The {len(rows):,} closest in meaning, the closest first."
    else:
        rows = kept("found", (study.key("table"), query), lambda: search.by_text(study, query))
        words = f"{count(len(rows), 'client')} found." + ("" if len(rows) else " Try fewer words.")
    if query and st.session_state.get("searched") != (query, way):
        st.session_state.searched = query, way
        selection.choose(study, selection.Selection("search", "Your search", np.sort(rows)))
    with sentence:
        say(words, muted=True)
    if len(rows):
        browse(study, now, rows, "Search", digest(query, way))

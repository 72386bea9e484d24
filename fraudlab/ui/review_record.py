"""The Review page's Verdicts tab: the log, conflicts with labels, and import and export."""

from functools import partial

import numpy as np
import streamlit as st

from fraudlab.data.standing import Standing
from fraudlab.report.words import count
from fraudlab.study import Study
from fraudlab.ui import elements, review_verdicts, session, shell, widgets
from fraudlab.ui.saved import Saved
from fraudlab.ui.text import say
from fraudlab.workspace import exchange, verdicts

LISTED = 1_000


def notices(study: Study, now: Standing) -> None:
    """Says so when some of the project's verdicts do not count for this table."""
    if len(now.overruled):
        who = count(len(now.overruled), "client")
        say(f"A later label overrules the verdict on {who}. The Verdicts tab lists them.", muted=True)
    elif not now.of_row.any() and now.actions["undoes"].isna().sum() > now.actions["undoes"].notna().sum():
        why = "has none of their ids" if study.table.roles.id else "has no id column, and other rows"
        say(f"None of this project’s verdicts applies here: {study.name} {why}.", muted=True)


def show(study: Study, now: Standing) -> None:
    log, side = st.columns([8.6, 3.4], gap="medium")
    with side, st.container(key="controls-verdicts"):
        Saved("review").widget(
            st.text_input,
            "reviewer",
            "Your name, recorded with each verdict",
            default=verdicts.default_reviewer(),
            max_chars=80,
        )
        _import()
    with log, widgets.client_text("verdicts"):
        if now.actions.empty:
            say("This project has no verdict yet. Give some in the Queue, or import a file of them here.")
        else:
            _summary(now)
            _conflicts(study, now)
            _log(now)


def _summary(now: Standing) -> None:
    project, counts = session.project(), np.bincount(now.codes + 1, minlength=4)[1:]
    absent = len(now.keys) - np.count_nonzero(now.of_row)
    with elements.row():
        elsewhere = f" Another {absent:,} are on clients that this table lacks." if absent > 0 else ""
        say(f"Verdicts: {counts[1]:,} fraud, {counts[0]:,} legitimate and {counts[2]:,} unsure.{elsewhere}")
        widgets.download_table(
            lambda: exchange.export(project, now.numbering), "verdicts", "Download verdicts"
        )
        widgets.download_table(lambda: verdicts.history(now), "verdict history", "Download history")


def _conflicts(study: Study, now: Standing) -> None:
    found, later = now.conflicts(study.table), len(now.overruled)
    if found.empty:
        return
    title = f"Label and verdict conflict for {count(len(found), 'client')}; a later label wins for {later:,}"
    with st.expander(title, expanded=bool(later)):
        shown = found[:LISTED]
        widgets.table(shown, row_height=30, height=min(30 * len(shown) + 36, 186))
        widgets.download_table(found, "conflicts", "Download conflicts")


def _log(now: Standing) -> None:
    log = now.log(LISTED)
    picked = widgets.table(
        log,
        {"When": st.column_config.DatetimeColumn("When (UTC)", format="D MMM YYYY, HH:mm")},
        row_height=30,
        height=min(30 * len(log) + 36, 366),
        key=f"log-{now.revision}",
        on_select="rerun",
        selection_mode="single-row",
    ).selection.rows
    chosen = [int(log.index[line]) for line in picked if not log["Undone"].iloc[line]]
    undo = partial(review_verdicts.undo, *chosen)
    st.button("Undo the selected line", icon=":material/undo:", disabled=not chosen, on_click=undo)


def _import() -> None:
    state, project = st.session_state, session.project()
    key = f"{elements.key('import')}-{project.key}"
    file = st.file_uploader("Import verdicts: the id, verdict, and any of note, reviewer and time", key=key)
    if file:
        answers = state.setdefault(f"answers-{file.file_id}", {})
        with shell.guard(answers.update):
            given = exchange.read(file, project, **answers)
            state.imported = project.key, exchange.add(project, given, file.name, review_verdicts.reviewer())
            elements.renew("import")
            st.rerun()
    if (last := state.get("imported")) and last[0] == project.key:
        say(last[1])
        if last[1].revisions:
            span = last[1].revisions[0], last[1].revisions[-1]
            st.button("Undo the import", icon=":material/undo:", on_click=review_verdicts.undo, args=span)

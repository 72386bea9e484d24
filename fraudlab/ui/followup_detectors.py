"""A project's detectors: the one in use, comparing two, and scoring a new table."""

from pathlib import Path
from typing import Any

import streamlit as st

from fraudlab.followup import detectors, runs, words
from fraudlab.ui import background, elements, model_parts, navigation, session, widgets
from fraudlab.ui.text import literal, say
from fraudlab.workspace import verdicts
from fraudlab.workspace.projects import KeptDetector

LISTED = 500


def show() -> None:
    project = session.project()
    side, main = st.columns([3.3, 8.7], gap="medium")
    with side.container(key="controls"):
        used = project.in_use()
        say(f"In use: {_title(used[0])}" if used else "This project keeps no detector yet.")
        if used[1:] and st.button(literal(f"Go back to {used[1].name}"), icon=":material/undo:"):
            project.go_back()
            st.rerun()
        _keep_button()
        if len(kept := project.detectors()) < 2:
            say("Keep a second detector, with other settings or more labels, to compare the two.", muted=True)
            return
        old = elements.pick("Old", kept, _title, kept.index(used[0]))
        new = elements.pick("New", [other for other in kept if other != old], _title)
        table, files = _upload("Clients to compare on; by default the open table", "compare")
    with main, widgets.down_to_the_edge("comparison", 150):
        if table is None:
            study = session.study()
            table, files = session.view().table, {"vectors": study.own_vectors, "links": study.links_file}
        found = background.call(
            "Comparing the detectors", detectors.compare, old.path, new.path, table, files
        )
        say(found.advice())
        if warning := found.warning():
            say(warning, muted=True)
        widgets.table(found.table(), hide_index=False, row_height=30)
        say(found.moved())
        with side, elements.row(key="controls-switch"):
            if new != used[0]:
                st.button(literal(f"Use {new.name}"), type="primary", on_click=project.use, args=(new,))
            widgets.download_table(differing := found.disagreements(), "disagreements", "Download for review")
        shown = differing[:LISTED].set_axis(
            ["Client", "Flagged by", "Old score", "New score", "Label", "Why"], axis=1
        )
        config = dict.fromkeys(["Old score", "New score"], widgets.percent_column())
        widgets.table(shown, config, private="differing", height="stretch")


def score() -> None:
    project = session.project()
    if not (used := project.in_use()):
        say("Tables are scored by the project’s detector in use, and it has none yet.")
        _keep_button()
        return
    side, main = st.columns([3.3, 8.7], gap="medium")
    with side.container(key="controls"):
        say(f"{_title(used[0])} scores the table, and the project records the run.")
        table, files = _upload("This week’s clients; labels are not needed", "week")
    if table is None:
        return
    with main:
        about = (session.settings().value_column, files, verdicts.revision(project))
        scores = background.call("Scoring", detectors.score, used[0], table, project, *about)
        model_parts.scores_table(scores, 198)
    if runs.listing(project):
        with side:
            navigation.link("follow_up", "See what has changed", "Changes")


def _title(kept: KeptDetector) -> str:
    return f"{kept.name} ({words.day(kept.at)})"


def _keep_button() -> None:
    study = session.study()
    if widgets.requested("Keep the dashboard’s detector", study.fingerprint):
        background.call("Fitting the detector", detectors.keep, study, session.project())
        del st.session_state["asked-Keep the dashboard’s detector"]
        st.rerun()


def _upload(label: str, key: str) -> tuple[Path | None, dict[str, Any]]:
    """A table, and the vectors and links that go with it."""
    key = f"{key}-{session.project().key}"
    table = st.file_uploader(label, key=key)
    wanted = [name for name in ("vectors", "links") if table and getattr(session.settings(), name)]
    more = {name: st.file_uploader(f"Their {name}", key=f"{key}-{name}") for name in wanted}
    files = {name: session.keep_upload(file) for name, file in more.items() if file}
    return session.keep_upload(table) if table else None, files

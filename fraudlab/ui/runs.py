"""The Saved runs tab: name a run, reopen it, and compare two."""

import streamlit as st

from fraudlab.report.document import stages
from fraudlab.runtime.cache import kept
from fraudlab.ui import background, elements, session, shell, widgets
from fraudlab.ui.text import literal, say
from fraudlab.workspace import run_changes, runs
from fraudlab.workspace.runs import Run
from fraudlab.workspace.views import View


def show() -> None:
    notice, actions = st.container(), st.container()
    saving, opening = actions.columns(2, gap="large")
    with saving, shell.guard():  # a table that cannot be read must not hide the runs
        _save_form()
    saved, problems = runs.listing(session.project())
    for problem in problems:
        notice.warning(literal(problem), icon=":material/broken_image:")
    if not saved:
        say(
            "No run is saved yet. A run keeps its table, its settings, its figures and whom it flagged.",
            muted=True,
        )
        return
    with opening, shell.guard():
        _open_or_delete(saved)
    st.subheader("How do the runs compare?")
    table = run_changes.figures_table(saved)
    widgets.results_table(table)
    widgets.footer("Each run’s own method on its own test clients, as it was when saved.", table, "runs")
    if len(saved) > 1:
        with shell.guard():
            _compare(saved)


def _save_form() -> None:
    with elements.form_row("save-run", clear_on_submit=True):
        name = st.text_input(
            "Save the current table and settings as", max_chars=runs.LONGEST_NAME, placeholder="A name"
        )
        pressed = st.form_submit_button("Save run", type="primary", icon=":material/bookmark_add:")
    if pressed:
        st.session_state["run-to-save"] = runs.checked_name(name, session.project()), session.view()
    name, view = st.session_state.get("run-to-save", ("", None))
    if view != session.view():
        st.session_state.pop("run-to-save", None)
        return
    study = session.study()
    if background.ready(*stages(study), study=study) is not study:  # never the stand-in for other settings
        say(f"“{name}” will be saved once its results are in.", muted=True)
        return
    with st.spinner("Saving the run"):
        del st.session_state["run-to-save"]
        runs.save(name, study, session.project())
    st.toast(literal(f"Saved “{name}”."), icon=":material/check:")


def _open_or_delete(saved: list[Run]) -> None:
    with elements.row("bottom"):
        run = elements.pick("Saved run", saved, lambda run: run.name)
        reopen = st.button("Reopen", icon=":material/history:")
        if st.button("Delete", icon=":material/delete:", type="tertiary"):
            _confirm(run)
    if reopen:
        session.restore(View(*run.reopen()))
        st.toast(literal(f"Reopened “{run.name}”: every page now shows it."), icon=":material/check:")


@st.dialog("Delete this run?")
def _confirm(run: Run) -> None:
    say(
        f"“{run.name}” and its copy of {run.table.name} will be deleted for good. "
        "Your own file and the verdicts stay."
    )
    if elements.confirmed("Delete the run"):
        runs.delete(run)
        st.rerun()


def _compare(saved: list[Run]) -> None:
    st.subheader("What changed between two of them?")
    settings, clients = st.columns([2, 3], gap="large")
    with settings:
        with st.container(horizontal=True):
            before = elements.pick("Before", saved, lambda run: run.name, 1)
            after = elements.pick("After", saved, lambda run: run.name)
        differing = run_changes.differing_settings(before, after)
        if len(differing):
            widgets.table(differing)
        else:
            say("The table and every setting are the same.", muted=True)
    with clients, shell.guard():
        found = kept("run changes", (before.place, after.place), lambda: run_changes.changes(before, after))
        say(" ".join(found.sentences))
        if len(found.clients):
            shown = found.clients.groupby("Change").head(500)
            config = dict.fromkeys(["Score before", "Score after"], widgets.percent_column())
            widgets.table(shown, config, "changes", height=min(28 * len(shown) + 38, 280))
            cut = (
                f"Showing {len(shown):,} of {len(found.clients):,}."
                if len(shown) < len(found.clients)
                else ""
            )
            note = f"Training clients are judged out of fold. {cut}"
            widgets.footer(note, found.clients, "clients gained and lost")

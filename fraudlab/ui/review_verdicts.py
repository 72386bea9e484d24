"""Giving verdicts, and taking them back."""

from functools import partial

import numpy as np
import streamlit as st

from fraudlab.errors import UserError
from fraudlab.followup import campaigns
from fraudlab.runtime.digest import digest
from fraudlab.study import Study
from fraudlab.ui import elements, session
from fraudlab.ui.saved import Saved
from fraudlab.ui.text import literal
from fraudlab.workspace import verdicts

BUTTONS = ("fraud", "legitimate", "unsure")


def buttons(
    study: Study, rows: np.ndarray, source: str, place: str, prompt: str = "", keys: bool = False
) -> None:
    """A note and three buttons that mark `rows`. `source` is recorded: the list that prompted the verdict.

    With `keys`, each verdict's first letter presses its button.
    """
    # A click is for the clients that were on screen: new clients get new buttons, which style.css
    # keeps from taking a click until they have been seen.
    key = f"{place}-{digest(study.identity, rows, elements.key('verdict'))}"
    with elements.row(key=f"verdict-{place}"):
        if prompt:
            st.markdown(literal(prompt), width="content")
        for verdict in BUTTONS:
            st.button(
                verdict.capitalize(),
                shortcut=verdict[0] if keys else None,
                key=f"mark-{verdict}-{key}",
                on_click=_mark,
                args=(study, rows, verdict, f"note-{key}", source),
            )
        st.text_input(
            "Note",
            key=f"note-{key}",
            placeholder="Note (optional)",
            label_visibility="collapsed",
            max_chars=verdicts.LONGEST_NOTE,
        )


def receipt(study: Study, source: str = "") -> None:
    """What this tab last did (from `source`, if given), with its undo; or why it could not be saved."""
    if failure := st.session_state.pop("verdict-failure", None):
        elements.error(failure)
    here = session.view().project, study.identity
    done = [entry for entry in st.session_state.get("verdicts-done", []) if entry[0] == here]
    if done and source in ("", done[-1][3]):
        _, revision, words, _ = done[-1]
        with elements.row():
            st.markdown(f":green[:material/check_circle:] {literal(words)}", width="content")
            take_back = partial(undo, revision)
            st.button("Undo", f"undo-{revision}", on_click=take_back, type="tertiary", icon=":material/undo:")


def reviewer() -> str:
    return Saved("review").get("reviewer") or verdicts.default_reviewer()


def undo(revision: int, through: int | None = None) -> None:
    try:
        verdicts.undo(revision, through)
        if take_back := st.session_state.pop(f"campaign-of-{revision}", None):
            take_back()
    except UserError as error:
        st.session_state["verdict-failure"] = str(error)
        return
    done = st.session_state.get("verdicts-done", [])
    st.session_state["verdicts-done"] = [entry for entry in done if entry[1] != revision]
    if through:
        st.session_state.pop("imported", None)


def _mark(study: Study, rows: np.ndarray, verdict: str, note: str, source: str) -> None:
    state = st.session_state
    if state.get("verdict-buttons") == note:  # a second click, sent before the page had changed
        return
    try:
        revision = verdicts.mark(
            study.table,
            rows,
            verdict,
            state.get(note, ""),
            source,
            project=session.project(),
            reviewer=reviewer(),
            origin="audit" if source == "Audit" else "queue",
        )
        kind, _, name = source.partition(": ")
        if kind == "Group" and len(rows) >= campaigns.SMALLEST and study.roles.id:
            state[f"campaign-of-{revision}"] = campaigns.judge(study, rows, session.project(), name, verdict)
    except UserError as error:
        state["verdict-failure"] = str(error)
        return
    state["verdict-buttons"] = note
    who = f"{len(rows):,} clients" if len(rows) > 1 else f"client {study.table.ids[rows[0]][:40]}"
    state.setdefault("verdicts-done", []).append(
        ((session.view().project, study.identity), revision, f"Saved: {who} marked {verdict}.", source)
    )
    elements.renew("verdict")

"""The Review page's Teach tab: rounds of chosen clients. The next round is fitted before this one ends."""

import numpy as np
import streamlit as st

from fraudlab.data.standing import Standing
from fraudlab.review import teach
from fraudlab.study import Study
from fraudlab.ui import background, elements, navigation, review_audit, session
from fraudlab.ui.review_client import browse
from fraudlab.ui.saved import Saved
from fraudlab.ui.text import say

AHEAD = 3  # with this many clients left, the next round is begun
LABEL = "Choosing the next clients"


def show(study: Study, now: Standing) -> None:
    if not teach.candidates(study, now).any():
        say("Every training client has a label or a verdict, so nobody is left to learn from.")
        review_audit.incomplete_toggle()
        return
    study, saved = background.ready(*teach.STAGES), Saved("review")
    # Verdicts are given as a revision, so a round stays the same when the settings come to name them.
    about = (study.replace(verdict_book=None, verdicts=0), now.project)
    state = saved.get("round", {})
    if state.get("table") != study.key("table"):
        state = {"table": study.key("table"), "number": 1, "this": [now.revision, []]}
        saved.set("round", state)
    chosen = background.call(LABEL, teach.round_at, *about, *state["this"])
    waiting = now.codes[chosen.rows] < 0
    if not waiting.any():
        this = state.get("next", [now.revision, []])
        saved.set("round", {"table": state["table"], "number": state["number"] + 1, "this": this})
        session.update(verdict_book=now.project, verdicts=now.revision)
        st.rerun()
    rows = chosen.rows[waiting]
    if len(rows) <= AHEAD and "next" not in state and teach.candidates(study, now).sum() > len(rows):
        saved.set("round", state := state | {"next": [now.revision, rows.tolist()]})
    if "next" in state:
        background.call_ahead(LABEL, teach.round_at, *about, *state["next"])
    with elements.row():
        say(f"Round {state['number']}: {len(rows)} of {len(waiting)} clients to go. {chosen.progress}")
        if chosen.settled:
            navigation.link("review", "Draw an audit", "Audit")
    browse(study, now, rows, "Teach", why=np.array(chosen.why)[waiting].tolist())

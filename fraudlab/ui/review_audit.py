"""The audit: its tab on the Review page, and its figures wherever labels cannot grade."""

import streamlit as st

from fraudlab.data.audit import Audit, audit_in
from fraudlab.data.standing import Standing
from fraudlab.models.estimate import Estimate
from fraudlab.report import audit as words
from fraudlab.report.words import percent
from fraudlab.review import audit
from fraudlab.study import Study
from fraudlab.ui import background, controls, elements, navigation, session
from fraudlab.ui.review_client import browse
from fraudlab.ui.text import figures, say


def show(study: Study, now: Standing) -> None:
    sample = audit_in(study.table, now)
    found = audit.estimate_of(study, sample)
    if sample and len(sample.waiting):
        left = f"{len(sample.waiting):,} drawn clients to go, in this order."
        say(f"{left} {words.headline(found)}" if found else left)
        say(f"{words.rates(found)} {words.basis(found)}" if found else WHAT, muted=True)
        browse(study, now, sample.waiting, "Audit", why=audit.why(sample, sample.waiting), above=220)
        return
    if found:
        say(words.headline(found))
        rates(found)
    say(words.basis(found) if found else WHAT, muted=bool(found))
    with elements.row("bottom", key="controls-audit"):
        size = st.number_input("Clients to draw", 10, 100_000, audit.SIZE, 50, width=160)
        pressed = st.button(
            "Draw more" if sample else "Draw an audit",
            type="primary",
            icon=":material/casino:",
            disabled=not background.is_current(study),
        )
        incomplete_toggle()
    if pressed:
        audit.draw(study, session.project(), size)
        st.rerun()


WHAT = (
    "An audit is a random sample, with more of the suspicious clients in it. Its verdicts give the true "
    "fraud rate, precision and recall, and how much fraud is still unflagged."
)


def latest(study: Study) -> Audit | None:
    return audit_in(study.table, session.verdicts(study))


def rates(found: Estimate) -> None:
    shown = words.figures(found).items()
    figures({f"{name} · {words.bounds(share)}": percent(round(share.value, 5)) for name, share in shown})


def offer() -> None:
    """In place of figures that nothing could vouch for."""
    with st.container(border=True):
        say(words.UNGRADED)
        navigation.link("review", "Draw an audit", "Audit")


def incomplete_toggle() -> None:
    controls.bound(
        st.toggle,
        "incomplete_labels",
        "“Legitimate” can mean “not looked at”",
        help="Missed fraud then no longer counts as a false alarm: thresholds and figures follow the audit.",
    )

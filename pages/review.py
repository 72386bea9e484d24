from collections.abc import Callable

import streamlit as st

from fraudlab.data.standing import Standing
from fraudlab.study import Study
from fraudlab.ui import (
    elements,
    review_audit,
    review_parts,
    review_record,
    review_teach,
    review_verdicts,
    session,
    shell,
)

type Tab = Callable[[Study, Standing], None]


def scored(draw: Tab) -> Tab:
    """A tab that needs the detector's scores. The others never wait for them."""

    def tab(*_: object) -> None:
        study = review_parts.scored()
        draw(study, session.verdicts(study))

    return tab


TABS = {
    "Teach": review_teach.show,
    "Queue": scored(review_parts.queue),
    "Rings": scored(review_parts.rings),
    "Audit": scored(review_audit.show),
    "Inside fraud clusters": scored(review_parts.inside),
    "Doubtful fraud labels": scored(review_parts.doubtful),
    "Search": scored(review_parts.find),
    "Verdicts": review_record.show,
}

with shell.page("Who should a reviewer look at next?") as beside_heading:
    study = review_parts.opened()
    now = session.verdicts(study)
    with beside_heading:
        review_verdicts.receipt(study)
    with st.container():
        review_record.notices(study, now)
    with elements.row(key="beside-tabs", width="content"):
        review_parts.retraining(now)
    shell.tabs(TABS, "review-tab", study, now, first="Queue" if study.gradable else "Teach")

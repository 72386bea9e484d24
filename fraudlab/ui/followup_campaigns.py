"""A project's campaigns: their histories, and taking up a ring as a new one."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from fraudlab.charts import theme, trends
from fraudlab.followup import campaigns, runs, words
from fraudlab.followup.changes import Course, courses
from fraudlab.study import Study
from fraudlab.ui import elements, navigation, session, widgets
from fraudlab.ui.followup_changes import current
from fraudlab.ui.text import say

LISTED_RINGS = 30


def show() -> None:
    changes = current()
    found = changes.campaigns if changes else courses(session.project(), [])
    listed, chosen = st.columns([6, 6], gap="large")
    with listed:
        if found:
            _table(found)
        else:
            say("A ring or cluster becomes a campaign when you name it, or give it a verdict.")
            navigation.link("map", "Find one on the map")
        if changes:
            _offered(changes.last)
    if found:
        with chosen:
            _history(elements.pick("Campaign", found, lambda course: course.campaign.name))


def follow_button(study: Study, rows: np.ndarray, title: str) -> None:
    """Name a group, and follow it in later tables."""
    with (
        st.container(key="controls-follow", width="content"),
        st.popover(
            "Follow", type="tertiary", icon=":material/flag:", help="Follow this group as a campaign."
        ),
        st.form("follow", border=False),
    ):
        name = st.text_input("Name", title, max_chars=campaigns.LONGEST_NAME)
        if st.form_submit_button("Follow it"):
            kept = campaigns.keep(study, rows, session.project(), name)
            campaigns.edit(session.project(), kept.key, name=name)
            say("It is on the Follow up page, and later tables are searched for it.")


def _table(found: list[Course]) -> None:
    rows = [
        {
            "Campaign": course.campaign.name,
            "Status": course.campaign.status.capitalize(),
            "Latest run": course.change.capitalize(),
            "Clients": course.now.size,
            "By run": [seen.size for _, seen in course.seen],
        }
        for course in found
    ]
    config = {"By run": st.column_config.BarChartColumn(y_min=0, color=theme.ACCENT)}
    widgets.table(pd.DataFrame(rows), config, row_height=30)


def _history(course: Course) -> None:
    campaign, project = course.campaign, session.project()
    back = f" It came back after its ban on {words.day(course.came_back)}." if course.came_back else ""
    say(f"{words.course(course)} It was first seen on {words.day(campaign.first_seen)}.{back}")
    if course.seen:
        dates, sizes = [run.date[:10] for run, _ in course.seen], [seen.size for _, seen in course.seen]
        widgets.chart(trends.sizes(dates, sizes), "size by run")
    with st.container(key="controls-campaign"), st.form(f"campaign-{campaign.key}", border=False):
        with st.container(horizontal=True):
            name = st.text_input("Name", campaign.name, max_chars=campaigns.LONGEST_NAME)
            place = campaigns.STATUSES.index(campaign.status)
            status = st.selectbox("Status", campaigns.STATUSES, place, str.capitalize)
        notes = st.text_input("Notes", campaign.notes, max_chars=2_000)
        with st.container(horizontal=True):
            if st.form_submit_button("Save", type="primary"):
                campaigns.edit(project, campaign.key, name=name, status=status, notes=notes)
                st.rerun()
            if st.form_submit_button("Stop following it", type="tertiary"):
                campaigns.delete(project, campaign.key)
                st.rerun()


def _offered(last: runs.ScoringRun) -> None:
    project = session.project()
    offered = [ring for ring in campaigns.listing(project, offered=True) if ring.emerging]
    if not offered:
        return
    say(f"Emerging rings in {last.table}, which are in no campaign yet")
    members = campaigns.signatures(project, offered=True)
    ring = elements.pick(
        "Emerging ring",
        offered[:LISTED_RINGS],
        lambda ring: f"{ring.name}: {len(members[ring.key].ids):,} clients",
        label_visibility="collapsed",
    )
    widgets.table(members[ring.key].examples[0], private="ring", height=160)
    follow = partial(campaigns.edit, project, ring.key, status="watching")
    st.button("Follow as a campaign", icon=":material/flag:", on_click=follow)

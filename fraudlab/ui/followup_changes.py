"""The Follow up page's first tab: the trend, the news, and each run on the same map."""

import html

import streamlit as st

from fraudlab.charts import raster, trends
from fraudlab.data.sample_weeks import WEEKS
from fraudlab.followup import runs, sample, words
from fraudlab.followup.changes import Changes, changed_clients
from fraudlab.runtime.cache import kept
from fraudlab.runtime.paths import SAMPLE_CLIENTS
from fraudlab.settings import Settings
from fraudlab.study import Study
from fraudlab.ui import background, elements, navigation, session, widgets
from fraudlab.ui.text import figures, say


def current() -> Changes | None:
    """The project's changes. The sample's project gets its synthetic weeks first."""
    project = session.project()
    found = runs.listing(project)
    synthetic = all(run.table.startswith("synthetic week") for run in found)
    if session.view().table == SAMPLE_CLIENTS and synthetic and len(found) < WEEKS:
        study = Study(SAMPLE_CLIENTS, Settings(method="classifier"))
        background.call("Scoring four synthetic weeks", sample.play, study, project)
        found = runs.listing(project)
    if not found:
        return None
    return kept("changes", (project.key, found), lambda: Changes.of(project)).with_campaigns(project)


def show() -> None:
    if (changes := current()) is None:
        say(
            "This project has scored no table yet. Score one each week, and this page tells what has changed."
        )
        navigation.link("follow_up", "Score a table", "Score a table")
        return
    last = changes.last
    picture, story = st.columns([7, 5], gap="medium")
    with picture, widgets.down_to_the_edge("map", 150):
        _map(changes)
    with story, widgets.down_to_the_edge("story", 150):
        say(words.direction(changes))
        widgets.chart(trends.trend(changes.trend()), "share of suspected clients", height="stretch")
        counts = {
            "New": last.new,
            "Gone": last.gone,
            "Newly flagged": last.newly_flagged,
            "No longer flagged": last.no_longer_flagged,
        }
        figures({name: f"{count:,}" for name, count in counts.items()})
        told = [words.stopped(last), *words.news(changes), *words.past_flags(changes)[-1:]]
        st.html(f'<ul class="fl-say">{"".join(f"<li>{html.escape(line)}</li>" for line in told)}</ul>')
        with elements.row(key="controls-changes"):
            project = session.project()
            widgets.download_table(lambda: changed_clients(project), "changes", "Download who changed")
            _prune(len(changes.runs))


def _map(changes: Changes) -> None:
    listed = dict(enumerate(changes.runs))
    at = len(listed) - 1
    if at:
        at = st.container(key="run-slider").select_slider(
            "Run",
            list(listed),
            at,
            lambda at: f"Run {at + 1}, {words.day(listed[at].date)}",
            key=f"run-{at}",
            label_visibility="collapsed",
        )
    run = listed[at]
    if (marks := runs.map_of(run)) is None:
        say("This run has been pruned, and only its figures are kept.", muted=True)
        return
    latest = runs.map_of([other for other in changes.runs if other.fitted == run.fitted][-1])
    box = raster.bounds((marks if latest is None else latest)[["x", "y"]].to_numpy())
    largest = sorted(changes.campaigns, key=lambda course: -course.now.size)
    names = {course.campaign.key: course.campaign.name for course in largest}
    part = f", of which {len(marks):,} are drawn" if len(marks) < run.clients else ""
    about = f"{run.clients:,} clients in {run.table}{part}, on the map of {run.detector}."
    widgets.chart(trends.run_map(marks, names, box), "the run on the map", about, height="stretch")
    say(about, muted=True)


def _prune(count: int) -> None:
    if count < 2:
        return
    with st.popover("Prune old runs", type="tertiary", icon=":material/content_cut:"):
        keep = st.number_input("Runs to keep whole", 1, count, min(count, 8))
        say("Earlier runs lose their maps and their lists of clients. Their figures stay.", muted=True)
        if st.button("Prune", disabled=keep == count):
            runs.prune(session.project(), keep)
            st.rerun()

import streamlit as st

from fraudlab.report import document, evidence
from fraudlab.ui import background, controls, runs, session, shell, threshold, workspace
from fraudlab.ui.text import say


def preview(html: str) -> None:
    st.iframe(html, height=715, alt="The report")


def report() -> None:
    choices, paper = st.columns([2.7, 9.3], gap="medium")
    download = choices.container()
    with choices.container(key="controls"):
        title = st.text_input(
            "Title", document.TITLE, max_chars=120, key="report-title", persist_state="session"
        )
        clients = st.checkbox(
            "Include single clients’ ids and text", key="report-clients", persist_state="session"
        )
        full = document.can_refit(session.study()) and st.checkbox(
            "Add the refits (slow)",
            key="report-full",
            help="Refits on later clients and on unseen clusters, and compares classifiers and spaces.",
        )
        if not session.study().shortage:
            with st.container(horizontal=True):
                controls.number("miss_cost", "Cost of a miss", 0.0, 10.0, format="%g")
                controls.number("alarm_cost", "Of a false alarm", 0.0, 1.0, format="%g")
            controls.number("review_minutes", "Minutes to review a client", 0.5, 1.0, format="%g")
            threshold.fraud_rate_control()
    with paper:
        study = session.study()
        if background.ready(*document.stages(study), study=study) is not study:
            say("The report will appear once the results for these settings are in.", muted=True)
            return
        options = document.Options(title, clients)
        html = background.call("Writing the report", document.render, study, options, partial=preview)
        sheet = st.empty()
    if full:
        with sheet:
            preview(html)
        with download, shell.guard():
            refits = background.call("Refitting", evidence.refits, study)
            html = background.call("Adding the refits", document.render, study, options, refits)
    with sheet:
        preview(html)
    with download:
        st.download_button(
            "Download the report",
            document.encoded(html),
            "fraud-report.html",
            "text/html",
            type="primary",
            icon=":material/download:",
            on_click="ignore",
            width="stretch",
        )
        say("One file that opens with no network. Print it for a PDF.", muted=True)


with shell.page("What do we tell the stakeholders?"):
    tabs = st.tabs(["Report", "Saved runs", "Workspace"], key="report-tab", on_change="rerun")
    for tab, show in zip(tabs, (report, runs.show, workspace.show), strict=True):
        if tab.open:
            with tab:
                show()

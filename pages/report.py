import streamlit as st

from fraudlab.followup import campaigns
from fraudlab.followup import runs as scorings
from fraudlab.report import document, evidence
from fraudlab.runtime.digest import digest
from fraudlab.ui import background, controls, elements, runs, session, shell, threshold, widgets, workspace
from fraudlab.ui.text import say
from fraudlab.workspace import verdicts


def choices() -> tuple[document.Options, bool]:
    """What to put in the report, and whether to add the refits."""
    title = st.text_input("Title", document.TITLE, max_chars=120, key="report-title", persist_state="session")
    clients = st.checkbox("Include clients’ ids and text", key="report-clients")
    full = document.can_refit(session.study()) and st.checkbox(
        "Add the refits (slow)",
        key="report-full",
        help="Refits on later clients and on unseen clusters, and compares classifiers and spaces.",
    )
    if not session.study().shortage:
        threshold.cost_controls()
        controls.number("review_minutes", "Minutes to review a client", 0.5, 1.0, format="%g")
        threshold.fraud_rate_control()
        threshold.value_control()
    project = session.project()
    history = digest(scorings.listing(project), campaigns.listing(project))
    return document.Options(title, clients, (project.key, verdicts.revision(project)), history), full


def report() -> None:
    side, paper = st.columns([2.9, 9.1], gap="medium")
    with side.container(key="controls"):
        options, full = choices()
    with paper, widgets.down_to_the_edge("report", 158):
        sheet = st.empty()
    study, download = session.study(), side.empty()
    # At once, so that the last report, which may quote clients, cannot be taken for the one being written.
    download.button("Preparing the report", icon=":material/download:", disabled=True, width="stretch")
    with side:
        say("One file that opens with no network. Print it for a PDF.", muted=True)

    def preview(html: str) -> None:
        sheet.iframe(html, height="stretch", alt="The report")

    with paper:
        if background.ready(*document.stages(study), study=study) is not study:
            with sheet:  # a report is never of other settings than the dashboard's
                say("The report will appear once the results for these settings are in.", muted=True)
            return
    with side:
        html = background.call("Writing the report", document.render, study, options, partial=preview)
        preview(html)
        if full:
            refits = background.call("Refitting", evidence.refits, study)
            preview(html := background.call("Adding the refits", document.render, study, options, refits))
        with download:
            file = document.encoded(html)
            elements.download(
                "Download the report", file, "fraud-report.html", "primary", mime="text/html", width="stretch"
            )


with shell.page("What do we tell the stakeholders?"):
    shell.tabs({"Report": report, "Saved runs": runs.show, "Workspace": workspace.show}, "report-tab")

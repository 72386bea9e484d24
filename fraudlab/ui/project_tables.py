"""On the Data page: the project's tables and detectors, and moving a table to another project."""

from datetime import datetime
from pathlib import Path

import streamlit as st

from fraudlab.data.names import distinct
from fraudlab.report.words import count
from fraudlab.runtime.digest import digest
from fraudlab.study import Study
from fraudlab.ui import elements, session
from fraudlab.ui.text import literal, say
from fraudlab.workspace import opening, projects
from fraudlab.workspace.projects import Project
from fraudlab.workspace.removal import Removal
from fraudlab.workspace.views import NO_TABLE

NEW = ""  # in place of a project's key


def verdicts_sentence(study: Study) -> None:
    """How many of the project's verdicts apply to this table."""
    now = session.verdicts(study)
    if now.of_row.any():
        words = f"{count(int((now.codes >= 0).sum()), 'verdict')} of the project “{session.project().name}”"
        later = f" A later label overrules {len(now.overruled):,} more; see Review → Verdicts."
        say(f"This table has {words}.{later if len(now.overruled) else ''}", muted=True)


def show() -> None:
    project, table = session.project(), session.view().table
    if held := project.tables():
        titles = distinct(
            [f"{one.source.name} · {datetime.fromtimestamp(one.used):%-d %b %Y}" for one in held]
        )
        sources = dict(zip(titles, (one.source for one in held), strict=True))
        at = next((at for at, one in enumerate(held) if one.source == table), None)
        key = f"tables-{digest([*map(str, (table, *sources.values()))])}"  # the titles may stay as they move
        if (chosen := st.selectbox("Its tables", titles, at, key=key)) and sources[chosen] != table:
            session.open_table(sources[chosen], project)
            st.rerun()
    _refresh(project)
    if table != NO_TABLE:
        _move(project, table)
    _detectors(project)


def _refresh(project: Project) -> None:
    if (origin := project.origin()) is None:
        return
    with st.form("refresh", border=False, clear_on_submit=True):
        say(" · ".join(filter(None, [origin.address, origin.query]))[:400], muted=True)
        has_user = bool(origin.query) and "@" in origin.address
        password = st.text_input("Password, which is not stored", type="password") if has_user else ""
        pressed = st.form_submit_button("Read it again", icon=":material/refresh:")
    if pressed:
        with st.spinner("Reading", show_time=True):
            newer = opening.refresh(project, password)
        is_same = newer.table == session.view().table
        session.restore(newer)
        session.notify("Nothing has changed." if is_same else "The project now shows the newer table.")
        st.rerun()


def _move(project: Project, table: Path) -> None:
    names = {other.key: other.name for other in projects.listing() if other.key != project.key}
    names[NEW] = "A new project"
    with elements.form_row("move-table"):
        key = st.selectbox("Move this table to", list(names), None, names.__getitem__)
        pressed = st.form_submit_button("Move", help="The table takes that project’s settings and verdicts.")
    if pressed and key is not None:
        session.open_table(table, projects.get(key) or projects.create(opening.default_name(table)))
        project.drop_table(table)
        left = Removal.of(project)
        if not (left.tables or left.judged or left.runs or left.detectors or left.pages or left.stored):
            left.carry_out()
        st.rerun()


def _detectors(project: Project) -> None:
    if kept := [found for found in project.detectors() if found.path.exists()]:
        chosen = elements.pick("Its detectors", kept, lambda found: f"{found.at[:10]} · {found.trained_on}")
        elements.download(literal(f"Download {chosen.name}"), chosen.path.read_bytes, chosen.name)

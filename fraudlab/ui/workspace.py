"""The Workspace tab: what is stored, and deleting a table's data."""

from pathlib import Path

import pandas as pd
import streamlit as st

from fraudlab.report.words import count
from fraudlab.runtime.digest import digest
from fraudlab.runtime.home import home
from fraudlab.settings import FILES, Settings
from fraudlab.ui import elements, session, shell, widgets
from fraudlab.ui.text import figures, say
from fraudlab.workspace import usage
from fraudlab.workspace.usage import Stored, readable
from fraudlab.workspace.views import NO_TABLE, View


def show() -> None:
    sizes = usage.sizes()
    say(f"The workspace takes {readable(sum(sizes.values()))} in {home()}, a folder that only you can open.")
    figures({part: readable(sizes[part]) for part in usage.PARTS.values()})
    st.subheader("Which tables have data here?")
    if stored := usage.tables():
        _tables(stored)
    else:
        say("None. A table’s results are cached here when you open it.", muted=True)
    if sizes[usage.PARTS["logs"]]:
        st.button(
            "Clear the parsed logs",
            icon=":material/mop:",
            on_click=usage.clear_logs,
            help="They are rebuilt from your log files when needed.",
        )


def _tables(stored: list[Stored]) -> None:
    rows = (
        {
            "Table": table.name,
            "Last written": f"{table.changed:%Y-%m-%d %H:%M}",
            "Upload": readable(table.upload) if table.upload else "",
            "Cached results": readable(table.cached),
            "Digest": table.identity[:8],
        }
        for table in stored
    )
    widgets.table(pd.DataFrame(rows))
    with elements.row("bottom"):
        chosen = elements.pick(
            "Table", stored, lambda table: f"{table.name} ({table.identity[:8]})", width=420
        )
        if st.button("Delete its data", icon=":material/delete:"):
            _confirm(chosen)


@st.dialog("Delete this table’s data?")
def _confirm(table: Stored) -> None:
    upload = "the uploaded copy, " if table.upload else ""
    say(
        f"For {table.name}, this deletes {upload}the cached results, the text vectors and the stored "
        "splits. No file outside the workspace is touched."
    )
    with_runs = False
    if saved := usage.runs_of(table):
        with_runs = st.checkbox(f"Also delete its {count(len(saved), 'saved run')}")
        say("A run that stays keeps its own copy of the table.", muted=True)
    say("Verdicts stay. To delete those, delete the project, from its menu at the top right.", muted=True)
    if elements.confirmed("Delete"):
        with shell.guard(), st.spinner("Deleting"):
            _delete(table, with_runs)
            st.rerun()


def _delete(table: Stored, with_runs: bool) -> None:
    """A tab that uses the table closes it, since it would otherwise cache the table again."""
    view, s = session.view(), session.settings()
    in_use = [view.table, *(Path(path) for name in FILES if (path := getattr(s, name)))]
    leaving = table.identity in map(digest, in_use)
    usage.delete(table, with_runs=with_runs)
    if leaving:
        session.restore(View(NO_TABLE, Settings()))

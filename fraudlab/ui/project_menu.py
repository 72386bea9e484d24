"""The project's name on every page, and behind it: switching, starting, renaming and deleting projects."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import streamlit as st

from fraudlab.errors import UserError
from fraudlab.ui import elements, session
from fraudlab.ui.text import literal, say
from fraudlab.workspace import projects
from fraudlab.workspace.projects import Project
from fraudlab.workspace.removal import Removal

SHOWN_NAME = 28
type Guard = Callable[[], AbstractContextManager[None]]


def show(guard: Guard) -> None:
    """`guard` shows an error as one sentence."""
    project = session.project()
    name = project.name if len(project.name) <= SHOWN_NAME else f"{project.name[: SHOWN_NAME - 1]}…"
    with st.container(key="project", width="content"):
        menu = st.popover(literal(name), icon=":material/folder_open:", key="project-menu", on_change="rerun")
    with menu:
        if menu.open:
            _choices(project)
    # Drawn outside the menu, which has closed by now.
    if dialog := st.session_state.pop("project-dialog", None):
        {"New": _new, "Rename": _rename, "Delete": _delete}[dialog](project, guard)


def _choices(project: Project) -> None:
    names = {other.key: other.name for other in projects.listing()}
    key = f"project-choice-{project.key}"

    def switch() -> None:
        st.session_state["project-menu"] = False
        session.open_project(projects.get(st.session_state.pop(key)))

    def ask(dialog: str) -> None:
        st.session_state.update({"project-menu": False, "project-dialog": dialog})

    at = list(names).index(project.key)
    st.selectbox("Project", list(names), at, names.__getitem__, key, on_change=switch, width=320)
    with st.container(horizontal=True):
        for dialog, icon in {"New": "add", "Rename": "edit", "Delete": "delete"}.items():
            st.button(dialog, f"project-{dialog}", icon=f":material/{icon}:", on_click=ask, args=(dialog,))


@st.dialog("Start a project")
def _new(_: Project, guard: Guard) -> None:
    say("It starts from the default settings, with no table and no verdicts.", muted=True)
    if (name := _name_form("", "Start it")) is not None:
        with guard():
            if taken := projects.find(name):
                raise UserError(f"There is already a project called {taken.name!r}; choose another name.")
            session.open_project(projects.named(name))
            st.rerun()


@st.dialog("Rename this project")
def _rename(project: Project, guard: Guard) -> None:
    say("Scheduled commands that name the project will need the new name.", muted=True)
    if (name := _name_form(project.name, "Rename it")) is not None:
        with guard():
            project.rename(name)
            st.rerun()


def _name_form(name: str, action: str) -> str | None:
    with st.form("project-name", border=False):
        name = st.text_input("Name", name, max_chars=projects.LONGEST_NAME)
        return name if st.form_submit_button(action, type="primary") else None


@st.dialog("Delete this project?")
def _delete(project: Project, guard: Guard) -> None:
    with guard():
        removal, listed = Removal.of(project), st.session_state.get("project-removal")
        lines = removal.lines()
        st.session_state["project-removal"] = seen = (project.key, removal.revision, lines)
        say(f"Deleting “{project.name}” removes, for good:" if lines else f"“{project.name}” is empty.")
        st.markdown("\n".join(f"- {literal(line)}" for line in lines))
        say("Your own files and your other projects stay.", muted=True)
        if not elements.confirmed("Delete the project"):
            return
        if listed != seen:
            raise UserError("The project has changed meanwhile; read the list again before you delete it.")
        with st.spinner("Deleting"):
            removal.carry_out()
        session.open_project(None)
        session.notify(f"Deleted “{project.name}”.")
        st.rerun()

"""Errors that the user can answer on the spot: a picker in place of a flag, or a file that moved."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import streamlit as st

from fraudlab.data.values import Ambiguous
from fraudlab.errors import UserError, sentence
from fraudlab.runtime.digest import digest
from fraudlab.ui import controls, elements, navigation, session
from fraudlab.ui.text import literal
from fraudlab.workspace import opening
from fraudlab.workspace.views import NO_TABLE, View

type Answer = Callable[[dict[str, Any]], None]

CONTROLS = {
    "positive": "Value that means fraud",
    "date_order": "Date order",
    "label": "Label column",
    "time": "Time column",
    "id": "Id column",
    "keep": "Column to put back",
    "sheet": "Sheet",
    "query": "Query",
    "command": "Command column",
    "user": "User column",
    "path": "Path column",
}
ORDERS = {"dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"}
_FLAG = re.compile(rf"(?<![\w'-])--({'|'.join(CONTROLS).replace('_', '-')})\b( \w+(\|\w+)+| ''| it\b)?")
_COLUMN_CHOICES = ("label", "time", "id", "keep")


def worded(message: str) -> str:
    """The message with each command-line flag replaced by the name of its control."""
    return _FLAG.sub(lambda flag: f"“{CONTROLS[flag[1].replace('-', '_')]}”", message)


@contextmanager
def attempt(doing: str, lead: str = "") -> Iterator[None]:
    """Try a file that is not yet the tab's. No picker can mend it, so its error names no flag."""
    try:
        with st.spinner(doing):
            yield
    except UserError as error:
        if _FLAG.search(message := str(error)):
            message = worded(message.partition("; ")[0].removesuffix(".") + ".")
        elements.error(lead + message)


def ask(error: UserError, answer: Answer | None = None) -> None:
    """Show an error, and the pickers that it names. Without `answer`, it is about the tab's table."""
    is_question = isinstance(error, Ambiguous)
    show, icon = (st.warning, "help") if is_question else (st.error, "error")
    show(literal(worded(str(error))), icon=f":material/{icon}:")
    options = {error.field: list(error.options)} if isinstance(error, Ambiguous) and error.options else {}
    if answer is None:
        named = [flag[1].replace("-", "_") for flag in _FLAG.finditer(str(error))]
        named += {"positive": ["label"], "date_order": ["time"]}.get(next(iter([*options, *named]), ""), [])
        options |= {name: found for name in named if name not in options and (found := _options(name))}
    with st.container(horizontal=True):
        for name, values in options.items():
            _picker(name, values, str(error), answer or _change_settings)


def find_file(missing: session.MissingFile) -> None:
    """Say that a file is gone, and ask where it is now."""
    if missing.path == NO_TABLE:
        st.info(literal(missing), icon=":material/folder_open:")
        if st.session_state.get("page") != "Data":
            navigation.link("data", "Open a table on the Data page")
        return
    st.warning(literal(missing), icon=":material/unknown_document:")
    with elements.form_row(f"moved-{_serial()}"):
        path = st.text_input("Where is it now?", placeholder=str(missing.path), width=520).strip()
        found = st.form_submit_button("Use this file", type="primary")
    upload = st.file_uploader(
        "Or upload it", key=f"moved-upload-{digest(missing.path)}-{_serial()}", width=520
    )
    if missing.role != "table":
        controls.button("Go on without it", {missing.role: None}, key=f"without-{_serial()}")
    try:
        if upload or (found and path):
            _relocate(missing, session.keep_upload(upload) if upload else Path(path).expanduser())
            st.rerun()
    except (UserError, OSError) as error:
        elements.error(worded(sentence(error)))


def _relocate(missing: session.MissingFile, path: Path) -> None:
    if path.is_dir() and (path / missing.path.name).exists():
        path /= missing.path.name
    if not path.exists():
        raise UserError(f"There is no file at {path}; check the path.")
    if missing.role != "table":
        session.update(**{missing.role: path.resolve()})
        return
    project, path = session.project(), path.resolve()
    opening.guessed(path)  # what is no table is refused before anything changes
    project.keep_table(path, session.settings())
    project.drop_table(missing.path)
    session.restore(View(path, session.settings()))


def _picker(name: str, values: list[str], question: str, answer: Answer) -> None:
    # The answer acts once, from its callback. If the question comes back, the picker is empty again.
    key = f"{elements.key('answer')}-{name}-{digest(question)}-{_serial()}"

    def answered() -> None:
        elements.renew("answer")
        answer({name: st.session_state[key]})

    titles = {"": "(none)"} | (ORDERS if name == "date_order" else {})
    title = CONTROLS.get(name, name.replace("_", " ").capitalize())
    st.selectbox(
        title, values, None, lambda value: titles.get(value, value), key, on_change=answered, width=280
    )


def _change_settings(answers: dict[str, Any]) -> None:
    ((name, value),), s = answers.items(), session.settings()
    changes: dict[str, Any] = {name: value}
    if name == "keep":
        changes = {"keep": (*s.keep, value)}
    elif name in _COLUMN_CHOICES:  # the column leaves its other role, and what was said of the old one lapses
        changes |= {role: tuple(c for c in getattr(s, role) if c != value) for role in opening.COLUMN_LISTS}
        changes |= {
            role: ""
            for role in ("id", "label", "time")
            if role != name and value and getattr(s, role) == value
        }
        changes |= {"label": {"positive": None}, "time": {"date_order": None}}.get(name, {})
    session.update(**changes)


def _options(name: str) -> list[str]:
    if name == "date_order":
        return list(ORDERS)
    if name not in _COLUMN_CHOICES:
        return []
    try:
        columns = opening.columns(session.view().table, session.settings())
    except UserError, OSError:
        return []
    return columns if name == "keep" else [*columns, ""]


def _serial() -> int:
    """Tells apart the widgets of one error that a page shows in two places."""
    st.session_state.asked = st.session_state.get("asked", 0) + 1
    return st.session_state.asked

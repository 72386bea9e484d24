"""Streamlit's elements in the forms that every page uses. None of them knows the tab's table or settings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st

from fraudlab.data.names import distinct
from fraudlab.ui.text import literal


def row(align: Any = "center", **options: Any) -> Any:
    """A container whose contents stand side by side."""
    return st.container(horizontal=True, vertical_alignment=align, **options)


@contextmanager
def form_row(key: str, **options: Any) -> Iterator[None]:
    """A form of one line: its fields, and then its button."""
    with st.form(key, border=False, **options), row("bottom"):
        yield


def pick[T](label: str, items: Sequence[T], title: Callable[[T], str], first: int = 0, **options: Any) -> T:
    """A select box of `items`. Streamlit knows an option by its title, so titles that repeat are numbered."""
    titles = distinct([title(item) for item in items])
    return items[titles.index(st.selectbox(label, titles, first, **options))]


def download(label: str, data: Any, name: str, kind: Any = "tertiary", **options: Any) -> None:
    """A download that does not rerun the page. `data` may be a function, called only on a click."""
    st.download_button(label, data, name, on_click="ignore", type=kind, icon=":material/download:", **options)


def confirmed(label: str) -> bool:
    """The two buttons of a dialog that deletes something. The second one closes it."""
    with st.container(horizontal=True):
        sure = st.button(label, type="primary")
        if st.button("Keep it"):
            st.rerun()
    return sure


def error(message: object) -> None:
    st.error(literal(message), icon=":material/error:")


def key(name: str) -> str:
    """The key for a widget that `renew` can empty, as a script cannot clear an upload or a selection."""
    return f"{name}-{st.session_state.get(f'{name}-renewals', 0)}"


def renew(name: str) -> None:
    st.session_state[f"{name}-renewals"] = st.session_state.get(f"{name}-renewals", 0) + 1

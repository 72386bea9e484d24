"""Widgets bound to a setting: they show it, and changing them changes it."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from fraudlab.ui import elements, session

BLOCKS = {"both": "Both", "text": "Text", "behaviour": "Behaviour"}
# Streamlit sends a value once, and a widget that the browser draws after a later run reports its own default
# as if the user had chosen it. A persisted value is sent with every run until the browser has the widget.
UNTIL_SHOWN = {"persist_state": "session"}


def bound(
    widget: Callable[..., Any],
    name: str,
    label: str,
    *arguments: Any,
    value: Any = None,
    store: Callable[[Any], dict[str, Any]] | None = None,
    **options: Any,
) -> Any:
    """`widget` showing the setting `name`, or `value` if given. `store` turns a new value into changes."""
    place = options.pop("key", f"setting-{name}")
    value = getattr(session.settings(), name) if value is None else value
    # A value set from elsewhere gets a new widget. The browser may still send the old one's value with
    # its next event, and that must not count as the user changing it back.
    if st.session_state.get(elements.key(place), value) != value:
        elements.renew(place)
    key = elements.key(place)
    if key not in st.session_state:
        st.session_state[key] = value

    def changed() -> None:
        new = st.session_state[key]
        session.update(**(store(new) if store else {name: new}))

    return widget(label, *arguments, key=key, on_change=changed, **UNTIL_SHOWN, **options)


def slider(name: str, label: str, low: float, high: float, step: float = 1, **options: Any) -> Any:
    """A loaded value beyond the usual range stretches the range."""
    value = options.get("value", getattr(session.settings(), name))
    return bound(
        st.slider, name, label, min_value=min(low, value), max_value=max(high, value), step=step, **options
    )


def choice(name: str, label: str, titles: dict[Any, str], **options: Any) -> Any:
    return bound(st.selectbox, name, label, list(titles), format_func=titles.get, **options)


def segments(name: str, label: str, titles: dict[Any, str]) -> Any:
    look: dict[str, Any] = {"format_func": titles.get, "required": True, "width": "stretch"}
    return bound(st.segmented_control, name, label, list(titles), **look)


def button(label: str, changes: dict[str, Any], **options: Any) -> None:
    """A button that makes these changes to the settings."""
    st.button(label, on_click=session.update, kwargs=changes, **options)


def number(name: str, label: str, low: float, step: float, **options: Any) -> Any:
    low = min(low, getattr(session.settings(), name))
    return bound(st.number_input, name, label, min_value=low, step=step, **options)

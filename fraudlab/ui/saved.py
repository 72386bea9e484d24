"""A page's choices and uploads, saved in the project, so that they outlive a reload and a restart."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from fraudlab.errors import UserError, sentence
from fraudlab.ui import elements, session
from fraudlab.ui.controls import UNTIL_SHOWN
from fraudlab.ui.text import say


class Saved:
    """Make one in each run of a page. A value is anything that JSON holds, or a path; tuples become lists.

    saved = Saved("traffic")
    spec = saved.upload("spec", "An OpenAPI file")
    days = saved.widget(st.slider, "days", "Days", 1, 30, default=7)
    """

    def __init__(self, page: str) -> None:
        self.page, self.project = page, session.project()
        self._prefix = f"saved-{self.project.key}-{page}"
        # What a full disk refused stays in the tab, and is saved with the next change.
        self._refused: dict[str, Any] = st.session_state.setdefault(f"{self._prefix}-refused", {})
        self._values = self.project.state(page) | self._refused

    def get(self, name: str, default: Any = None) -> Any:
        return default if (value := self._values.get(name)) is None else value

    def set(self, name: str, value: Any) -> None:
        """Save a value. `None` removes it."""
        self._values[name] = self._refused[name] = value
        try:
            self.project.save_state(self.page, self._refused)
        except (UserError, OSError) as error:
            st.session_state.unsaved = sentence(error)
        else:
            self._refused.clear()
            st.session_state.pop("unsaved", None)

    def widget(
        self,
        widget: Callable[..., Any],
        name: str,
        label: str,
        *arguments: Any,
        default: Any = None,
        **options: Any,
    ) -> Any:
        """`widget` showing the value called `name`. Give `default`, and no value or index of its own."""
        key, value = f"{self._prefix}-{name}", self.get(name, default)
        if key not in st.session_state or st.session_state.get(f"{key}-shown") != value:
            st.session_state[key] = value  # also when it was set from elsewhere
        st.session_state[f"{key}-shown"] = value

        def changed() -> None:
            self.set(name, st.session_state[key])
            st.session_state[f"{key}-shown"] = st.session_state[key]

        return widget(label, *arguments, key=key, on_change=changed, **UNTIL_SHOWN, **options)

    def choice(self, name: str, label: str, titles: dict[str, str], **options: Any) -> str:
        """A select box of the keys of `titles`; the first is the default."""
        if self.get(name) not in titles:
            self._values.pop(name, None)
        first, keys = next(iter(titles)), list(titles)
        return self.widget(st.selectbox, name, label, keys, default=first, format_func=titles.get, **options)

    def upload(self, name: str, label: str, **options: Any) -> Path | None:
        """An uploader or, once it has a file, the file's name and a button that removes it."""
        path = next((path for path in self.get(name, []) if path.exists()), None)
        key = elements.key(uploader := f"{self._prefix}-{name}-upload")

        def keep() -> None:
            elements.renew(uploader)  # its file is now in the workspace
            try:
                self.set(name, [session.keep_upload(st.session_state[key])])
            except OSError as error:
                st.session_state.unsaved = sentence(error)

        if path is None:
            st.file_uploader(label, key=key, on_change=keep, **options)
        else:
            with elements.row():
                say(f"{label.partition(':')[0]}: {path.name}")
                st.button("Remove", f"{key}-remove", on_click=self.set, args=(name, None), type="tertiary")
        return path

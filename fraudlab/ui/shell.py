"""What every page has around it: the heading, the settings menu, progress, and errors as one sentence."""

import contextlib
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import streamlit as st

from fraudlab.errors import Ungraded, UserError, sentence
from fraudlab.features.projection import compile_ahead
from fraudlab.settings import Settings
from fraudlab.ui import background, elements, navigation, project_menu, questions, review_audit, session
from fraudlab.ui.text import literal, say, subject
from fraudlab.workspace import opening

_STYLE = Path(__file__).with_name("style.css").read_text()
_PRESENTING = Path(__file__).with_name("presenting.css").read_text()
_PRIVATE = """[class*="st-key-private-"] > * { display: none; }
[class*="st-key-private-"]::before { content: "Client text is hidden."; opacity: 0.6; }"""


@contextlib.contextmanager
def page(question: str, presets: bool = False, answer: questions.Answer | None = None) -> Iterator[Any]:
    """Wrap a page. It is given a place beside the heading.

    Tuning controls go in a container whose key starts with "controls", to hide when presenting. A page that
    reads files of its own gives `answer`; see `guard`.
    """
    if not st.session_state.get("routed"):  # the first deep link after a start skips app.py
        navigation.current_page()
        st.rerun()
    st.logo(navigation.LOGO, size="large")
    styles = (
        _STYLE,
        navigation.STYLE,
        _PRESENTING if session.presenting() else "",
        "" if session.quoting() else _PRIVATE,
    )
    st.html(f"<style>{''.join(styles)}</style>")
    st.session_state.asked = 0
    subject(question)
    with elements.row(key="header"):
        st.title(question, width="content")
        status = st.container(key="status")
        background.begin(status.empty())
        beside_heading, actions = status.container(), elements.row(width="content", key="actions")
    with st.container(key="notices"):
        with guard():
            if st.query_params.get("view") != session.tab():
                st.query_params["view"] = session.tab()
            with elements.row(key="corner", width="content"):
                _present()
                with st.container(key="controls-menus", horizontal=True, width="content"):
                    _settings_menu()
                    project_menu.show(guard)
            if presets and not session.presenting():
                other = session.settings().other_preset
                actions.button(
                    f"Use the {other} preset", type="tertiary", on_click=_use_preset, args=(other,)
                )
        for notice in st.session_state.pop("notices", ()):
            st.toast(literal(notice), icon=":material/folder_open:", duration="long")
        if cause := st.session_state.get("unsaved"):
            elements.error(f"Your last change holds in this tab only. {cause}")
    with guard(answer):
        yield beside_heading
    with actions, contextlib.suppress(UserError, OSError):  # the page has already said what is wrong
        if not session.presenting():
            navigation.next_step()
    with guard():
        background.finish()
        compile_ahead()


def _present() -> None:
    def button(label: str, key: str, icon: str, **state: bool) -> None:
        st.button(label, key, icon=f":material/{icon}:", on_click=st.session_state.update, args=(state,))

    if not session.presenting():
        button("Present", "present", "co_present", presenting=True, quoting=False)
        return
    label, icon = ("Hide", "visibility_off") if session.quoting() else ("Show", "visibility")
    button(f"{label} client text", "quote", icon, quoting=not session.quoting())
    button("Stop presenting", "stop", "close", presenting=False)


@contextlib.contextmanager
def guard(answer: questions.Answer | None = None) -> Iterator[None]:
    """Show whatever goes wrong inside as one sentence, and carry on after it.

    A question comes with a picker. Its answer goes to `answer` as {field: value}, or else into the settings.
    """
    try:
        yield
    except session.MissingFile as missing:
        questions.find_file(missing)
    except Ungraded:
        review_audit.offer()
    except UserError as error:
        questions.ask(error, answer)
    except background.Interrupted as stop:
        stop.message = questions.worded(stop.message)
        stop.show()
    except Exception as error:
        if not isinstance(error, OSError):
            traceback.print_exc()
        elements.error(sentence(error))


def tabs(drawers: dict[str, Callable[..., Any]], key: str, *arguments: Any, first: str = "") -> None:
    """Tabs of which only the open one is drawn, by `drawer(*arguments)`. A link can name the one to open."""
    if st.query_params.get("tab") in drawers:
        st.session_state[key] = st.query_params.pop("tab")
    elif st.session_state.get(key) not in drawers:
        st.session_state[key] = first or next(iter(drawers))
    for tab, draw in zip(st.tabs(list(drawers), key=key, on_change="rerun"), drawers.values(), strict=True):
        if tab.open:
            with tab, guard():
                draw(*arguments)


def _settings_menu() -> None:
    with st.popover("Settings", icon=":material/settings:", key="settings-menu", on_change="rerun") as menu:
        if not menu.open:
            return
        say(f"Table: {session.view().table.name or 'none'}", muted=True)
        st.button("Reset to the default method", on_click=_use_preset, args=("default",))
        elements.download("Save settings as TOML", session.settings().to_toml(), "fraudlab.toml", "secondary")
        file = st.file_uploader("Load settings", type="toml")
        if file and st.session_state.get("settings-file") != file.file_id:
            refused = f"{file.name} does not fit, so your settings stay. "
            with questions.attempt("Trying them on the table", refused):
                _load_settings(file.getvalue().decode("utf-8-sig", "replace"))
                st.session_state["settings-file"] = file.file_id
                st.rerun()


def _load_settings(toml: str) -> None:
    loaded, project = Settings.from_toml(toml), session.project()
    if loaded.verdict_book != project.key:  # another project's verdicts are not this one's
        loaded = loaded.replace(
            verdict_book=session.settings().verdict_book, verdicts=session.settings().verdicts
        )
    opening.check_settings(session.view().table, loaded)
    session.use(loaded)


def _use_preset(name: str) -> None:
    session.use(session.settings().with_preset(name))

"""Words on the page. Client text, column names and file names come from adversaries, and stay text."""

import html
import re

import streamlit as st

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_LINK_OR_SHORTCODE = re.compile(
    r"(?<=:)(?=\S)|(?<=www)(?=\.)|(?<=\S)(?=@)|(?<=-)(?=[->])|(?<=<)(?=[-=])", re.I
)


def literal(text: object) -> str:
    """`text` for anywhere that Streamlit renders Markdown: labels, captions, alerts, tabs."""
    unlinked = _LINK_OR_SHORTCODE.sub("\N{WORD JOINER}", " ".join(str(text).split()))
    return _PUNCTUATION.sub(r"\\\g<0>", unlinked)


def say(text: object, *, muted: bool = False) -> None:
    """A sentence, exactly as given."""
    st.html(f'<p class="{"fl-muted" if muted else "fl-say"}">{html.escape(str(text))}</p>')


def figures(values: dict[str, str]) -> None:
    """A compact row of headline figures."""
    cells = (
        f"<div><b>{html.escape(value)}</b><span>{html.escape(name)}</span></div>"
        for name, value in values.items()
    )
    st.html(f'<div class="fl-figures">{"".join(cells)}</div>')

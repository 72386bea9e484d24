"""The clients that the user has selected: in a table, on the map or by search. Every view shows the same."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from fraudlab.study import Study
from fraudlab.ui import elements


@dataclass(frozen=True)
class Selection:
    source: str  # the widget that made it
    title: str
    rows: np.ndarray
    group: tuple[str, int] | None = None  # a ranking's key and the group's number, if it is a whole group


def current(study: Study) -> Selection | None:
    table, picked = st.session_state.get("selection", ("", None))
    return picked if table == study.key("table") else None


def choose(study: Study, picked: Selection | None) -> None:
    """Select these clients. A widget holds its own selection, so all but their source are replaced."""
    st.session_state.selection = study.key("table"), picked
    for name in {"map", "groups", "find"} - {picked and picked.source}:
        elements.renew(name)
        if name == "map":
            st.session_state.pop("map-events", None)

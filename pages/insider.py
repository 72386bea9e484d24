"""Honest clients that start to act differently, seen as command streams or as activity graphs."""

import streamlit as st

from fraudlab.ui.shell import page

VIEWS = ("Command streams", "Activity graphs")

with page("Who has started to act differently?"):
    view = st.segmented_control(
        "View",
        VIEWS,
        default=VIEWS[0],
        required=True,
        key="insider-view",
        label_visibility="collapsed",
        persist_state="session",
    )
    if view == VIEWS[0]:
        from fraudlab.ui import insider_sequences

        insider_sequences.show()
    else:
        from fraudlab.ui import insider_graphs

        insider_graphs.show()

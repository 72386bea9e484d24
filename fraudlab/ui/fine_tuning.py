"""Fine-tune the text model, and see the map and the figures before and after."""

import streamlit as st

from fraudlab.charts import paint
from fraudlab.charts.map import client_map
from fraudlab.charts.raster import Canvas
from fraudlab.evaluation import fine_tuning
from fraudlab.study import Study
from fraudlab.ui import background, controls, elements, widgets
from fraudlab.ui.text import say

STAGES = ("decision", "cluster_flags")


def show(study: Study) -> None:
    s = study.settings
    if s.vectors or not study.roles.text:
        say("Fine-tuning needs a text column that fraudlab embeds itself; see the Data page.")
        return
    with elements.row("bottom"):
        epochs = st.number_input("Epochs", 1, 20, s.fine_tune or 1, width=130)
        asked = s.fine_tune == epochs or widgets.requested("Fine-tune", f"{study.key('labels')} {epochs}")
        if not asked:
            say(
                "This trains the text model on your training labels, once for each fold. "
                "Without a GPU it takes minutes.",
                muted=True,
            )
            return
        switch = st.container()
    before, after = study.replace(fine_tune=0), study.replace(fine_tune=epochs)
    for variant in (before, after):
        background.complete(variant, *STAGES)
    with switch:
        controls.bound(
            st.toggle,
            "fine_tune",
            "Use the fine-tuned model on every page",
            value=s.fine_tune == epochs,
            store=lambda wanted: {"fine_tune": epochs if wanted else 0},
        )
    say(fine_tuning.verdict(before, after))
    widgets.results_table(fine_tuning.figures(before, after))
    for column, title, variant in zip(st.columns(2), ("Before", "After"), (before, after), strict=True):
        with column:
            st.subheader(title)
            picture = client_map(Canvas.of(variant.placement.positions), paint.paint(variant, "Label"))
            widgets.chart(picture, f"map {title.lower()} fine-tuning", height=290)

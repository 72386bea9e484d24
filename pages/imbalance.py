"""Every sampler with every classifier, and whether any beats moving the threshold."""

from functools import partial
from typing import Any

import streamlit as st

from fraudlab.charts.imbalance import heat_map
from fraudlab.evaluation.resampling_grid import stored_grid
from fraudlab.evaluation.resampling_problem import MAX_ROWS, ROWS, STAGES, Problem
from fraudlab.evaluation.resampling_results import METRICS, table, verdict
from fraudlab.ui import background, elements, imbalance
from fraudlab.ui.shell import page
from fraudlab.ui.text import say
from fraudlab.ui.widgets import chart, down_to_the_edge, footer

SPACES = {False: "All features", True: "Two principal components"}

with page("Does resampling help on my data?") as beside_heading:
    st.html("<style>.st-key-chart-resampling-grid { user-select: none; }</style>")  # for shift-clicks
    with beside_heading, elements.row(key="controls-imbalance"):
        pick: Any = partial(st.selectbox, persist_state="session", label_visibility="collapsed")
        metric = pick("Show", list(METRICS), 0, METRICS.__getitem__, "grid-metric")
        two_components = pick("Features", list(SPACES), 0, SPACES.__getitem__, "grid-space")
        folds = pick("Folds", [3, 5, 10], 1, "{} folds".format, "grid-folds", width=110)
        rows = pick("Rows", [2_000, ROWS, 20_000, MAX_ROWS], 1, "Up to {:,} rows".format, "grid-rows")
        imbalance.packet_menu()

    study = background.ready(*STAGES)
    problem = Problem.of(study, folds, rows, two_components)
    answer = st.empty()
    say(f"{problem.describe()} ± is the standard deviation over the folds.", muted=True)
    left, right = st.columns([7, 4], gap="medium")
    with right, down_to_the_edge("cell", 168):
        panel = st.container(height="stretch")
        imbalance.adopted()
    with left, down_to_the_edge("grid", 168):
        grid = background.call(
            "Comparing samplers",
            stored_grid,
            study.identity,
            problem,
            partial=lambda so_far: chart(heat_map(so_far, metric), "Resampling so far"),
        )
        event = chart(
            heat_map(grid, metric, selectable=True),
            "Resampling grid",
            on_select="rerun",
            key="grid",
            height="stretch",
        )
        footer("Click a cell to look into it; shift-click to compare several.", table(grid), "resampling")
        for reason in dict.fromkeys(cell.reason for cell in grid.values() if cell.reason):
            say(f"n/a: {reason}", muted=True)
    with answer:
        say(verdict(grid))
    cells = imbalance.chosen_cells(grid, event.selection.get("pick") or [])
    with panel:
        imbalance.cell_panel(grid, cells, problem)

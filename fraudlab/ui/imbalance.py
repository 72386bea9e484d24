"""The parts of the Imbalance page."""

from pathlib import Path

import pandas as pd
import streamlit as st

from fraudlab.charts.imbalance import MOST_POINTS, cell_curves, rows_picture
from fraudlab.data.packets import read_packets
from fraudlab.data.writing import csv_bytes
from fraudlab.errors import UserError
from fraudlab.evaluation.resampling_problem import Problem, before_and_after
from fraudlab.evaluation.resampling_results import Cell, Grid, best
from fraudlab.models.resampling.registry import SAMPLERS
from fraudlab.runtime.paths import SAMPLE_DATA
from fraudlab.ui import background, controls, session
from fraudlab.ui.shell import guard, tabs
from fraudlab.ui.text import figures, say
from fraudlab.ui.widgets import chart
from fraudlab.workspace.views import keep_file

MOST_CURVES = 6


def chosen_cells(grid: Grid, picks: list[dict[str, str]]) -> list[Cell]:
    """The clicked cells, latest first; until there are any, the best sampler for the main classifier."""
    by_name = {" ".join(key): cell for key, cell in grid.items()}
    cells = [by_name[pick["cell"]] for pick in reversed(picks) if pick.get("cell") in by_name]
    classifier = session.settings().classifier
    return cells or [best(grid, resampled=True, classifier=classifier) or grid["none", classifier]]


def cell_panel(grid: Grid, cells: list[Cell], problem: Problem) -> None:
    """The latest cell beside its classifier without resampling, and the curves of all the chosen ones."""
    cell, plain = cells[0], grid["none", cells[0].classifier]
    st.subheader(cell.title)
    st.space("xxsmall")
    if cell.reason:
        say(cell.reason)
    else:
        shown = {"Average precision": cell.by_fold["average_precision"], "Best F1": cell.best_f1}
        if cell.sampler != "none" and not plain.reason:
            shown["Best F1, no resampling"] = plain.best_f1
        figures({name: f"{folds.mean():.1%}" for name, folds in shown.items()})
    if curves := {c.title: c.curve for c in [plain, *cells[:MOST_CURVES]] if c.curve}:
        drawers = {
            "Precision and recall": lambda: chart(
                cell_curves(curves, problem.rare_class), "Resampling precision and recall"
            )
        }
        if not cell.reason:
            drawers["Rows before"] = lambda: _rows(problem, cell.sampler, after=False)
            drawers["Rows after"] = lambda: _rows(problem, cell.sampler, after=True)
        tabs(drawers, "cell-tab")
    if not cell.reason and cell.sampler not in ("none", session.settings().sampler):
        about = "For the main classifier, the ensemble and the saved model. Scores stay calibrated."
        with st.container(key="controls-adopt"):
            controls.button(
                f"Adopt {SAMPLERS[cell.sampler]}", {"sampler": cell.sampler}, type="primary", help=about
            )


def adopted() -> None:
    """Which sampler the detector uses, and the way back."""
    if (sampler := session.settings().sampler) != "none":
        say(f"The classifier, the ensemble and saved models now use: {SAMPLERS.get(sampler, sampler)}.")
        with st.container(key="controls-stop"):
            controls.button("Stop resampling", {"sampler": "none"})


def _rows(problem: Problem, sampler: str, *, after: bool) -> None:
    """One training fold before or after the sampler, on the same axes."""
    if sampler in ("none", "class_weights"):
        say("It removes and invents no rows. Click a cell in a lower row to see a sampler at work.")
        return
    rows = background.call("Resampling one fold", before_and_after, problem, sampler)
    counts = rows["copies"] if after else rows["fate"] != "invented"
    fraud, legitimate = counts[rows["fraud"]].sum(), counts[~rows["fraud"]].sum()
    words = f"{legitimate:,} legitimate, {fraud:,} fraud. {_what_changed(rows)}"
    if rows.groupby(["fraud", "fate"]).size().max() > MOST_POINTS:
        words += f" At most {MOST_POINTS:,} of each kind are drawn."
    say(words, muted=True)
    chart(rows_picture(rows, after=after), "After resampling" if after else "Before resampling", words)


def _what_changed(rows: pd.DataFrame) -> str:
    counts = {
        "removes {:,} rows": (rows["fate"] == "removed").sum(),
        "invents {:,} rows": (rows["fate"] == "invented").sum(),
        "adds {:,} copies of real rows": (rows["copies"] - 1).clip(lower=0).sum(),
    }
    done = " and ".join(words.format(count) for words, count in counts.items() if count) or "changes nothing"
    return f"In the first training fold it {done}."


def packet_menu() -> None:
    """Open a packet capture as the tab's table."""
    with st.popover("Packets", icon=":material/lan:"), guard():
        say("Study DDoS traffic: a capture's features become the table on every page.", muted=True)
        file = st.file_uploader("Packet table, as Wireshark exports it")
        victims = st.text_input("Victims' addresses, if the table has no label", placeholder="203.0.113.80")
        with st.container(horizontal=True):
            if st.button("Open", type="primary", disabled=file is None):
                _open_packets(session.keep_upload(file), victims.replace(",", " ").split())
            if st.button("Open the synthetic capture"):
                _open_packets(SAMPLE_DATA / "packets.csv", [])


def _open_packets(path: Path, victims: list[str]) -> None:
    features = read_packets(path, victims=victims)
    if "label" not in features:
        raise UserError("These packets have no label column; give the address that was attacked.")
    session.open_table(keep_file(f"{path.stem}-features.csv", csv_bytes(features)))
    st.rerun()

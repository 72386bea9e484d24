"""Charts, tables and confusion matrices as every page shows them."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from fraudlab.charts import export, theme
from fraudlab.charts.curves import CELLS
from fraudlab.data.writing import csv_bytes
from fraudlab.evaluation.comparison import MOST_ROWS
from fraudlab.metrics import Confusion, ratio
from fraudlab.report import evidence
from fraudlab.study import Study
from fraudlab.ui import background, elements
from fraudlab.ui.text import caption, figures, say

# For a `table` that fills its place, and in which one row is always selected.
ONE_ROW: dict[str, Any] = {"height": "stretch", "on_select": "rerun", "selection_mode": "single-row-required"}


def chart(picture: Any, name: str, note: str = "", scaled: int = 0, **options: Any) -> Any:
    """Draw a chart, with a button that downloads it under its title, its figures and any `note`.

    Text marks with `style="ink"` take the theme's text colour. A chart of several panels cannot stretch;
    given the pixels that the rest of the page takes, it is `scaled` to the room that is left.
    """
    slug, drawn = _slug(name), st.session_state.setdefault("drawn", [])
    # A chart that fills in is drawn many times a run.
    again = f"-{drawn.count(slug)}" if slug in drawn else ""
    drawn.append(slug)
    text, paper = ("#E6EAF0", "#10151C") if st.context.theme.type == "dark" else (theme.INK, "#FFFFFF")
    ink = {"ink": {"color": text}, "halo": {"stroke": paper}}
    told = [*caption(), *filter(None, [note])]
    if scaled:
        size = f"width: 100% !important; height: {_rest_of_window(scaled)} !important"
        st.html(
            f"<style>.st-key-chart-{slug} :is(.vega-embed, .chart-wrapper, svg.marks) {{ {size} }}</style>"
        )
    with st.container(key=f"chart-{slug}{again}", height=options.get("height", "content")):
        spec = export.spec(picture)
        spec["config"] = spec.get("config", {}) | {"style": ink, "mark": {"tooltip": False}}
        event = st.vega_lite_chart(spec, **{"width": "stretch", "alt": name.capitalize(), **options})
        with st.popover(
            "Picture",
            icon=":material/download:",
            type="tertiary",
            key=f"save-{slug}{again}",
            on_change="ignore",
        ):
            for kind, draw in (("png", export.png), ("svg", export.svg)):
                st.download_button(
                    f"Download {kind.upper()}",
                    partial(draw, picture, told),
                    f"{slug}.{kind}",
                    on_click="ignore",
                    type="tertiary",
                    key=f"{kind}-{slug}{again}",
                    disabled=background.is_draft(),
                )
    return event


def down_to_the_edge(name: str, above: int, **options: Any) -> Any:
    """A container that ends where the window does, given the pixels `above` it. Its contents can stretch."""
    height = f"height: {_rest_of_window(above)} !important; flex: none !important"
    st.html(f"<style>div:has(> .st-key-fill-{name}), .st-key-fill-{name} {{ {height} }}</style>")
    return st.container(key=f"fill-{name}", height=400, **{"border": False, **options})


def _rest_of_window(taken: int) -> str:
    """In rem, so that it still holds in the larger type of presenting."""
    return f"max(12rem, 100vh - {(taken + 22) / 15:.2f}rem)"


def table(
    frame: Any,
    columns: dict[str, Any] | None = None,
    private: str = "",
    shaded: Any = None,
    **options: Any,
) -> Any:
    """A DataFrame or a Styler under these `columns` configurations, with the lines in `shaded` marked.

    A table of clients' ids or text is given a name as `private`; see `client_text`.
    """
    for name, column in (columns or {}).items():  # Streamlit cuts a number off at its step
        if isinstance(column, dict) and (step := column["type_config"].get("step")):
            frame = frame.astype({name: float}).round({name: round(-math.log10(step))})
    if shaded is not None:
        shade = {"background-color": f"{theme.LEGIT}2e"}
        frame = frame.style.set_properties(pd.IndexSlice[shaded, :], **shade)
        frame = frame.format(precision=0, thousands=",")
    height = "stretch" if options.get("height") == "stretch" else "content"
    place = client_text(private, height=height) if private else st
    usual = {"hide_index": True, "row_height": 28, "placeholder": ""}
    return place.dataframe(frame, column_config=columns, **usual | options)


def percent_column(label: str | None = None) -> Any:
    """A table's column of shares, to a tenth of a percent."""
    return st.column_config.NumberColumn(label, format="percent", step=0.001)


def count_column(label: str | None = None, **options: Any) -> Any:
    return st.column_config.NumberColumn(label, format="localized", **options)


def bar_column(label: str | None, colour: str, width: int, form: str = "%.0f%%", **options: Any) -> Any:
    """A table's column of bars, for numbers from 0 to 100."""
    return st.column_config.ProgressColumn(
        label, format=form, min_value=0, max_value=100, color=colour, width=width, **options
    )


def heading(name: str) -> str:
    """One of our own column names, as a table's heading: n_requests is Requests."""
    return name if "/" in name else name.removeprefix("n_").replace("_", " ").capitalize()


def client_text(name: str, **options: Any) -> Any:
    """A container for clients' ids and text, which presenting hides unless they are asked for."""
    return st.container(key=f"private-{name}", **options)


def download_table(frame: Any, name: str, label: str = "Download CSV") -> None:
    """A CSV download that is built only when clicked.

    `frame` is a DataFrame, or a function that returns one.
    """
    slug = _slug(name)
    elements.download(
        label,
        lambda: csv_bytes(frame() if callable(frame) else frame),
        f"{slug}.csv",
        mime="text/csv",
        key=f"csv-{slug}",
        disabled=background.is_draft(),
    )


def footer(note: str, frame: Any, name: str) -> None:
    """The line under a table: a note, and the table's download."""
    with elements.row():
        say(note, muted=True)
        download_table(frame, name)


def results_table(results: pd.DataFrame) -> None:
    """A comparison table, with the best value of each measure marked."""
    shown = evidence.with_intervals(results)
    if "F1, 95% interval" in shown:
        shown.insert(list(shown).index("F1") + 1, "F1, 95% interval", shown.pop("F1, 95% interval"))
    if "Note" in shown:
        notes = shown.pop("Note").fillna("")
        shown = shown.assign(Note=notes) if notes.any() else shown
    formats = {name: partial(evidence.cell, name) for name in shown.select_dtypes("number")}
    marked = [name for name in (*evidence.SHARES, "MCC") if name in shown]
    best = "background-color: rgba(0,158,115,0.2); font-weight: 700"
    table(shown.style.format(formats).highlight_max(marked, props=best), row_height=32)


def filling_table(name: str, compute: Callable[..., pd.DataFrame], *arguments: Any) -> None:
    """A comparison table that fills in as a worker computes it."""
    results = background.call(f"Comparing {name}", compute, *arguments, partial=results_table)
    results_table(results)
    download_table(results, name)


def requested(label: str, about: str) -> bool:
    """A button that stays pressed for as long as `about` is the same."""
    if st.session_state.get(f"asked-{label}") != about:
        st.button(label, type="primary", on_click=st.session_state.update, args=({f"asked-{label}": about},))
    return st.session_state.get(f"asked-{label}") == about


def sample_note(study: Study) -> None:
    if len(study.folds) > MOST_ROWS:
        say(f"Computed on a random sample of {MOST_ROWS:,} of the {len(study.folds):,} clients.", muted=True)


def confusion(counts: Confusion) -> None:
    """Counts, and each as a share of its true class."""
    cells = []
    for name, outcome, _, row, colour in CELLS:
        share = ratio(
            getattr(counts, name), counts.tp + counts.fn if row == "Fraud" else counts.fp + counts.tn
        )
        shade = f"background:{colour}{int(24 + 100 * share):02x}"
        words = f"<b>{getattr(counts, name):,}</b><small>{outcome} · {share:.1%}</small>"
        cells.append(f'<td style="{shade}">{words}</td>')
    st.html(
        '<table class="fl-matrix"><tr><th class="fl-corner"></th>'
        "<th>Flagged</th><th>Not flagged</th></tr>"
        f"<tr><th>Fraud</th>{''.join(cells[:2])}</tr><tr><th>Legitimate</th>{''.join(cells[2:])}</tr></table>"
    )


def rates(counts: Confusion, **more: str) -> None:
    shares = {"Precision": counts.precision, "Recall": counts.recall, "F1": counts.f1}
    figures({name: f"{share:.1%}" for name, share in shares.items()} | {"MCC": f"{counts.mcc:.3f}"} | more)


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).strip("-")

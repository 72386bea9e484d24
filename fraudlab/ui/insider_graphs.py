"""The Insider page's view of activity graphs."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from fraudlab.charts import graphs
from fraudlab.insider.graphs import files
from fraudlab.insider.graphs.anomalies import Anomaly, Report
from fraudlab.insider.graphs.options import RANGES, Options
from fraudlab.insider.graphs.sample import SAMPLE_GRAPH
from fraudlab.insider.graphs.sessions import Columns
from fraudlab.ui import background, session, widgets
from fraudlab.ui.shell import guard
from fraudlab.ui.text import figures, literal, say

METHODS = {
    "all": "Any difference",
    "mdl": "Something changed (MDL)",
    "p": "Something added (P)",
    "mps": "Something missing (MPS)",
    "ensemble": "Vote of recent models (ensemble)",
}
MODES = {"consensus": "Consensus", "synthetic": "Boost on planted edits", "feedback": "Boost on my verdicts"}
KINDS = {"mdl": "Changed", "p": "Added", "mps": "Missing"}
LISTED = 1_000


def show() -> None:
    left, right = st.columns([1, 3.3], gap="medium")
    with left, st.container(key="controls-graphs"):
        path = _upload("Graph (.g, JSON) or event table", "file") or SAMPLE_GRAPH
        if path == SAMPLE_GRAPH:
            say("Showing 600 synthetic API sessions, nine of them with a planted anomaly.", muted=True)
        options = _options()
        verdicts = _upload("Verdicts: example, label", "verdicts") if options.mode == "feedback" else None
        columns = _columns(path) if files.kind_of(path) == "table" else Columns()
    with right, guard():
        report = background.call("Reading the graph", files.analyse_file, path, options, columns, verdicts)
        _headline(report)
        if report.anomalies:
            _anomalies(report, key=f"graphs-row-{hash((path, options, columns, verdicts))}")
        _patterns(report)


def _kept(name: str) -> dict[str, Any]:
    return {"key": f"graphs-{name}", "persist_state": "session"}


def _upload(label: str, name: str) -> Path | None:
    """The uploaded file, which outlives a visit to another page, where the uploader is emptied."""
    key, state = f"graphs-{name}", st.session_state

    def keep() -> None:
        state[f"{key}-path"] = state[key] and session.keep_upload(state[key])

    file = st.file_uploader(label, key=key, on_change=keep)
    path = state.get(f"{key}-path")
    if path and not file:
        st.button(f"Close {literal(path.name)}", on_click=state.pop, args=(f"{key}-path",), type="tertiary")
    return path


def _options() -> Options:
    chosen: dict[str, Any] = {"jobs": 1}  # workers of a worker would outlive a cancelled job
    chosen["method"] = st.selectbox(
        "Look for", list(METHODS), format_func=METHODS.__getitem__, **_kept("method")
    )
    if chosen["method"] == "ensemble":
        chosen["mode"] = st.selectbox(
            "Combine by", list(MODES), format_func=MODES.__getitem__, **_kept("mode")
        )
        _number(chosen, "partitions", "Chunks", "0 chooses a number that suits the input.")
        _number(chosen, "models", "Models kept")
    else:
        _number(chosen, "partitions", "Partitions", "Two or more follow the examples as a stream (PLADS).")
        if chosen["partitions"] > 1:
            _number(chosen, "window", "Partitions in the window")
    with st.expander("Search and thresholds"):
        for name, label in (
            ("mdl_threshold", "Share that may change"),
            ("mps_threshold", "Share that may be missing"),
        ):
            chosen[name] = st.slider(
                label, 0.05, 0.6, getattr(Options, name), 0.05, format="percent", **_kept(name)
            )
        _number(chosen, "patterns", "Normal patterns, at most")
        _number(chosen, "max_vertices", "Vertices in a pattern, at most")
        _number(chosen, "beam", "Beam width")
        _number(chosen, "limit", "Search budget, in expansions")
        if chosen["method"] != "ensemble":
            chosen["numeric"] = st.checkbox("Outlying numbers are stranger", **_kept("numeric"))
    return Options(**chosen)


def _number(chosen: dict[str, Any], name: str, label: str, tip: str | None = None) -> None:
    low, high = map(int, RANGES[name])
    chosen[name] = st.number_input(label, low, high, getattr(Options, name), help=tip, **_kept(name))


def _columns(path: Path) -> Columns:
    from fraudlab.data.reading import read_chunks

    names = list(next(read_chunks(path, rows=1, text=True)).columns)
    with st.expander("Columns"):
        chosen = {
            field.name: st.selectbox(
                field.name.capitalize(),
                names if field.name in ("user", "action") else [*names, ""],
                index=None,
                format_func=lambda name: name or "(none)",
                placeholder="(none)" if field.name == "role" else "Found by its usual name",
                **_kept(f"column-{field.name}"),
            )
            for field in fields(Columns)
        }
    return Columns(**chosen)


def _headline(report: Report) -> None:
    odd = len({anomaly.example.name for anomaly in report.anomalies if report.stands_out(anomaly)})
    figures(
        {
            "Examples": f"{report.examples:,}",
            "Normal patterns": f"{len(report.patterns):,}",
            "Examples flagged" if report.voted else "Examples with a rare difference": f"{odd:,}",
            "Differences of any kind": f"{len(report.anomalies):,}",
        }
    )
    for note in report.notes:
        say(note, muted=True)
    if report.patterns and not report.anomalies:
        st.info("Nothing is a near copy of a normal pattern. Try another method, or raise the thresholds.")


def _anomalies(report: Report, key: str) -> None:
    listed = (report.anomalies if report.voted else sorted(report.anomalies, key=lambda a: a.seen))[:LISTED]
    picture, table = st.container(), st.container()
    event = table.dataframe(
        pd.DataFrame(map(_row, listed)),
        hide_index=True,
        height=38 + 35 * min(len(listed), 5),
        key=key,
        on_select="rerun",
        selection_mode="single-row-required",
        column_config={
            "Score": st.column_config.NumberColumn(
                width=80,
                format="percent" if report.voted else "%.3g",
                help="Higher is stranger." if report.voted else "Lower is stranger, within each kind.",
            ),
            "Seen": st.column_config.NumberColumn(
                width=60, format="localized", help="How often this difference occurs."
            ),
            "Kind": st.column_config.TextColumn(width=80),
            "Difference": st.column_config.TextColumn(width=640),
        },
    )
    anomaly = listed[next(iter(event.selection.rows), 0)]
    with picture:
        say(_sentence(anomaly, report.voted))
        widgets.chart(graphs.comparison(anomaly), "graph anomaly")
    with table.container(horizontal=True, vertical_alignment="center"):
        part = f"The first {LISTED:,}, rarest" if len(report.anomalies) > LISTED else "Rarest"
        say(f"{part} first. Select a row to draw it.", muted=True)
        widgets.download_table(lambda: _frame(report), "graph anomalies")


def _frame(report: Report) -> pd.DataFrame:
    header, rows = report.table()
    return pd.DataFrame(rows, columns=header)


def _row(anomaly: Anomaly) -> dict[str, Any]:
    row = {"Example": anomaly.example.name, "Kind": KINDS[anomaly.finding.method], "Seen": anomaly.seen}
    flag = {"Flagged": anomaly.flagged} if anomaly.method == "ensemble" else {}
    return {**row, "Score": anomaly.score, **flag, "Difference": anomaly.difference}


def _sentence(anomaly: Anomaly, voted: bool) -> str:
    what = {
        "mdl": "changes the part in orange",
        "p": "adds the part in orange",
        "mps": "lacks the dashed part",
    }[anomaly.finding.method]
    times = {1: "only once"}.get(anomaly.seen, f"{anomaly.seen:,} times")
    often = f"occurs {times}{' in an earlier chunk' * voted}" if anomaly.seen else "is new to a model"
    return f"Example {anomaly.example.name} follows a normal pattern but {what}. That difference {often}."


def _patterns(report: Report) -> None:
    if not report.patterns:
        return
    with st.expander(
        "What counts as normal?", expanded=not report.anomalies, key="graphs-normal", on_change="rerun"
    ) as box:
        for number, normal in enumerate(report.patterns[:20] if box.open else ()):
            if number % 2 == 0:
                pair = st.columns(2)
            with pair[number % 2]:
                title = f"Pattern {number + 1}: {normal.instances:,} instances, value {normal.value:.2f}"
                widgets.chart(graphs.pattern(normal.graph, title), f"normal pattern {number + 1}")

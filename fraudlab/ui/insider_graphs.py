"""The Insider page's view of activity graphs."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from fraudlab.charts import graphs
from fraudlab.data.reading import read_chunks
from fraudlab.insider.graphs import files
from fraudlab.insider.graphs.anomalies import Anomaly, Report
from fraudlab.insider.graphs.options import RANGES, Options
from fraudlab.insider.graphs.sample import SAMPLE_GRAPH
from fraudlab.insider.graphs.sessions import Columns
from fraudlab.runtime.digest import digest
from fraudlab.ui import background, widgets
from fraudlab.ui.saved import Saved
from fraudlab.ui.shell import guard
from fraudlab.ui.text import figures, say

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
    saved = Saved("insider")
    left, right = st.columns([1, 3.3], gap="medium")
    with left, st.container(key="controls-graphs"):
        path = saved.upload("graph", "Graph (.g, JSON) or event table") or SAMPLE_GRAPH
        if path == SAMPLE_GRAPH:
            say("Showing 600 synthetic API sessions, nine of them with a planted anomaly.", muted=True)
        options = _options(saved)
        learns = options.mode == "feedback"
        verdicts = saved.upload("graph-verdicts", "Verdicts: example, label") if learns else None
        columns = _columns(saved, path) if files.kind_of(path) == "table" else Columns()
    with right, widgets.down_to_the_edge("graphs", 98), guard():
        report = background.call("Reading the graph", files.analyse_file, path, options, columns, verdicts)
        _headline(report)
        if report.anomalies:
            _anomalies(report, key=f"graphs-row-{hash((path, options, columns, verdicts))}")
        _patterns(report)


def _options(saved: Saved) -> Options:
    chosen: dict[str, Any] = {"jobs": 1}  # workers of a worker would outlive a cancelled job

    def control(widget: Any, name: str, label: str, *bounds: float, **options: Any) -> None:
        default = getattr(Options, name)
        chosen[name] = saved.widget(widget, f"graph-{name}", label, *bounds, default=default, **options)

    def number(name: str, label: str, tip: str | None = None) -> None:
        control(st.number_input, name, label, *map(int, RANGES[name]), help=tip)

    chosen["method"] = saved.choice("graph-method", "Look for", METHODS)
    if chosen["method"] == "ensemble":
        chosen["mode"] = saved.choice("graph-mode", "Combine by", MODES)
        number("partitions", "Chunks", "0 chooses a number that suits the input.")
        number("models", "Models kept")
    else:
        number("partitions", "Partitions", "Two or more follow the examples as a stream (PLADS).")
        if chosen["partitions"] > 1:
            number("window", "Partitions in the window")
    with st.expander("Search and thresholds"):
        for name, words in (("mdl_threshold", "change"), ("mps_threshold", "be missing")):
            control(st.slider, name, f"Share that may {words}", 0.05, 0.6, step=0.05, format="percent")
        number("patterns", "Normal patterns, at most")
        number("max_vertices", "Vertices in a pattern, at most")
        number("beam", "Beam width")
        number("limit", "Search budget, in expansions")
        if chosen["method"] != "ensemble":
            control(st.checkbox, "numeric", "Outlying numbers are stranger")
    return Options(**chosen)


def _columns(saved: Saved, path: Path) -> Columns:
    names = list(next(read_chunks(path, rows=1, text=True)).columns)
    with st.expander("Columns"):
        chosen = {
            field.name: saved.widget(
                st.selectbox,
                f"graph-{field.name}-{digest(path)}",
                f"{field.name.capitalize()} column",
                names if field.name in ("user", "action") else [*names, ""],
                index=None,
                format_func=lambda name: name or "(none)",
                placeholder="(none)" if field.name == "role" else "Found by its usual name",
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
    picture, table = st.container(), st.container(height="stretch")
    column = st.column_config
    config = {
        "Score": column.NumberColumn(
            width=80,
            format="percent" if report.voted else "%.3g",
            help="Higher is stranger." if report.voted else "Lower is stranger, within each kind.",
        ),
        "Seen": widgets.count_column(width=60, help="How often this difference occurs."),
        "Kind": column.TextColumn(width=80),
        "Difference": column.TextColumn(width=640),
    }
    with table:
        event = widgets.table(
            pd.DataFrame(map(_row, listed)), config, "anomalies", key=key, **widgets.ONE_ROW
        )
    anomaly = listed[next(iter(event.selection.rows), 0)]
    with picture:
        say(_sentence(anomaly, report.voted))
        widgets.chart(graphs.comparison(anomaly), "graph anomaly")
    part = f"The first {LISTED:,}, rarest" if len(report.anomalies) > LISTED else "Rarest"
    with table:
        widgets.footer(f"{part} first. Select a row to draw it.", lambda: _frame(report), "graph anomalies")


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

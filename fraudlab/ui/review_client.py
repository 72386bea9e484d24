"""A list of clients, and beside it the one that is open."""

import html

import numpy as np
import pandas as pd
import streamlit as st

from fraudlab.charts import theme
from fraudlab.clusters.traits import shorten
from fraudlab.data.client_keys import ClientKeys
from fraudlab.data.standing import VERDICTS, Standing, reopened
from fraudlab.features.inputs import joined_text
from fraudlab.review import queue as review
from fraudlab.review import search
from fraudlab.review.listing import LABELS, VERDICT_NAMES, listing
from fraudlab.study import Study
from fraudlab.ui import background, review_verdicts, widgets
from fraudlab.ui.text import say
from fraudlab.workspace import verdicts

LISTED = 500
_PILL = "border-radius:1rem;padding:0.1rem 0.6rem;font-size:0.82rem"
_COLOURS = {"fraud": theme.FRAUD, "legitimate": theme.LEGIT, "unsure": theme.YELLOW}


def browse(
    study: Study,
    now: Standing,
    rows: np.ndarray,
    name: str,
    about: str = "",
    why: list[str] | None = None,
    above: int = 198,
) -> None:
    """`rows` in order. A judged client leaves a work list, so the same line then opens the next one.

    Given `why` each was chosen, no score is shown, so that the verdict is the reviewer's own.
    """
    left, right = widgets.client_text(name).columns(2, gap="small")
    shown, scored = rows[:LISTED], why is None
    with left, widgets.down_to_the_edge("list", above):
        frame = _summary(study, now, shown, scored)
        if why is not None:
            frame = frame.drop(columns="Label", errors="ignore").assign(Reasons=why[:LISTED])
        line = open_line(frame, f"list-{name}-{study.identity}-{about}", _config(study))
        cut = (
            f" Showing {LISTED} of {len(rows):,}; the download holds them all." if len(rows) > LISTED else ""
        )
        widgets.footer(
            f"Click a client to open it.{cut}",
            lambda: review.export(study, rows, now) if scored else listing(study, rows, now, why=why),
            name,
        )
    with right, widgets.down_to_the_edge("client", above, border=True):
        reasons = review.reasons(study, shown[[line]])[0] if why is None else why[line]
        if again := reopened(study.table, now).get(shown[line]):
            reasons = f"{again}; {reasons}"
        _card(study, now, int(shown[line]), reasons, name, scored)


def _summary(study: Study, now: Standing, rows: np.ndarray, scored: bool) -> pd.DataFrame:
    table, columns = study.table, study.roles.text[:1]
    found = {
        "Client": table.ids[rows],
        "Text": joined_text(table.frame[list(columns)].iloc[rows], columns).str[:200].array
        if columns
        else "",
        "Score": 100 * review.scores(study)[rows] if scored else "",
        "Label": LABELS[table.labels[rows]],
        "Verdict": VERDICT_NAMES[now.codes[rows]],
    }
    frame = pd.DataFrame(found)
    return frame.drop(columns=[name for name in frame.columns[1:] if (frame[name] == "").all()])


def _config(study: Study) -> dict:
    column = st.column_config
    return {
        "Client": column.TextColumn("Client" if study.roles.id else "Row", width=78),
        "Text": column.TextColumn((*study.roles.text, "")[0][:40].capitalize(), width=140),
        "Score": widgets.bar_column("Unusual", theme.ACCENT, 100, "%.0f")
        if study.shortage
        else widgets.bar_column("Score", theme.FRAUD, 100),
        "Label": column.TextColumn(width=76),
        "Verdict": column.TextColumn(width=76),
        "Reasons": column.TextColumn("Why", width=360),
    }


def open_line(frame: pd.DataFrame, key: str, config: dict) -> int:
    """Draw the list, and return the line that is open."""
    lines = st.session_state.setdefault("open-lines", {})
    line = min(lines.get(key, 0), len(frame) - 1)

    def opened() -> None:
        lines.update((key, cell[0]) for cell in st.session_state[key].selection.cells)

    widgets.table(
        frame,
        config,
        shaded=[line],
        height="stretch",
        row_height=30,
        key=key,
        on_select=opened,
        selection_mode="single-cell",
    )
    return line


def _card(study: Study, now: Standing, row: int, reasons: str, source: str, scored: bool) -> None:
    st.html(_heading(study, now, row, scored) + _reasons(reasons, 4 if scored else 1))
    review_verdicts.buttons(study, np.array([row]), source, "client", keys=True)
    own, near, past = st.tabs(
        ["Values", "Nearest neighbours", "History"], key="client-tab", on_change="rerun", height="stretch"
    )
    if own.open:
        values, column = review.values(study, row), st.column_config
        rank = widgets.bar_column("Percentile", theme.NEUTRAL, 90, "%.0f")
        config = {"Column": column.TextColumn(width=150), "Value": column.TextColumn(width=190), "Rank": rank}
        with own:
            widgets.table(values.assign(Rank=100 * values["Rank"]), config, height="stretch")
    if near.open:
        with near:
            mapped = background.ready("placement", "map_sample", "map_inputs", study=study)
            found = _summary(study, now, search.neighbours(mapped, row), scored)
            widgets.table(found, _config(study), height="stretch")
    if past.open:
        with past:
            _history(now, ClientKeys.of(study.table).keys[row])


def _heading(study: Study, now: Standing, row: int, scored: bool) -> str:
    table = study.table
    label, texts = LABELS[table.labels[row]], [table.frame[c].iloc[row] for c in study.roles.text[:2]]
    badges = [(f"Labelled {label}" if label else "Unlabelled", _COLOURS.get(label, theme.NEUTRAL))]
    if scored and not study.shortage:
        flagged = study.decision.flagged[row]
        words = f"{'Flagged' if flagged else 'Not flagged'}, {review.scores(study)[row]:.0%}"
        badges.insert(0, (words, theme.FRAUD if flagged else theme.NEUTRAL))
    if now.codes[row] >= 0:
        badges.append((f"Verdict: {VERDICTS[now.codes[row]]}", _COLOURS[VERDICTS[now.codes[row]]]))
    pills = "".join(f'<span style="background:{colour}33;{_PILL}">{text}</span>' for text, colour in badges)
    who = html.escape(f"{'Client' if table.roles.id else 'Row'} {shorten(table.ids[row], 40)}")
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:0.4rem;align-items:center;margin-bottom:0.2rem">'
        f'<b class="fl-say" style="font-size:1.15rem;margin-right:auto">{who}</b>{pills}</div>'
        f'<p class="fl-muted">{html.escape(shorten(" · ".join(filter(None, texts)), 160))}</p>'
    )


def _reasons(reasons: str, lines: int) -> str:
    items = "".join(f'<li style="margin:0">{html.escape(reason)}</li>' for reason in reasons.split("; "))
    return f'<ul class="fl-say fl-reasons" style="min-height:{1.35 * lines}rem">{items}</ul>'


def _history(now: Standing, key: str) -> None:
    past = verdicts.history(now, key)
    for entry in past.head(20).itertuples():
        verdict = entry.verdict.capitalize() + (" (undone)" if pd.notna(entry.undone_at) else "")
        parts = (f"{entry.at[:16].replace('T', ' ')} UTC", entry.reviewer, verdict, entry.note)
        say(" · ".join(filter(None, parts)))
    if past.empty:
        say("This client has had no verdict.", muted=True)

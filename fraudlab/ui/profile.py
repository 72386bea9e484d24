"""A group of clients: what they have in common, who they are, their rule, and a verdict on them all."""

import html
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from fraudlab.charts import profile as charts
from fraudlab.charts import theme
from fraudlab.charts.sharing import sharing as sharing_chart
from fraudlab.clusters import rules
from fraudlab.clusters.creation import MOST_IDS
from fraudlab.clusters.profile import Profile, describe
from fraudlab.clusters.rings import sharing
from fraudlab.data.splits import thin
from fraudlab.review.listing import listing
from fraudlab.runtime.cache import kept
from fraudlab.runtime.digest import digest
from fraudlab.study import Study
from fraudlab.ui import background, elements, review_verdicts, session, shell, widgets
from fraudlab.ui.followup_campaigns import follow_button
from fraudlab.ui.text import figures, say, subject

LISTED = 1_000
KEY = "Purple is this group; grey is all clients."
_GAP = 'style="margin:0.3rem 0"'


def show(study: Study, rows: np.ndarray, title: str, receipt: bool = True, evidence: object = None) -> None:
    """Draw the profile of these table rows in one column; without `receipt` the page offers the undo."""
    study = background.ready("rings", "traces", study=study)
    about = digest(*map(study.key, ("table", "roles", "labels", "map_sample", "rings")), rows)
    found = kept("profile", about, lambda: describe(study, rows))
    left_out = st.session_state.setdefault(f"taken-out-{digest(study.key('table'), rows)}", [])
    subject(title)
    with st.container(border=True, key="profile", height="stretch"):
        marked = np.setdiff1d(rows, left_out)
        with elements.row(key="profile-title"):
            st.html(f'<p class="fl-say"><b>{html.escape(title)}</b></p>')
            if study.roles.id and len(marked) > 2:
                follow_button(study, marked, title)
        with shell.guard():
            say(_census(study, found, rows), muted=True)
        prompt = f"Mark {len(marked):,}" if left_out else "Mark all" if len(rows) > 1 else "Mark it"
        review_verdicts.buttons(study, marked, f"Group: {title}", "group", prompt)
        with st.container():
            if receipt:
                review_verdicts.receipt(study, f"Group: {title}")
        drawers = {
            "In common": lambda: _common(study, found, evidence),
            "Differences": lambda: _apart(found),
            "Links": lambda: _sharing(study, rows),
            "Clients": lambda: _clients(study, rows, left_out),
            "Rule": lambda: _rule(study, rows, about),
        }
        shell.tabs(drawers, "profile-tab")


def _census(study: Study, found: Profile, rows: np.ndarray) -> str:
    parts = [f"{found.size:,} of {len(study.labels):,} clients."]
    if found.labelled:
        parts.append(f"{found.fraud:,} of its {found.labelled:,} labelled training clients are fraud.")
    if judged := np.count_nonzero(session.verdicts(study).of_row[rows]):
        parts.append(f"{judged:,} with a verdict.")
    if found.sampled:
        parts.append(f"Text and values are read from a sample of {found.sampled:,}.")
    return " ".join(parts)


def _common(study: Study, found: Profile, evidence: object) -> None:
    headline, *findings = map(html.escape, found.sentences(session.quoting()))
    if isinstance(evidence, str):
        headline = html.escape(f"A ring: {evidence}")
    items = "".join(f'<li style="margin:0.15rem 0">{finding}</li>' for finding in findings)
    st.html(f'<p class="fl-say">{headline}</p><ul class="fl-say" {_GAP}>{items}</ul>')
    if found.timeline:
        when = "When they were created." if found.timeline.bursty else found.timeline.sentence()
        say(f"{when} {KEY}", muted=True)
        widgets.chart(charts.timeline(found.timeline), "creation timeline", f"{when} {KEY}")
    with widgets.client_text("common"):
        _repeats(found)
        if words := found.of_kind("word"):
            say(note := "Distinctive words, by the share of clients that use them.", muted=True)
            widgets.chart(charts.words(words), "distinctive words", f"{note} {KEY}")
        _runs(study, found)
        say("Typical members", muted=True)
        _table(listing(study, found.typical, session.verdicts(study)))


def _repeats(found: Profile) -> None:
    shared = found.of_kind("template", "value", "blank")
    if not shared:
        return
    say("Repeated text and values; # stands for any number.", muted=True)
    rows = [(s.column, s.value or "(blank)", 100 * s.share, 100 * s.overall) for s in shared]
    config = {
        "Column": st.column_config.TextColumn(width=80),
        "Value": st.column_config.TextColumn(width=130),
        "This group": widgets.bar_column(None, theme.ACCENT, 80),
        "All clients": st.column_config.NumberColumn(format="%.1f%%", width=70),
    }
    widgets.table(pd.DataFrame(rows, columns=list(config)), config)


def _runs(study: Study, found: Profile) -> None:
    if found.runs:
        spans = "; ".join(f"{run.first} to {run.last} ({run.clients:,})" for run in found.runs[:4])
        more = f"; and {len(found.runs) - 4:,} more" if len(found.runs) > 4 else ""
        say(f"Runs of nearly consecutive ids: {spans}{more}.", muted=True)
    elif study.roles.id:
        large = f"Runs of ids are looked for in groups of up to {MOST_IDS:,}."
        say(large if found.runs is None else "There is no run of nearly consecutive ids.", muted=True)


def _apart(found: Profile) -> None:
    if not found.contrasts:
        say("No numeric column sets these clients apart by more than chance would.")
        return
    say(f"The columns that differ most come first. {KEY}")
    for at, contrast in enumerate(found.contrasts, 1):
        widgets.chart(charts.distribution(contrast), f"distribution {at}", KEY)


def _sharing(study: Study, rows: np.ndarray) -> None:
    rings = study.rings.among(rows)[0][:3]
    for ring, sentence in zip(rings, study.rings.sentences(rings), strict=True):
        say(f"Ring {ring}, {sentence}")
    if (held := sharing(study, rows)).empty:
        more = "" if study.settings.links else " Links, which the Data page takes, would show more."
        say(f"No two of these clients share a rare value.{more}", muted=True)
        return
    note = f"{held['row'].nunique():,} of the clients, each joined to the rare values that it shares."
    say(note, muted=True)
    widgets.chart(sharing_chart(held, study.table.ids), "who shares what", note)


def _clients(study: Study, rows: np.ndarray, left_out: list[int]) -> None:
    now, shown = session.verdicts(study), thin(rows, LISTED)
    key = f"members-{digest(study.key('table'), rows)}"

    def take_out() -> None:
        left_out[:] = shown[st.session_state[key].selection.rows].tolist()

    with widgets.client_text("members"):
        _table(
            listing(study, shown, now),
            height=200 if len(shown) > 5 else "auto",
            key=key,
            on_select=take_out,
            selection_mode="multi-row",
            selection_default={"selection": {"rows": np.flatnonzero(np.isin(shown, left_out)).tolist()}},
        )
    sample = f" This is a sample of {len(shown):,}; the download holds all." if len(shown) < len(rows) else ""
    note = f"Tick a client to take it out of the verdict.{sample}"
    widgets.footer(note, lambda: listing(study, rows, now), "group")


def _table(frame: pd.DataFrame, **options: Any) -> None:
    unused = [name for name in frame.columns[1:4] if (frame[name] == "").all()]
    widgets.table(frame.drop(columns=unused), **options)


def _rule(study: Study, rows: np.ndarray, about: str) -> None:
    with st.spinner("Looking for a rule"):
        rule = kept("rule", (about, study.key("sides")), lambda: rules.derive(study, rows))
        tried = kept("backtest", (about, study.key("sides")), lambda: rules.backtest(study, rule, rows))
    with widgets.client_text("rule"):
        items = "".join(f"<li>{html.escape(str(condition))}</li>" for condition in rule.conditions)
        lead = "Flag a client when all of these hold:" if rule.conditions[1:] else "Flag a client when:"
        st.html(f'<p class="fl-say"><b>{lead}</b></p><ol class="fl-say" {_GAP}>{items}</ol>')
    _backtest(tried)
    with widgets.client_text("query"):
        st.code(rule.sql(), "sql", wrap_lines=True)
        with elements.row():
            say(f"It matches {len(tried.matched):,} clients of the whole table.", muted=True)
            elements.download("Download SQL", rule.sql(), "rule.sql", disabled=background.is_draft())
            now = session.verdicts(study)
            widgets.download_table(lambda: listing(study, tried.matched, now), "matches", "Download matches")


def _backtest(tried: rules.Backtest) -> None:
    if not tried.rows:
        say(
            "No client is held out, so this rule is untested; choose another split to backtest it.",
            muted=True,
        )
        return
    counts = tried.counts
    say(f"Backtest on {tried.rows:,} test clients", muted=True)
    labelled = {"Fraud caught": f"{counts.tp:,}", "Wrongly flagged": f"{counts.fp:,}"} if counts.total else {}
    found = f"{tried.members_matched:,} of {tried.members:,}"
    figures(labelled | {"Unlabelled": f"{tried.unlabelled:,}", "Members found": found})
    if counts.fp > counts.tp:
        say("⚠ Most of the labelled clients that it flags are legitimate. Do not block by this rule.")

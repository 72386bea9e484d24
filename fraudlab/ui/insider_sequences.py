"""The command streams view: users by strangeness, one user's scores, one block's commands, and figures."""

import html

import pandas as pd
import streamlit as st

from fraudlab.charts import theme
from fraudlab.charts.curves import roc
from fraudlab.charts.sequences import timeline
from fraudlab.insider.sequences.methods import METHODS
from fraudlab.insider.sequences.sample import SAMPLE_COMMANDS
from fraudlab.insider.sequences.trial import Outcome, Trial, compare, run
from fraudlab.runtime.digest import digest
from fraudlab.ui import background, elements, session, shell, widgets
from fraudlab.ui.insider_sequences_inputs import blocks_key, choose, judge, judged
from fraudlab.ui.text import figures, say

MOST_USERS, MOST_COMMANDS, LONGEST_COMMAND = 5000, 400, 80
_CHIP = "padding:0.05rem 0.4rem;border-radius:0.3rem;font:0.8rem/1.6 monospace;unicode-bidi:isolate"
_CHIPS = "display:flex;flex-wrap:wrap;gap:0.25rem;max-height:6.6rem;overflow:auto"


def show() -> None:
    """Draw the whole view."""
    trial, method, aim = choose()
    outcome = background.call("Scoring the streams", run, trial, method, aim)
    drawers = {
        "Users": lambda: _users(trial, outcome, method),
        "How many masquerades does it find?": lambda: _figures(trial, outcome, method, aim),
    }
    shell.tabs(drawers, "streams-tab")


def _users(trial: Trial, outcome: Outcome, method: str) -> None:
    left, right = st.columns([3, 7], gap="medium")
    with left, widgets.down_to_the_edge("users", 222):
        user = _ranking(trial, outcome, method)
    with right, widgets.down_to_the_edge("blocks", 222):
        _block(trial, outcome, user, _scores(trial, outcome, user))


def _ranking(trial: Trial, outcome: Outcome, method: str) -> str:
    found, users = outcome.detection, outcome.detection.users().head(MOST_USERS)
    name = "Synthetic sample" if trial.file.path == SAMPLE_COMMANDS else trial.file.path.name
    say(f"{name}{', with injected blocks' if trial.injection else ''}: {found.summary()}")
    user = _pick_user(users)
    if found.too_short:
        say(f"Users with no events after the trusted ones, and so no score: {found.too_short:,}.", muted=True)
    if method == "feedback" and not (trial.verdicts is not None and trial.verdicts["label"].any()):
        say("This mode takes the consensus vote until you confirm one of a user's masquerades.", muted=True)
    with st.container(horizontal=True):
        widgets.download_table(outcome.blocks, "block-scores", "Scores")
        if trial.verdicts is not None and len(trial.verdicts):
            widgets.download_table(trial.verdicts, "block-verdicts", "Verdicts")
    return user


def _pick_user(users: pd.DataFrame) -> str:
    """The ranking. The choice stays with its user when new scores reorder the rows."""
    row = int((users["user"] == st.session_state.get("seq-user")).argmax())
    config = {
        "user": "User",
        "flagged": widgets.count_column("Flagged"),
        "peak": st.column_config.NumberColumn("Top score", format="%.2f"),
    }
    key, default = f"seq-users-{digest(users)}", {"selection": {"rows": [row]}}
    picked = widgets.table(
        users[list(config)], config, "users", key=key, selection_default=default, **widgets.ONE_ROW
    )
    st.session_state["seq-user"] = users["user"].iloc[next(iter(picked.selection.rows), row)]
    return st.session_state["seq-user"]


def _scores(trial: Trial, outcome: Outcome, user: str) -> int:
    """Draw the user's scores. Gives the block last clicked, or else their strangest."""
    blocks = outcome.blocks[outcome.blocks["user"] == user]
    key, chosen = f"seq-timeline-{blocks_key(trial)}-{user}", st.session_state.setdefault("seq-chosen", {})
    if clicked := st.session_state.get(key, {}).get("selection", {}).get("pick"):
        chosen[key] = clicked[0]["block"]
    block = int(chosen.get(key, blocks.loc[blocks["score"].idxmax(), "block"]))
    flagged = blocks.loc[blocks["flagged"], "block"]
    count = f"{len(flagged):,} of {len(blocks):,} blocks flagged, from block {flagged.min():,} on"
    who = user if session.quoting() else "This user"
    say(f"{who} has {count if len(flagged) else 'no flagged block'}. Click a block to read it.")
    widgets.chart(timeline(blocks, block), "user-scores", key=key, on_select="rerun", height="stretch")
    return block


def _block(trial: Trial, outcome: Outcome, user: str, block: int) -> None:
    commands, first = outcome.detection.explain(user, block), trial.layout.span(block).start + 1
    say(
        f"Block {block:,} is events {first:,} to {first + len(commands) - 1:,}, of which "
        f"{(commands['used_before'] == 0).sum():,} are new for this user (bold). "
        "The deeper the shade, the stranger the command."
    )
    widgets.client_text("commands").html(
        f'<div class="fl-commands" style="{_CHIPS}">{"".join(_chips(commands))}</div>'
    )
    given = judged(trial)
    with elements.row(key="controls-block"):
        for title, label in (("Confirm a masquerade", 1), ("Clear as their own", 0)):
            active = given.get((user, block)) == label
            if st.button(title, icon=":material/check:" if active else None):
                judge(trial, user, block, None if active else label)
                st.session_state["seq-chosen"][f"seq-timeline-{blocks_key(trial)}-{user}"] = block
                st.rerun()
        say("A verdict changes later blocks only.", muted=True)


def _chips(commands: pd.DataFrame) -> list[str]:
    """The commands in order, repeats folded. A very long block keeps its strangest."""
    stretch = (commands["command"] != commands["command"].shift()).cumsum()
    folded = commands.groupby(stretch).agg(
        command=("command", "first"),
        times=("command", "size"),
        blame=("blame", "mean"),
        used=("used_before", "max"),
    )
    strongest = max(folded["blame"].max(), 1e-9)
    chips = []
    for command, times, blame, used in folded.nlargest(MOST_COMMANDS, "blame").sort_index().to_numpy():
        shade = f"{theme.FRAUD}{int(15 + 135 * blame / strongest):02x}" if blame > 0 else f"{theme.NEUTRAL}22"
        words = command[:LONGEST_COMMAND] + "…" if command[LONGEST_COMMAND:] else command or "(empty)"
        style = f"{_CHIP};background:{shade};font-weight:{400 if used else 700}"
        chips.append(f'<span style="{style}">{html.escape(words)}{f" ×{times}" if times > 1 else ""}</span>')
    return chips


def _figures(trial: Trial, outcome: Outcome, method: str, aim: float) -> None:
    if outcome.problem or not outcome.measure:
        say(outcome.problem or "To find out, add labels under Your files, or use Test by injection.")
    if not outcome.measure:
        return
    own, worded = outcome.measure.own, outcome.measure.worded()
    labels = f"the labels in {trial.labels.name}" if trial.labels and not trial.injection else "the labels"
    say(
        f"At its own threshold it hits {own.tp:,} of {own.tp + own.fn:,} labelled masquerades, and wrongly "
        f"flags {own.fp:,} of {own.fp + own.tn:,} honest blocks. No detector sees {labels}, and blocks "
        "with a verdict are left out."
    )
    measures, (left, right) = {METHODS[method]: outcome.measure}, st.columns([4, 6], gap="medium")
    with right:
        figures({name: worded[name] for name in ("Hits", "False alarms", "Hits at 1.3%", "AUC")})
        if st.toggle("Compare all methods", key="seq-compare", persist_state="session"):
            measures |= background.call("Comparing methods", compare, trial, aim)
            table = pd.DataFrame([{"Method": title, **m.worded()} for title, m in measures.items()])
            widgets.table(table)
            widgets.download_table(table, "masquerade-methods")
        say("Hits at 1.3% are those of the threshold that flags 1.3% of honest blocks.", muted=True)
    curves = {title: measure.curve for title, measure in measures.items()}
    with left:
        widgets.chart(roc(curves, 400), "masquerade-roc")

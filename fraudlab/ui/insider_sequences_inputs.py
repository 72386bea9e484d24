"""The controls of the command streams view: files, blocks, method and injection."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from fraudlab.data.reading import read_chunks, read_table
from fraudlab.insider.sequences import sample
from fraudlab.insider.sequences.injection import Injection
from fraudlab.insider.sequences.labels import block_labels
from fraudlab.insider.sequences.methods import FALSE_ALARMS, METHODS
from fraudlab.insider.sequences.streams import SHORTEST_TRAINING, Layout
from fraudlab.insider.sequences.trial import EventFile, Trial, suggest
from fraudlab.runtime.digest import digest
from fraudlab.ui import background, elements
from fraudlab.ui.saved import Saved
from fraudlab.ui.text import say

FILE_ORDER = "(none: keep the file's order)"


def choose() -> tuple[Trial, str, float]:
    """Draw the row of controls. Gives the trial, the method and the false alarms to aim for."""
    saved = Saved("insider")
    with elements.row("bottom", key="controls-streams"):
        with st.popover("Your files", icon=":material/upload_file:"):
            file, labels, verdicts = _files(saved)
        sizes = st.container(horizontal=True, width="content")
        method = saved.choice("method", "Method", METHODS, width=220)
        aim = saved.widget(
            st.number_input,
            *("aim", "False alarms to aim for (%)", 0.1, 50.0),
            default=100 * FALSE_ALARMS,
            step=0.5,
            format="%.1f",
            width=190,
        )
        with st.popover("Test by injection", icon=":material/science:"):
            injection = _injection(saved)
    with sizes:
        layout = _layout(saved, file)
    trial = Trial(file, layout, labels, injection)
    return replace(trial, verdicts=_verdicts(trial, None if injection else verdicts)), method, aim / 100


def judged(trial: Trial) -> dict[tuple[str, int], int]:
    """The verdicts given on the page, which hold for these very blocks only."""
    given = Saved("insider").get(f"verdicts-{blocks_key(trial)}", [])
    return {(user, block): label for user, block, label in given}


def judge(trial: Trial, user: str, block: int, label: int | None) -> None:
    """Give a block a verdict or, with `None`, take its verdict back."""
    given = judged(trial) | {(user, block): label}
    rows = [[*which, verdict] for which, verdict in given.items() if verdict is not None]
    Saved("insider").set(f"verdicts-{blocks_key(trial)}", rows or None)


def blocks_key(trial: Trial) -> str:
    """Changes whenever a block's number comes to mean other events."""
    return digest(trial.file, trial.layout, trial.injection)


def _files(saved: Saved) -> tuple[EventFile, Path | None, Path | None]:
    path = saved.upload("events", "Events: a user and a command in each row, and perhaps a time and a label")
    place = st.container()
    labels = saved.upload("labels", "Labels to measure with: user, block, label")
    verdicts = saved.upload("verdicts", "Verdicts to learn from: user, block, label")
    with place:
        return _columns(saved, path) if path else EventFile(sample.SAMPLE_COMMANDS), labels, verdicts


def _columns(saved: Saved, path: Path) -> EventFile:
    names = list(next(read_chunks(path, 1, text=True)).columns)
    options = {"User": names, "Command": names, "Time": [*names, FILE_ORDER]}
    select = partial(saved.widget, st.selectbox, index=None, placeholder="By its name")
    with st.container(horizontal=True):
        user, action, time = (
            select(f"{role}-{digest(path)}", f"{role} column", some) for role, some in options.items()
        )
    return EventFile(path, user, action, "" if time == FILE_ORDER else time)


def _layout(saved: Saved, file: EventFile) -> Layout:
    if file.path == sample.SAMPLE_COMMANDS:
        start = Layout(sample.TRAIN, sample.BLOCK)
    else:
        start = background.call("Reading the events", suggest, file)
    number, name = partial(saved.widget, st.number_input, width=170), digest(file)
    train = number(f"train-{name}", "Trusted first events", SHORTEST_TRAINING, default=start.train, step=100)
    return Layout(train, number(f"block-{name}", "Events in a block", 1, 10**6, default=start.block, step=10))


def _injection(saved: Saved) -> Injection | None:
    say("Plant blocks from other users in each stream, and see how many are found.", muted=True)
    on = saved.widget(st.toggle, "inject", "Inject masquerades", default=False)
    slider = partial(saved.widget, st.slider, disabled=not on)
    rate = slider("rate", "Chance that one starts before a block", 1, 50, default=5, format="%d%%")
    run = slider("run", "Mean length in blocks", 1, 10, default=1)
    drift = slider("drift", "Harmless drift, added each eighth of a stream", 0, 12, default=0, format="%d%%")
    outsiders = saved.widget(
        st.number_input, "outsiders", "Users kept out to play the intruders", 0, default=0, disabled=not on
    )
    return Injection(rate / 100, run, drift / 100, outsiders) if on else None


def _verdicts(trial: Trial, path: Path | None) -> pd.DataFrame:
    """The uploaded verdicts, overruled by those given on the page."""
    rows = [] if path is None else block_labels(read_table(path, text=True)).to_numpy().tolist()
    merged = {(user, block): label for user, block, label in rows} | judged(trial)
    return pd.DataFrame([(*key, label) for key, label in merged.items()], columns=["user", "block", "label"])

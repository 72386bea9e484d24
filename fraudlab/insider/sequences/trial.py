"""From files to scores and figures, for the page and the command line alike."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fraudlab.data.reading import read_table
from fraudlab.errors import UserError
from fraudlab.insider.events import to_events
from fraudlab.insider.sequences.block_size import check_block_size
from fraudlab.insider.sequences.detection import Detection, detect
from fraudlab.insider.sequences.injection import Injection, inject
from fraudlab.insider.sequences.labels import Measure, event_labels, labelled, listed_blocks, unmarked
from fraudlab.insider.sequences.methods import METHODS, MODELS
from fraudlab.insider.sequences.streams import SHORTEST_TRAINING, Layout
from fraudlab.runtime.progress import report


@dataclass(frozen=True)
class EventFile:
    """An event table, and its columns where their names are unusual."""

    path: Path
    user: str | None = None
    action: str | None = None
    time: str | None = None

    def read(self) -> pd.DataFrame:
        """The events, with their `label` column if they have one."""
        return to_events(read_table(self.path, text=True), self.user, self.action, self.time, keep=["label"])


@dataclass(frozen=True)
class Trial:
    """Everything but the detector. Labels come from the injection, the labels file or a `label` column."""

    file: EventFile
    layout: Layout
    labels: Path | None = None
    injection: Injection | None = None
    verdicts: pd.DataFrame | None = None

    def events(self) -> pd.DataFrame:
        """The file's events, or with an injection its honest events and the planted ones."""
        events = self.file.read()
        if self.injection is None:
            return events
        return inject(unmarked(events), self.layout.train, self.layout.block, self.injection)

    def score(self, events: pd.DataFrame, method: str, **options: Any) -> Outcome:
        """Detect, and only then look at the labels. Unusable labels cost the figures, not the scores."""
        found = detect(
            events, self.layout.train, self.layout.block, method, verdicts=self.verdicts, **options
        )
        blocks, caveat = found.blocks, ""
        try:
            if self.labels and not self.injection:
                listed = listed_blocks(read_table(self.labels, text=True))
                lengths = pd.Series({user: len(stream.actions) for user, stream in found.streams.items()})
                caveat = check_block_size(listed, lengths, self.layout)
                labels = listed.query("label >= 0")
            elif "label" in events:
                labels = event_labels(events, self.layout)
            else:
                return Outcome(found, blocks)
            blocks = labelled(blocks, labels)
            return Outcome(found, blocks, Measure.of(found.blocks, labels, self.verdicts), caveat)
        except UserError as error:
            return Outcome(found, blocks, problem=str(error))


@dataclass(frozen=True)
class Outcome:
    """`blocks` are the detection's, with any `label`. `problem` says why `measure` is missing or unsure."""

    detection: Detection
    blocks: pd.DataFrame
    measure: Measure | None = None
    problem: str = ""


def run(trial: Trial, method: str, false_alarms: float) -> Outcome:
    """One detector on the trial."""
    return trial.score(trial.events(), method, false_alarms=false_alarms, models=_models(trial.layout))


def compare(trial: Trial, false_alarms: float) -> dict[str, Measure]:
    """Every method that suits the trial, by its title."""
    events, measures = trial.events(), {}
    unsuited = {
        "feedback": trial.verdicts is None or trial.verdicts.empty,
        "synthetic": (events.groupby("user").size() >= trial.layout.train).sum() < 2,
    }
    options = {"false_alarms": false_alarms, "models": _models(trial.layout)}
    for place, (method, title) in enumerate(METHODS.items()):
        report(place / len(METHODS), f"Measuring {title}")
        if unsuited.get(method):
            continue
        if measure := trial.score(events, method, **options).measure:
            measures[title] = measure
    return measures


def _models(layout: Layout) -> int:
    """The page has no control for the number of dictionaries, so a very short training gets fewer."""
    return min(MODELS, layout.train // 2 - 1)


def suggest(file: EventFile) -> Layout:
    """A starting point: train on about a third of the stream that holds the typical event."""
    typical = file.read().groupby("user")["user"].transform("size").median()
    block = 100 if typical >= 6000 else 20 if typical >= 1200 else 10
    return Layout(max(SHORTEST_TRAINING, int(typical / 3 // block) * block), block)

"""Masquerade detection on Schonlau's data: `python benchmarks/masquerades.py DATA_FOLDER [--only PART...]`.

`injected` reads the clean training blocks alone; the default's settings were chosen on such trials.
`sea` and `feedback` use the published labels. `speed` times scikit-learn's naive Bayes beside ours.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

from fraudlab.data.reading import read_table
from fraudlab.insider.events import read_events
from fraudlab.insider.sequences.detection import detect
from fraudlab.insider.sequences.injection import Injection, inject
from fraudlab.insider.sequences.labels import Measure, block_labels, event_labels
from fraudlab.insider.sequences.methods import METHODS
from fraudlab.insider.sequences.streams import Layout, split

TRAIN, BLOCK = 5000, 100
UNSUPERVISED = [method for method in METHODS if method != "feedback"]
ISOLATED, RUNS = {"rate": 0.2}, {"rate": 0.04, "run": 5}
# Name, events kept of each user, training, block, users seen together, injection, methods.
TRIALS = [
    ("Blocks of 100, runs", 5000, 2500, 100, 34, RUNS, ["default", "bayes"]),
    ("Blocks of 100, isolated", 5000, 2500, 100, 34, ISOLATED, ["default", "bayes"]),
    ("Blocks of 10, runs", 2000, 1000, 10, 34, RUNS, ["default", "bayes"]),
    ("Blocks of 10, isolated", 2000, 1000, 10, 34, ISOLATED, UNSUPERVISED),
    ("Blocks of 10, 200 to train", 1200, 200, 10, 34, ISOLATED, ["default", "bayes"]),
    ("Blocks of 200, 200 to train", 2400, 200, 200, 34, ISOLATED, ["default", "bayes"]),
    ("Blocks of 100, one user", 5000, 2500, 100, 1, ISOLATED, ["default", "bayes"]),
    ("Blocks of 10, one user", 2000, 1000, 10, 1, ISOLATED, ["default", "bayes"]),
    ("Blocks of 100, drift", 5000, 2500, 100, 34, {**ISOLATED, "drift": 0.05}, UNSUPERVISED),
]


def show(rows: list[dict[str, str]]) -> None:
    print("\n| " + " | ".join(rows[0]) + " |\n" + "|---" * len(rows[0]) + "|")
    for row in rows:
        print("| " + " | ".join(row.values()) + " |", flush=True)


def injected(events: pd.DataFrame, _: pd.DataFrame) -> None:
    rows = []
    for name, length, train, block, together, plan, methods in TRIALS:
        clean = events.groupby("user").head(length)
        planted = inject(clean, train, block, Injection(outsiders=16, **plan))
        groups = [group for _, group in planted.groupby(pd.factorize(planted["user"])[0] // together)]
        labels = event_labels(planted, Layout(train, block))
        for method in methods:
            blocks = pd.concat(detect(group, train, block, method).blocks for group in groups)
            rows.append({"Trial": name, "Method": f"`{method}`", **Measure.of(blocks, labels).worded()})
    show(rows)


def sea(events: pd.DataFrame, labels: pd.DataFrame) -> None:
    rows = []
    for method in UNSUPERVISED:
        start = time.process_time()
        blocks = detect(events, TRAIN, BLOCK, method).blocks
        seconds = f"{time.process_time() - start:.1f}"
        rows.append({"Method": f"`{method}`", **Measure.of(blocks, labels).worded(), "CPU s": seconds})
    show(rows)


def feedback(events: pd.DataFrame, labels: pd.DataFrame) -> None:
    """An analyst has judged blocks 50-99. Blocks 100-149 are measured."""
    early, late = labels[labels["block"] < 100], labels[labels["block"] >= 100]
    rows = []
    for method, verdicts in [("consensus", None), ("feedback", early), ("default", None), ("default", early)]:
        figures = Measure.of(detect(events, TRAIN, BLOCK, method, verdicts=verdicts).blocks, late).worded()
        rows.append({"Method": f"`{method}`", "Verdicts": "no" if verdicts is None else "yes", **figures})
    show(rows)


def stock_bayes(events: pd.DataFrame) -> pd.DataFrame:
    """Updating naive Bayes the usual way: a MultinomialNB a user, against everyone else's training."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB

    streams, first, rows = split(events), TRAIN // BLOCK, []
    blocks = [block for stream in streams for block in stream.actions.reshape(-1, BLOCK)]
    counts = CountVectorizer(analyzer=list, binary=True).fit_transform(blocks)
    counts = counts.toarray().reshape(len(streams), -1, counts.shape[1])
    totals = counts[:, :first].sum(axis=1)
    for stream, own, total in zip(streams, counts, totals, strict=True):
        model = MultinomialNB(alpha=0.01, fit_prior=False).fit([total, totals.sum(axis=0) - total], [0, 1])
        for number in range(first, len(own)):
            block = own[number : number + 1]
            score = np.diff(model.predict_joint_log_proba(block)).item() / block.sum()
            rows.append((stream.user, number, score, score > 0))
            if score <= 0:
                model.partial_fit(block, [0])
    return pd.DataFrame(rows, columns=["user", "block", "score", "flagged"])


def speed(events: pd.DataFrame, labels: pd.DataFrame) -> None:
    import sklearn.linear_model
    import sklearn.naive_bayes  # noqa: F401 (neither side is timed for its imports)

    rows = []
    for name, work in {
        "scikit-learn `MultinomialNB`, updating": lambda: stock_bayes(events),
        "`bayes`": lambda: detect(events, TRAIN, BLOCK, "bayes").blocks,
        "`default`": lambda: detect(events, TRAIN, BLOCK).blocks,
    }.items():
        start = time.process_time()
        blocks = work()
        seconds, hits = time.process_time() - start, Measure.of(blocks, labels).hits_at(0.013)
        rows.append({"Detector": name, "CPU s": f"{seconds:.2f}", "Hits at 1.3%": f"{hits:.1%}"})
    show(rows)


def main() -> None:
    parts = {part.__name__: part for part in (injected, sea, feedback, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds sea-commands.csv.gz and sea-labels.csv")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    args = parser.parse_args()
    events = read_events(args.folder / "sea-commands.csv.gz")
    labels = block_labels(read_table(args.folder / "sea-labels.csv", text=True))
    for name in args.only:
        parts[name](events, labels)


if __name__ == "__main__":
    main()

"""The report's tables: the methods, and how the result holds up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fraudlab.evaluation import comparison, holdup
from fraudlab.metrics import Confusion, wilson
from fraudlab.report.words import count, percent
from fraudlab.runtime import progress
from fraudlab.study import Study

SHARES = (
    "Accuracy",
    "Precision",
    "Recall",
    "F1",
    "Average precision",
    comparison.AT_REAL_RATE,
    "F1 of clusters alone",
)
FEWEST_FRAUDS = 10  # a slice with fewer is shown, but never named as the weak spot


@dataclass(frozen=True)
class Refits:
    """The tables that need many new fits."""

    classifiers: pd.DataFrame
    spaces: pd.DataFrame
    splits: pd.DataFrame


@dataclass(frozen=True)
class Grid:
    """A table as text. Each row's first `labels` cells name it, and its note goes under it."""

    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    labels: int = 1


def refits(study: Study) -> Refits:
    tables = {
        "Comparing classifiers": comparison.classifier_table,
        "Comparing clustering spaces": comparison.space_table,
        "Refitting under harder splits": holdup.split_table,
    }
    found = []
    for done, (title, compute) in enumerate(tables.items()):
        with progress.step(done / len(tables), title):
            found.append(compute(study))
    return Refits(*found)


def slices(study: Study) -> pd.DataFrame:
    """The same detector, not refitted, on the test clients least like those it learned from.

    The newest clients are no such slice: after a random split, it has learned from their contemporaries.
    """
    roles, frame, test = study.roles, study.table.frame, study.test
    chosen = {"All test clients": test}
    if roles.text:
        text = pd.util.hash_pandas_object(frame[list(roles.text)], index=False)
        chosen["With text unseen in training"] = test & ~text.isin(text[study.train]).to_numpy()
    chosen["Outside every known campaign"] = test & ~study.cluster_flags
    rows = [
        _slice(title, Confusion.of(study.table.labels[mask], study.decision.flagged[mask]))
        for title, mask in chosen.items()
        if mask.any() and (mask is test or not np.array_equal(mask, test))
    ]
    return pd.DataFrame(rows)


def _slice(title: str, c: Confusion) -> dict[str, object]:
    frauds = c.tp + c.fn
    low, high = wilson(c.tp, frauds)
    return {
        "Tested on": title,
        "Clients": c.total,
        "Fraud": frauds,
        "Caught": c.tp,
        "Wrongly flagged": c.fp,
        "Precision": c.precision if c.tp + c.fp else np.nan,
        "Recall": c.recall if frauds else np.nan,
        "Recall low": low if frauds else np.nan,
        "Recall high": high,
    }


def weak_spot(sliced: pd.DataFrame) -> str:
    """The slice on which the least fraud is caught, in a sentence."""
    large = sliced[1:].query("Fraud >= @FEWEST_FRAUDS")
    if large.empty:
        return "Too few test frauds fall in the harder groups below to say where the detector is weakest."
    worst, overall = large.iloc[large["Recall"].argmin()], sliced["Recall"][0]
    if worst["Recall"] >= overall:
        return "The detector catches as large a share of fraud in each harder group below as it does overall."
    return (
        f"The detector is weakest in the group “{worst['Tested on'].lower()}”, where it catches "
        f"{worst['Caught']:,} of {count(worst['Fraud'], 'fraud')} "
        f"({percent(worst['Recall'])}, against {percent(overall)} overall)."
    )


def harder_splits(splits: pd.DataFrame) -> str:
    """What refitting showed, beyond the first split, which is the ordinary one."""
    tested = splits[1:].reindex(columns=["Tested on", "Recall", "Precision"]).dropna()
    return " ".join(
        f"Refitted and tested on {title.lower()}, it catches {percent(recall)} of fraud, "
        f"and {percent(precision)} of its flags are right."
        for title, recall, precision in tested.itertuples(index=False)
    )


def grid(table: pd.DataFrame, labels: int = 1) -> Grid:
    """A comparison table spelled out."""
    shown = with_intervals(table).drop(columns="Note", errors="ignore")
    rows = [[cell(name, value) for name, value in record.items()] for record in shown.to_dict("records")]
    notes = table["Note"].fillna("").tolist() if "Note" in table else [""] * len(table)
    return Grid(list(shown), rows, notes, labels)


def with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """Each pair of bounds, such as "F1 low" and "F1 high", as one column of text."""
    shown = table.copy()
    for name in [column.removesuffix(" low") for column in table if column.endswith(" low")]:
        bounds = zip(shown[f"{name} low"], shown.pop(f"{name} high"), strict=True)
        shown[f"{name} low"] = ["" if pd.isna(low) else f"{low:.1%} – {high:.1%}" for low, high in bounds]
        shown = shown.rename(columns={f"{name} low": f"{name}, 95% interval"})
    return shown


def cell(column: str, value: object) -> str:
    """One cell of a comparison table, as the pages and the report spell it."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    return format(value, ".1%" if column in SHARES else {"MCC": ".3f", "eps": ".3g"}.get(column, ",.0f"))

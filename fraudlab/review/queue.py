"""Whom to review: the queue, and the clients whose labels look wrong. Nothing here is ever trained on."""

import numpy as np
import pandas as pd

from fraudlab.clusters.profile import number, percent
from fraudlab.clusters.traits import index_of
from fraudlab.data.cells import cell_text
from fraudlab.data.standing import Standing, reopened
from fraudlab.models.thresholds import top
from fraudlab.review.listing import listing
from fraudlab.study import Study

REASONS = 3


def scores(study: Study) -> np.ndarray:
    """The chance of fraud or, with too few labels to train on, how unusual each client is."""
    return study.anomaly if study.shortage else study.decision.scores.values


def queue(study: Study, now: Standing, known_fraud: bool = False) -> np.ndarray:
    """The most suspicious clients with no verdict and, unless `known_fraud`, no fraud label.

    Cleared clients whose behaviour has changed much come first.
    """
    priority = study.anomaly if study.shortage else study.decision.priority
    rows = np.flatnonzero((now.codes < 0) & (known_fraud | (study.table.labels != 1)))
    again = reopened(study.table, now).index.to_numpy()
    return np.r_[again, rows[top(priority[rows], study.settings.queue_length)]][: study.settings.queue_length]


def rings(study: Study, now: Standing) -> np.ndarray:
    """The rings still to settle, with the most fraud to find first or, with no detector, the largest."""
    ring, sizes = study.rings.ring + 1, study.rings.sizes
    is_open = still_open(study, now)
    waiting, judged = (np.bincount(ring, which)[1:] for which in (is_open, now.codes >= 0))
    to_find = waiting if study.shortage else np.bincount(ring, is_open * scores(study))[1:]
    found = np.flatnonzero((waiting > 1) & (2 * judged < sizes))
    return found[top(to_find[found], len(found))]


def still_open(study: Study, now: Standing) -> np.ndarray:
    """Whether each client has neither a verdict nor a fraud label."""
    return (now.codes < 0) & (study.table.labels != 1)


def inside_fraud_clusters(study: Study, now: Standing) -> np.ndarray:
    """Clients labelled legitimate in flagged clusters, the highest score first."""
    rows = np.flatnonzero((now.codes < 0) & (study.table.labels == 0) & study.cluster_flags)
    return rows[top(scores(study)[rows], len(rows))]


def doubtful_fraud(study: Study, now: Standing) -> np.ndarray:
    """Clients labelled fraud that score below the fraud rate, outside flagged clusters; the lowest first."""
    score = scores(study)
    rows = np.flatnonzero((now.codes < 0) & (study.table.labels == 1) & _ordinary(study, slice(None)))
    return rows[top(-score[rows], len(rows))]


def reasons(study: Study, rows: np.ndarray) -> list[str]:
    """What raised each score, or why it is low; with no classifier, the most extreme numbers."""
    if study.shortage:
        return _extremes(study, rows)
    found, calm = np.empty(len(rows), object), _ordinary(study, rows)
    found[~calm], found[calm] = study.reasons(rows[~calm]), _reassurances(study, rows[calm])
    return found.tolist()


def _fraud_rate(study: Study) -> float:
    return float(study.labels[study.labelled.rows].mean())


def _ordinary(study: Study, rows: np.ndarray | slice) -> np.ndarray:
    flagged = study.cluster_flags[rows] | study.decision.flagged[rows]
    return (scores(study)[rows] < _fraud_rate(study)) & ~flagged


def _reassurances(study: Study, rows: np.ndarray) -> list[str]:
    cluster, rate = study.clusters.labels[rows], percent(_fraud_rate(study))
    counts = study.clusters.label_counts.seen[cluster + 1, study.folds[rows]]
    return [
        f"it scores {percent(score)}, against a fraud rate of {rate}; "
        + (
            f"its cluster is {fraud / (honest + fraud):.0%} fraud"
            if c >= 0 and honest + fraud
            else "it is in no labelled cluster"
        )
        for score, c, (honest, fraud) in zip(scores(study)[rows], cluster, counts, strict=True)
    ]


def _extremes(study: Study, rows: np.ndarray) -> list[str]:
    values, typical, rank = standings(study, rows)
    rarity = np.nan_to_num(np.abs(rank - 0.5))
    return [
        "; ".join(
            f"{values.columns[c]} is {number(row[c])} (typical: {number(typical[c])})"
            for c in np.argsort(-rare, kind="stable")[:REASONS]
            if rare[c] >= 0.45
        )
        or "no single value stands out"
        for row, rare in zip(values.to_numpy(float), rarity, strict=True)
    ]


def standings(study: Study, rows: np.ndarray) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """These rows' numbers, each column's median, and each number's rank among all clients, from 0 to 1."""
    known = {column: values for column, values in index_of(study).numbers.items() if len(values)}
    values, rank = study.table.frame[list(known)].iloc[rows], np.empty((len(rows), len(known)))
    for at, (column, overall) in enumerate(known.items()):
        own = values[column].to_numpy(float)
        middle = np.searchsorted(overall, own, "left") + np.searchsorted(overall, own, "right")
        rank[:, at] = np.where(np.isnan(own), np.nan, middle / (2 * len(overall)))
    return values, np.array([overall[len(overall) // 2] for overall in known.values()]), rank


def values(study: Study, row: int) -> pd.DataFrame:
    """One client's columns: text and categories, then numbers, the most extreme first, then the rest."""
    numbers, typical, rank = standings(study, np.array([row]))
    roles, cells = study.table.roles, study.table.frame.iloc[row]
    found = {c: (cell_text(cells[c]), "", np.nan) for c in (*roles.text, *roles.moments, *roles.categorical)}
    for at in np.argsort(-np.nan_to_num(np.abs(rank[0] - 0.5)), kind="stable"):
        own = numbers.iloc[0, at]
        found[numbers.columns[at]] = (
            "" if np.isnan(own) else f"{own:,.10g}",
            number(typical[at]),
            rank[0, at],
        )
    found |= {c: (cell_text(cells[c]), "", np.nan) for c in cells.index if c not in found}
    return pd.DataFrame(
        [(c, *rest) for c, rest in found.items()], columns=["Column", "Value", "Typical", "Rank"]
    )


def export(study: Study, rows: np.ndarray, now: Standing) -> pd.DataFrame:
    """A list with its scores and reasons, and every column of the table."""
    more = {
        "rank": np.arange(1, len(rows) + 1),
        "anomaly" if study.shortage else "score": scores(study)[rows],
    }
    if not study.shortage:
        more["flagged"] = study.decision.flagged[rows]
    return listing(study, rows, now, **more, reasons=reasons(study, rows))


def lessons(study: Study, now: Standing) -> tuple[int, int]:
    """How many training labels retraining would change, and how many verdicts are on held-out rows."""
    wanted = np.where(study.train, now.over(study.table.labels), -1)
    held_out = (now.codes >= 0) & ~study.train
    return int(np.count_nonzero(wanted != study.labels)), int(np.count_nonzero(held_out))

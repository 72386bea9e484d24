"""The thesis's three tables and its grid search, on the user's data."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fraudlab.errors import UserError
from fraudlab.metrics import COUNTS, RATES, TITLES, Confusion, f1_interval, points, rate_gain
from fraudlab.models.classifiers import CLASSIFIERS
from fraudlab.models.ensembles import METHODS
from fraudlab.models.estimate import Estimate
from fraudlab.runtime import progress
from fraudlab.study import Study

MOST_ROWS = 20_000  # tables that refit many times use a sample of this many clients
AT_REAL_RATE = "Real precision"
SPACES = {
    "Full embedding": {"space": "text", "projection": "none"},
    "2-D embedding": {"space": "text", "projection": "umap"},
    "Behaviour": {"space": "behaviour", "projection": "none"},
    "2-D embedding + behaviour": {"space": "both", "projection": "joined"},
    "2-D map of both": {"space": "both", "projection": "umap"},
}
GRIDS: dict[str, dict[str, tuple[float, ...]]] = {
    "boosting": {"learning_rate": (0.25, 0.5, 1.0), "trees": (60, 80, 100), "depth": (2, 3, 4)},
    "forest": {"min_split": (2, 3), "trees": (60, 80, 100), "depth": (2, 3, 4)},
}


def method_table(study: Study, on: str = "test") -> pd.DataFrame:
    """Classifier, clusters, AND, OR and the recommended detector, with a 95% interval on F1."""
    rows, rate = [], study.settings.fraud_rate
    for method, result in study.results(on).items():
        counts = Confusion(*(result[name] for name in COUNTS))
        interval = f1_interval(counts)
        figures = {title: result.get(name, np.nan) for name, title in TITLES.items()}
        if rate:
            figures[AT_REAL_RATE] = counts.at_rate(rate).precision
        rows.append({"Method": METHODS[method], **figures, "F1 low": interval.low, "F1 high": interval.high})
    return pd.DataFrame(rows)


def audit_table(estimates: dict[str, Estimate]) -> pd.DataFrame:
    """The same, as an audit estimates it for the whole table."""
    rows = [
        {"Method": METHODS[method], "F1 low": found.f1.low, "F1 high": found.f1.high}
        | {TITLES[name]: getattr(found.counts, name) for name in (*RATES, *COUNTS)}
        for method, found in estimates.items()
    ]
    return pd.DataFrame(rows)


def basis(study: Study) -> str:
    """Which clients the method table is about."""
    y, rate = study.judged("test")[1], study.settings.fraud_rate
    clients = f"{len(y):,} test clients ({y.sum():,} fraud)"
    told = f"All figures below are on {clients} that no fit or choice has seen."
    return told + (f" “{AT_REAL_RATE}” is precision at your fraud rate of {rate * 100:g}%." if rate else "")


def verdict(study: Study) -> str:
    """Which score is recommended, and how sure that choice is."""
    best = study.recommendation
    return (
        f"Recommended: {best.name}. Out of fold, blending changes average precision by {points(best.gain)}."
    )


def gain_summary(study: Study) -> str:
    """How often the blocks disagree, and what joining them does to F1, paired on the same test clients."""
    (rows, y), decisions = study.judged("test"), study.decisions()
    flags = {method: decision.flagged[rows] for method, decision in decisions.items()}
    gains = [
        f"{METHODS[m]} by {points(rate_gain('f1', y, flags[m], flags['classifier']))}" for m in ("and", "or")
    ]
    differing = np.count_nonzero(flags["classifier"] != flags["clusters"])
    return (
        f"The two disagree on {differing:,} test clients. Against the classifier alone, "
        f"F1 moves with {' and with '.join(gains)}."
    )


def disagreements(study: Study) -> pd.DataFrame:
    """The test clients that one block flags and the other does not, the highest score first."""
    rows = np.flatnonzero(study.test & (study.classifier_decision.flagged != study.cluster_flags))
    rows = rows[np.argsort(-study.scores.values[rows], kind="stable")]
    ours = {
        "Client": study.table.ids[rows],
        "Flagged by": np.where(study.cluster_flags[rows], "Clusters", "Classifier"),
        "Truth": np.where(study.table.labels[rows] == 1, "Fraud", "Legitimate"),
        "Score": study.scores.values[rows],
    }
    text = study.table.frame[[c for c in study.roles.text if c not in ours]].iloc[rows]
    return pd.concat([pd.DataFrame(ours), text.reset_index(drop=True)], axis=1)


def bounded(study: Study) -> Study:
    """The study or, if its table is large, one of a sample in which each row keeps its side."""
    return study.replace(max_rows=MOST_ROWS) if len(study.folds) > MOST_ROWS else study


def classifier_table(study: Study) -> pd.DataFrame:
    """Random forest and boosting on text, behaviour and both."""
    study = bounded(study)

    def cell(name: str, blocks: str) -> dict[str, Any]:
        variant = study.replace(classifier=name, features=blocks)
        return _test_rates(variant, variant.classifier_decision.flagged)

    cells = product(("forest", "boosting"), ("text", "behaviour", "both"))
    return fill(
        [
            ({"Classifier": CLASSIFIERS[name].title, "Features": blocks.capitalize()}, (name, blocks))
            for name, blocks in cells
        ],
        cell,
    )


def space_table(study: Study) -> pd.DataFrame:
    """DBSCAN in each space, at its best eps out of fold; values scaled to at most 1 keep the set eps."""
    study = bounded(study)
    eps = study.settings.eps if study.settings.value("scaling") == "largest" else None

    def cell(changes: dict[str, str]) -> dict[str, Any]:
        variant = study.replace(clusterer="dbscan", eps=eps, **changes)
        if changes["projection"] == "joined" and variant.vectors is None:
            raise UserError("This table has no text.")
        sampled = variant.placement.sampled
        note = f"Clustered on a sample of {sampled:,}." if sampled else ""
        return {"eps": variant.cut_eps, **_test_rates(variant, variant.cluster_flags), "Note": note}

    return fill([({"DBSCAN on": title}, (changes,)) for title, changes in SPACES.items()], cell)


def grid_search(study: Study) -> pd.DataFrame:
    """Out-of-fold F1 over the thesis's grid for the chosen classifier."""
    study, grid = bounded(study), GRIDS[study.settings.classifier]

    def cell(point: dict[str, float]) -> dict[str, Any]:
        variant = study.replace(**point)
        return {"f1": variant.confusion(variant.classifier_decision.flagged).f1}

    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return fill([(point, (point,)) for point in points], cell)


def fill(
    cells: list[tuple[dict[str, Any], tuple[Any, ...]]], compute: Callable[..., dict[str, Any]]
) -> pd.DataFrame:
    """A row for each (heading, arguments), reported as it arrives. A cell that cannot run says why."""
    rows = [dict(heading) for heading, _ in cells]
    for done, (heading, arguments) in enumerate(cells):
        with progress.step(done / len(cells), ", ".join(map(str, heading.values())), pd.DataFrame(rows)):
            try:
                rows[done] |= compute(*arguments)
            except UserError as error:
                rows[done]["Note"] = str(error)
    return pd.DataFrame(rows)


def _test_rates(study: Study, flagged: np.ndarray) -> dict[str, Any]:
    counts = study.confusion(flagged, "test")
    return {TITLES[name]: getattr(counts, name) for name in RATES}

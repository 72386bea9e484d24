"""Every sampler with every classifier, resampled inside the training folds only."""

from collections.abc import Sequence
from contextlib import closing
from itertools import product
from typing import cast

import numpy as np

from fraudlab.errors import UserError
from fraudlab.evaluation.resampling_problem import Problem
from fraudlab.evaluation.resampling_results import Cell, Grid
from fraudlab.models.classifiers import CLASSIFIERS, entry, fit_classifier, make_classifier, margins
from fraudlab.models.fitted import Standardised, as_arrays
from fraudlab.models.resampling.registry import SAMPLERS, Resampled, rebalance
from fraudlab.runtime import cache, progress
from fraudlab.runtime.jobs import in_workers
from fraudlab.runtime.threads import cores

FITS_FOR_A_WORKER = 40  # fewer do not repay a process's start

# By classifier: a fold's test margins, or why there are none. Empty if the sampler changed nothing.
type FoldMargins = dict[str, np.ndarray | str]


def run_grid(
    problem: Problem,
    samplers: Sequence[str] = tuple(SAMPLERS),
    classifiers: Sequence[str] = tuple(CLASSIFIERS),
    jobs: int | None = None,
) -> Grid:
    """The cells, reported row by row as they finish. "none" is always run, as the baseline."""
    samplers, classifiers = list(dict.fromkeys(["none", *samplers])), list(dict.fromkeys(classifiers))
    grid: Grid = {}
    outcomes: dict[str, list[FoldMargins]] = {sampler: [] for sampler in samplers}
    tasks = list(product(samplers, range(problem.folds)))
    progress.report(0, "Comparing samplers", {})
    if jobs is None or jobs < 1:
        jobs = min(cores(), len(tasks) * len(classifiers) // FITS_FOR_A_WORKER)
    calls = [(problem, classifiers, *task) for task in tasks]
    with closing(in_workers(_run_fold, calls, jobs)) as results:  # so that cancelling stops them
        for done, ((sampler, fold), outcome) in enumerate(zip(tasks, results, strict=True), start=1):
            outcomes[sampler].append(outcome or outcomes["none"][fold])
            if finished := fold == problem.folds - 1:
                grid |= {(sampler, c): _cell(problem, sampler, c, outcomes[sampler]) for c in classifiers}
            progress.report(done / len(tasks), SAMPLERS[sampler], dict(grid) if finished else None)
    return grid


def stored_grid(table: str, problem: Problem) -> Grid:
    """The full grid, kept in the workspace beside the other results of the table with this identity."""
    return cache.kept("resampling", problem, lambda: run_grid(problem), table=table)


def _run_fold(problem: Problem, classifiers: list[str], sampler: str, fold: int) -> FoldMargins:
    """Resample one fold once, for all the classifiers."""
    X, y, test = problem.split(fold)
    try:
        train = rebalance(sampler, X, y, problem.parameters.seed)
    except UserError as error:
        return dict.fromkeys(classifiers, str(error))
    if sampler != "none" and train.weight is None and np.array_equal(train.origin, np.arange(len(y))):
        return {}
    distinct, place = np.unique(test, axis=0, return_inverse=True)  # copies are scored once
    found = {name: _margins(problem, name, train, distinct) for name in classifiers}
    return {name: margin if isinstance(margin, str) else margin[place] for name, margin in found.items()}


def _margins(problem: Problem, name: str, train: Resampled, test: np.ndarray) -> np.ndarray | str:
    from sklearn import config_context

    try:
        with config_context(skip_parameter_validation=True):  # a forest would check each tree's again
            model = fit_classifier(make_classifier(name, problem.parameters), train.X, train.y, train.weight)
            if name == "svm":  # a matrix product is several times as fast as libsvm's loop over pairs of rows
                fitted = cast(Standardised, as_arrays(model))
                return fitted.model.margins(model[:-1].transform(test).astype(float))
            return margins(model, test)
    except ValueError as error:
        return f"{entry(name).title} cannot be fitted on these rows ({str(error).rstrip('.')})."


def _cell(problem: Problem, sampler: str, classifier: str, outcomes: list[FoldMargins]) -> Cell:
    margin = np.empty(len(problem.y))
    for fold, outcome in enumerate(outcomes):
        if isinstance(found := outcome[classifier], str):
            return Cell(sampler, classifier, {}, reason=found)
        margin[problem.fold == fold] = found
    return Cell.of(sampler, classifier, problem.y, problem.fold, margin)

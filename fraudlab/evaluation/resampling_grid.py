"""Every sampler with every classifier, resampled inside the training folds only."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from fraudlab import progress
from fraudlab.errors import UserError
from fraudlab.evaluation.resampling_problem import Problem
from fraudlab.evaluation.resampling_results import Cell, Grid
from fraudlab.models.classifiers import CLASSIFIERS, entry, fit_classifier, make_classifier, margins
from fraudlab.models.resampling.registry import SAMPLERS, Resampled, make_sampler, rebalance

FITS_FOR_A_WORKER = 40  # fewer do not repay a process's start

# By classifier: a fold's test margins, or why there are none. Empty if the sampler changed nothing.
Outcome = dict[str, np.ndarray | str]


def run_grid(
    problem: Problem,
    samplers: Sequence[str] = tuple(SAMPLERS),
    classifiers: Sequence[str] = tuple(CLASSIFIERS),
    jobs: int | None = None,
) -> Grid:
    """The cells, reported row by row as they finish. "none" is always run, as the baseline."""
    samplers, classifiers = list(dict.fromkeys(["none", *samplers])), list(dict.fromkeys(classifiers))
    for sampler, classifier in product(samplers, classifiers):  # refuse an unknown name before any work
        make_sampler(sampler), entry(classifier)
    grid: Grid = {}
    outcomes: dict[str, list[Outcome]] = {sampler: [] for sampler in samplers}
    tasks = list(product(samplers, range(problem.folds)))
    progress.report(0, "Comparing samplers", {})
    for done, outcome in enumerate(_run_all(problem, tasks, classifiers, jobs)):
        sampler, fold = tasks[done]
        outcomes[sampler].append(outcome or outcomes["none"][fold])
        if finished := fold == problem.folds - 1:
            grid |= {
                (sampler, name): _cell(problem, sampler, name, outcomes[sampler]) for name in classifiers
            }
        progress.report((done + 1) / len(tasks), SAMPLERS[sampler], dict(grid) if finished else None)
    return grid


def _run_all(
    problem: Problem, tasks: list[tuple[str, int]], classifiers: list[str], jobs: int | None
) -> Iterator[Outcome]:
    """One process a core with one thread each: these fits are too small to share threads well."""
    from joblib import Parallel, cpu_count, delayed, parallel_config

    jobs = jobs or max(1, min(cpu_count(), len(tasks) * len(classifiers) // FITS_FOR_A_WORKER))
    with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=20):
        pool = Parallel(jobs, return_as="generator", batch_size=1)
    return pool(delayed(_run_fold)(problem, sampler, fold, classifiers) for sampler, fold in tasks)


def _run_fold(problem: Problem, sampler: str, fold: int, classifiers: list[str]) -> Outcome:
    """Resample one fold once, for all the classifiers."""
    X, y, test = problem.split(fold)
    try:
        train = rebalance(sampler, X, y, problem.knobs.seed)
    except UserError as error:
        return dict.fromkeys(classifiers, str(error))
    if sampler != "none" and train.weight is None and np.array_equal(train.origin, np.arange(len(y))):
        return {}
    return {name: _margins(problem, name, train, test) for name in classifiers}


def _margins(problem: Problem, name: str, train: Resampled, test: np.ndarray) -> np.ndarray | str:
    from fraudlab.evaluation import quick_forest

    model = make_classifier(name, problem.knobs)
    if quick_forest.supports(model):
        return quick_forest.forest_shares(model, train.X, train.y, train.weight, test).round(9) - 0.5
    try:
        return margins(fit_classifier(model, train.X, train.y, train.weight), test)
    except ValueError as error:
        return f"{entry(name).title} cannot be fitted on these rows ({str(error).rstrip('.')})."


def _cell(problem: Problem, sampler: str, classifier: str, outcomes: list[Outcome]) -> Cell:
    margin = np.empty(len(problem.y))
    for fold, outcome in enumerate(outcomes):
        if isinstance(found := outcome[classifier], str):
            return Cell(sampler, classifier, {}, reason=found)
        margin[problem.fold == fold] = found
    return Cell.of(sampler, classifier, problem.y, problem.fold, margin)

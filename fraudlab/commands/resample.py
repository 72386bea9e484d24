"""`fraudlab resample`: every sampler with every classifier, on the training rows."""

import argparse
import json

from fraudlab.commands.options import add_table_options, study_from, warn
from fraudlab.evaluation.resampling_problem import ROWS, Problem
from fraudlab.evaluation.resampling_results import METRICS, Grid, table, verdict
from fraudlab.models.classifiers import CLASSIFIERS
from fraudlab.models.resampling.registry import SAMPLERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON with every metric instead of a table")
    parser.add_argument("--metric", choices=METRICS, default="average_precision", help="what the table shows")
    parser.add_argument("--folds", type=int, default=5, metavar="N", help="default 5; the study used 10")
    parser.add_argument("--rows", type=int, default=ROWS, metavar="N", help=f"sample beyond this ({ROWS:,})")
    parser.add_argument("--pca", action="store_true", help="use two principal components, as the study did")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one a core)")
    for option, names in (("--samplers", SAMPLERS), ("--classifiers", CLASSIFIERS)):
        purpose = f"some of {', '.join(names)}"
        parser.add_argument(
            option, nargs="+", choices=names, default=list(names), metavar="NAME", help=purpose
        )


def run(args: argparse.Namespace) -> None:
    from fraudlab.evaluation.resampling_grid import run_grid

    study = study_from(args)
    problem = Problem.of(study, args.folds, args.rows, args.pca)
    warn(*study.warnings)
    grid = run_grid(problem, args.samplers, args.classifiers, args.jobs)
    if not args.json:
        print(problem.describe(), _as_text(grid, args.metric), verdict(grid), sep="\n\n")
        return
    summary = {
        "rows": len(problem.y),
        "training_rows": problem.available,
        "folds": problem.folds,
        "rare_class": problem.rare_class,
        "rare_share": float(problem.y.mean()),
        "verdict": verdict(grid),
        "results": [cell.record() for cell in grid.values()],
    }
    print(json.dumps(summary, indent=2))


def _as_text(grid: Grid, metric: str) -> str:
    cells = table(grid).astype({metric: float})
    wide = cells.pivot_table(metric, "sampler", "classifier", sort=False, dropna=False)
    lines = wide.rename_axis(index=None, columns=None).to_string(float_format="{:.3f}".format, na_rep="n/a")
    return "\n".join([f"{METRICS[metric]}, mean over the folds:", lines, *cells["reason"].dropna().unique()])

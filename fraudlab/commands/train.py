"""`fraudlab train`: fit on every labelled client and save the detector."""

import argparse
from pathlib import Path

from fraudlab.commands.options import add_table_options, study_from, warn
from fraudlab.errors import Ungraded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="MODEL", help="the model file to write")


def run(args: argparse.Namespace) -> None:
    from fraudlab.models.estimate import Estimate
    from fraudlab.report.audit import summary
    from fraudlab.workspace import projects

    study = study_from(args).on_everything()
    warn(*study.warnings)
    warn(study.decision.warning)
    study.detector().save(args.out)
    if args.project:
        projects.named(args.project).keep_detector(args.out, study.name)
    if study.can_grade():
        counts = study.confusion(study.decision.flagged)
        grade = (
            f"Out of fold: precision {counts.precision:.3f}, recall {counts.recall:.3f}, F1 {counts.f1:.3f}."
        )
    elif found := Estimate.of(study.audit, study.decision.flagged):
        grade = summary(found)
    else:
        grade = str(Ungraded())
    print(f"Saved {args.out}, trained on {len(study.labelled.rows):,} labelled clients. {grade}")

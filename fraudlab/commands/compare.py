"""`fraudlab compare`: two detectors on the same clients."""

import argparse
import json
from pathlib import Path

from fraudlab.commands.options import add_project, add_scoring_options, query_from, scoring_options, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the model in use")
    parser.add_argument("new", metavar="NEW", help="the model that might replace it")
    parser.add_argument("table", metavar="TABLE", help="best, labelled clients that neither was trained on")
    parser.add_argument("--label", help="the label column, if it is not the one that they were trained with")
    parser.add_argument("--positive", help="its value for fraud, if that differs too")
    add_scoring_options(parser)
    add_project(parser, "whose query to run, for a database URL")
    parser.add_argument("--json", action="store_true", help="print JSON instead of sentences")
    parser.add_argument("--out", type=Path, metavar="FILE", help="list the clients on which they disagree")


def run(args: argparse.Namespace) -> None:
    from fraudlab.data.writing import check_path, write_table
    from fraudlab.detector.pipeline import load_model
    from fraudlab.evaluation.detectors import Comparison

    if args.out:
        check_path(args.out)
    roles = {name: getattr(args, name) for name in ("id", "label", "positive", "date_order")}
    old, new = (load_model(path).reading(**roles) for path in (args.old, args.new))
    found = Comparison.of(old, new, args.table, **scoring_options(args) | {"query": query_from(args)})
    warn(found.warning())
    if args.out:
        write_table(found.disagreements(), args.out)
    if args.json:
        print(json.dumps(found.as_dict(), indent=2))
        return
    print(found.table().to_string(), found.moved(), found.advice(), sep="\n\n")
    if not (args.out or found.labelled.any()):
        print("--out lists those clients for review.")

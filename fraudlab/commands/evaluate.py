"""`fraudlab evaluate`: the methods side by side on the test rows."""

import argparse
import json

from fraudlab.commands.options import add_table_options, study_from, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def run(args: argparse.Namespace) -> None:
    from fraudlab.evaluation.comparison import audit_table, method_table, verdict
    from fraudlab.report.audit import basis

    study = study_from(args)
    result = study.evaluate()
    warn(*result["warnings"])
    if args.json:
        print(json.dumps(result, indent=2))
        return
    form = {"index": False, "float_format": "{:.3f}".format, "na_rep": ""}
    if not study.can_grade("test"):
        estimates = study.estimates(study.audit)
        print(f"{basis(estimates[study.settings.method])}\n\n{audit_table(estimates).to_string(**form)}")
        return
    print(
        f"{result['rows']:,} clients, {result['positives']:,} fraud. "
        f"Figures are on the {study.test.sum():,} test clients.\n"
    )
    print(method_table(study).to_string(**form))
    print(f"\n{verdict(study)}")

"""`fraudlab report`: one HTML file for stakeholders."""

import argparse
from pathlib import Path

from fraudlab.commands.options import add_table_options, study_from, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    parser.add_argument("--out", required=True, metavar="FILE.html", type=Path, help="where to write it")
    parser.add_argument("--title", default="", help="the line at the top of the report")
    parser.add_argument(
        "--include-clients", action="store_true", help="quote the ids and text of single clients"
    )
    parser.add_argument(
        "--full",
        action="store_true",
        help="also refit on later clients and unseen clusters, and compare classifiers and spaces (slow)",
    )


def run(args: argparse.Namespace) -> None:
    from fraudlab.report import document
    from fraudlab.workspace import projects, verdicts

    document.check_path(args.out)
    study = study_from(args)
    warn(*study.warnings, study.shortage)
    project = projects.named(args.project) if args.project else None
    options = document.Options(
        args.title, args.include_clients, (project.key, verdicts.revision(project)) if project else None
    )
    document.write(study, args.out, options, full=args.full)
    print(f"Wrote {args.out} ({args.out.stat().st_size / 1000:,.0f} kB).")

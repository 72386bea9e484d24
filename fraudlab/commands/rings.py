"""`fraudlab rings`: each client's ring, coordination and evidence. No label is read."""

import argparse

from fraudlab.commands.options import add_out, add_table_options, study_from, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    add_out(parser)


def run(args: argparse.Namespace) -> None:
    from fraudlab.data.writing import check_path, write_table
    from fraudlab.followup import campaigns
    from fraudlab.workspace import projects

    check_path(args.out)
    study = study_from(args).on_everything().replace(max_rows=None)
    warn(*study.warnings)
    write_table(study.ring_table(), args.out)
    if args.project:
        campaigns.offer_rings(study, projects.named(args.project))
    print(f"{study.rings.summary()} Wrote {args.out}.")

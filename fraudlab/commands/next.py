"""`fraudlab next`: the clients whose verdicts teach the most, or an audit's random sample."""

import argparse

from fraudlab.commands.options import add_out, add_table_options, study_from, warn
from fraudlab.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    parser.add_argument("--n", type=int, help="how many clients: 25 to teach, and 200 to audit, by default")
    parser.add_argument(
        "--audit",
        action="store_true",
        help="draw a random sample for `fraudlab estimate`; any still unanswered come first",
    )
    add_out(parser)


def run(args: argparse.Namespace) -> None:
    import pandas as pd

    from fraudlab.data import names
    from fraudlab.data.writing import check_path, write_table
    from fraudlab.review import audit, teach
    from fraudlab.workspace import verdicts

    if args.n is not None and args.n < 1:
        raise UserError("--n must be at least 1.")
    check_path(args.out)
    study = study_from(args).on_everything()
    warn(*study.warnings)
    project = args.project or verdicts.project_for(study)
    if not args.audit:
        chosen = teach.next_round(study, verdicts.standing(study.table, project), args.n or teach.ROUND)
        rows, why, advice = chosen.rows, chosen.why, chosen.progress
    elif project is None:
        raise UserError("An audit is kept in a project; name one with --project.")
    else:
        drawn = audit.draw(study, project, args.n or audit.SIZE, args.seed)
        rows = drawn.waiting[: args.n or audit.SIZE]
        why = audit.why(drawn, rows)
        advice = "Review them in this order, import the verdicts, and run `fraudlab estimate`."
    headers = names.distinct([study.table.roles.id or "row", "why"])
    write_table(pd.DataFrame(dict(zip(headers, (study.table.ids[rows], why), strict=True))), args.out)
    print(f"Wrote {len(rows):,} clients to {args.out}. {advice}")

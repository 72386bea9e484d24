"""`fraudlab verdicts`: bring verdicts into a project, and take them out."""

import argparse
from pathlib import Path

from fraudlab.commands.options import add_out, add_project
from fraudlab.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    bring = actions.add_parser("import", help="add a file's verdicts to a project")
    bring.add_argument(
        "file",
        metavar="FILE",
        type=Path,
        help="the id column, verdict (fraud, legitimate or unsure), and optionally note, reviewer and time",
    )
    bring.add_argument("--id", help="the id column")
    bring.add_argument("--reviewer", help="who gave the verdicts that name nobody; you by default")
    bring.add_argument("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read a time like 01/02/24")
    bring.add_argument("--sheet", help="which sheet of a workbook to read")
    take = actions.add_parser("export", help="write each client's latest verdict")
    add_out(take)
    take.add_argument(
        "--conflicts", action="store_true", help="only those that contradict a label of the latest table"
    )
    for action in (bring, take):
        add_project(action)


def run(args: argparse.Namespace) -> None:
    (_import if args.action == "import" else _export)(args)


def _import(args: argparse.Namespace) -> None:
    from fraudlab.commands.project import only
    from fraudlab.workspace import exchange, projects

    project = projects.find(args.project) if args.project else only(projects.listing())
    given = exchange.read(args.file, project, id=args.id, date_order=args.date_order, sheet=args.sheet)
    project = project or projects.named(args.project or args.file.stem)
    print(f"Project {project.name!r}: {exchange.add(project, given, args.file.name, args.reviewer)}")


def _export(args: argparse.Namespace) -> None:
    from fraudlab.commands.project import existing
    from fraudlab.data.writing import check_path, write_table
    from fraudlab.workspace import exchange, verdicts

    check_path(args.out)
    project = existing(args.project, "verdicts", verdicts.revision)
    if args.out.resolve() in project.files():
        raise UserError(f"--out names a file that the project {project.name!r} reads; choose another.")
    if not args.conflicts:
        found = exchange.export(project)
    elif table := verdicts.latest_table(project):
        found = verdicts.standing(table, project).conflicts(table)
    else:
        raise UserError(
            f"The project {project.name!r} has no table that is still as it was read; open one first."
        )
    write_table(found, args.out)
    print(f"Project {project.name!r}: wrote {len(found):,} verdicts to {args.out}.")

"""The options shared by every command that reads a client table."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fraudlab.data.locations import check_outputs, is_url, matches
from fraudlab.errors import UserError
from fraudlab.settings import FILES, PRESETS, Settings

if TYPE_CHECKING:
    from fraudlab.study import Study

_ONE = {
    "id": "the id column",
    "label": "the label column",
    "positive": "the label's value for fraud, several as spam,scraper, or 'all but legit'",
    "time": "the creation time column",
    "account": "the column that names an account with several rows, which stay on one side of the split",
    "value_column": "what each client costs or takes, so that the report speaks of value",
    "model": "a sentence-transformers name or folder",
    "embedding": "full, static (the mean of the model's token vectors) or auto: static above 50,000 clients",
    "vectors": "an .npy file of your own embeddings, one row a client",
    "links": "a file of what clients hold: client_id, kind, value and optionally time",
    "test_table": "a separate table to test on",
    "split_column": "a column that says train or test (or, with --split group, the groups to keep whole)",
}
_OUTPUTS = ("out", "save_graph", "save_mapping", "save_links")
# The arguments that may name a folder or a glob.
_FOLDERS = ("table", "test_table", "logs", "links", "model", "text_model", "clients", "file", "events")
_SEVERAL = {
    "text": "columns to embed",
    "numeric": "columns of numbers",
    "categorical": "columns of categories",
    "times": "columns of other times, which count by the gaps between them",
    "ignore": "columns to leave out",
    "keep": "columns to train on although they seem to give the label away",
}


def add_table_options(parser: argparse.ArgumentParser, table_optional: bool = False) -> None:
    parser.add_argument(
        "table",
        metavar="TABLE",
        nargs="?" if table_optional else None,
        help="a CSV, TSV, Parquet, Excel or JSON Lines file, a folder, a quoted glob or a database URL",
    )
    for name, purpose in _ONE.items():
        parser.add_argument(f"--{name.replace('_', '-')}", help=purpose)
    for name, purpose in _SEVERAL.items():
        parser.add_argument(f"--{name}", nargs="+", action="extend", metavar="COLUMN", help=purpose)
    add_reading_options(parser)
    parser.add_argument(
        "--split",
        choices=["random", "stratified", "time", "group", "column"],
        help="which clients to test on",
    )
    parser.add_argument(
        "--incomplete-labels",
        action=argparse.BooleanOptionalAction,
        help="legitimate may mean 'not looked at', so only an audit grades; a project remembers this",
    )
    parser.add_argument(
        "--fine-tune",
        type=int,
        nargs="?",
        const=1,
        metavar="EPOCHS",
        help="the text model, on training labels",
    )
    parser.add_argument("--seed", type=int, help="for the split and the models")
    parser.add_argument("--preset", choices=list(PRESETS), help="a whole method at once")
    parser.add_argument("--settings", metavar="FILE", help="a TOML file saved from the dashboard")
    add_project(parser)


def add_project(
    parser: argparse.ArgumentParser, purpose: str = "whose settings and verdicts to use; made on first use"
) -> None:
    parser.add_argument("--project", metavar="NAME", help=purpose)


def add_out(parser: argparse.ArgumentParser, metavar: str = "FILE") -> None:
    """Where to write the command's table."""
    parser.add_argument(
        "--out", required=True, type=Path, metavar=metavar, help="its extension sets the format"
    )


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--vectors", metavar="FILE.npy", help="the clients' embeddings, if the model was trained on your own"
    )
    parser.add_argument("--id", help="the id column, if it is not the one that the model was trained with")
    parser.add_argument("--links", metavar="FILE", help=_ONE["links"])
    add_reading_options(parser)


def scoring_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("vectors", "links", "query", "sheet")}


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--query", metavar="SQL", help="what to read from a database URL; by default the project's last query"
    )
    parser.add_argument("--sheet", help="which sheet of a workbook to read")
    parser.add_argument(
        "--date-order", choices=["dmy", "mdy", "ymd"], help="how to read a date like 01/02/24"
    )


def settings_from(args: argparse.Namespace, start: Settings | None = None) -> Settings:
    """The settings file or else `start`, then the preset, then the single options."""
    settings = Settings.load(args.settings) if args.settings else start or Settings()
    if args.preset:
        settings = settings.with_preset(args.preset)
    return settings.replace(**single_options(args))


def single_options(args: argparse.Namespace) -> dict[str, Any]:
    others = ("date_order", "sheet", "fine_tune", "split", "seed", "incomplete_labels")
    given = {name: getattr(args, name) for name in (*_ONE, *_SEVERAL, *others)}
    if args.split_column and not args.split:
        given["split"] = "column"
    for name in FILES:
        if is_url(given[name]):
            raise UserError(f"--{name.replace('_', '-')} takes a file, and not a URL.")
        given[name] = given[name] and Path(given[name]).resolve()
    return {name: value for name, value in given.items() if value is not None}


def query_from(args: argparse.Namespace) -> str | None:
    """The query that was given or, for a database URL, the one that the project ran last."""
    if args.query or not (args.project and is_url(args.table)):
        return args.query
    from fraudlab.workspace import projects

    origin = (project := projects.find(args.project)) and project.origin()
    return origin.query if origin else None


def study_from(args: argparse.Namespace) -> Study:
    """The study that the options describe, learning from its project's latest verdicts."""
    from fraudlab.commands.project import study_in_project

    return study_in_project(args)


def protect_inputs(args: argparse.Namespace) -> None:
    """Refuse, before any work, an output that would overwrite a file which the command was given."""
    outputs = [Path(path).expanduser() for name in _OUTPUTS if (path := getattr(args, name, None))]
    check_outputs(outputs, _inputs(args))


def _inputs(args: argparse.Namespace) -> Iterator[Path]:
    """Any argument may name a file, so that a new option is safe without being listed."""
    given = [(name, value) for name, value in vars(args).items() if name not in _OUTPUTS]
    if getattr(args, "settings", None):
        saved = Settings.load(args.settings)
        given += [(name, getattr(saved, name)) for name in (*FILES, "model")]
    for name, values in given:
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, str | Path) and value:
                path = re.sub(r"^\w+(\+\w+)?:///(file:)?([^?]*).*", r"\3", str(value))  # SQLite's own file
                yield from matches(path) if name in _FOLDERS else [Path(os.path.expanduser(path))]  # noqa: PTH111


def warn(*notes: str | None) -> None:
    for note in filter(None, notes):
        print(f"warning: {note}", file=sys.stderr)

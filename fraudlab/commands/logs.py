"""Turn request logs into a table of clients."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from fraudlab.commands.options import add_out
from fraudlab.errors import UserError

if TYPE_CHECKING:
    from fraudlab.logs.fields import Fields
    from fraudlab.logs.joining import Joined
    from fraudlab.logs.pipeline import Summary

_SHOWN = 10
# The option that answers each question.
_ANSWERS = {
    "proxies": "--proxies {}",
    "client": "--client FIELD",
    "time": "--field time=COLUMN",
    "path": "--field path=COLUMN",
    "log_format": "--log-format, or --field ROLE=NAME",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("logs", nargs="+", metavar="LOG", help="files, folders or globs; plain or compressed")
    add_out(parser)
    add("--spark", metavar="MASTER", help="run on Spark, which needs Java, instead of DuckDB")

    add = parser.add_argument_group("reading").add_argument
    add(
        "--client",
        default="",
        metavar="FIELD",
        help="address, user, a field, header:NAME or query:NAME (default: client_id, else the address)",
    )
    add("--secret", action="store_true", help="keep only a digest of the client, whatever its field's name")
    add("--field", action="append", default=[], metavar="ROLE=NAME", help="name a field, as in amount=paid")
    add("--log-format", default="", metavar="TEXT", help="your nginx log_format or Apache LogFormat")
    add(
        "--proxies",
        default="",
        metavar="N|NETWORKS",
        help="how many proxies stand before the server, or their networks (default: private addresses)",
    )
    add("--timezone", default="UTC", metavar="ZONE", help="of times that state none (default UTC)")
    add("--date-order", choices=("dmy", "mdy", "ymd"), default="", help="how to read 01/02/2025")
    add("--since", metavar="TIME", help="leave out earlier requests")
    add("--until", metavar="TIME", help="leave out requests from this moment on")

    group = parser.add_argument_group("endpoints")
    either = group.add_mutually_exclusive_group().add_argument
    either("--openapi", type=Path, metavar="SPEC", help="take endpoints and groups from its paths and tags")
    either("--mapping", type=Path, metavar="FILE", help="take them from a saved mapping")
    group.add_argument(
        "--save-mapping", type=Path, metavar="FILE", help="write the mapping, to edit and reuse"
    )
    group.add_argument("--by-endpoint", action="store_true", help="count each endpoint apart, not its group")

    add = parser.add_argument_group("joining").add_argument
    add("--clients", type=Path, metavar="TABLE", help="names, descriptions and labels to join")
    add("--id", metavar="COLUMN", help="its id column (default: the one that matches the most clients)")

    add = parser.add_argument_group("links").add_argument
    add(
        "--save-links",
        "--links",
        type=Path,
        metavar="FILE",
        help="write the values that clients share, hashed",
    )
    add(
        "--link",
        action="append",
        metavar="FIELD",
        help="a field for that file, named as the client is; repeat it (default: address, user and agent)",
    )


def run(args: argparse.Namespace) -> None:
    from fraudlab.data.questions import Ambiguous
    from fraudlab.data.reading import read_table
    from fraudlab.data.writing import check_path, write_table
    from fraudlab.logs.aggregate import TimeWindow
    from fraudlab.logs.endpoints import Mapping
    from fraudlab.logs.joining import join
    from fraudlab.logs.openapi import read_openapi
    from fraudlab.logs.pipeline import summarise
    from fraudlab.logs.times import moment

    for path in filter(None, (args.out, args.save_mapping, args.save_links)):
        check_path(path)
    fields = _fields(args)
    window = TimeWindow(*(moment(text, fields) if text else None for text in (args.since, args.until)))
    mapping = read_openapi(args.openapi) if args.openapi else args.mapping and Mapping.read(args.mapping)
    listing = read_table(args.clients) if args.clients else None
    try:
        summary = summarise(
            args.logs, fields, mapping=mapping, window=window, by_endpoint=args.by_endpoint, master=args.spark
        )
    except Ambiguous as question:
        if question.field not in _ANSWERS:
            raise
        option = _ANSWERS[question.field].format(*question.options)
        raise UserError(_printable(f"{str(question).removesuffix('.')} ({option}).")) from None
    _tell_reading(summary)
    table = summary.table
    if listing is not None:
        joined = join(table, listing, summary.fields, args.id)
        _tell_joining(joined, args.clients.name)
        table = joined.table
    write_table(table, args.out)
    if args.save_mapping:
        write_table(summary.mapping.to_frame(), args.save_mapping)
    if summary.links is not None:
        write_table(summary.links, args.save_links)
        print(f"Wrote {len(summary.links):,} links to {args.save_links}")
    print(f"Wrote {len(table):,} clients with {table['n_requests'].sum():,} requests to {args.out}")


def _fields(args: argparse.Namespace) -> Fields:
    from fraudlab.logs.fields import LINKS, Fields

    if wrong := [text for text in args.field if "=" not in text]:
        raise UserError(f"--field takes ROLE=NAME, such as time=logged, not {wrong[0]!r}.")
    names = tuple((role.lower(), name) for role, _, name in (text.partition("=") for text in args.field))
    if args.link and not args.save_links:
        raise UserError("--link chooses a field for the links file: name that file with --save-links.")
    links = tuple(args.link or LINKS) if args.save_links else ()
    return Fields(
        args.client, names, args.timezone, args.date_order, args.secret, args.log_format, args.proxies, links
    )


def _printable(text: str) -> str:
    """Logs are written by strangers, so nothing from them may steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _tell(text: str) -> None:
    print(_printable(text), file=sys.stderr)


def _tell_reading(summary: Summary) -> None:
    tally, client = summary.tally, summary.fields.client
    _tell(f"Read {tally.requests:,} requests from {tally.lines:,} lines; the client is {client}.")
    if tally.anonymous:
        _tell(f"warning: left out {tally.anonymous:,} more without {client}.")
    if tally.unreadable:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in tally.reasons.items())
        lines = "lines" if tally.unreadable > 1 else "line"
        _tell(f"warning: {tally.unreadable:,} unreadable {lines} ({reasons}):")
        for line in tally.listed[:_SHOWN]:
            _tell(f"  {line.file} line {line.line}: {line.reason}: {line.outline}")
        rest = tally.listed[_SHOWN:]
        for file in dict.fromkeys(line.file for line in rest):
            _tell(f"  {file} lines {', '.join(str(line.line) for line in rest if line.file == file)}")
        if tally.unreadable > len(tally.listed):
            _tell(f"  and {tally.unreadable - len(tally.listed):,} more")


def _tell_joining(joined: Joined, name: str) -> None:
    _tell(f"Joined {name} on {joined.id_column}.")
    for ids, what in (
        (joined.unlisted, f"clients in the logs but not in {name}, kept with empty cells"),
        (joined.silent, f"clients in {name} that made no request, kept with zero counts"),
        (joined.replaced, f"columns of {name} that the logs' own figures replace"),
    ):
        if ids:
            _tell(f"warning: {what} ({len(ids):,}): {', '.join(ids[:_SHOWN])}{', …' if ids[_SHOWN:] else ''}")

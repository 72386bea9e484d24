"""`fraudlab packets`: a packet capture's table as a table of features."""

import argparse

from fraudlab.commands.options import add_out, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="time, source, destination, protocol and length of packets"
    )
    add_out(parser, "TABLE")
    labels = parser.add_mutually_exclusive_group()
    labels.add_argument("--label", metavar="COLUMN", help="the column that marks attacks (default: guessed)")
    labels.add_argument(
        "--victim",
        action="append",
        default=[],
        metavar="ADDRESS",
        help="packets sent here are attacks; may repeat",
    )


def run(args: argparse.Namespace) -> None:
    from fraudlab.data.packets import read_packets
    from fraudlab.data.writing import write_table

    features = read_packets(args.file, args.label, args.victim)
    write_table(features, args.out)
    if "label" not in features:
        warn("The packets have no label; to train on them, give --label or --victim.")
    print(f"Wrote the features of {len(features):,} packets to {args.out}")

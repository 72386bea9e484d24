"""Write a table of synthetic clients."""

import argparse
from pathlib import Path

from fraudlab.commands.options import add_out


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=6000, metavar="N", help="how many clients (default 6000)")
    add_out(parser)
    parser.add_argument("--save-links", type=Path, metavar="FILE", help="also write their synthetic links")
    parser.add_argument("--seed", type=int, default=0, help="the same seed and size give the same table")


def run(args: argparse.Namespace) -> None:
    from fraudlab.data.sample import generate
    from fraudlab.data.sample_links import generate_links
    from fraudlab.data.writing import write_table

    write_table(generate(args.rows, args.seed), args.out)
    if args.save_links:
        write_table(generate_links(args.rows, args.seed), args.save_links)
    print(f"Wrote {args.rows:,} synthetic clients to {args.out}")

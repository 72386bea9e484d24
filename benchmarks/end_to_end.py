"""Whole commands, each in a new process, beside the thesis's recipe on stock libraries.

    python benchmarks/end_to_end.py FOLDER    # holding cresci17.csv

The workspace starts empty. Run any command once beforehand, so that the model and UMAP's code are ready.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd


def seconds(*command, home):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, *map(str, command)],
        env=os.environ | {"FRAUDLAB_HOME": str(home)},
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-baseline", action="store_true")
    args = parser.parse_args()
    table = args.folder / "cresci17.csv"
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        frame = pd.read_csv(table, dtype=str, keep_default_na=False)
        frame.loc[::100, "name"] += " again"
        frame.to_csv(home / "changed.csv", index=False)
        commands = {
            "`evaluate`, nothing cached": ["evaluate", table],
            "`evaluate` again": ["evaluate", table],
            "`evaluate` with 1% new texts": ["evaluate", home / "changed.csv"],
            "`train`, texts cached": ["train", table, "--out", home / "model"],
            "`score`, texts cached": ["score", home / "model", table, "--out", home / "scores.csv"],
            "`report` after `evaluate`": ["report", table, "--out", home / "report.html"],
        }
        for title, arguments in commands.items():
            print(f"| {title} | {seconds('-m', 'fraudlab', *arguments, home=home):.1f} s |", flush=True)
        if not args.no_baseline:
            print(
                f"| Stock recipe | {seconds(Path(__file__).with_name('stock.py'), table, home=home):.1f} s |"
            )


if __name__ == "__main__":
    main()

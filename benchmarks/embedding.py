"""Time `embed` beside `SentenceTransformer.encode`: python benchmarks/embedding.py DATA_FOLDER"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from fraudlab import Settings, Study
from fraudlab.features.embedding import clean, embed
from fraudlab.features.text.stock_encoder import load_stock
from fraudlab.metrics import Curve, average_precision_gain
from fraudlab.runtime.threads import cores
from fraudlab.settings import THESIS_MODEL

_NEW_PROCESS = """
import json, sys, time
texts, wall, cpu = json.load(sys.stdin), time.perf_counter(), time.process_time()
from fraudlab.features.embedding import embed
embed(texts, sys.argv[1])
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def timed(work: Callable[[], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The result, and the wall and CPU seconds it took."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, np.array([time.perf_counter() - wall, time.process_time() - cpu])


def in_new_process(texts: list[str], model: str) -> np.ndarray:
    """Wall and CPU seconds, with imports and the model's start-up."""
    command = [sys.executable, "-c", _NEW_PROCESS, model]
    return np.array(subprocess.check_output(command, input=json.dumps(texts), text=True).split(), float)


def row(work: str, ours: np.ndarray, baseline: str, theirs: np.ndarray) -> None:
    cells = [f"{a:.2f} s | {b:.1f} s | {b / a:.1f}×" for a, b in zip(ours, theirs, strict=True)]
    print(f"| {work} | {baseline} | {' | '.join(cells)} |", flush=True)


def compare(texts: list[str], model: str) -> None:
    import torch

    stock = load_stock(model)
    torch.set_num_threads(cores())  # as many as `embed` uses, whatever OMP_NUM_THREADS says
    print(f"Threads: {cores()} for fraudlab, {torch.get_num_threads()} for `encode`\n")
    stock.encode(["warm up"]), embed(["warm up"], model)
    expected, theirs = timed(lambda: stock.encode(texts))
    first = in_new_process(texts, model)
    vectors = embed(texts, model)
    changed = [[f"{t} {mark}" if i % 100 == 0 else t for i, t in enumerate(texts)] for mark in ("x", "y")]
    print(
        "| Work | Baseline | Wall | Baseline wall | Gain | CPU | Baseline CPU | Gain |\n" + "|---" * 8 + "|"
    )
    row(f"{len(texts):,} distinct texts, new process", first, "`encode`, model loaded", theirs)
    row("The same again, new process", in_new_process(texts, model), "The first time", first)
    row("1% new, new process", in_new_process(changed[0], model), "The first time", first)
    row("1% new, model loaded", timed(lambda: embed(changed[1], model))[1], "The first time", first)
    cosines = (vectors * expected).sum(1) / np.linalg.norm(vectors, axis=1) / np.linalg.norm(expected, axis=1)
    print(f"\nCosine to `encode`: mean {cosines.mean():.5f}, worst {cosines.min():.5f}")


def static_loss(table: Path) -> None:
    """The classifier's average precision out of fold, with the model's vectors and with static ones."""
    studies = [Study(table, Settings(embedding=way)) for way in ("full", "static")]
    rows, y = studies[0].judged("folds")
    full, static = (study.scores.values[rows] for study in studies)
    gain, precision = average_precision_gain(y, static, full), Curve.of(y, full).average_precision
    print(f"| {table.name} | {precision:.4f} | {gain.value:+.4f} ({gain.low:+.4f} to {gain.high:+.4f}) |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--table", default="cresci17.csv")
    parser.add_argument("--rows", type=int, help="use only the first ROWS rows")
    parser.add_argument("--model", default=THESIS_MODEL)
    parser.add_argument("--static", action="store_true", help="measure what static vectors lose")
    args = parser.parse_args()
    if args.static:
        return static_loss(args.data / args.table)
    table = pd.read_csv(args.data / args.table, nrows=args.rows, usecols=["name", "description"]).fillna("")
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["FRAUDLAB_HOME"] = workspace
        compare(list(dict.fromkeys(map(clean, table["name"] + " " + table["description"]))), args.model)


if __name__ == "__main__":
    main()

"""The graph methods' speed and hit rates: `python benchmarks/graphs.py DATA_FOLDER`.

DATA_FOLDER/graphs holds nato-tweet.g and nato-total.g (Paudel, Kandel and Eberle, 2019).
The rest is synthetic. GBAD's C program is not run: its times were taken separately, on two cores.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fraudlab.insider.boosting import MODES
from fraudlab.insider.graphs.analysis import analyse
from fraudlab.insider.graphs.files import read_examples, write_graph
from fraudlab.insider.graphs.graph import Example, split
from fraudlab.insider.graphs.options import DETECTORS, Options
from fraudlab.insider.graphs.plads import Window
from fraudlab.insider.graphs.sample import random_examples

C_SECONDS = {"nato-tweet.g": 28.0, "1,000 examples": 1.1, "4,000 examples": 9.3}
SPAM = {"249", "252", "256", "270", "610", "841", "843", "1097", "1142", "1440", "1630"}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def command(name: str, path: Path, method: str, scratch: Path, repeats: int) -> None:
    """The median of whole commands, start-up and files included."""
    arguments = ["insider", "graph", str(path), "--method", method, "--out", str(scratch / "out.csv")]
    walls, cpus = [], []
    for _ in range(repeats):
        start, used = time.perf_counter(), sum(os.times()[2:4])
        program = [sys.executable, "-c", "from fraudlab.cli import main; main()", *arguments]
        printed = subprocess.run(program, check=True, capture_output=True, text=True).stdout
        walls.append(time.perf_counter() - start)
        cpus.append(sum(os.times()[2:4]) - used)
    wall, cpu = statistics.median(walls), statistics.median(cpus)
    best = printed.splitlines()[0].split(": ")[1].rsplit(", ", 1)[0]
    row(name, method.upper(), f"{cpu:.2f}", f"{wall:.2f}", C_SECONDS.get(name, ""), best)


def commands(folder: Path) -> None:
    header("Input", "Method", "CPU s", "Wall s", "C program, s", "Best pattern")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for file in ("nato-tweet.g", "nato-total.g"):
            command(file, folder / file, "mps", scratch, 3)
        for count in (1_000, 4_000, 16_000, 64_000):
            write_graph(random_examples(count)[0], scratch / "random.g")
            command(f"{count:,} examples", scratch / "random.g", "mdl", scratch, 5 if count < 5_000 else 1)


def stream() -> None:
    examples, truth = random_examples(30_000, planted=20)
    whole_seconds, whole = timed(analyse, examples)
    window = Window(Options(jobs=1))
    steps = [timed(window.add, part) for part in split(examples, 60)]
    in_whole = {(a.example.name, a.method) for a in whole.anomalies}
    in_stream = {(a.example.name, a.method) for _, alerts in steps for a in alerts}
    header("30,000 examples, all detectors", "CPU s", "Planted anomalies reported", "All reports")
    row("Whole graph", f"{whole_seconds:.2f}", len(in_whole & truth.items()), f"{len(in_whole):,}")
    seconds = [seconds for seconds, _ in steps]
    cost = f"{statistics.median(seconds):.3f} (slowest {max(seconds):.3f})"
    row("PLADS, each new partition of 500", cost, len(in_stream & truth.items()), f"{len(in_stream):,}")


def planted(graphs: int = 100) -> None:
    found, first = dict.fromkeys(DETECTORS, 0), dict.fromkeys(DETECTORS, 0)
    for seed in range(graphs):
        examples, truth = random_examples(200, seed, vertices=5 + seed % 8)
        anomalies = analyse(examples).anomalies
        for name, method in truth.items():
            ranked = [a for a in anomalies if a.method == method]
            scores = [a.score for a in ranked if a.example.name == name]
            found[method] += bool(scores)
            first[method] += bool(scores) and scores[0] == ranked[0].score
    header("Detector", f"Planted anomaly reported, of {graphs}", "With the lowest score")
    for method in DETECTORS:
        row(method.upper(), found[method], first[method])


def drift() -> None:
    """Twenty chunks of 200; a second behaviour takes over between the sixth and the fifteenth."""
    examples: list[Example] = []
    old, truth = random_examples(2_000, seed=101, planted=10)
    new, more = random_examples(2_000, seed=102, planted=10, first=2_001)
    truth |= more
    for chunk in range(20):
        drifted = min(200, max(0, 20 * (chunk - 5) + 10))
        examples += old[: 200 - drifted] + new[:drifted]
        old, new = old[200 - drifted :], new[drifted:]
    scored = {example.name for example in examples[200:]}
    verdicts = {example.name: example.name in truth for example in examples[::4]}
    header(
        "Ensemble mode",
        f"Hits, of {len(scored & truth.keys())}",
        f"False alarms, of {len(scored - truth.keys()):,}",
        "CPU s",
    )
    for mode in MODES:
        seconds, report = timed(analyse, examples, Options(method="ensemble", mode=mode), verdicts)
        flagged = {anomaly.example.name for anomaly in report.anomalies if anomaly.flagged}
        row(mode, len(flagged & truth.keys()), len(flagged - truth.keys()), f"{seconds:.1f}")


def spam(folder: Path) -> None:
    anomalies = analyse(read_examples(folder / "nato-total.g")).anomalies
    header("nato-total.g", "Examples with the lowest score", f"Spam among them, of {len(SPAM)}")
    for method in DETECTORS:
        ranked = [a for a in anomalies if a.method == method]
        lowest = {a.example.name for a in ranked if a.score == ranked[0].score}
        row(method.upper(), len(lowest), len(lowest & SPAM))


if __name__ == "__main__":
    data = Path(sys.argv[1]) / "graphs"
    commands(data)
    stream()
    planted()
    drift()
    spam(data)

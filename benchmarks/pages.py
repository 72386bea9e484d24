"""Every page and tab of the dashboard on one table, from an empty workspace: seconds, and memory (Linux).

python benchmarks/pages.py --rows 10000 100000 1000000
"""

import argparse
import contextlib
import sys
import tempfile
import threading
import time
from pathlib import Path

from synthetic import write_clients

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from dashboard import Server, choose, chromium, click_cell, new_page, settle, slide, visit

QUIET_SECONDS = 0.6  # `settle` watches the finished page for this long


def family(pid):
    children = [task.read_text().split() for task in Path(f"/proc/{pid}/task").glob("*/children")]
    return [pid, *(member for group in children for child in group for member in family(child))]


def gibibytes(pid):
    """The proportional set size of a process and its workers, so that what they share counts once."""
    total = 0
    with contextlib.suppress(OSError, IndexError):  # a worker has just ended
        for member in family(pid):
            total += int(Path(f"/proc/{member}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total / 2**20


def tour(page, url):
    """Yield the name of each step once it is done."""

    def tab(name):
        page.get_by_role("tab", name=name, exact=True).click()

    def press(name):
        page.get_by_role("button", name=name).first.click()

    def tabs(prefix):
        for name in page.get_by_role("tab", selected=False).all_inner_texts():
            if page.get_by_role("tab", name=name, exact=True).count():
                tab(name)
                yield f"{prefix}: {name}"

    page.goto(f"{url}/data")
    yield "Data"
    for name in ("Map", "Classifier", "Ensemble", "Review", "Report"):
        page.get_by_role("link", name=name).first.click()
        yield name
        if name == "Map":
            click_cell(page, 60, 50)
            yield "Map: a cluster's profile"
        yield from tabs(name)
        if name == "Ensemble":
            tab("Will it hold up?")
            settle(page)
            press("Refit and test")
            yield "Ensemble: the harder splits"
    page.get_by_text("Further methods").click()
    page.get_by_text("Imbalance", exact=True).last.click()
    yield "Imbalance"
    visit(page, "Map")
    for label, key in (("eps", "End"), ("eps", "Home"), ("minPts", "End")):
        slide(page, label, key)
        yield f"Map: {label} at its {'largest' if key == 'End' else 'smallest'}"
    page.get_by_text("Advanced").click()
    choose(page, "Clusterer", "HDBSCAN")
    yield "Map: HDBSCAN"
    press("Use the thesis preset")
    yield "Map: the thesis preset"
    page.get_by_role("link", name="Ensemble").first.click()
    yield "Ensemble: the thesis preset"


def measure(browser, home, table, vectors, pictures):
    with Server(home, table, "--vectors", vectors) as server:
        page, peak = new_page(browser), [0.0]

        def watch():
            while server.process.poll() is None:
                peak[0] = max(peak[0], gibibytes(server.process.pid))
                time.sleep(1)

        threading.Thread(target=watch, daemon=True).start()
        start = time.perf_counter()
        for number, step in enumerate(tour(page, server.url)):
            settle(page)
            seconds, errors = time.perf_counter() - start, page.get_by_test_id("stAlertContentError")
            row = f"| {step} | {seconds - QUIET_SECONDS:.1f} s | {peak[0]:.1f} GiB |"
            print(row, *errors.all_inner_texts(), flush=True)
            if pictures:
                page.screenshot(path=pictures / f"{table.stem}-{number:02}.png")
            start = time.perf_counter()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000])
    parser.add_argument("--keep", type=Path, help="a folder in which tables and results are kept")
    parser.add_argument("--pictures", type=Path, help="a folder for a screenshot of each step")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = args.keep or Path(scratch)
        for rows in args.rows:
            print(f"\n| {rows:,} clients | Seconds | Peak memory so far |\n|---|--:|--:|")
            measure(browser, folder / "home", *write_clients(folder, rows), args.pictures)


if __name__ == "__main__":
    main()

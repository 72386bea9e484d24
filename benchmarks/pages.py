"""Every page and tab of the dashboard on one table, from an empty workspace: seconds, and memory (Linux).

python benchmarks/pages.py --rows 10000 100000 1000000
"""

import argparse
import contextlib
import sys
import tempfile
import threading
import time
from itertools import islice
from pathlib import Path

from synthetic import with_distinct_texts, write_clients

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from dashboard import Server, choose, chromium, new_page, settle

QUIET_SECONDS = 0.6  # `settle` watches the finished page for this long
# The figures beside the map, once it is there. Its dots stay the same when only the clusters change.
PICTURE = """(document.querySelector('.st-key-chart-map image') ?? undefined)
  && [...document.querySelectorAll('.fl-figures, .fl-say')].map(e => e.innerText).join()"""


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


def open_table(page, table):
    """As a user does on the Data page, who then goes on to the map."""
    page.get_by_label("Or a file on this machine").fill(str(table))
    page.keyboard.press("Enter")
    page.get_by_text("You are now in the project").wait_for()
    page.get_by_role("link", name="Map").first.click()


def tour(page):
    """Yield the name of each step once it is started, and what its first picture would replace, if any."""

    def press(name):
        page.get_by_role("button", name=name).first.click()

    yield "Map", ""
    for label, key in (("minPts", "End"), ("eps", "Home")):
        before = page.evaluate(PICTURE)
        page.get_by_role("group", name=label, exact=True).get_by_role("slider").press(key)
        yield f"Map: a new {label}", before
    for name in ("Data", "Classifier", "Ensemble", "Review", "Report"):
        page.get_by_role("link", name=name).first.click()
        yield name, None
        for tab in page.get_by_role("tab", selected=False).all_inner_texts():
            if (found := page.get_by_role("tab", name=tab, exact=True)).count():
                found.click()
                yield f"{name}: {tab}", None
    page.get_by_role("link", name="Map").first.click()
    yield "Map again", None
    press("Advanced")
    choose(page, "Clusterer", "HDBSCAN")
    yield "Map: HDBSCAN", None


def measure(browser, home, arguments, args):
    with Server(home, *([] if args.running else arguments)) as server:
        page, peak = new_page(browser), [0.0]
        page.set_viewport_size({"width": 1280, "height": 720})

        def watch():
            while server.process.poll() is None:
                peak[0] = max(peak[0], gibibytes(server.process.pid))
                time.sleep(1)

        threading.Thread(target=watch, daemon=True).start()
        if args.running:
            page.goto(f"{server.url}/data")
            settle(page)
        start = time.perf_counter()
        if args.running:
            open_table(page, arguments[0])
        else:
            page.goto(f"{server.url}/map")
        for number, (step, before) in enumerate(islice(tour(page), args.steps)):
            first = ""
            if before is not None:
                changed = f"before => ![undefined, before].includes({PICTURE})"
                page.wait_for_function(changed, arg=before, timeout=600_000)
                first = f"{time.perf_counter() - start:.1f} s"
                if args.pictures:
                    page.screenshot(path=args.pictures / f"{number:02}-first.png")
            settle(page)
            seconds, errors = time.perf_counter() - start, page.get_by_test_id("stAlertContentError")
            row = f"| {step} | {first} | {seconds - QUIET_SECONDS:.1f} s | {peak[0]:.1f} GiB |"
            print(row, *errors.all_inner_texts(), flush=True)
            if args.pictures:
                page.screenshot(path=args.pictures / f"{number:02}.png")
            start = time.perf_counter()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000])
    parser.add_argument("--keep", type=Path, help="a folder in which tables and results are kept")
    parser.add_argument("--pictures", type=Path, help="a folder for a screenshot of each step")
    parser.add_argument("--texts", action="store_true", help="embed distinct texts, in place of own vectors")
    parser.add_argument("--running", action="store_true", help="open the table alone in a running dashboard")
    parser.add_argument("--steps", type=int, help="stop after so many steps")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = args.keep or Path(scratch)
        for rows in args.rows:
            print(f"\n| {rows:,} clients | First picture | Done | Peak memory so far |\n|---|--:|--:|--:|")
            if args.texts:
                with_distinct_texts(rows).to_parquet(table := folder / f"texts-{rows}.parquet")
                arguments = [table]
            else:
                table, vectors = write_clients(folder, rows)
                arguments = [table, "--vectors", vectors]
            measure(browser, folder / "home", arguments, args)


if __name__ == "__main__":
    main()

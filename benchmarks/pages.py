"""The report of a long history: its size, the time to write it, and the time until a browser has drawn it."""

import importlib.util
import shutil
import sys
import time
from pathlib import Path

import inputs
from measure import WARPHOUSE, best, once, show
from startup import SAMPLES

ROUNDS = 5


def drawing_times(chromium: str, pages: list[Path]) -> list[float]:
    """From asking for each page until all of it is drawn, in the best of some rounds."""
    from playwright.sync_api import sync_playwright

    times: list[list[float]] = [[] for _ in pages]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        for _ in range(ROUNDS):
            for path, own in zip(pages, times, strict=True):
                with browser.new_context(offline=True) as context:
                    page, started = context.new_page(), time.perf_counter()
                    page.goto(path.as_uri())
                    page.wait_for_selector("html[data-drawn]", timeout=120_000)
                    own.append(time.perf_counter() - started)
    return [min(own) for own in times]


def main(folder: Path) -> None:
    long, samples = (["--db", folder / f"{name}.duckdb"] for name in ("long", "samples"))
    pages = [folder / "long.html", folder / "samples.html"]
    once([WARPHOUSE, "ingest", inputs.table(folder / "long.csv", 500, 1, runs=range(1000)), *long])
    ours, theirs = best([WARPHOUSE, "report", "-o", pages[0], *long], [WARPHOUSE, "history", *long])
    # Another commit may have written the page last.
    once([WARPHOUSE, "report", "-o", pages[0], *long])
    show(f"`report` of 1,000 runs of 500 cases, {pages[0].stat().st_size / 1e6:.1f} MB", ours, "`history`", theirs)

    if not ((chromium := shutil.which("chromium")) and importlib.util.find_spec("playwright")):
        print("Drawing is timed where Chromium is installed.", file=sys.stderr)
        return
    once([WARPHOUSE, "ingest", *(SAMPLES / name for name in ("before", "after", "nightly.csv")), *samples])
    once([WARPHOUSE, "report", "after", "--base", "before", "-o", pages[1], *samples])
    drawn, baseline = drawing_times(chromium, pages)
    print(
        f"| Drawing that page | {drawn:.2f} s | the samples' page | {baseline:.2f} s | {drawn / baseline:.2f}× the time |"
    )

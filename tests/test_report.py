import csv
import io
import json
from pathlib import Path

import pytest

import warphouse
from report_support import downloaded
from support import TOOLS, needs, opened, write

pytestmark = pytest.mark.slow

AXE = TOOLS / "node" / "node_modules" / "axe-core" / "axe.min.js"
NAMES = ["</script><b>x", "copy[bold]", "a|b", "50%_x", "=1+2", "it's $run {x}"]


@pytest.fixture(scope="module")
def report(samples_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    warphouse.connect(samples_file).report(base="before", output=path)
    return path


def test_the_report_opens_with_the_answer_and_works_offline(browser, report, samples):
    with opened(browser, report) as page:
        assert page.locator(".headline").inner_text().startswith("Regression: 3 worse, 6 better")
        assert page.locator("nav a").all_inner_texts() == [
            *("Summary", "Changes", "History", "Kernels", "Timelines", "Shaders", "FFT", "Scaling", "Power"),
            *("Benchmarks", "Tables", "Telemetry", "Sources"),
        ]
        assert page.locator("figure svg").count() == page.locator("figure").count() > 15

        card = page.locator("#changes .card").first
        card.get_by_text("SQL", exact=True).click()
        assert "compare_runs" in card.locator("pre").inner_text()

        figure = page.locator("#scaling figure")
        points = figure.locator(".mark-symbol.role-mark path")
        points.first.hover(force=True)
        assert "Grid size" in page.locator("#vg-tooltip-element.visible").inner_text()
        figure.locator(".role-legend-label text").first.click()
        page.wait_for_function("document.querySelectorAll('#scaling .mark-symbol.role-mark path').length === 8")

        queries = page.locator("pre code").all_text_contents()
    with samples._file.reading() as session:
        assert [query for query in queries if not session.all(query)] == []


@pytest.mark.parametrize("width", [1200, 390])
def test_the_first_screen_says_what_is_worst_and_why(browser, report, samples, width):
    gate = samples.gate("before", "after")
    (cause,) = gate.causes.values()
    with opened(browser, report, viewport={"width": width, "height": 800}) as page:
        worst = page.locator(".changes .worse").first
        # The sample's softmax has six launches, each 224.1 - 190.2 µs slower.
        assert worst.locator("span").all_inner_texts() == [
            *("softmax (4096,1,1)×(256,1,1)", "190.2 µs → 224.1 µs (+17.80%)", "203.1 µs lost", cause)
        ]
        assert cause.startswith("lower occupancy")
        assert "after against before, with a margin of 2%" in page.locator(".compared").inner_text()
        group = page.locator(".changes li", has_text="All 3 cases have benchmark=sort")
        assert group.evaluate("line => line.getBoundingClientRect().bottom") < 800


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 375)])
def test_the_report_is_accessible_and_fits_the_screen(browser, report, scheme, width):
    needs(AXE.exists(), "`make test-slow` installs axe-core where there is npm")
    with opened(browser, report, color_scheme=scheme, viewport={"width": width, "height": 800}) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.evaluate(AXE.read_text(encoding="utf-8"))
        found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")] == []


def test_names_stay_text_everywhere(browser, cli, house):
    header = "Start (ns),Duration (ns),GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Name"
    for run, time in zip(NAMES, (100, 200), strict=False):
        write("in/trace.csv", header, *(f"0,{time},1,1,1,1,1,1,{name}" for name in NAMES * 2))
        write("in/own.csv", "subject,metric,value,unit", *(f"{name},{name},{time},s" for name in NAMES * 2))
        house.ingest("in", run=run, labels={NAMES[0]: NAMES[0]})
    compare = ["compare", *NAMES[:2], "--family", "tables"]
    assert {row["subject"] for row in cli.rows(*compare)} == set(NAMES)
    assert all(f"{name} · {name}" in cli(*compare).out for name in NAMES)
    guarded = {name.replace("=", "'=") for name in NAMES}
    assert {row["subject"] for row in csv.DictReader(io.StringIO(cli(*compare, "--format", "csv").out))} == guarded
    for text in (r"\</script\>\<b\>x", r"copy\[bold\]", r"a\|b", r"50%\_x"):
        assert text in cli(*compare, "--format", "markdown").out
    assert r"50\%\_x" in cli(*compare, "--format", "latex").out
    cli("plot", "cases", NAMES[0], "--metric", NAMES[0], "-o", "figure.json")
    assert json.loads(Path("figure.json").read_text(encoding="utf-8"))["title"]["text"].startswith(NAMES[0])
    cli("report", "--base", NAMES[0], "-o", "report.html")
    with opened(browser, "report.html") as page:
        assert page.locator("b").count() == 0
        _, rows = downloaded(page.locator("#changes .card").first)
        assert {row["subject"] for row in rows if row["family"] == "tables"} == guarded
        for part in ("#changes table", "#changes svg"):
            assert all(name in page.locator(part).first.text_content() for name in NAMES)


@pytest.mark.parametrize("order", ["abc", "cba", "bca"])
def test_of_equally_noisy_cases_the_first_by_name_is_named(house, tmp_path, order):
    # Each has a mean of 4 and a deviation of 1, beside one with no deviation.
    rows = [f"{name},time,{value},s" for name in order for value in (3, 4, 5)]
    table = write(tmp_path / "times.csv", "\n".join(["subject,metric,value,unit", "0,time,4,s", *rows, ""]))
    assert "The noisiest is a, at ± 25" in house.report(table)

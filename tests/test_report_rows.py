"""The report's tables hold every row."""

import pytest

import warphouse
from report_support import HEADER, card_of, column, downloaded, timings
from support import opened, write
from warphouse.report import tables

pytestmark = pytest.mark.slow

# Case i takes i ms. Afterwards the first 20 take twice as long, and the last half as long.
BEFORE = {f"gemv_{'long_' * 9}middle{i}x_{'name_' * 7} size={i}": i for i in range(1, 1501)}
AFTER = {name: i * (2 if i <= 20 else 0.5 if i == 1500 else 1) for name, i in BEFORE.items()}
NAMES = {i: name for name, i in BEFORE.items()}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    house = warphouse.connect(folder / "pair.duckdb", settings=False)
    for run, times in (("before", BEFORE), ("after", AFTER)):
        house.ingest(timings(folder / f"{run}.csv", times), run=run)
    return house


@pytest.fixture(scope="module")
def report(pair):
    pair.report("after", base="before", output=(path := pair.path.with_suffix(".html")))
    return path


def test_filter_sort_and_download_cover_every_row(browser, report):
    with opened(browser, report) as page:
        card = card_of(page, "Changes")
        assert card.locator("tbody tr").count() == 50
        name, rows = downloaded(card)
        assert name == "after-against-before-changes.csv"
        assert {row["subject"]: float(row["new"]) for row in rows} == {
            subject: pytest.approx(ms / 1000, rel=1e-5) for subject, ms in AFTER.items()
        }
        assert len(rows) == 1500

        # The table shortens the name by its middle, which the filter still sees.
        far = rows[1234]["subject"]
        card.get_by_role("searchbox").fill(f"MIDDLE{BEFORE[far]}x gemv")
        assert column(card, "base") == [f"{BEFORE[far] / 1000:.3f} s" if BEFORE[far] > 1000 else f"{BEFORE[far]}.0 ms"]
        assert card.get_by_role("status").inner_text() == "1 of 1,500 rows"
        assert "middle" not in column(card, "case")[0]
        assert [row["subject"] for row in downloaded(card)[1]] == [far]

        card.get_by_role("searchbox").fill("")
        for _ in range(2):
            card.get_by_role("button", name="base").press("Enter")
        assert column(card, "base")[:2] == ["1.500 s", "1.499 s"]
        page.locator(".changes").get_by_role("link", name="and 15 more").click()
        assert column(card, "base") == [f"{i:#.4g} ms" for i in range(20, 0, -1)]
        name, rows = downloaded(card)
        assert (name, len(rows)) == ("after-against-before-changes-worse.csv", 20)
        assert downloaded(page.locator("#changes figure"))[0] == "after-against-before-compare-figure.csv"


def test_more_rows_come_by_keyboard_and_print_says_how_many(browser, report):
    with opened(browser, report) as page:
        card = card_of(page, "Changes")
        page.emulate_media(media="print")
        assert card.get_by_text("The first 50 of 1,500 rows.").is_visible()
        page.emulate_media(media="screen")
        card.locator(".rows").press("End")
        card.locator("tbody tr").nth(99).wait_for()


def test_the_first_rows_show_without_javascript(browser, report):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(report.as_uri())
        assert column(card_of(page, "Changes"), "time lost") == [f"{i} ms" for i in range(20, 10, -1)]


def test_past_the_limit_the_worst_stay_and_the_top_says_so(browser, pair, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 21)
    pair.report("after", base="before", output="report.html")
    with opened(browser, "report.html") as page:
        said = page.locator("#summary .omissions").inner_text()
        assert "“Changes” holds the first 21 of 1,500 rows" in said
        assert "“Cases of after” holds the first 21 of 1,500 rows" in said
        kept = [row["subject"] for row in downloaded(card_of(page, "Changes"))[1]]
        assert kept == [NAMES[i] for i in (*range(20, 0, -1), 1500)]


def test_every_step_and_every_reading_is_there(browser, house):
    # After three nights, case i rises by 10 + i percent.
    nights = [
        f"night-{night},case_{i},time,{(110 + i if night >= 3 else 100) + night % 3 / 10},ms"
        for night in range(6)
        for i in range(120)
    ]
    # Eight GPUs with 13 readings that sort before the power.
    readings = [f"clocks.{kind}.{unit} [MHz]" for kind in ("current", "max", "applications") for unit in "abcde"][:13]
    log = [",".join(map(str, [gpu, *range(13), 300 + gpu])) for gpu in range(8)]
    house.ingest(write("nights.csv", f"run,{HEADER}", *nights))
    house.ingest(write("smi.csv", ", ".join(["index", *readings, "power.draw [W]"]), *log), run="smi")
    house.report(output="report.html")
    with opened(browser, "report.html") as page:
        steps = downloaded(card_of(page, "Steps"))[1]
        assert [row["subject"] for row in steps] == [f"case_{i}" for i in reversed(range(120))]
        assert page.locator(".board .name").first.inner_text() == "case_119 · time"
        assert "This shows night-5." in page.locator("#tables").inner_text()
        card_of(page, "Readings").get_by_role("searchbox").fill("power")
        assert column(card_of(page, "Readings"), "mean") == [f"{300 + gpu} W" for gpu in range(8)]


def test_a_profile_of_times_alone_says_what_to_record(browser, house):
    header = "Start (ns),Duration (ns),GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Name"
    house.report(write("trace.csv", header, "0,100,1,1,1,1,1,1,copy"), output="report.html")
    with opened(browser, "report.html") as page:
        for absent in ("what bounds each kernel", "a roofline", "ncu's advice"):
            assert f"To see {absent}, record" in page.locator("#kernels").inner_text()

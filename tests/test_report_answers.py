"""The report leaves no answer out. Every value is synthetic, but for the real files."""

import json
from datetime import datetime, timedelta

import pytest

from report_support import HEADER, PHONE, card_of, column, timings
from support import FORMATS, REAL, SAMPLES, opened, real_files, write

pytestmark = pytest.mark.slow

SHADERS = (
    "Database,Pipeline type,Pipeline hash,PSO wall duration (ns),PSO duration (ns),Stage duration (ns),"
    "Executable name,Subgroup size,Instructions,VGPRs,Spills"
)


def shaders(house):
    """Instructions rise by 1% in all three, VGPRs by half or more in two, and one starts to spill."""
    for run, own in {"old": ["100,40,0"] * 3, "new": ["101,50,0", "101,70,4", "101,36,0"]}.items():
        lines = (f"game.foz,GRAPHICS,{place:016x},1,1,1,fragment,64,{each}" for place, each in enumerate(own))
        house.ingest(write(f"{run}.csv", SHADERS, *lines), run=run)
    house.report("new", base="old", output="report.html")
    return "report.html"


def test_hurt_shaders_are_listed_for_every_statistic(browser, house):
    with opened(browser, shaders(house)) as page:
        card = card_of(page, "The shaders most hurt")
        assert card.locator("option").all_inner_texts() == [
            "All statistics",
            "Instructions (3)",
            "VGPRs (2)",
            "Spills (1)",
        ]
        for statistic, changes in {"VGPRs": ["+75.00%", "+25.00%"], "Spills": ["from 0"]}.items():
            card.get_by_role("combobox").select_option(statistic)
            assert column(card, "change") == changes
        assert column(card_of(page, "The shaders most helped"), "change") == ["-10.00%"]
        assert "inf%" not in page.locator("main").text_content()


def test_on_a_phone_the_change_stays_in_view(browser, house):
    with opened(browser, shaders(house), **PHONE) as page:
        assert card_of(page, "The shaders most hurt").locator(".rows").evaluate("box => box.scrollWidth") > 450
        boxes = [
            heading.bounding_box() for heading in page.get_by_role("columnheader", name="change", exact=True).all()
        ]
    assert len(boxes) > 3
    assert all(box["x"] >= 0 and box["x"] + box["width"] <= 390 for box in boxes)


@real_files
def test_real_shaders_are_hurt_in_cycles(browser, house):
    base, new = (REAL / "shaders" / f"anv-{version}-tgl.csv" for version in ("22.3", "25.0"))
    house.report(new, base=base, output="report.html")
    with opened(browser, "report.html") as page:
        assert {"Cycles (306)", "Loops (1)"} <= {*card_of(page, "most hurt").locator("option").all_inner_texts()}


@pytest.mark.parametrize("as_one_run", [False, True])
def test_each_file_has_its_grid_of_winners(browser, cli, house, as_one_run):
    rows = (f"{kind},{size},{size * cost}" for kind, cost in (("naive", 3), ("tiled", 2)) for size in (1, 2))
    paths = [write("sweep.csv", "kind,size,time [ms]", *rows), FORMATS / "softmax.csv"]
    house.ingest(paths[0], key=["kind", "size"], run="one")
    house.ingest(paths[1], run="one" if as_one_run else "two")
    house.report(output="report.html")
    with opened(browser, "report.html") as page:
        card = card_of(page, "time by kind")
        printed = cli("variants", "one", "--by", "kind").out.splitlines()
        assert [row.split() for row in card.locator("tbody tr").all_inner_texts()] == [
            line.split() for line in printed[3:5]
        ]
        assert "tiled at 2" in card.locator(".note").first.inner_text()
        assert card_of(page, "by provider").count() == 1


def test_a_stall_reason_that_was_not_recorded_says_so(browser, house):
    base, new = ((SAMPLES / side / "ncu.csv").read_text(encoding="utf-8") for side in ("before", "after"))
    other = new.replace("scoreboard dependency on a L1TEX", "sibling warps at a CTA barrier")
    house.report(write("new.csv", other), base=write("base.csv", base), output="report.html")
    with opened(browser, "report.html") as page:
        figure = page.locator("figure", has_text="Stall reasons")
        # Each of four kernels has one reason on each side, which the other side lacks.
        assert figure.locator("svg text", has_text="not recorded").count() == 8


def test_large_undecided_changes_are_on_the_first_screen_the_worst_first(browser, house):
    # Each has two samples a side, which settle nothing. A rate that may have risen is no suspect.
    cases = {"rate,rate,{},GB/s": 1.95, "wild,time,{},ms": 1.95, **{f"mild_{n},time,{{}},ms": 1.6 for n in range(2)}}
    base = write("base.csv", HEADER, *(line.format(value) for line in cases for value in (4, 9)))
    new = write("new.csv", HEADER, *(line.format(value * by) for line, by in cases.items() for value in (4, 9)))
    for subjects, names in ((["wild", "mild"], ["wild", "mild_0", "mild_1"]), (["rate"], ["rate"])):
        house.report(new, base=base, subject=subjects, output="report.html")
        with opened(browser, "report.html") as page:
            assert [text.split()[0] for text in page.locator(".changes .name").all_inner_texts()] == names
            assert "+95.00%" in page.locator(".changes li").first.inner_text()


def test_what_was_left_out_of_a_number_is_on_the_first_screen(browser, house):
    house.report(write("times.csv", HEADER, "gemm,time,5,ms", "gemm,time,,ms", "gemm,time,7,ms"), output="report.html")
    with opened(browser, "report.html") as page:
        assert "1 cell with no value left out" in page.locator(".answer .notices").inner_text()
    # That bounds are not read changes no number.
    house.report(FORMATS / "bencher.json", output="report.html")
    with opened(browser, "report.html") as page:
        assert "bounds are not read" in card_of(page, "Notices").inner_text()
        assert page.locator(".answer .notices").count() == 0


@pytest.mark.parametrize(
    ("paths", "hint"),
    [
        (sorted((SAMPLES / "power").iterdir()), "To see them as one run"),
        (sorted((SAMPLES / "train-after").iterdir()), "To see them as one run"),
        ([SAMPLES / side / "fossils.csv" for side in ("before", "after")], "name one as the base"),
        ([SAMPLES / "train-before", SAMPLES / "train-after"], "name one as the base"),
        ([SAMPLES / "power", SAMPLES / "after" / "gbench.json"], None),
        ([SAMPLES / "after" / "nvbench.csv", SAMPLES / "after" / "gbench.json"], None),
    ],
)
def test_runs_that_belong_together_get_a_hint(browser, house, paths, hint):
    house.report(*paths, output="report.html")
    with opened(browser, "report.html") as page:
        assert [hint in text for text in page.locator(".hint").all_inner_texts()] == [True] * bool(hint)
        assert page.locator("#history").count() == 0


def test_every_peak_of_a_log_can_be_hovered(browser, house):
    peaks = {333: 520, 777: 610, 1234: 690, 2345: 480}
    moments = (datetime(2026, 1, 1) + timedelta(seconds=second) for second in range(3000))
    lines = (f"{moment:%Y/%m/%d %H:%M:%S}.000, 0, {peaks.get(at, 300)} W" for at, moment in enumerate(moments))
    house.report(write("log.csv", "timestamp, index, power.draw [W]", *lines), output="report.html")
    with opened(browser, "report.html") as page:
        tooltip = page.locator("#vg-tooltip-element.visible")
        for watts in peaks.values():
            page.locator(f"#telemetry .mark-symbol path[aria-label*='(W): {watts}']").hover()
            assert str(watts) in tooltip.inner_text()
        assert tooltip.evaluate("tooltip => getComputedStyle(tooltip).pointerEvents") == "none"


def test_a_table_is_a_few_tab_stops_and_arrows_reach_the_rest(browser, house):
    names = [f"{'long_' * 20}{number}" for number in range(60)]
    paths = (timings(f"{side}.csv", dict.fromkeys(names, ms)) for side, ms in (("new", 2), ("base", 1)))
    house.report(next(paths), base=next(paths), output="report.html")
    with opened(browser, "report.html") as page:
        card = card_of(page, "Changes")
        card.get_by_role("combobox").focus()
        stops = 0
        while card.evaluate("card => card.contains(document.activeElement)"):
            page.keyboard.press("Tab")
            stops += 1
        assert stops == 6
        card.get_by_role("button", name="verdict").focus()
        for key in ("ArrowRight", "ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        assert card.locator("tbody tr").nth(1).locator("details[open]").count() == 1


def test_a_long_name_is_not_cut_within_a_number(browser, house):
    names = [f"{'x' * length}_1234567890_{'y' * 30}_9876543210_{'z' * (length - 15)}" for length in range(33, 45)]
    house.report(timings("times.csv", dict.fromkeys(names, 1)), output="report.html")
    with opened(browser, "report.html") as page:
        shown = json.dumps(column(card_of(page, "Cases of"), "subject"), ensure_ascii=False)
    assert shown.count("…") == len(names)
    assert not any(map(str.isdigit, shown.replace("1234567890", "").replace("9876543210", "")))

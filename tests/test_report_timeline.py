"""The report's timeline, and what its first screen says of a trace. Every trace is synthetic."""

import re
from urllib.parse import parse_qs

import pytest

import warphouse
from report_support import DESKTOP, PHONE, card_of, column, tooltip_at
from support import opened
from traces import Trace
from warphouse.analyses.timeline import events

pytestmark = pytest.mark.slow

COPY = "Memcpy HtoD (Pinned -> Device)"
# As in trace.js: how long the address waits before it follows the view.
SETTLING_MS = 250


def training(path, waits, rank=None, kernels=20):
    """Each step waits so many µs for its batch, copies it in 5 µs, and runs kernels of 1 ms in all."""
    trace, start, each = Trace(rank), 0, 1000 / kernels
    for step, wait in enumerate(waits):
        trace.annotation(f"ProfilerStep#{step}", start, start + wait + 1005)
        trace.annotation("load_batch", start, start + wait - 10)
        trace.work(COPY, start + wait, start + wait + 5, start + wait - 5, category="gpu_memcpy", bytes=40_000)
        for kernel in range(kernels):
            at = start + wait + 5 + kernel * each
            trace.work(f"gemm_{kernel % 20}", at, at + each, at - 4)
        start += wait + 1005
    return trace.write(path)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timeline")
    for rank, waits in enumerate(([9000, 9100, 30000, 9200, 8900], [2000] * 5)):
        training(folder / "job" / f"{rank}.json", waits, rank)
    warphouse.connect(folder / "none.duckdb", settings=False).report(folder / "job", output=folder / "report.html")
    return folder / "report.html"


def lane_of(page, name):
    """The left, the width and the middle height of a lane's first row."""
    canvas = page.locator(".lane", has_text=name).locator("canvas")
    canvas.evaluate("canvas => canvas.scrollIntoView({ block: 'center' })")
    box = canvas.bounding_box()
    return box["x"], box["width"], box["y"] + 8


def settled_address(page):
    """Timers of one length fire in order, so this one follows the page's own, however busy the machine is."""
    return page.evaluate("ms => new Promise((done) => setTimeout(() => done(location.hash), ms))", SETTLING_MS)


def span_after(page, action):
    """The µs that are in view, as the address gives them once it has followed."""
    before = settled_address(page)
    action()
    page.wait_for_function("before => location.hash !== before", arg=before)
    view = parse_qs(settled_address(page).removeprefix("#"))
    return tuple(int(view[end][0]) / 1000 for end in ("from", "to"))


def touch(page, *paths):
    """Fingers that each move along a list of points."""
    session = page.context.new_cdp_session(page)
    for turn, points in enumerate([*zip(*paths, strict=True), ()]):
        kind = "touchEnd" if not points else "touchMove" if turn else "touchStart"
        fingers = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(points)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})


@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_a_copy_of_5_microseconds_is_found_zoomed_to_and_read(browser, report, screen):
    with opened(browser, report, **screen) as page:
        card = page.locator(".trace-explorer")
        card.get_by_role("searchbox").fill("htod")
        assert "5 × copy, 25 µs in all" in card.locator(".chosen").inner_text()
        start, end = span_after(page, card.get_by_role("button", name="Next match").click)
        # The typical step is the second, whose copy starts at 10,005 + 9,100 µs.
        assert (start + end) / 2 == 19_105 + 2.5
        assert end - start < 12
        left, width, y = lane_of(page, "stream 7")
        assert tooltip_at(page, left + width / 2, y)[:3] == [COPY, "5 µs", "40 kB at 8 GB/s"]
        assert tooltip_at(page, left + 0.9 * width, y)[:2] == ["gemm_0", "50 µs"]
        if screen is PHONE:
            page.touchscreen.tap(left + 0.9 * width, y)
            assert re.search("gemm_0 · 50 µs", card.locator(".chosen").inner_text())
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["viewport"]["width"]


def test_the_mouse_and_keys_zoom_and_pan_and_back_undoes_that(browser, report):
    with opened(browser, report, "#trace=job&gpu=rank+0&from=18000000&to=20000000") as page:
        stage = page.locator(".trace-explorer .stage")
        assert span_after(page, lambda: stage.press("+")) == (18_500, 19_500)
        assert span_after(page, lambda: stage.press("ArrowRight")) == (18_700, 19_700)
        left, width, y = lane_of(page, "stream 7")

        def drag():
            page.mouse.move(left + width / 2, y)
            page.mouse.down()
            page.mouse.move(left + 0.75 * width, y, steps=3)
            page.mouse.up()

        assert span_after(page, drag) == pytest.approx((18_450, 19_450), abs=2)
        # The wheel keeps what is under the pointer there.
        page.mouse.move(copy := left + width * (19_107.5 - 18_450) / 1000, y)
        start, end = span_after(page, lambda: page.mouse.wheel(0, -1000))
        assert end - start < 300
        assert tooltip_at(page, copy + 1, y)[0] == COPY
        assert span_after(page, page.go_back) == pytest.approx((18_450, 19_450), abs=2)


def test_keys_go_from_event_to_event_and_each_kind_has_its_own_total(browser, report):
    with opened(
        browser, report, "#trace=job&gpu=rank+1&from=3000000&to=7000000&lane=stream&at=5005000&find=load_batch"
    ) as page:
        card = page.locator(".trace-explorer")
        assert "5 × idle, 10 ms in all; 5 × annotation, 9.95 ms in all" in card.locator(".chosen").inner_text()
        assert span_after(page, lambda: card.locator(".stage").press(".")) == (3000, 7000)
        assert card.locator(".chosen strong").inner_text() == "gemm_0"
        assert sum(span_after(page, card.get_by_role("button", name="Fit step").click)) / 2 == pytest.approx(
            1.5 * 3005, abs=1
        )


def test_fingers_pinch_and_pan(browser, report):
    with opened(browser, report, "#trace=job&gpu=rank+0&from=18000000&to=20000000", **PHONE) as page:
        left, width, y = lane_of(page, "stream 7")
        middle, reaches = left + width / 2, range(40, 161, 20)
        pinch = [[(middle + side * reach, y) for reach in reaches] for side in (-1, 1)]
        start, end = span_after(page, lambda: touch(page, *pinch))
        assert (end - start, (start + end) / 2) == (pytest.approx(2000 / 4, rel=0.02), pytest.approx(19_000, abs=20))
        moved, _ = span_after(page, lambda: touch(page, [(middle - pixels, y) for pixels in range(0, 101, 20)]))
        assert moved - start == pytest.approx(100 * (end - start) / width, rel=0.05)


def test_any_step_and_rank_can_be_chosen(browser, report):
    with opened(browser, report) as page:
        steps, ranks = (page.get_by_role("combobox", name=name, exact=True) for name in ("Step", "GPU or rank"))
        options = steps.locator("option").all_inner_texts()
        assert [re.sub(":.* ms", "", text) for text in options[1:4]] == ["step 0", "step 1, typical", "step 2, slowest"]
        # Steps 0 and 1 take 10,005 and 10,105 µs on rank 0, and each takes 3,005 on rank 1.
        assert sum(span_after(page, lambda: steps.select_option("2"))) / 2 == pytest.approx(20_110 + 31_005 / 2, abs=1)
        assert sum(span_after(page, lambda: ranks.select_option("rank 1"))) / 2 == pytest.approx(2.5 * 3005, abs=1)


def test_the_longest_gaps_lead_to_their_place_and_their_neighbours(browser, report):
    with opened(browser, report) as page:
        gaps, chosen = card_of(page, "The longest gaps"), page.locator(".trace-explorer .chosen")
        assert [column(gaps, heading)[0] for heading in ("idle", "before", "after")] == ["30 ms", "gemm_19", COPY]
        for place, words in enumerate(["load_batch · 30 ms · idle, 20.11 ms", "gemm_19 · 50 µs", "Device. · 5 µs"]):
            gaps.locator("tbody tr").first.get_by_role("link").nth(place).click()
            chosen.filter(has_text=re.compile(words)).wait_for()
            assert 0 <= page.locator(".trace-explorer .stage").bounding_box()["y"] < 300


def test_past_the_limit_the_slowest_and_the_typical_steps_stay(browser, house, monkeypatch):
    # A step has 201 activities with their calls, two ranges and a gap, so that there is room for two.
    monkeypatch.setattr(events, "MOST_EVENTS", 900)
    house.report(training("long.json", [2000, 2100, 2200, 8000, 2300, 2400, 2500], kernels=200), output="report.html")
    with opened(browser, "report.html", "#trace=long&step=0") as page:
        card = page.locator(".trace-explorer")
        options = card.get_by_role("combobox", name="Step").locator("option").all_inner_texts()[1:]
        assert [text for text in options if "not whole" not in text] == [
            "step 3: 9.005 ms, slowest",
            "step 4: 3.305 ms, typical",
        ]
        assert re.search(r"of 2,835 events, as the limit is about 900", card.locator(".help").inner_text())
        assert "of its 2,835 events" in page.locator(".omissions").inner_text()
        # The gap of a step that was left out still has its neighbours.
        card_of(page, "The longest gaps").locator("tbody tr", has_text="2.5 ms").get_by_role("link").last.click()
        card.locator(".chosen", has_text="Memcpy HtoD").wait_for()


@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_the_first_screen_gives_the_cause_and_the_first_advice_before_any_kernel(browser, house, screen):
    # The mean step grows by 100%, and the geometric mean by 98.6%.
    paths = training("base.json", [1995] * 6), training("new.json", [4295, 5695] * 3)
    house.report(paths[1], base=paths[0], output="report.html")
    with opened(browser, "report.html", **screen) as page:
        cause, advice = page.locator(".lead").all()
        assert "The largest part is load_batch, with +3 ms" in cause.inner_text()
        assert "Fix first: host work in load_batch" in advice.inner_text()
        assert advice.evaluate("lead => lead.getBoundingClientRect().bottom") < 500
        text = page.locator("main").text_content()
        assert text.index("Fix first") < text.index("gemm_")
        assert f"{(5300 * 6700) ** 0.5 / 3000 - 1:+.2%}" in cause.inner_text()
        assert "+100.00%" not in text


def test_the_first_screen_says_that_a_trace_has_no_steps(browser, house):
    trace = Trace()
    trace.work("gemm", 10, 1000, 5)
    house.report(trace.write("bare.json"), output="report.html")
    with opened(browser, "report.html") as page:
        assert "The trace marks no steps" in page.locator(".answer").inner_text()

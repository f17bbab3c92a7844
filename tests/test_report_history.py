"""The report of a history, as a dashboard. Every value is synthetic."""

import re
import shutil
from pathlib import Path
from urllib.parse import parse_qs

import numpy as np
import pytest

import warphouse
from firefox import firefox
from report_support import DESKTOP, PHONE, card_of, column, timings, tooltip_at
from support import SAMPLES, opened, write, write_runs

pytestmark = pytest.mark.slow

RUNS, SITE = 50, "https://team.example.org/speed/"
# Each case's level in each run, in ms. The machine "slow" takes twice as long, and has no steps.
LEVELS = {
    "bad": [10] * 25 + [15] * 25,
    "twice": [10] * 15 + [11] * 15 + [22] * 20,
    "known": [10] * 35 + [40] * 15,
    "fresh": [10] * 49 + [13],
    "mended": [10] * 40 + [7] * 10,
    "long_ago": [10] * 8 + [2] * 42,
    **{f"calm_{number}": [10] * RUNS for number in range(12)},
}


def commit(run):
    return f"{run:02}" + "abcde" * 7 + "fff"


@pytest.fixture(scope="module")
def stored(tmp_path_factory, empty_file):
    folder, rng = tmp_path_factory.mktemp("dashboard"), np.random.default_rng(1)
    settings = write(
        folder / "warphouse.toml",
        f'repository = "https://example.org/team/project"\nsite = "{SITE}#summary"',
        f'[[triage]]\ncommit = "{commit(35)}"\nkind = "bug"\nlink = "https://example.org/7"',
    )
    house = warphouse.connect(shutil.copy(empty_file, folder / "nights.duckdb"), settings=settings)
    for machine in ("fast", "slow"):
        rows = (
            f"{machine}-{run},{np.datetime64('2026-01-01') + run},{name},time,ms,"
            f"{(levels[run] if machine == 'fast' else 20) * rng.normal(1, 0.004):.4f}"
            for run in range(RUNS)
            for name, levels in LEVELS.items()
        )
        path = write(folder / f"{machine}.csv", "run,measured_at,subject,metric,unit,value", *rows)
        house.ingest(path, labels={"machine": machine})
    # Only runs that are pointed at need a commit, and a label takes its time.
    for run in (14, 15, 24, 25, 29, 30, 35):
        house.label(f"fast-{run}", {"commit": commit(run)})
    return house


@pytest.fixture(scope="module")
def report(stored):
    stored.report(output=(path := stored.path.with_suffix(".html")))
    return path


def view_of(page):
    """Asked of the page itself, as `page.url` lags behind it."""
    return {name: value for name, (value,) in parse_qs(page.evaluate("location.hash.slice(1)")).items()}


def boards(page):
    return {
        " ".join(board.locator("p span").all_inner_texts()): board.locator(".name").all_inner_texts()
        for board in page.locator("#summary .board").all()
    }


def test_it_opens_with_what_is_open_then_pending_then_recently_better(browser, report):
    with opened(browser, report) as page:
        assert page.locator(".headline").inner_text() == "4 open regressions, from 4 commits: 3 with no triage."
        assert list(boards(page).items()) == [
            ("Open, with no triage 2 cases", ["twice · time · fast", "bad · time · fast"]),
            ("Pending, after one or two runs 1 case", ["fresh · time · fast"]),
            ("Better in the last 30 runs 1 case", ["mended · time · fast"]),
        ]
        entries = page.locator("#summary .board li")
        changes = [text.split() for text in entries.locator(".change").all_inner_texts()]
        assert [float(size[:-1]) for size, _ in changes] == pytest.approx([120, 50, 30, -30], abs=1.5)
        assert [direction for _, direction in changes] == ["worse", "worse", "worse", "better"]
        # Of two steps, the larger is the one to look at.
        assert entries.first.locator(".why a").get_attribute("href").endswith(f"/compare/{commit(29)}...{commit(30)}")
        assert entries.locator(".trend svg").count() == 4
        assert entries.last.evaluate("entry => entry.getBoundingClientRect().bottom") < 720
        assert "Left out" not in page.locator("#summary").inner_text()


@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_a_link_leads_to_its_series_and_back_returns(browser, report, screen):
    with opened(browser, report, **screen) as page:
        card = page.locator(".series-explorer")
        page.get_by_role("link", name="bad · time · fast").click()
        card.locator(".caption", has_text="bad · time").wait_for()
        address = page.evaluate("location.href")
        assert 0 <= card.locator(".stage").bounding_box()["y"] < 300
        assert "run fast-25 · 2026-01-26" in card.locator(".chosen").inner_text()
        assert card.locator(".chosen a").first.get_attribute("href").endswith(f"/commit/{commit(25)}")
        # Both machines, of which one has two levels. The noise was drawn with a deviation of 0.4%.
        assert (card.locator(".points").count(), card.locator(".level").count(), card.locator(".band").count()) == (
            2,
            3,
            3,
        )
        assert all(
            re.fullmatch(r"\w+: 50 runs, noise ±0\.[345]%", text)
            for text in card.locator(".series button").all_inner_texts()
        )

        every = card_of(page, "Every series")
        every.get_by_role("searchbox").fill("calm_11 slow")
        every.get_by_text("calm_11 · time · slow").click()
        card.locator(".caption", has_text="calm_11 · time").wait_for()
        page.go_back()
        card.locator(".caption", has_text="bad · time").wait_for()
    with opened(browser, report, "#" + address.partition("#")[2], **screen) as page:
        assert page.locator(".series-explorer .caption").inner_text() == "bad · time"
        assert 0 <= page.locator(".series-explorer .stage").bounding_box()["y"] < 300


def test_a_drag_zooms_and_a_point_gives_its_run_and_commit(browser, report, stored):
    with opened(browser, report) as page:
        page.get_by_role("link", name="bad · time · fast").click()
        card = page.locator(".series-explorer")
        card.locator(".caption", has_text="bad · time").wait_for()
        ring = card.locator(".ring").bounding_box()
        x, y = ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2
        value = stored.sql("SELECT value FROM case_history WHERE run = 'fast-25' AND subject = 'bad'").item()
        shown, run, *rest = tooltip_at(page, x, y)
        assert (float(shown.removesuffix(" ms")), run) == (pytest.approx(value * 1000, abs=0.005), "run fast-25")
        assert f"commit {commit(25)[:7]}" in rest

        card.get_by_role("button", name="slow").click()
        page.mouse.move(x - 100, y)
        page.mouse.down()
        page.mouse.move(x + 100, y, steps=4)
        page.mouse.up()
        # The axis has about 970 pixels for 50 nights.
        view = view_of(page)
        assert [int(view[end].partition("-")[2]) for end in ("from", "to")] == pytest.approx([20, 30], abs=1)
        assert card.locator(".points").count() == 1
        card.locator(".stage").press("ArrowRight")
        assert "run fast-26" in card.locator(".chosen").inner_text()
        for _ in range(3):
            page.go_back()
        page.wait_for_function("document.querySelectorAll('.series-explorer .points').length === 2")
        assert "from" not in view_of(page)


def test_rows_lead_to_their_series_and_a_link_clears_an_old_filter(browser, report):
    with opened(browser, report) as page:
        for caption in ("Open regressions", "Steps", "Cases of"):
            row = card_of(page, caption).locator("tbody tr").nth(1)
            row.get_by_role("link", name="History").click()
            name = row.locator("td").nth(1).inner_text().split()[0]
            page.locator(".series-explorer .caption", has_text=f"{name} · time").wait_for()
        steps = card_of(page, "Steps")
        for _ in range(2):  # The second time, the address is already that of the link.
            steps.get_by_role("searchbox").fill("twice")
            page.get_by_role("link", name="All pending steps").click()
            steps.get_by_text("1 of 7 rows").wait_for()
            assert column(steps, "case") == ["fresh · time · fast"]


def test_a_spike_at_a_step_does_not_flatten_its_series(browser, house):
    write_runs({"launch": [8] * 40 + [356] + [14] * 40})
    house.report("runs.csv", output="report.html")
    with opened(browser, "report.html") as page:
        before, after = (level.bounding_box()["y"] for level in page.locator(".series-explorer .level").all())
    assert before - after > 150


def test_names_stay_text_in_a_series_and_its_address(browser, house):
    name, run = "</script><b>a&b=#c", "<i>r&to=#"
    rows = (f"{run}{night},{name},time,{1 + (night > 4) + night / 1e4},<u>" for night in range(10))
    house.report(write("runs.csv", "run,subject,metric,value,unit", *rows), output="report.html")
    with opened(browser, "report.html") as page:
        card_of(page, "Steps").get_by_role("link", name="History").click()
        page.locator(".series-explorer .chosen", has_text=f"run {run}5").wait_for()
        assert page.locator(".series-explorer .caption").inner_text() == f"{name} · time"
        assert page.locator("b, i, u").count() == 0


def test_an_address_that_names_nothing_says_so(browser, report):
    with opened(browser, report, "#series=gone&from=x&hide=%7B") as page:
        assert "no history of the case that the link names" in page.locator(".series-explorer .about").inner_text()


def test_a_comment_s_rows_lead_to_the_published_series(browser, cli, stored, report):
    new = timings("new.csv", {"calm_3": 30, "unheard_of": 1})
    options = ["--db", stored.path, "--format", "markdown", "--limit", 5]
    settings = ["--settings", stored.path.with_name("warphouse.toml")]
    comment = cli("compare", "fast-49", new, *options, *settings).out
    (view,) = re.findall(rf"\[calm\\?_3 · time\]\({re.escape(SITE)}(#\S+)\)", comment)
    assert "[unheard" not in comment
    with opened(browser, report, view) as page:
        assert page.locator(".series-explorer .caption").inner_text() == "calm_3 · time"
    assert SITE in cli("history", "--open", "--by", "machine", *options, *settings).out
    assert SITE not in cli("compare", "fast-49", new, *options, "--no-settings").out


def test_each_family_s_rows_have_their_history(browser, house):
    for night in range(3):
        house.ingest([SAMPLES / "after", SAMPLES / "train-after"], run=f"night-{night}")
    house.report(output="report.html")
    captions = ("Kernels by time", "Each GPU's time", "Totals", "Frames per second", "real_time by benchmark")
    with opened(browser, "report.html") as page:
        for card in [
            *(card_of(page, caption).first for caption in captions),
            page.locator("#fft .card:has(table)").first,
        ]:
            assert card.get_by_role("link", name="History").count(), card.inner_text()
        card_of(page, "Kernels by time").first.locator("tr", has_text="softmax").get_by_role("link").click()
        page.locator(".series-explorer .caption", has_text="softmax").wait_for()


def test_firefox_draws_it_all_with_the_network_off(report, samples, tmp_path_factory):
    samples.report("after", "train-after", base="before", output="samples.html")
    with firefox(tmp_path_factory.mktemp("profile")) as browser:
        browser.open(report)
        assert browser.evaluate("navigator.onLine") is False
        assert browser.evaluate("document.querySelectorAll('.series-explorer .points').length") == 2
        browser.open(Path("samples.html"), "#trace=train-after&gpu=rank+1&lane=idle&at=30000000")
        assert "load_batch" in browser.evaluate("document.querySelector('.trace-explorer .chosen').textContent")
        assert browser.evaluate("document.querySelectorAll('figure svg').length") > 15
        assert browser.evaluate("document.querySelectorAll('figure:not(:has(svg))').length") == 0
        assert browser.problems == []

"""The SQL under each of the report's tables gives that table's rows, also once more runs are stored."""

import csv
import io
from contextlib import suppress

import pytest

from report_support import card_of, downloaded, timings
from support import MODEL_TRACE, SERVER_TRACE, opened, rounded, write, write_runs

pytestmark = pytest.mark.slow


def cells(rows, names):
    def cell(text):
        with suppress(ValueError):
            return rounded(float(text))
        return text

    return sorted([cell(row[name]) for name in names] for row in rows)


def checked_tables(page, cli):
    """The captions of all tables, each of which has passed."""
    captions = []
    for card in page.locator(".card:has(table)").all():
        captions.append(caption := card.locator(".caption").inner_text())
        answer = cli("sql", card.locator("pre code").text_content(), "--format", "csv")
        assert answer.err == "", caption
        theirs, ours = list(csv.DictReader(io.StringIO(answer.out))), downloaded(card)[1]
        assert len(theirs) == len(ours), caption
        shared = [name for name in ours[0] if name in theirs[0]]
        assert len(shared) > 1, caption
        assert cells(theirs, shared) == cells(ours, shared), caption
    return captions


def test_every_family_s_tables(browser, cli, samples):
    samples.ingest(MODEL_TRACE, run="model")
    samples.ingest(SERVER_TRACE, run="server")
    samples.report("after", "power", "traces", "model", "server", base="before", output="families.html")
    samples.report("train-after", base="train-before", output="traces.html")
    captions = []
    for path in ("families.html", "traces.html"):
        with opened(browser, path) as page:
            captions += checked_tables(page, cli)
    assert len(captions) > 50
    assert {"Memory at its peak", "A step of each phase", "The parts of a step", "The shaders most hurt"} <= {*captions}


def test_several_comparisons_share_one_statement(browser, cli, house):
    for day, (run, ms) in enumerate({"main": 10, "slow": 15, "mild $base": 10.01}.items(), 1):
        house.ingest(timings("run.csv", {"gemm": ms, "sort": 3}), run=run, at=f"2026-03-0{day}")
    house.report(base="main", strict=True, output="report.html")
    with opened(browser, "report.html") as page:
        assert {"Changes", "Each comparison"} <= {*checked_tables(page, cli)}
        first, *_ = cli.rows("sql", card_of(page, "Changes").locator("pre code").text_content())
    assert (first["comparison"], first["subject"], first["verdict"]) == ("slow", "gemm", "worse")


def test_a_history_s_tables_keep_to_its_runs(browser, cli, house):
    write_runs({"gemm": [1] * 10 + [2] * 10, "flips": [1, 2] * 10})
    house.ingest("runs.csv")
    house.report(output="report.html")
    # These would mend the regression, and add a series.
    later = (f"later{run},{name},time,s,1.00{run}" for run in range(8) for name in ("gemm", "new"))
    house.ingest(write("later.csv", "run,subject,metric,unit,value", *later))
    assert house.history(open=True).is_empty()
    with opened(browser, "report.html") as page:
        assert checked_tables(page, cli)[:4] == [
            *(
                "Every series",
                "Open regressions, worst first",
                "Steps, latest first",
                "Cases that flip between two levels",
            )
        ]

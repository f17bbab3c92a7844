"""What `ingest` tells a person, and which notices it keeps out of the way."""

import re
import shlex
import shutil

import pytest

from support import SAMPLES, write


def table(path, value=1):
    return write(path, "subject,metric,value", f"{path},time,{value}")


def profile(path, duration="2"):
    header = '"ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"'
    rows = [
        '"0","copy","Speed","Duration","us","1"',
        f'"1","copy","Speed","Duration","us","{duration}"',
        '"1","copy","Launch","Function Cache Configuration","","CachePreferNone"',
    ]
    return write(path, header, *rows)


def cells(result):
    """The rows of the summary's table."""
    return [re.split(r"\s{2,}", line) for line in result.out.split("\n\n")[0].splitlines()[2:]]


def test_a_run_is_one_row_that_counts_what_became_of_its_files(cli, house):
    house.ingest(table("d/a.csv").parent)
    table("d/b.csv"), write("d/notes.txt", "remember the milk")
    result = cli("ingest", "d", profile("p.csv"), write("bad.csv", "nothing"), "--keep-going", code=2)
    assert cells(result) == [
        ["d", "1 new, 1 unchanged, 1 skipped", "table"],
        ["p", "1 new", "ncu"],
        ["bad", "1 failed"],
    ]
    assert "Stored 2 runs in warehouse/results.duckdb." in result.out

    table("d/c.csv")
    assert cells(cli("ingest", "d", "--replace")) == [["d", "1 new, 2 replaced, 1 skipped", "table"]]
    assert "already holds" in cli("ingest", "d").out
    assert list(cli.rows("ingest", "d")[0]) == ["run", "path", "reader", "status", "rows", "detail"]


def test_runs_past_the_twentieth_share_a_row(cli, house):
    rows = cells(cli("ingest", *(table(f"{index}.csv") for index in range(23))))
    assert rows[19:] == [["19", "1 new", "table"], ["3 more runs", "3 new", "table"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "sample",
    [
        *("after/ncu.csv", "after/fossils.csv", "after/powers_of_two.dat", "after/scaling.csv", "after/gbench.json"),
        *("power", "train-after", "traces/nvidia-smi.csv", "nightly.csv", "traces"),
    ],
)
def test_the_command_to_try_next_works(cli, empty_file, sample, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    named = [] if sample == "nightly.csv" else ["--run", "Ann's run"]
    printed = cli("ingest", SAMPLES / sample, *named, "--db", shutil.copy(empty_file, "my file.duckdb")).out
    result = cli(*shlex.split(printed.partition("Try next: warphouse ")[2]))
    assert result.out or "report.html" in result.err


def test_routine_notices_are_stored_and_share_one_line(cli, house):
    said = cli("ingest", profile("a.csv"), profile("b.csv")).err
    assert said == "notice: 2 routine notices not shown; see warphouse sql 'FROM notices'\n"
    assert house.sql("SELECT run FROM notices WHERE message LIKE '1 cell with no number%'").height == 2
    (line,) = cli("kernels", "top", "a.csv").err.splitlines()
    assert "1 routine notice not shown" in line


def test_a_duration_that_is_no_number_is_not_routine(cli):
    assert "duration is no number" in cli("kernels", "top", profile("a.csv", duration="n/a")).err

"""What a history says is still worse, and the triage that accounts for it."""

import re

import pytest

from support import REAL, one_line, real_files, write, write_runs

pytestmark = pytest.mark.slow


def levels(*values):
    return [value for value in values for _ in range(10)]


def still_open(cli, *options):
    return [(row["subject"], row["run"], round(row["ratio"], 2)) for row in cli.rows("history", "--open", *options)]


def ingested(house, series, **options):
    write_runs(series, noise=0.002)
    house.ingest("runs.csv", **options)


def test_a_regression_is_open_until_some_level_undoes_it(cli, house):
    series = {
        "stays": levels(1, 1.3, 1.3, 1.3),
        "fixed": levels(1, 2, 1, 1),
        "half fixed": levels(1, 2, 1.5, 1.5),
        "came back": levels(1, 1.2, 1, 1.2),
        "twice": levels(1, 1.1, 1.1, 2.2),
        "better": levels(2, 1, 1, 1),
        "pending": [1] * 39 + [2],
        "dropped": levels(1, 2),
        ("rate", "speed", "byte/s"): levels(2, 2, 1.2, 1.2),
    }
    ingested(house, series)
    expected = [
        ("twice", "r10", 2.2),
        ("twice", "r30", 2),
        ("rate", "r20", 0.6),
        ("half fixed", "r10", 1.5),
        ("stays", "r10", 1.3),
        ("came back", "r30", 1.2),
    ]
    assert still_open(cli) == expected
    in_sql = house.sql("SELECT subject, run, round(now / before, 2) FROM open_regressions()")
    assert sorted(in_sql.rows()) == sorted(expected)
    assert house.history(open=True)["subject"].to_list() == [subject for subject, *_ in expected]
    text = one_line(cli("history").out)
    assert text.startswith("6 open regressions, from 3 runs.")
    assert text.index("Open at r10") < text.index("Open at r30") < text.index("r39, ") < text.index("r10, 20", 900)
    assert "Still worse when last measured, and so not open: dropped." in text


def test_since_leaves_out_earlier_steps(cli, house):
    rows = [f"r{day},2026-01-{day + 1:02},k,time,{1 + day // 10},s" for day in range(30)]
    house.ingest(write("runs.csv", "run,measured_at,subject,metric,value,unit", *rows))
    assert still_open(cli, "--since", "2026-01-15") == [("k", "r20", 1.5)]
    assert len(house.history(since="2026-01-15")) == 1
    assert "No regression since 2026-01-25 is open." in cli("history", "--gate", "--since", "2026-01-25").out
    assert "neither an age" in cli.refused("history", "--since", "lately")


def test_the_printed_entry_satisfies_the_gate_and_marks_only_what_was_shown(cli, house):
    ingested(house, {"a": levels(1, 2), 'b"*': levels(1, 3)})
    house.label("r10", {"commit": "c0ffee00c0ffee"})

    def paste(*options):
        said = cli("history", "--open", "--gate", "--format", "markdown", *options, code=1)
        return re.search(r"```toml\n(.*?)```", said.out, re.S)[1]

    write(
        "warphouse.toml",
        first := paste("--subject", "a").replace('"expected"', '"bug"\nlink = "https://example.org/7"'),
    )
    write("warphouse.toml", first, paste())
    assert [(row["subject"], row["triage"]) for row in cli.rows("history", "--gate")] == [
        ('b"*', "expected"),
        ("a", "bug"),
    ]
    text = cli("history", "--gate", "--format", "markdown").out
    assert "1 open regression, from 1 commit: none with no triage. Worse, but settled: 1 as expected." in text
    assert "](https://example.org/7)" in text


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ('[[triage]]\ncommit = "r10"\nkind = "expected"\nreason = "x"\nmachine = "A1*"', 0),
        ('[[triage]]\ncommit = "r10"\nkind = "expected"\nreason = "x"\nmachine = "H100"', 1),
        ('[[triage]]\ncommit = "r1"\nkind = "expected"\nreason = "x"', 1),
        ('[[cases]]\nmachine = "A100"\nmargin = "50%"', 0),
        ('[[cases]]\nmachine = "A100"\ngate = false', 0),
        ('[[cases]]\nmachine = "H100"\nignore = true', 1),
        ('[[accept]]\nmachine = "A100"\nreason = "x"\nuntil = 2999-01-01', 0),
        ('[[accept]]\nmachine = "A100"\nreason = "x"\nuntil = 2999-01-01\nup_to = "10%"', 1),
        ('[[accept]]\nmachine = "H100"\nreason = "x"\nuntil = 2999-01-01', 1),
    ],
)
def test_an_entry_holds_for_its_own_machine_and_commit(cli, house, entry, code):
    ingested(house, {"k": levels(1, 1.3)}, labels={"machine": "A100"})
    write("warphouse.toml", entry)
    cli("history", "--gate", code=code)
    assert (house.gate("r9", "r10").code == 1) == (code == 1 or "triage" in entry)


def test_a_faster_machine_does_not_close_an_earlier_regression(cli, house):
    ingested(house, {"k": levels(1, 1.2, 0.6)})
    assert still_open(cli) == []
    write("warphouse.toml", "[[triage]]", 'commit = "r20"', 'kind = "machine"', 'reason = "A new GPU."')
    assert still_open(cli) == [("k", "r10", 1.2)]


def test_the_gate_does_not_pass_a_history_that_is_too_short(cli, house):
    ingested(house, {"k": [1, 1, 2, 2, 2]})
    assert "no case has the 6 runs" in cli("history", "--gate", code=3).err


def test_a_shift_of_all_cases_is_one_finding_with_the_labels_that_changed(cli, house):
    for run in range(12):
        times = {f"k{case}": 1 if run < 6 else 1.2 for case in range(9)} | {"own": 1 if run < 6 else 3}
        path = write("t.csv", "subject,metric,value,unit", *(f"{case},time,{time},s" for case, time in times.items()))
        house.ingest(path, run=f"r{run}", labels={"driver": "550" if run < 6 else "560", "build": run, "os": "linux"})
    rows = cli.rows("history")
    assert {row["changed_labels"] for row in rows} == {"driver: 550 → 560"}
    assert [row["subject"] for row in rows if not row["shared"]] == ["own"]
    text = one_line(cli("history", "--open").out)
    assert (
        "Changed at this run: driver: 550 → 560. Nearly all cases shifted together: 9 of them got 1.20× worse" in text
    )
    assert re.findall(r"(\w+) · time", text) == ["own", "k0", "k1", "k2"]


@real_files
def test_real_steps_are_placed_and_a_fixed_regression_is_not_open(cli, house):
    house.ingest(REAL / "repeats" / "projects" / "metal_jl.csv.gz")
    steps = house.history().filter(verdict="worse", subject="array/permutedims/4d")
    assert steps["run"][-1] == "195-fd0071b"
    fixed = "array/reductions/reduce/Int64/dims=2L"
    assert house.history(subject=fixed).filter(subject=fixed)["after"][-1] == pytest.approx(2.26e-3, rel=0.005)
    assert fixed not in {subject for subject, *_ in still_open(cli)}


@real_files
def test_no_real_case_ends_at_a_level_that_it_has_left(house):
    """It has left a level where nine of its last ten runs lie over 10% to one side of it."""
    house.ingest(REAL / "repeats" / "projects" / "metal_jl.csv.gz")
    ends = house.sql(
        """SELECT subject, level, arg_max(value, sequence, 10) AS latest FROM case_history
           JOIN (SELECT subject, arg_max(after, sequence) AS level FROM history_steps() GROUP BY subject) USING (subject)
           GROUP BY subject, level"""
    )
    left = [
        subject
        for subject, level, latest in ends.rows()
        if sorted(latest)[1] > 1.1 * level or sorted(latest)[-2] < level / 1.1
    ]
    assert (len(ends) > 70, left) == (True, [])

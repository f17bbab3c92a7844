from datetime import UTC, datetime, timedelta

import pytest

from support import write


@pytest.fixture
def three(house):
    """Runs of 40, 20 and 1 days ago."""
    now = datetime.now(UTC)
    for run, days, branch in (("old", 40, "topic"), ("mid", 20, "main"), ("new", 1, "topic")):
        write(f"{run}/t.csv", "subject,metric,value", f"k,time,{days}")
        write(f"{run}/notes.txt", "remember the milk")
        house.ingest(run, labels={"branch": branch}, at=now - timedelta(days))
    return house


def names(rows):
    return [row["run"] for row in rows]


def test_a_renamed_run_keeps_everything(cli, three):
    before = cli.rows("runs")
    assert "already" in cli.refused("rename", "old", "new")
    assert "empty" in cli.refused("rename", "old", " ")
    assert "Did you mean 'old'" in cli.refused("rename", "olde", "first")
    cli("rename", "old", "it's $new")
    assert cli.rows("runs") == [before[0] | {"run": "it's $new"}, *before[1:]]
    found = "SELECT value, path FROM case_samples JOIN notices USING (run) WHERE run = $run"
    assert three.sql(found, {"run": "it's $new"}).rows() == [(40, "old/notes.txt")]


def test_labels_and_the_time_are_set_and_removed(cli, three):
    assert "was branch=topic" in cli("label", "new", "branch=main", "flags=-O2 a=b").err
    assert names(cli.rows("runs", "--label", "branch=main")) == ["mid", "new"]
    (row,) = cli.rows("label", "new", "--remove", "branch", "--at", "2020-01-01T01:00+01:00")
    assert (row["labels"], row["measured_at"]) == ({"flags": "-O2 a=b"}, "2020-01-01T00:00:00")
    assert names(cli.rows("runs")) == ["new", "old", "mid"]
    assert "Did you mean 'flags'" in cli.refused("label", "new", "--remove", "flag")
    assert "KEY=VALUE" in cli.refused("label", "new")
    assert cli.rows("label", "new", "--remove", "flags")[0]["labels"] == {}


def test_drop_chooses_by_every_condition_given(cli, three):
    before = three.path.read_bytes()
    ten_days_ago = f"{datetime.now(UTC) - timedelta(10):%Y-%m-%d}"
    for options, chosen in (
        (["new", "old"], ["old", "new"]),
        (["--label", "branch=topic"], ["old", "new"]),
        (["--older-than", ten_days_ago], ["old", "mid"]),
        (["--older-than", "2w", "--label", "branch=topic"], ["old"]),
        (["mid", "new", "--older-than", "48h"], ["mid"]),
        (["--older-than", "41d"], []),
    ):
        assert names(cli.rows("drop", *options, "--dry-run")) == chosen
    assert three.path.read_bytes() == before
    assert names(cli.rows("drop", "--older-than", "30d")) == ["old"]
    assert three.drop(run="new")["run"].to_list() == ["new"]
    assert three.sql("SELECT run FROM case_samples UNION SELECT run FROM notices").rows() == [("mid",)]


def test_a_doubtful_drop_removes_nothing(cli, three):
    assert "--older-than" in cli.refused("drop")
    assert "no run named" in cli.refused("drop", "old", "missing")
    assert "30d" in cli.refused("drop", "--older-than", "30")
    assert "not overwritten" in cli.refused("drop", "old", "--format", "csv", "-o", three.path)
    assert three.drop([], older_than=timedelta(0)).is_empty()
    assert three.runs().height == 3

"""github-action-benchmark's data.js. The histories here are synthetic, laid out as the action's source writes them."""

import json
import re
from datetime import datetime

import pytest

from support import REAL, SAMPLES, close, one_line, real_files, write

# 2026-01-01 00:00 UTC, in milliseconds.
NEW_YEAR = 1_767_225_600_000
PRIVATE = {"name": "private-name", "username": "private-login", "email": "private@example.org"}


def bench(name, value, unit, **more):
    return {"name": name, "value": value, "unit": unit, **more}


def entry(day, *benches, tool="customSmallerIsBetter", commit=None):
    described = {"author": PRIVATE, "committer": PRIVATE, "id": commit or str(day) * 40, "message": "private words"}
    return {"commit": described, "date": NEW_YEAR + day * 86_400_000, "tool": tool, "benches": list(benches)}


def history(*entries, lead_in="window.BENCHMARK_DATA = ", encoding="utf-8", **suites):
    document = {
        "lastUpdate": 0,
        "repoUrl": "https://private:private@example.org/team/x",
        "entries": suites or {"Suite": entries},
    }
    return write("data.js", lead_in + json.dumps(document, indent=2), encoding=encoding)


def copying(day, **more):
    return entry(day, bench("copy", day, "ms"), **more)


@pytest.mark.parametrize("saved", [{}, {"lead_in": ""}, {"encoding": "utf-16"}], ids=["script", "json", "utf-16"])
def test_each_commit_is_a_dated_run(house, saved):
    house.ingest(history(copying(2), copying(1), **saved), labels={"branch": "main"})
    query = "SELECT run, measured_at, labels['commit'], labels['branch'], mean FROM runs JOIN case_stats USING (run)"
    assert sorted(house.sql(query).rows()) == [
        ("1111111", datetime(2026, 1, 2), "1" * 40, "main", close(0.001)),
        ("2222222", datetime(2026, 1, 3), "2" * 40, "main", close(0.002)),
    ]


def test_a_commit_stands_at_its_own_time_however_late_it_was_measured(house):
    entries = [copying(day) for day in (1, 2, 3)]
    for each, time in zip(entries, ("11:00:00Z", "12:00:00Z", "12:30:00+02:00"), strict=True):
        each["commit"]["timestamp"] = f"2025-12-31T{time}"
    house.ingest(history(*entries))
    assert house.runs()["run"].to_list() == ["3333333", "1111111", "2222222"]


def test_no_table_holds_a_person_or_a_message(house):
    house.ingest(history(copying(1)))
    tables = house.sql("SELECT table_name FROM duckdb_tables()")["table_name"]
    everything = " UNION ALL ".join(f"SELECT stored::VARCHAR AS line FROM {table} AS stored" for table in tables)
    stored = " ".join(house.sql(everything)["line"])
    assert "1" * 40 in stored
    assert "https://example.org/team/x" in stored
    assert "private" not in stored


def test_units_and_directions_follow_the_tool(house, cli):
    results = {
        "cargo": [bench("cargo", 250, "ns/iter", range="± 7")],
        "pytest": [bench("pytest", 40, "iter/sec", range="stddev: 0.001")],
        "benchmarkjs": [bench("js", 900, "ops/sec", range="±1.12%")],
        "jmh": [bench("jmh rate", 3, "ops/ms"), bench("jmh time", 3, "us/op")],
        "customBiggerIsBetter": [bench("uptime", 5, "s"), bench("score", 7, "points")],
        "customSmallerIsBetter": [bench("faults", 2, "faults/s")],
        "go": [
            bench("Go", 8, "ns/op\t 2 allocs/op"),
            bench("Go - ns/op", 8, "ns/op"),
            bench("Go - allocs/op", 2, "allocs/op"),
        ],
    }
    suites = {tool: [entry(1, *benches, tool=tool)] for tool, benches in results.items()}
    cli("ingest", history(**suites))
    assert house.sql("FROM notices WHERE message LIKE 'ranges are not read%'").height
    assert house.sql("SELECT subject, metric, unit, better, n, mean FROM case_stats ORDER BY ALL").rows() == [
        ("Go", "allocs/op", "allocs/op", "lower", 1, 2),
        ("Go", "time", "s", "lower", 1, close(8e-9)),
        ("cargo", "time", "s", "lower", 1, close(250e-9)),
        ("faults", "rate", "faults/s", "lower", 1, 2),
        ("jmh rate", "rate", "op/s", "higher", 1, 3000),
        ("jmh time", "time", "s", "lower", 1, close(3e-6)),
        ("js", "rate", "op/s", "higher", 1, 900),
        ("pytest", "rate", "iteration/s", "higher", 1, 40),
        ("score", "value", "points", "higher", 1, 7),
        ("uptime", "time", "s", "higher", 1, 5),
    ]


def test_google_benchmarks_results_equal_those_of_its_own_file(house):
    sample = json.loads((SAMPLES / "after" / "gbench.json").read_text(encoding="utf-8"))
    rows = [row | {"cpu_time": row["real_time"] / 2} for row in sample["benchmarks"]]
    own = write("gbench.json", json.dumps(sample | {"benchmarks": rows}))
    benches = [
        bench(
            row["name"],
            row["real_time"],
            f"{row['time_unit']}/iter",
            extra=f"iterations: {row['iterations']}\ncpu: {row['cpu_time']} {row['time_unit']}\nthreads: 1",
        )
        for row in rows
    ]
    house.ingest([history(entry(1, *benches, tool="googlecpp")), own])
    query = """SELECT family, subject, metric, unit, better, n, mean FROM case_stats
               WHERE run = '{}' AND metric IN ('real_time', 'cpu_time') ORDER BY ALL"""
    expected = house.sql(query.format("gbench")).rows()
    assert expected
    assert house.sql(query.format("1111111")).rows() == [tuple(map(close, row)) for row in expected]


def test_google_benchmarks_that_share_a_name_stay_apart(house):
    rows = [("map", 1), ("map", 3), ("map_mean", 2), ("map_stddev", 1.4)]
    benches = [bench(name, value * scale, "s/iter") for scale in (1, 10) for name, value in rows]
    house.ingest(history(entry(1, *benches, tool="googlecpp")))
    assert house.sql("SELECT subject, n, mean FROM case_stats ORDER BY ALL").rows() == [
        ("map", 2, 2),
        ("map #2", 2, 20),
    ]


def test_suites_that_share_benchmarks_are_machines(house):
    house.ingest(history(a100=[copying(1)], h100=[copying(1)]))
    found = house.sql("SELECT run, labels['machine'] FROM runs ORDER BY run").rows()
    assert found == [("1111111 a100", "a100"), ("1111111 h100", "h100")]


def test_what_is_pooled_or_left_out_is_told(house, cli):
    twice = entry(2, bench("copy", 2, "ms"), bench("copy", 3, "ms"), bench("fill", None, "ms"), commit="1" * 40)
    told = one_line(cli("ingest", history(copying(1), twice)).err)
    for words in ("1 later measurement of a commit", "pooled as samples: copy", "1 result with no value left out"):
        assert words in told
    assert house.sql("SELECT subject, n, mean FROM case_stats").rows() == [("copy", 3, close(0.002))]


def test_a_later_copy_adds_its_commits_and_keeps_those_that_it_dropped(house):
    house.ingest(history(copying(1), copying(2)))
    house.ingest(history(copying(2), copying(3)), replace=True)
    found = house.sql("SELECT run, n FROM case_stats ORDER BY run").rows()
    assert found == [("1111111", 1), ("2222222", 1), ("3333333", 1)]


def test_a_bad_history_is_refused_with_its_cause(house, cli):
    assert "no results" in cli.refused("ingest", history())
    assert "'fast'" in cli.refused("ingest", history(entry(1, bench("copy", "fast", "ms"))))
    assert "names no commit" in cli.refused("ingest", history(copying(1, commit=" ")))
    assert "a run for each commit" in cli.refused("ingest", history(copying(1)), "--run", "one")
    cut = write("cut.js", "window.BENCHMARK_DATA = {", '"entries": {', '"Suite": [,')
    assert re.search(r"cut\.js\D+3: the JSON is cut off", cli.refused("ingest", cut))
    assert house.runs().is_empty()


@real_files
def test_the_real_history_keeps_every_value(house):
    path = REAL / "repeats" / "data.js"
    (entries,) = json.loads(path.read_text(encoding="utf-8").partition("=")[2])["entries"].values()
    expected = [(e["commit"]["id"][:7], b["name"], b["value"] / 1e9) for e in entries for b in e["benches"]]
    house.ingest(path)
    found = sorted(house.sql("SELECT run, subject, mean FROM case_stats").rows())
    assert found == [tuple(map(close, row)) for row in sorted(expected)]

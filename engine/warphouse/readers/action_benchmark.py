"""The history that github-action-benchmark keeps in data.js. A commit gives its id and time, never its people."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from warphouse.errors import counted, listed
from warphouse.links import web_address
from warphouse.parsing.documents import is_json_with, json_objects, layout_of
from warphouse.parsing.source import Source
from warphouse.readers.gbench import parameters_in
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import epoch_time, iso_time
from warphouse.readers.rows.cases import Case, case_batches, finite
from warphouse.units import base_unit, direction

_ASSIGNMENT = re.compile(r"\s*window\.BENCHMARK_DATA\s*=\s*")
# The action's `external-data-json-path` holds the same JSON, without the assignment.
_LEAD_IN = re.compile(r"^[ \t]*(window\.BENCHMARK_DATA\s*=\s*)?(?=\{)", re.M)
_BIGGER_IS_BETTER = ("benchmarkjs", "pytest", "customBiggerIsBetter")
_GOOGLE = "googlecpp"
_GOOGLE_AGGREGATES = ("mean", "median", "stddev", "cv")
_SHORT_ID = 7

# One of an entry's `benches`: a name, a value, a unit and perhaps an `extra` text.
_Bench = dict[str, Any]
BENCH = {"name": str, "value?": float, "unit?": str, "extra?": (str, float)}
_SHAPE = {"entries": {"*": [{"commit": {"id": str}, "date": int, "tool": str, "benches": [BENCH]}]}}


@dataclass
class _Entry:
    """What one job added to a suite."""

    suite: str
    commit: str
    measured_at: datetime
    tool: str
    cases: list[Case]


def _google_roles(benches: list[_Bench]) -> Iterator[tuple[_Bench, str, str, str]]:
    """Each result with its benchmark's name, its subject, and the aggregate that it is, or "" for a repetition.

    The action lists repetitions and aggregates alike. A result that follows a name's aggregates, or repeats one of
    them, begins another benchmark of that name.
    """
    names = {bench["name"] for bench in benches}
    earlier_namesakes, aggregates = Counter[str](), defaultdict[str, set[str]](set)
    for bench in benches:
        name, _, aggregate = bench["name"].rpartition("_")
        if aggregate not in _GOOGLE_AGGREGATES or not {f"{name}_mean", f"{name}_stddev"} <= names:
            name, aggregate = bench["name"], ""
        if aggregates[name] and (not aggregate or aggregate in aggregates[name]):
            earlier_namesakes[name] += 1
            aggregates[name].clear()
        if aggregate:
            aggregates[name].add(aggregate)
        yield bench, name, f"{name} #{earlier_namesakes[name] + 1}" if earlier_namesakes[name] else name, aggregate


def _google_cases(source: Source, benches: list[_Bench]) -> Iterator[Case]:
    """As the gbench reader gives them."""
    names = {bench["name"] for bench in benches}
    cases: dict[tuple[str, str], Case] = {}
    for bench, name, subject, aggregate in _google_roles(benches):
        if aggregate == "cv":
            continue
        extra = dict(re.findall(r"^(iterations|cpu): (\S+)", str(bench.get("extra")), re.M))
        unit = base_unit(bench.get("unit", "").removesuffix("/iter"))
        for metric, written in (("real_time", bench["value"]), ("cpu_time", extra.get("cpu"))):
            if (value := finite(written)) is None:
                continue
            case = cases.setdefault((subject, metric), Case(subject, metric, unit.name, "lower", parameters_in(name)))
            if not aggregate:
                case.samples.append(unit.convert(value))
                if len(case.samples) == 2 and f"{name}_mean" not in names:
                    source.notice("results of one name with no aggregates are pooled as repetitions of one benchmark")
                continue
            setattr(case, aggregate, unit.convert(value))
            # The versions that write a cv count an aggregate's repetitions as its iterations.
            if f"{name}_cv" in names and "iterations" in extra:
                case.n = int(extra["iterations"])
    yield from cases.values()


def table_cases(benches: list[_Bench], tool: str | None) -> Iterator[Case]:
    """As a table with the metric time, rate or value gives them. With no tool, the unit says what is better."""
    names = {bench["name"] for bench in benches}
    by_tool = tool and ("higher" if tool in _BIGGER_IS_BETTER else "lower")
    for bench in benches:
        subject, written = bench["name"], bench.get("unit", "").strip()
        is_go = tool == "go" and bool(written)
        if is_go:
            # A line with several measures is listed whole, and then once for each as `name - unit`.
            written = written.split()[0]
            if f"{subject} - {written}" in names:
                continue
            subject = subject.removesuffix(f" - {written}")
        per_call = base_unit(re.sub(r"/(iter|op)$", "", written))
        unit = per_call if per_call.name == "s" else base_unit(written)
        other_metric = written if is_go else "rate" if unit.name.endswith("/s") else "value"
        # The action takes all of JMH's and Go's results as smaller-is-better, their rates too.
        better = by_tool if tool and tool.startswith("custom") else direction(unit.name) or by_tool
        metric = "time" if unit.name == "s" else other_metric
        yield Case(subject, metric, unit.name, better, {}, [unit.convert(bench["value"])] if "value" in bench else [])


def _has_value(bench: _Bench, tool: str) -> bool:
    """Google Benchmark gives a benchmark that failed the time 0, and a complexity fit no time at all."""
    value = finite(bench.get("value"))
    return value is not None and not (tool == _GOOGLE and value == 0 and not bench["name"].endswith(("_stddev", "_cv")))


def _entry(source: Source, repository: str, suite: str, written: dict[str, Any], left_out: Counter[str]) -> _Entry:
    tool, commit = written["tool"], written["commit"]["id"].strip()
    if not commit:
        raise source.error(f"an entry of the suite '{suite}' names no commit")
    if not (committed_at := iso_time(written["commit"].get("timestamp"))):
        source.notice("a commit with no timestamp that can be read stands where it was measured", routine=True)
    source.commits[commit] = committed_at, web_address(repository)
    benches = []
    for bench in written["benches"]:
        if _has_value(bench, tool):
            benches.append(bench)
        else:
            left_out[bench["name"]] += 1
    if any(bench.get("range") for bench in benches):
        source.notice(
            "ranges are not read, as each tool means another thing by them. Drift is learned from the runs.",
            routine=True,
        )
    cases = list(_google_cases(source, benches) if tool == _GOOGLE else table_cases(benches, tool))
    return _Entry(suite, commit, epoch_time(written["date"]), tool, cases)


def _entries(source: Source) -> list[_Entry]:
    left_out = Counter[str]()
    entries = [
        _entry(source, str(document.get("repoUrl")), suite, written, left_out)
        for document in json_objects(source, _SHAPE, _LEAD_IN)
        for suite, listing in document["entries"].items()
        for written in listing
    ]
    if left_out:
        source.notice(f"{counted(left_out.total(), 'result')} with no value left out, of {listed(left_out)}")
    if namesakes := sorted({subject for entry in entries for subject in _namesakes(entry)}):
        source.notice(f"results of one name at one commit are pooled as samples: {listed(namesakes)}")
    return sorted((entry for entry in entries if entry.cases), key=lambda entry: entry.measured_at)


def _namesakes(entry: _Entry) -> list[str]:
    counts = Counter((case.subject, case.metric, case.unit) for case in entry.cases)
    return [subject for (subject, _, _), count in counts.items() if count > 1]


def _suites_overlap(entries: list[_Entry]) -> bool:
    """Whether two suites measured one benchmark at one commit, as they do where each stands for a machine."""
    first_suites: dict[tuple[str, str, str], str] = {}
    return any(
        first_suites.setdefault((entry.commit, case.subject, case.metric), entry.suite) != entry.suite
        for entry in entries
        for case in entry.cases
    )


def _runs(source: Source, entries: list[_Entry]) -> pl.DataFrame:
    """A row for each entry, with the run that it joins."""
    short_ids = Counter(commit[:_SHORT_ID] for commit in {entry.commit for entry in entries})
    if by_suite := _suites_overlap(entries):
        source.notice("suites share benchmarks, so each has runs of its own, with its name as their machine label")
    if repeats := len(entries) - len({(entry.commit, entry.suite) for entry in entries}):
        source.notice(f"{counted(repeats, 'later measurement')} of a commit pooled with its first, as more samples")
    rows = []
    for entry in entries:
        short = entry.commit[:_SHORT_ID]
        name, labels = short if short_ids[short] == 1 else entry.commit, {"commit": entry.commit}
        if by_suite:
            name, labels = f"{name} {entry.suite}", labels | {"suite": entry.suite, "machine": entry.suite}
        rows.append({"run": name, "measured_at": entry.measured_at, "rows": len(entry.cases), "labels": labels})
    # The results of every other tool come to warphouse as tables, and must match these.
    family = "benchmarks" if any(entry.tool == _GOOGLE for entry in entries) else "tables"
    if family == "benchmarks" and (others := sorted({entry.tool for entry in entries} - {_GOOGLE})):
        source.notice(f"the results of {listed(others)} are stored as benchmarks too, so a table will not match them")
    return pl.DataFrame(rows).with_columns(family=pl.lit(family))


def _read(source: Source) -> Batches:
    with layout_of(source, "github-action-benchmark"):
        entries = _entries(source)
        if not entries:
            raise source.error("the history has no results")
        runs = _runs(source, entries)
        source.rows = int(runs["rows"].sum())
        yield "_runs", runs
        run_of_item = runs.select(pl.col("run").repeat_by("rows").explode(empty_as_null=False)).to_series()
        for table, frame in case_batches([case for entry in entries for case in entry.cases]):
            yield table, frame.with_columns(run=run_of_item.gather(frame["item"]))


def _recognises(source: Source) -> bool:
    return bool(_ASSIGNMENT.match(source.text.head)) or is_json_with(source, "entries", "commit", "tool", "benches")


ACTION_BENCHMARK = Reader(
    "github-action-benchmark", "benchmarks", _recognises, _read, names_runs=lambda _: True, names_commits=True
)

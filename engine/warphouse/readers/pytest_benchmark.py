"""pytest-benchmark's JSON: that of --benchmark-json, which has every round, and saved runs, which have summaries."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from warphouse.parsing.documents import is_json_with, json_objects, layout_of
from warphouse.parsing.shapes import SCALAR
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import checked_batches, note_time, parameter_text
from warphouse.readers.rows.cases import Case, finite, note_labels

_LONGEST_VALUE = 60
_STATS = {"rounds": int, "data?": [float], "mean?": float, "median?": float, "stddev?": float}
_SHAPE = {
    "benchmarks": [{"name?": str, "fullname?": str, "group?": SCALAR, "params?": {}, "stats": _STATS}],
    "machine_info?": {},
    "commit_info?": {},
}


def _params(benchmark: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Where a value is an object or a mass of data, pytest's id names it better."""
    params, ids = benchmark.get("params") or {}, benchmark.get("param")
    if ids and not params:  # Early versions give only the id.
        yield "param", parameter_text(ids)
    own_ids = [ids] if len(params) == 1 else str(ids).split("-")
    # The ids that spell a value go to it, in case the keys were sorted since. The others are in the params' order.
    spelled = [str(value) for value in params.values() if str(value) in own_ids]
    unspelled = iter([each for each in own_ids if each not in spelled])
    for name, value in params.items():
        own_id = None if str(value) in spelled else next(unspelled, None)
        text = re.sub(r"UNSERIALIZABLE\[(.*)\]", r"\1", parameter_text(value), flags=re.DOTALL)
        if text.startswith("<") or " at 0x" in text or len(text) > _LONGEST_VALUE:
            if ids and own_id and len(own_ids) == len(params):
                text = parameter_text(own_id)
            else:
                text = textwrap.shorten(re.sub(r" at 0x\w+", "", text), 200, placeholder="…")
        yield name, text


def _cases(benchmarks: list[dict[str, Any]]) -> Iterator[Case]:
    subjects = [benchmark.get("fullname") or benchmark["name"] for benchmark in benchmarks]
    tests = [subject.partition("[")[0] for subject in subjects]
    names = {test: test.split("::", 1)[-1] for test in tests}
    modules_with = Counter(names.values())
    # A group says which tests are rivals. One that follows a parameter, or holds a lone test, says nothing new.
    memberships = {(test, benchmark.get("group")) for test, benchmark in zip(tests, benchmarks, strict=True)}
    groups_tell = len(memberships) == len(names) > len({group for _, group in memberships})
    for subject, test, benchmark in zip(subjects, tests, benchmarks, strict=True):
        parameters = {"benchmark": names[test] if modules_with[names[test]] == 1 else test}
        if groups_tell and benchmark.get("group"):
            parameters["group"] = parameter_text(benchmark["group"])
        stats = benchmark["stats"]
        mean, median, stddev = (finite(stats.get(name)) for name in ("mean", "median", "stddev"))
        # Each round's time is already divided by its iterations.
        rounds = [float(time) for time in stats.get("data") or ()]
        parameters |= _params(benchmark)
        yield Case(subject, "time", "s", "lower", parameters, rounds, int(stats["rounds"]), mean, median, stddev)


def _describe_run(source: Source, document: dict[str, Any]) -> None:
    note_time(source, document.get("datetime"))
    note_labels(source, {"host": (document.get("machine_info") or {}).get("node")})
    # Outside a repository the id is a word, and a detached head's branch is in parentheses.
    commit = document.get("commit_info") or {}
    if re.fullmatch("[0-9a-f]{7,}", str(commit.get("id"))):
        branch = None if str(commit.get("branch")).startswith("(") else commit.get("branch")
        note_labels(source, {"commit": commit["id"], "branch": branch, "dirty": commit.get("dirty") and "true"})


def _read(source: Source) -> Batches:
    with layout_of(source, "pytest-benchmark"):
        cases: list[Case] = []
        for document in json_objects(source, _SHAPE):
            _describe_run(source, document)
            cases += _cases(document["benchmarks"])
        source.rows = len(cases)
        yield from checked_batches(source, cases)


def _recognises(source: Source) -> bool:
    return is_json_with(source, "benchmarks", "machine_info", "commit_info") or is_json_with(
        source, "benchmarks", "fullname", "stats"
    )


PYTEST_BENCHMARK = Reader("pytest-benchmark", "benchmarks", _recognises, _read)

"""The result files of airspeed velocity, of versions 1 and 2. Each is one commit on one machine, in one environment."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from itertools import product, zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from warphouse.parsing.documents import is_json_with, json_objects, layout_of
from warphouse.parsing.shapes import MisfitError, Shape, conformed
from warphouse.parsing.source import Records, Source
from warphouse.readers.reader import Reader
from warphouse.readers.rows.benchmarks import epoch_time
from warphouse.readers.rows.cases import CASE_TABLES, note_labels, storable
from warphouse.units import Unit, base_unit, direction

_SHAPE = {
    "commit_hash": str,
    "results": {},
    "date?": int,
    "env_name?": str,
    "params?": {},
    "result_columns?": [str],
    "started_at?": {},
    "benchmark_version?": {},
}
# The columns of a result. Each array but `params` has an entry for each combination of the parameters.
_COLUMNS: dict[str, Shape] = {
    "params": [[str]],
    "result": [(float, None)],
    "samples": [([float], None)],
    "stats_repeat": [(int, None)],
    "started_at": int,
    "version": str,
}
_DESCRIPTIONS = {"version?": object, "*": {"param_names?": [str], "type?": str, "unit?": str, "version?": str}}
# By how its function's name starts, a benchmark's type and unit.
_TYPES = {"time": ("time", "s"), "peakmem": ("peakmemory", "byte"), "mem": ("memory", "byte")}
_METRICS = {"time": "time", "memory": "memory", "peakmemory": "peak_memory"}
_MOST_COMBINATIONS = 100_000
# A file is parsed to name its run, and kept from then until it is read.
_DOCUMENTS: WeakKeyDictionary[Source, dict[str, Any]] = WeakKeyDictionary()


class _Result(NamedTuple):
    name: str
    params: list[list[str]] | None
    result: list[float | None] | None
    samples: list[list[float] | None] | None
    stats_repeat: list[int | None] | None
    started_at: float | None
    version: str | None


class _Benchmark(NamedTuple):
    metric: str
    unit: Unit
    better: str | None
    version: str | None
    parameter_names: tuple[str, ...]
    # The subject and the parameters' values of each combination.
    combinations: list[tuple[str, tuple[str, ...]]]


class _Suite:
    """What benchmarks.json says of the benchmarks. The results have neither units nor the names of parameters."""

    def __init__(self, descriptions: Mapping[str, Any]) -> None:
        self.descriptions = descriptions
        self._known: dict[object, _Benchmark] = {}

    def benchmark(self, name: str, params: list[list[str]]) -> _Benchmark:
        key = (name, *map(tuple, params))
        if key not in self._known:
            self._known[key] = self._described(storable(name), params)
        return self._known[key]

    def _described(self, name: str, params: list[list[str]]) -> _Benchmark:
        described, function = self.descriptions.get(name, {}), name.rpartition(".")[2]
        kind, written = next((own for start, own in _TYPES.items() if function.lower().startswith(start)), ("", ""))
        kind, written = described.get("type", kind), described.get("unit", written)
        unit = base_unit("" if written == "unit" else storable(written))
        if math.prod(map(len, params)) > _MOST_COMBINATIONS:
            raise MisfitError(f"has more than {_MOST_COMBINATIONS:,} sets of parameters", "results", name)
        names = described.get("param_names", [])
        # The description is of the latest code, which may have other parameters.
        if len(set(names) - {"benchmark"}) != len(params):
            names = [f"param{number}" for number in range(1, len(params) + 1)]
        combinations = [
            (f"{name}({', '.join(values)})" if values else name, (name, *map(_unquoted, values)))
            for values in product(*([re.sub(r" at 0x\w+", "", storable(each)) for each in own] for own in params))
        ]
        metric = _METRICS.get(kind) or function.removeprefix("track_")
        parameter_names = ("benchmark", *map(storable, names))
        return _Benchmark(metric, unit, direction(unit.name), described.get("version"), parameter_names, combinations)


def _unquoted(written: str) -> str:
    """A parameter is stored as Python writes it."""
    return re.sub(r"^u?'(.+)'$|^<class '(.+)'>$", r"\1\2", written)


def _suite(source: Source) -> _Suite:
    path = source.path.absolute().parent.parent / "benchmarks.json"
    try:
        return _suite_at(path, path.stat().st_mtime_ns) if path.is_file() else _Suite({})
    except (OSError, ValueError, RecursionError, MisfitError) as error:
        cause = error if isinstance(error, MisfitError) else "it is cut off or damaged"
        raise source.error(f"the benchmarks.json that describes it cannot be read: {cause}") from error


@lru_cache(maxsize=1)
def _suite_at(path: Path, changed_at: int) -> _Suite:
    return _Suite(conformed(json.loads(path.read_bytes()), _DESCRIPTIONS))


def _document(source: Source) -> dict[str, Any]:
    if source not in _DOCUMENTS:
        if len(documents := list(json_objects(source, _SHAPE))) != 1:
            raise source.error(f"a result file of asv holds one JSON object, and this has {len(documents)}")
        _DOCUMENTS[source] = documents[0]
    return _DOCUMENTS[source]


def _environment(document: dict[str, Any]) -> str:
    """An existing one is named after its interpreter's path, with underscores for slashes."""
    return re.sub(r"_(home|Users)_[^_]+", "~", document.get("env_name", ""))


def _run(source: Source) -> str:
    document = _document(source)
    parts = (document["commit_hash"][:8], document.get("params", {}).get("machine"), _environment(document))
    return storable("-".join(map(str, filter(None, parts)))) or "asv"


def _row_of_version_1(document: dict[str, Any], name: str) -> list[Any]:
    """It has a bare number for a plain benchmark, and some columns apart from the results."""
    written = document["results"][name]
    fields = written if isinstance(written, dict) else {"result": written}
    for column in ("result", "stats"):
        if not isinstance(fields.get(column), list | None):
            fields[column] = [fields[column]]
    fields["stats_repeat"] = [
        each.get("repeat") if isinstance(each, dict) else each for each in fields.get("stats") or ()
    ]
    for column, member in (("started_at", "started_at"), ("version", "benchmark_version")):
        fields[column] = document.get(member, {}).get(name)
    return [fields.get(column) for column in _COLUMNS]


def _results(document: dict[str, Any]) -> Iterator[_Result]:
    """A history has hundreds of thousands, so they are checked a column at a time."""
    names, header = list(document["results"]), document.get("result_columns")

    def checked(values: list[Any], shape: Shape, *column: str) -> Any:
        try:
            return conformed(values, [shape])
        except MisfitError as error:
            at, *inner = error.path
            raise MisfitError(error.fault, "results", names[int(at)], *column, *inner) from None

    rows = checked([*document["results"].values()], []) if header else [_row_of_version_1(document, n) for n in names]
    # A row ends at its last value.
    written = dict(zip(header or _COLUMNS, map(list, zip_longest(*rows)), strict=False))
    columns = [checked(written.get(name, [None] * len(names)), (own, None), name) for name, own in _COLUMNS.items()]
    return map(_Result, names, *columns)


def _describe_run(source: Source, document: dict[str, Any], starts: list[float]) -> None:
    commit, date = storable(document["commit_hash"]), document.get("date")
    note_labels(source, {"commit": commit, "asv_env": _environment(document)} | document.get("params", {}))
    source.commits[commit] = _time(date), None
    source.measured_at = _time(min(starts, default=date))


def _time(milliseconds: float | None) -> datetime | None:
    return epoch_time(milliseconds) if milliseconds else None


def _read(source: Source) -> Iterator[tuple[str, Records]]:
    rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in CASE_TABLES}
    with layout_of(source, "asv"):
        document, suite, starts = _document(source), _suite(source), []
        del _DOCUMENTS[source]
        for result in _results(document):
            benchmark = suite.benchmark(result.name, result.params or [])
            _add_rows(rows, benchmark, result)
            source.rows += len(benchmark.combinations)
            if result.started_at:
                starts.append(result.started_at)
            if benchmark.version and result.version and benchmark.version != result.version:
                source.notice("some benchmarks have been edited since, so a step in their history may be that edit's")
            if not benchmark.unit.name and result.name not in suite.descriptions:
                source.notice("what track_ benchmarks measure has no unit, unless ../benchmarks.json describes them")
        _describe_run(source, document, starts)
    if not source.rows:
        raise source.look_alike("this result file of asv has no benchmarks")
    if any(failed for _, failed, *_ in rows["_failed_cases"]):
        source.notice("some benchmarks failed. The view case_failures lists them")
    for table, own in rows.items():
        yield table, Records(CASE_TABLES[table], own)


def _add_rows(rows: dict[str, list[tuple[Any, ...]]], benchmark: _Benchmark, written: _Result) -> None:
    """A timing's result is the median of its samples. asv writes null for a failure, and NaN for a skip."""
    metric, unit, better, _, names, combinations = benchmark
    absent = [None] * len(combinations)
    results, sampled, counts = written.result or absent, written.samples or absent, written.stats_repeat or absent
    if not len(results) == len(sampled) == len(counts) == len(absent):
        raise MisfitError(
            f"has not one entry for each of its {len(absent):,} sets of parameters", "results", written.name
        )
    for (subject, values), result, samples, count in zip(combinations, results, sampled, counts, strict=True):
        if result is None or not math.isfinite(result):
            rows["_failed_cases"].append((subject, result is None, None, names, values))
            continue
        item = len(rows["_cases"])
        rows["_cases"].append((item, subject, metric, unit.name, better, names, values))
        if samples or (count or 1) == 1:
            rows["_case_values"] += [(item, unit.convert(each)) for each in filter(math.isfinite, samples or [result])]
        else:
            rows["_case_summaries"].append((item, count, None, unit.convert(result), None))


def _recognises(source: Source) -> bool:
    if source.options.keys:
        return False
    return is_json_with(source, "commit_hash", "result_columns") or is_json_with(
        source, "commit_hash", "requirements", "python", "params", "results"
    )


ASV = Reader("asv", "benchmarks", _recognises, _read, own_run=_run)

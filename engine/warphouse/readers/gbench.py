"""Google Benchmark's JSON and CSV."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from warphouse.errors import counted, listed
from warphouse.parsing.columns import NumericColumns
from warphouse.parsing.documents import is_json_with, json_objects, layout_of
from warphouse.parsing.headers import Header, head_headers
from warphouse.parsing.numbers import Numbers
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, find_tables, whole_tables
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import note_time
from warphouse.readers.rows.cases import Case, Failure, case_batches, failure_batches, finite, note_labels
from warphouse.units import Unit, base_unit, direction

_TIMES = ("real_time", "cpu_time")
_RATES = {"bytes_per_second": Unit("byte/s"), "items_per_second": Unit("item/s")}
_TEXTS = ("name", "time_unit", "label", "error_occurred", "error_message")
_NOT_METRICS = {
    *_TEXTS,
    "family_index",
    "per_family_instance_index",
    "repetitions",
    "repetition_index",
    "threads",
    "iterations",
    "skipped",
}
_ROW = {
    "name": str,
    **dict.fromkeys(("run_name?", "run_type?", "aggregate_name?", "time_unit?"), str),
    **dict.fromkeys(("real_time?", "cpu_time?", "bytes_per_second?", "items_per_second?", "iterations?"), float),
    **dict.fromkeys(("family_index?", "per_family_instance_index?", "repetitions?", "repetition_index?"), int),
}
_SHAPE = {"benchmarks": [_ROW], "context?": {}}
_CLOCKS = ("real_time", "manual_time", "process_time")
_DATE = r"(\d{4})[-/](\d\d)[-/](\d\d)[-T ](\d\d:\d\d:\d\d(?:Z|[-+]\d\d:?\d\d)?)"


@dataclass
class _Entry:
    """One row of output: a repetition, or the `aggregate` of `n` repetitions."""

    name: str
    values: dict[str, float]
    time_unit: str
    iterations: float | None
    failure: Failure | None
    # None where the file does not say whether the row is an aggregate.
    aggregate: str | None = None
    n: int | None = None
    line: int | None = None
    # Where the benchmark stands among those of its program, in the versions that say so.
    position: tuple[int, int] | None = None
    # Its number among the repetitions, where there may be no aggregates to show their end.
    repetition: int | None = None
    # Which of the program's benchmarks of this name it belongs to, from 1.
    namesake: int = 1

    @property
    def subject(self) -> str:
        return self.name if self.namesake == 1 else f"{self.name} #{self.namesake}"


def _failure(fields: dict[str, Any]) -> Failure | None:
    failed, skipped = (
        str(fields.get(flag)).lower() in ("true", "1", "wahr", "vrai") for flag in ("error_occurred", "skipped")
    )
    message = fields.get("error_message") or fields.get("skip_message")
    return Failure(fields["name"].strip(), message and str(message), failed) if failed or skipped else None


def _entry(fields: dict[str, Any], line: int | None = None) -> _Entry:
    values = {
        name: float(value)
        for name, value in fields.items()
        if name not in _NOT_METRICS and (type(value) in (int, float) or (name in _TIMES and value is not None))
    }
    entry = _Entry(
        fields["name"].strip(), values, fields.get("time_unit", "ns") or "", fields.get("iterations"), _failure(fields)
    )
    entry.line = line
    if fields.get("repetitions") in (0, 1):
        entry.repetition = fields.get("repetition_index")
    if fields.get("family_index") is not None:
        entry.position = (int(fields["family_index"]), int(fields.get("per_family_instance_index") or 0))
    if fields.get("run_type") == "aggregate":
        entry.aggregate = fields.get("aggregate_name") or entry.name.rpartition("_")[2]
        entry.name = fields.get("run_name") or entry.name.rpartition("_")[0]
        # Version 1.5 writes 0 where a flag set the repetitions, and counts them as the aggregate's iterations.
        count = entry.iterations if fields.get("repetitions") == 0 else fields.get("repetitions")
        entry.n = int(count) if count else None
    elif "run_type" in fields:
        entry.aggregate = ""
    return entry


def _mark_aggregates(entries: list[_Entry], counts_repetitions: bool) -> None:
    """By suffix, which a benchmark's own name may have too: only a mean with its deviation begins aggregates."""
    names = {entry.name for entry in entries}
    mean = None
    for entry in entries:
        if entry.aggregate is not None:
            continue
        stem, _, suffix = entry.name.rpartition("_")
        if suffix == "mean" and f"{stem}_stddev" in names:
            mean = entry
        elif mean and (stem != mean.name or f"{entry.name}_stddev" in names):
            mean = None
        if mean and (suffix in ("mean", "median", "stddev", "cv") or entry.iterations == mean.iterations):
            entry.name, entry.aggregate = stem, suffix
            if (counts_repetitions or f"{stem}_cv" in names) and entry.iterations:
                entry.n = int(entry.iterations)
        elif suffix in ("BigO", "RMS") and not entry.iterations:
            entry.aggregate = suffix


def _number_namesakes(entries: list[_Entry]) -> None:
    """Tell apart the benchmarks that one output gives the same name, as templates and lambdas often have."""
    by_name = defaultdict[str, list[_Entry]](list)
    for entry in entries:
        if entry.aggregate not in ("BigO", "RMS"):
            by_name[entry.name].append(entry)
    for own in by_name.values():
        if all(entry.position for entry in own):
            positions = sorted({entry.position for entry in own if entry.position})
            numbers = {position: number for number, position in enumerate(positions, 1)}
            for entry in own:
                entry.namesake = numbers[entry.position or positions[0]]
        else:
            _number_by_order(own)


def _number_by_order(entries: list[_Entry]) -> None:
    """Another benchmark begins where an aggregate or a repetition's number recurs, or repetitions follow aggregates."""
    namesake, after_aggregate, seen = 1, False, set[str | int]()
    for entry in entries:
        role = entry.aggregate or entry.repetition
        if role in seen or (after_aggregate and not entry.aggregate):
            namesake, seen = namesake + 1, set()
        if role is not None:
            seen.add(role)
        entry.namesake, after_aggregate = namesake, bool(entry.aggregate)


def parameters_in(name: str) -> dict[str, str]:
    """`copy/8/threads:2` has the benchmark copy, arg1 8 and threads 2."""
    benchmark, *segments = name.split("/")
    parameters, unnamed = {"benchmark": benchmark}, 0
    for segment in segments:
        label, colon, value = segment.partition(":")
        if colon and label not in parameters and not value.startswith(":"):
            parameters[label] = value
        elif segment not in _CLOCKS:
            parameters[f"arg{(unnamed := unnamed + 1)}"] = segment
    return parameters


def _cases(source: Source, entries: list[_Entry]) -> Batches:
    cases: dict[tuple[str, str], Case] = {}
    not_finite = Counter[str]()
    for entry in entries:
        if entry.failure or entry.aggregate not in (None, "", "mean", "median", "stddev"):
            continue
        if base_unit(entry.time_unit).name != "s":
            raise source.error(f"the time unit '{entry.time_unit}' of {entry.name} is not known", entry.line)
        if "real_time" not in entry.values:
            raise source.error(f"{entry.name} has no real_time", entry.line)
        for metric, written in entry.values.items():
            unit = base_unit(entry.time_unit) if metric in _TIMES else _RATES.get(metric, Unit(""))
            if (value := finite(unit.convert(written))) is None:
                not_finite[metric] += 1
                continue
            if not (case := cases.get((entry.subject, metric))):
                case = Case(entry.subject, metric, unit.name, direction(unit.name), parameters_in(entry.name))
                cases[entry.subject, metric] = case
            if not entry.aggregate:
                case.samples.append(value)
            elif getattr(case, entry.aggregate) is not None and not case.samples:
                raise source.error(f"{entry.name} has two summaries. Ingest each output as its own file.", entry.line)
            else:
                setattr(case, entry.aggregate, value)
                case.n = entry.n
    if shared := list(dict.fromkeys(entry.name for entry in entries if entry.namesake > 1)):
        source.notice(f"benchmarks that share a name are numbered in their order, from #2: {listed(shared)}")
    failures = [replace(entry.failure, subject=entry.subject) for entry in entries if entry.failure]
    if failed := list(dict.fromkeys(failure.subject for failure in failures)):
        source.notice(f"no time for {counted(len(failed), 'benchmark')} that failed or skipped: {listed(failed)}")
    if not_finite:
        source.notice(f"{counted(not_finite.total(), 'value')} that are not finite left out, of {listed(not_finite)}")
    measured = [case for case in cases.values() if case.samples or case.mean is not None or case.median is not None]
    if not measured and not any(failure.failed for failure in failures):
        raise source.error("no benchmark has a time" + (f": {listed(failed)} failed or skipped" if failed else ""))
    source.rows = len(entries)
    yield from case_batches(measured)
    yield from failure_batches(failures)


def _is_header(header: Header) -> bool:
    return header.has("name", "iterations", "real_time")


def _with_closed_messages(_: Header, lines: pl.DataFrame) -> pl.DataFrame:
    """An error's message may go on for several lines. Its first is kept, and the line that closes it is dropped."""
    is_open = RAW.str.contains(r',(true|false),"([^"]|"")*$')
    if not lines.select(is_open.any()).item():
        return lines
    closes = RAW.str.contains(r'^([^"]|"")*",*\s*$') & ~is_open
    follows_open = pl.when(is_open).then(True).when(closes).then(False).forward_fill().shift(1)
    lines = lines.filter(~(closes & follows_open.fill_null(False)))
    return lines.with_columns(raw=pl.when(is_open).then(RAW + '"').otherwise(RAW))


def _csv_outputs(source: Source) -> Iterator[list[_Entry]]:
    numbers, numeric_columns = Numbers(source), NumericColumns(source)
    for table in whole_tables(find_tables(source, ("real_time",), _is_header, repair=_with_closed_messages)):
        # Output that was appended brings its preamble again.
        is_row = table.text("real_time").is_not_null() & ~table.text("name").str.starts_with("Load Average")
        is_row |= table.text("error_message").is_not_null() | RAW.str.contains(r'^"[^"]*("?$|",\d)')
        table = table.keep(is_row).whole_rows(table.header.position("error_message", "cpu_time"))
        table.require_cells("name")
        own = (*_TEXTS, *_TIMES, *_RATES, "iterations")
        names = {str(at): name for at, name in enumerate(table.header.names) if name}
        names |= {str(at): name for name in own if (at := table.header.position(name)) is not None}
        rows = table.select(*(table.text_at(int(at)).alias(at) for at in names))
        numeric = {at: name for at, name in names.items() if name not in _TEXTS}
        counters = {at: name for at, name in numeric.items() if name not in own}
        numeric = {at: name for at, name in numeric.items() if name in own} | numeric_columns.among(rows, counters)
        # A counter that no row has is missing, and not a column of words.
        numeric |= {at: name for at, name in counters.items() if not rows[at].count()}
        rows = rows.with_columns(pl.col(list(numeric)).replace(["inf", "-inf"], "nan"))
        parsed = numbers.strict(rows, numeric, table.header.separator)
        not_finite = (pl.when(rows[at].is_not_null()).then(pl.col(at).fill_null(float("nan"))) for at in numeric)
        outputs = defaultdict[int, list[_Entry]](list)
        header_lines = table.frame["header_line"]
        for header_line, (line, *cells) in zip(header_lines, parsed.with_columns(not_finite).iter_rows(), strict=True):
            fields = dict(zip(names.values(), cells, strict=True))
            outputs[header_line].append(_entry(fields | {"skipped": bool(fields.get("error_message"))}, line))
        yield from outputs.values()
    numeric_columns.notice_the_others()


def _note_time(source: Source, date: str) -> None:
    """Some versions write the date as the locale does, which cannot be read safely and is passed over."""
    if found := re.search(rf"^\W*{_DATE}\W*$", date, re.MULTILINE):
        note_time(source, found.expand(r"\1-\2-\3T\4"))


def _json_outputs(source: Source) -> Iterator[list[_Entry]]:
    for document in json_objects(source, _SHAPE):
        context = document.get("context") or {}
        _note_time(source, str(context.get("date")))
        # Programs add the GPU to the context themselves.
        described = {"host": context.get("host_name"), "gpu": context.get("gpu_name") or context.get("gpu")}
        note_labels(source, described)
        yield [_entry(fields) for fields in document["benchmarks"]]


def _read(source: Source) -> Batches:
    with layout_of(source, "Google Benchmark"):
        if is_json_with(source, "benchmarks"):
            outputs = list(_json_outputs(source))
        else:
            outputs = list(_csv_outputs(source))
            _note_time(source, source.text.head.partition("real_time")[0])
        entries = [entry for output in outputs for entry in output]
        # The version that first printed the load also began to count an aggregate's repetitions as its iterations.
        _mark_aggregates(entries, counts_repetitions="Load Average" in source.text.head)
        for output in outputs:
            _number_namesakes(output)
        yield from _cases(source, entries)


def _recognises(source: Source) -> bool:
    if is_json_with(source, "benchmarks"):
        return is_json_with(source, "real_time") or is_json_with(source, "context", "num_cpus")
    return any(map(_is_header, head_headers(source, "real_time")))


GBENCH = Reader("gbench", "benchmarks", _recognises, _read)

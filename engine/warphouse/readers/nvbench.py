"""NVBench's JSON, of version 1 and of 2021, and its CSV. A state gives summaries, and with --jsonbin samples."""

import math
import re
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

import polars as pl

from warphouse.errors import counted, listed
from warphouse.parsing.documents import is_json_with, json_objects, layout_of
from warphouse.parsing.headers import Header, head_headers, key, split_unit
from warphouse.parsing.numbers import Numbers
from warphouse.parsing.shapes import SCALAR
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, Table, find_tables, whole_tables
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.cases import Case, Failure, case_batches, failure_batches, finite, note_labels
from warphouse.units import base_unit, direction

# By the name that NVBench prints: our name, the unit, and the time whose noise it shares.
_METRICS = {
    "gpu time": ("gpu_time", "s", "gpu time"),
    "cpu time": ("cpu_time", "s", "cpu time"),
    "batch gpu": ("batch_gpu_time", "s", "batch gpu"),
    "elem/s": ("items_per_second", "item/s", "gpu time"),
    "globalmem bw": ("bytes_per_second", "byte/s", "gpu time"),
    **dict.fromkeys(("bwutil", "bwpeak"), ("bandwidth_utilization", "%", "gpu time")),
}
_COUNTS = ("samples", "batch")
# The fractions that CUPTI measures, in passes of its own.
_CUPTI = ("hbwpeak", "loadeff", "storeeff", "l1hitrate", "l2hitrate")
# Nobody types this many digits as an axis.
_MEASURED = r"^-?\d+\.\d*[1-9]\d{7,}([eE][-+]?\d+)?$"
# NVBench reports an exception as a skip, with a reason that begins so.
_ERROR = "Unexpected error"
_HINTS = {"duration": "s", "item_rate": "item/s", "byte_rate": "byte/s", "percentage": "fraction", "frequency": "Hz"}
_FIXED = ("Benchmark", "Device", "Device Name", "Skipped")


_VALUE = {"value": (*SCALAR, None), "name?": str}
# Version 1 lists what the files of 2021 key by name.
_STATE = {
    "device?": int,
    "axis_values?": ([_VALUE], {"*": _VALUE}),
    "summaries?": ([{"tag": str, "name?": str, "hint?": str, "data?": [_VALUE]}], {"*": {"*": _VALUE}}),
    "skip_reason?": str,
}
_SHAPE = {
    "devices?": [{"id": int, "name": str}],
    "benchmarks?": [{"name": str, "states?": ([_STATE], {"*": _STATE})}],
}


@dataclass
class _State:
    benchmark: str
    device: str | None
    device_name: str | None
    axes: dict[str, str]
    skipped: bool
    # Name, unit and value, in the order of printing: a Noise belongs to the time before it.
    summaries: list[tuple[str, str, float | None]] = field(default_factory=list)
    skip_reason: str | None = None
    # By metric. None where the state names a file of samples that cannot be used.
    samples: dict[str, list[float] | None] = field(default_factory=dict)
    # Which of its program's states of this name it is, from 1.
    namesake: int = 1


def _axis_value(value: object) -> str:
    """One spelling for each number."""
    text = str(value).strip()
    if re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", text) and not text.lstrip("-").isdigit():
        return f"{float(text):.15g}"
    return text


def _identity(state: _State) -> tuple[str, dict[str, str]]:
    """Its subject and parameters."""
    axes = {name: _axis_value(value) for name, value in sorted(state.axes.items())}
    words = ({} if state.device is None else {"Device": _axis_value(state.device)}) | axes
    subject = " ".join([state.benchmark, *(f"{name}={value}" for name, value in words.items())])
    parameters = {"benchmark": state.benchmark, **words}
    if state.namesake > 1:
        subject += f" #{state.namesake}"
    if state.device_name:
        parameters["Device Name"] = state.device_name
    return subject, parameters


def _numbered(source: Source, states: Iterable[_State]) -> list[_State]:
    """For the states of one output. Those that share a name are different benchmarks, or differ in a hidden value."""
    states, seen = list(states), Counter[str]()
    for state in states:
        seen[subject := _identity(state)[0]] += 1
        state.namesake = seen[subject]
    if shared := [subject for subject, times in seen.items() if times > 1]:
        source.notice(f"states that share a name are numbered in their order, from #2: {listed(shared, 3)}")
    return states


def _failure(state: _State) -> Failure:
    subject, parameters = _identity(state)
    return Failure(subject, state.skip_reason, (state.skip_reason or "").startswith(_ERROR), parameters)


def _sample_counts(state: _State) -> dict[str, int]:
    """By time. Each kind of measurement has a Samples before its times, but older versions put a Batch after it."""
    counts: dict[str, int] = {}
    latest = next((value for name, _, value in state.summaries if key(name) == "samples"), None)
    for name, _, value in state.summaries:
        if value is None:
            continue
        if key(name) == "samples":
            latest = value
        elif key(name) == "batch":
            counts["batch gpu"] = int(value)
        elif key(name) in ("gpu time", "cpu time", "batch gpu") and latest is not None:
            counts.setdefault(key(name), int(latest))
    return counts


def _cases(state: _State) -> Iterator[Case]:
    subject, parameters = _identity(state)
    noise: dict[str, float] = {}
    counts = _sample_counts(state)
    measured: list[tuple[str, str, str, float]] = []
    time = ""
    for name, unit, value in state.summaries:
        if value is None or key(name) in _COUNTS:
            continue
        if key(name) == "noise":
            noise.setdefault(time, value / 100 if unit == "%" else value)
        elif key(name) in _METRICS or unit in _HINTS.values():
            metric, base, time = _METRICS.get(key(name), (name, "%" if unit == "fraction" else unit, name))
            measured.append((metric, base, time, value * 100 if base == "%" != unit else value))
        else:
            parameters.setdefault(name, _axis_value(value))
    # A benchmark that runs on the CPU alone has its rates from the CPU time.
    main_time = "gpu time" if any(metric == "gpu_time" for metric, *_ in measured) else "cpu time"
    for metric, unit, time, mean in measured:
        time = main_time if time == "gpu time" else time
        n = None if key(metric) in _CUPTI else counts.get(time, counts.get(main_time))
        better = "higher" if metric == "bandwidth_utilization" else direction(unit)
        spread = noise.get(time)
        samples = state.samples.get(metric) or []
        yield Case(subject, metric, unit, better, parameters, samples, n, mean, stddev=spread and spread * mean)


def _named(members: list[dict[str, Any]] | dict[str, Any] | None) -> Iterable[tuple[str, Any]]:
    """Version 1 lists what the files of 2021 key by name."""
    return members.items() if isinstance(members, dict) else ((each.get("name", ""), each) for each in members or ())


def _json_summaries(state: dict[str, Any]) -> Iterator[tuple[str, str, float | None]]:
    for name, summary in _named(state.get("summaries")):
        if "tag" in summary:
            fields = summary | {inner: each["value"] for inner, each in _named(summary.get("data"))}
        else:
            fields = {inner: each["value"] for inner, each in summary.items()}
        tag = fields.get("tag", "")
        # Later versions hide the mean and its noise behind robust statistics.
        if clock := re.fullmatch(r"nv/(?:cold|cpu_only)/time/([cg]pu)/(.*)", tag):
            if clock[2] not in ("mean", "stdev/relative"):
                continue
            name = f"{clock[1]} time" if clock[2] == "mean" else "noise"
        elif "hide" in fields or not re.fullmatch(r"[-+\d.eE]+", str(fields.get("value"))):
            continue
        yield fields.get("short_name") or name or tag, _HINTS.get(fields.get("hint", ""), ""), finite(fields["value"])


def _sample_file(source: Source, written: str, count: int) -> list[float] | None:
    """NVBench writes NAME-bin/0.bin beside the JSON called NAME, and records the path as it was typed."""
    path = PureWindowsPath(written)
    for folder in (f"{source.name}-bin", path.parent.name):
        if data := source.companion(folder, path.name, size=4 * count):
            return list(struct.unpack(f"<{count}f", data))
    return None


def _json_samples(source: Source, state: dict[str, Any]) -> dict[str, list[float] | None]:
    fields = {
        summary["tag"]: {name: each["value"] for name, each in _named(summary.get("data"))}
        for _, summary in _named(state.get("summaries"))
        if "tag" in summary
    }
    found = {}
    for kind, clock in (("cold", "gpu"), ("cpu_only", "cpu")):
        if file := fields.get(f"nv/json/bin:nv/{kind}/sample_times"):
            samples = _sample_file(source, file["filename"], int(file["size"]))
            mean = finite(fields.get(f"nv/{kind}/time/{clock}/mean", {}).get("value"))
            count = int(fields.get(f"nv/{kind}/sample_size", {}).get("value", file["size"]))
            # A later run under the same name overwrites the files, and leaves a renamed JSON with another's samples.
            is_own = (
                samples and mean and len(samples) == count and math.isclose(sum(samples) / count, mean, rel_tol=1e-5)
            )
            found[f"{clock}_time"] = samples if is_own else None
    return found


def _json_states(source: Source, document: dict[str, Any]) -> Iterator[_State]:
    devices = {device["id"]: device["name"] for device in document.get("devices") or ()}
    for benchmark in document.get("benchmarks", ()):
        for _, state in _named(benchmark.get("states")):
            device = state.get("device")
            yield _State(
                benchmark["name"],
                None if device in (None, -1) else str(device),
                devices.get(device),
                {name: axis["value"] for name, axis in _named(state.get("axis_values"))},
                bool(state.get("is_skipped")),
                list(_json_summaries(state)),
                state.get("skip_reason"),
                _json_samples(source, state),
            )


def _looks_like_an_axis(header: Header, states: pl.DataFrame, at: int) -> bool:
    """Whether a column that moves in step with the axes is zipped with them, rather than a count or a measurement."""
    values = states[str(at)].cast(pl.Int64, strict=False)
    # People type small or round numbers.
    if values.has_nulls() or any(abs(value) // math.gcd(value, 2**40 * 5**18) >= 1000 for value in values):
        return False
    if re.search("items|elements", key(header.names[at])):
        return False
    measures = {key(split_unit(name)[0]): states[str(place)] for place, name in enumerate(header.names)}
    rate, time = measures.get("elem/s"), measures.get("gpu time", measures.get("cpu time"))
    return rate is None or time is None or not (rate * time).is_close(values, rel_tol=1e-3).any()


def _axes(source: Source, header: Header, states: pl.DataFrame, skipped: pl.Series) -> list[str]:
    """Which columns are one benchmark's axes. The CSV does not say: it lists columns in the order of their first use."""
    fixed, boundary = set(map(header.position, _FIXED)), header.position("Skipped") or 0
    axes: list[str] = []
    for at, written in enumerate(header.names):
        (name, unit), cells = split_unit(written), states[str(at)]
        if at in fixed or cells.has_nulls() or unit.lower() == "pow2":
            continue
        if cells.dtype != pl.String or key(name) in _CUPTI:
            continue
        if at > boundary and not skipped.any() and not header.has(f"{written} (pow2)"):
            if unit or key(name) == "numelements" or cells.str.contains(_MEASURED).all():
                continue
            # Axes multiply the states. A number that merely follows from them is mostly a summary.
            known = [str(header.position("Device") or 0), *axes]
            adds_states = states.n_unique([*known, str(at)]) > states.n_unique(known)
            is_number = cells.str.contains(r"^[-+\d.,eE]+$").all()
            if is_number and not adds_states and states["leads"].any():
                continue
            if is_number and not adds_states and cells.n_unique() > 1:
                if not _looks_like_an_axis(header, states, at):
                    continue
                source.notice(f"'{written}' moves in step with the axes, and is taken as one. The JSON says which are.")
        axes.append(str(at))
    return axes


def _csv_states(table: Table, numbers: Numbers) -> Iterator[_State]:
    header = table.header
    table.whole_rows().require_cells("Benchmark", "Skipped")
    benchmark, device, device_name, skip = (str(header.position(name)) for name in _FIXED)
    columns = [str(at) for at in range(len(header.names))]
    # The first row's axes all stand before Skipped.
    rows = table.select(*(table.text_at(int(at)).alias(at) for at in columns), leads=pl.int_range(pl.len()) == 0)
    own = (*_METRICS, *_COUNTS, "noise")
    measures = {at: header.names[int(at)] for at in columns if key(split_unit(header.names[int(at)])[0]) in own}
    # An axis may be named Batch or Samples too, and then a skipped state has it, or it stands before Skipped.
    is_skipped = rows[skip].str.to_lowercase() == "yes"
    for at in [at for at, name in measures.items() if key(name) in _COUNTS]:
        if rows[at].filter(is_skipped).count() or int(at) < int(skip) < max(map(int, measures)):
            del measures[at]
    parsed = numbers.strict(rows.with_columns(pl.col(list(measures)).replace("inf", None)), measures, header.separator)
    rest = {at: header.names[int(at)] for at in columns if at not in measures}
    parsed = parsed.with_columns(pl.col(list(rest)).str.replace(r"^(-?\d+),(\d+([eE][-+]?\d+)?)$", "$1.$2"))
    for states in parsed.partition_by(benchmark):
        skipped = states[skip].str.to_lowercase() == "yes"
        axes = _axes(table.source, header, states, skipped)
        others = [at for at in columns if at not in (benchmark, device, device_name, skip, *axes)]
        for row, was_skipped in zip(states.iter_rows(named=True), skipped, strict=True):
            values = {header.names[int(at)]: row[at] for at in axes}
            state = _State(row[benchmark], row.get(device), row.get(device_name), values, was_skipped)
            for at in others:
                name, unit = split_unit(header.names[int(at)])
                if re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", str(row[at])):
                    unit = base_unit(unit.lower().replace("elem/", "item/")).name
                    unit = "fraction" if key(name) in _CUPTI and not unit else unit
                    state.summaries.append((name, unit, finite(row[at])))
            yield state


def _with_quoted_types(header: Header, lines: pl.DataFrame) -> pl.DataFrame:
    """NVBench does not quote the commas in `pair<int, float>` or `(4,8)`."""
    angles = r'<(?:[^<>"]|<(?:[^<>"]|<[^<>"]*>)*>)*>'
    brackets = r'\([^()"]*\)|\[[^\[\]"]*\]|\{[^{}"]*\}'
    cell = rf' *"([^"]*)" *|((?:{angles}|{brackets}|[^,"])+)'
    needs_quotes = RAW.str.contains(r"<|[(\[{][^)\]}]*,")
    if header.separator != "," or not lines.select(needs_quotes.any()).item():
        return lines
    return lines.with_columns(raw=pl.when(needs_quotes).then(RAW.str.replace_all(cell, '"${1}${2}"')).otherwise(RAW))


def _is_header(header: Header) -> bool:
    return header.has("Benchmark", "Device", "Skipped")


def _read(source: Source) -> Batches:
    with layout_of(source, "NVBench"):
        if is_json := is_json_with(source, "benchmarks"):
            outputs = [_numbered(source, _json_states(source, document)) for document in json_objects(source, _SHAPE)]
        else:
            numbers = Numbers(source)
            tables = whole_tables(find_tables(source, ("Skipped",), _is_header, repair=_with_quoted_types))
            outputs = [_numbered(source, _csv_states(table, numbers)) for table in tables]
        states = [state for output in outputs for state in output]
        cases = [case for state in states if not state.skipped for case in _cases(state)]
        failures = [_failure(state) for state in states if state.skipped]
        errors = [failure.subject for failure in failures if failure.failed]
        if not cases and not errors:
            raise source.error(f"none of its {counted(len(states), 'state')} has a time")
        if errors:
            source.notice(f"no time for {counted(len(errors), 'state')} that failed: {listed(errors)}")
        if skipped := len(failures) - len(errors):
            # In CSV, a skip may be a failure.
            source.notice(f"NVBench skipped {skipped:,} of {counted(len(states), 'state')}", routine=is_json)
        if unsampled := sum(None in state.samples.values() for state in states):
            source.notice(
                f"the summary stands for {counted(unsampled, 'state')} whose file of samples is missing, cut off or "
                "another run's. Keep the folder that ends in -bin beside the JSON."
            )
        source.rows = len(states)
        note_labels(source, {"gpu": ", ".join(sorted({state.device_name for state in states if state.device_name}))})
        yield from case_batches(cases)
        yield from failure_batches(failures)


def _recognises(source: Source) -> bool:
    return is_json_with(source, "benchmarks", "devices", "states") or any(
        map(_is_header, head_headers(source, "Skipped"))
    )


NVBENCH = Reader("nvbench", "benchmarks", _recognises, _read)

"""hyperfine's JSON, of versions 1 and 2. Of what it measures, the wall-clock time is kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any

from warphouse.errors import counted, listed
from warphouse.masking import masked_command
from warphouse.parsing.documents import is_json_with, json_objects, layout_of
from warphouse.parsing.shapes import SCALAR, MisfitError
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import checked_batches, note_time, parameter_text, subject_of, telling_apart
from warphouse.readers.rows.cases import Case, Failure, finite
from warphouse.units import base_unit

_TIME = "time_wall_clock"
_SUMMARY = {"mean?": float, "median?": float, "stddev?": float, "count?": int, "unit?": str}
_RESULT = _SUMMARY | {
    "command": str,
    "name?": str,
    "parameters?": {"*": (*SCALAR, {"value": SCALAR})},
    "times?": [float],
    "exit_codes?": [(int, str, None)],
    "summary?": {f"{_TIME}?": _SUMMARY},
    "measurements?": [{_TIME: {"value": float, "unit?": str}}],
}
_SHAPE = {"results": [_RESULT], "metadata?": {}}


@dataclass
class _Result:
    name: str
    scanned: dict[str, str]
    times: list[float]
    # None for a run that a signal ended. Early versions give none.
    exit_codes: list[int | str | None]
    summary: dict[str, Any]


def _is_secret(value: str, command: str) -> bool:
    return value in command and masked_command(value) not in masked_command(command)


def _result(written: dict[str, Any]) -> _Result:
    # Commands that differ only in a secret are namesakes, and must be told apart as those are.
    command = written["command"]
    name = masked_command(written.get("name") or command)
    # Early versions scan one parameter, and do not name it.
    given = written.get("parameters") or {"parameter": written.get("parameter")}
    values = {label: value["value"] if isinstance(value, dict) else value for label, value in given.items()}
    scanned = {
        label: masked_command(parameter_text(value))
        for label, value in values.items()
        if value is not None and not _is_secret(str(value), command)
    }
    if "summary" not in written and "measurements" not in written:
        times, exit_codes = [float(time) for time in written.get("times") or ()], written.get("exit_codes") or []
        return _Result(name, scanned, times, exit_codes, written | {"count": len(exit_codes)})
    runs, summary = written.get("measurements") or [], written.get("summary", {}).get(_TIME, {})
    for unit in {each.get("unit", "s") for each in (summary, *(run[_TIME] for run in runs))}:
        if base_unit(unit) != base_unit("s"):
            raise MisfitError(f"is in '{unit}', not in seconds", _TIME)
    times = [float(run[_TIME]["value"]) for run in runs]
    return _Result(name, scanned, times, [run.get("exit_code", 0) for run in runs], summary)


def _guesses(result: _Result) -> Iterator[str]:
    """The commands that could have been typed to give this one, those with the fewest placeholders first."""
    places = [
        (*found.span(), label)
        for label, value in result.scanned.items()
        for found in re.finditer(re.escape(value), result.name)
    ]
    for count in range(len(places) + 1):
        for chosen in combinations(sorted(places, reverse=True), count):
            guess = result.name
            for start, end, label in chosen:
                guess = f"{guess[:start]}{{{label}}}{guess[end:]}"
            yield guess


def _filled(command: str, scanned: dict[str, str]) -> str:
    return re.sub(r"\{([^{}]*)\}", lambda found: scanned.get(found[1], found[0]), command)


def _typed(scan: list[_Result]) -> str | None:
    """The command as it was typed, such as `sort -n {size}.txt`. The file holds only what it became."""
    # Long values are the least likely to occur by chance.
    clearest = max(scan, key=lambda result: sum(map(len, result.scanned.values())))
    for guess in islice(_guesses(clearest), 5000):
        if all(_filled(guess, result.scanned) == result.name for result in scan):
            return guess
    return None


def _numbered(names: list[str]) -> list[str]:
    seen, numbered = Counter[str](), []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return numbered


def _commands(results: list[_Result]) -> list[str]:
    """Which command each result is of. At every value of a scan, the commands run in the same order."""
    seen, places = Counter[str](), []
    scans = defaultdict[tuple[int, bool], list[_Result]](list)
    for result in results:
        seen[str(result.scanned)] += 1
        places.append((seen[str(result.scanned)], bool(result.scanned)))
        scans[places[-1]].append(result)
    typed = _numbered([_typed(scan) or f"command {number}" for (number, _), scan in scans.items()])
    by_place = dict(zip(scans, typed, strict=True))
    return [by_place[place] for place in places]


def _subjects(source: Source, results: list[_Result]) -> list[str]:
    """Names repeat where only --prepare or --setup differs, or uses the parameter."""
    names = [result.name for result in results]
    subjects = list(map(subject_of, names, telling_apart(names, [result.scanned for result in results])))
    if shared := [subject for subject, times in Counter(subjects).items() if times > 1]:
        source.notice(f"commands that share a name are numbered in their order, from #2: {listed(shared, 3)}")
    return _numbered(subjects)


def _outcomes(result: _Result, subject: str, parameters: dict[str, str]) -> Iterator[Case | Failure]:
    if bad := [code for code in result.exit_codes if code not in (0, "0")]:
        cause = "ended by a signal" if bad[0] is None else f"exit code {bad[0]}"
        yield Failure(subject, f"{cause} in {len(bad):,} of {counted(len(result.exit_codes), 'run')}", True, parameters)
        # The summary includes the failed runs, so it cannot stand in for the others.
        if len(result.times) == len(result.exit_codes) > len(bad):
            sound = [time for time, code in zip(result.times, result.exit_codes, strict=True) if code in (0, "0")]
            yield Case(subject, "time", "s", "lower", parameters, sound, settings=result.scanned)
    else:
        mean, median, stddev = (finite(result.summary.get(name)) for name in ("mean", "median", "stddev"))
        count = int(result.summary.get("count") or 0) or None
        yield Case(subject, "time", "s", "lower", parameters, result.times, count, mean, median, stddev, result.scanned)


def _read(source: Source) -> Batches:
    with layout_of(source, "hyperfine"):
        outcomes: list[Case | Failure] = []
        for document in json_objects(source, _SHAPE):
            note_time(source, (document.get("metadata") or {}).get("start_time"))
            results = [_result(written) for written in document["results"]]
            source.rows += len(results)
            for result, subject, command in zip(results, _subjects(source, results), _commands(results), strict=True):
                outcomes += _outcomes(result, subject, {"command": command} | result.scanned)
        cases = [outcome for outcome in outcomes if isinstance(outcome, Case)]
        yield from checked_batches(source, cases, [outcome for outcome in outcomes if isinstance(outcome, Failure)])


def _recognises(source: Source) -> bool:
    return any(is_json_with(source, "results", "command", *own) for own in (("mean", "user", "system"), (_TIME,)))


HYPERFINE = Reader("hyperfine", "benchmarks", _recognises, _read)

"""What the readers of benchmark tools share: names that match from run to run, and the checks before storing."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from warphouse.errors import counted, listed
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches
from warphouse.readers.rows.cases import Case, Failure, case_batches, failure_batches, finite


def parameter_text(value: object) -> str:
    """A JSON value as a parameter's, with one spelling for each number."""
    if isinstance(value, float):
        return f"{value:.15g}"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)


def subject_of(name: str, settings: Mapping[str, str]) -> str:
    return " ".join([name, *(f"{setting}={value}" for setting, value in settings.items())])


def telling_apart(subjects: Sequence[str], details: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """For each subject, those of its details that set it apart from its namesakes. Earlier details are preferred."""
    namesakes = defaultdict[str, list[int]](list)
    for at, subject in enumerate(subjects):
        namesakes[subject].append(at)
    telling: list[dict[str, str]] = [{} for _ in subjects]
    for own in namesakes.values():
        for name in dict.fromkeys(name for at in own for name in details[at]):
            kinds = [tuple(telling[at].items()) for at in own]
            if len({(kind, details[at].get(name)) for kind, at in zip(kinds, own, strict=True)}) > len(set(kinds)):
                for at in own:
                    telling[at] |= {name: details[at][name]} if name in details[at] else {}
    return telling


def shared_details(details: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Those that hold for the whole file, and so describe its run."""
    first = details[0] if details else {}
    return {name: value for name, value in first.items() if all(each.get(name) == value for each in details)}


def iso_time(written: object) -> datetime | None:
    """In UTC, if this is one."""
    try:
        time = datetime.fromisoformat(str(written))
        return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    except (ValueError, OverflowError):
        return None


def epoch_time(milliseconds: float) -> datetime:
    """In UTC."""
    return datetime.fromtimestamp(milliseconds / 1000, UTC).replace(tzinfo=None)


def note_time(source: Source, written: object) -> None:
    """Date the run by an ISO time, if this is one and it is the file's earliest."""
    if time := iso_time(written):
        source.measured_at = min(time, source.measured_at or time)


def checked_batches(source: Source, cases: list[Case], failures: Sequence[Failure] = ()) -> Batches:
    """Store what was measured. A case may have both samples and a summary, which stands in where some are missing."""
    cases = [replace(case, samples=[value for value in case.samples if finite(value) is not None]) for case in cases]
    partial = [case for case in cases if case.mean is not None and 0 < len(case.samples) < (case.n or 0)]
    if partial:
        first = f"{partial[0].subject} has {len(partial[0].samples):,} of {partial[0].n:,}"
        source.notice(f"the summary is used for {counted(len(partial), 'case')} with samples missing: {first}")
    for case in partial:
        case.samples = []
    if empty := [case.subject for case in cases if not case.samples and case.mean is None and case.median is None]:
        source.notice(f"no value for {counted(len(empty), 'case')}: {listed(empty, 3)}")
    cases = [case for case in cases if case.samples or case.mean is not None or case.median is not None]
    if not cases and not failures:
        raise source.error("no benchmark has a value")
    times_seen = Counter((case.subject, case.metric) for case in cases)
    if repeated := list(dict.fromkeys(subject for (subject, _), times in times_seen.items() if times > 1)):
        source.notice(f"results that have the same settings were pooled: {listed(repeated, 3)}")
    if failed := [f"{failure.subject} ({failure.message})" for failure in failures]:
        source.notice(f"{counted(len(failed), 'benchmark')} failed: {listed(failed, 3)}")
    yield from case_batches(cases)
    yield from failure_batches(list(failures))

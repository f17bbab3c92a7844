"""What a benchmark tool's reader stores: cases, each with its samples or its summary."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches

_TEXTS = pl.List(pl.String)
_PARAMETERS = {"parameter_names": _TEXTS, "parameter_values": _TEXTS}
_NAMES = dict.fromkeys(("subject", "metric", "unit", "better"), pl.String)
_SUMMARY = {"n": pl.Int64, "mean": pl.Float64, "median": pl.Float64, "stddev": pl.Float64}
# The columns of each table. `item` numbers a file's cases.
CASE_TABLES: dict[str, dict[str, Any]] = {
    "_cases": {"item": pl.UInt32, **_NAMES, **_PARAMETERS},
    "_case_values": {"item": pl.UInt32, "value": pl.Float64},
    "_case_summaries": {"item": pl.UInt32, **_SUMMARY},
    "_failed_cases": {"subject": pl.String, "failed": pl.Boolean, "message": pl.String, **_PARAMETERS},
}


@dataclass
class Case:
    """Values are in the base unit. A case with samples needs no summary."""

    subject: str
    metric: str
    unit: str
    better: str | None
    parameters: Mapping[str, str]
    samples: list[float] = field(default_factory=list)
    n: int | None = None
    mean: float | None = None
    median: float | None = None
    stddev: float | None = None
    # How it was run, as far as the file says, with the most telling first. They set it apart in other files of its run.
    settings: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Failure:
    """A subject that gave no measurement, because of an error or, with `failed` false, on purpose."""

    subject: str
    message: str | None = None
    failed: bool = True
    parameters: Mapping[str, str] = field(default_factory=dict)


def finite(value: float | str | None) -> float | None:
    return number if value is not None and math.isfinite(number := float(value)) else None


def case_batches(cases: list[Case]) -> Batches:
    rows = pl.DataFrame(
        [
            (
                *map(storable, (case.subject, case.metric, case.unit)),
                case.better,
                list(map(storable, case.parameters)),
                list(map(storable, case.parameters.values())),
                *(case.samples, case.n, case.mean, case.median, case.stddev),
            )
            for case in cases
        ],
        {**_NAMES, **_PARAMETERS, "value": pl.List(pl.Float64), **_SUMMARY},
        orient="row",
    ).with_row_index("item")
    sampled = pl.col("value").list.len() > 0
    yield "_cases", rows.drop("value", *_SUMMARY)
    yield "_case_values", rows.filter(sampled).select("item", "value").explode("value", empty_as_null=False)
    yield "_case_summaries", rows.filter(~sampled).select("item", *_SUMMARY)
    if settings := {case.subject: case.settings for case in cases if case.settings}:
        stated = [
            (storable(subject), [*map(storable, own)], [*map(storable, own.values())])
            for subject, own in settings.items()
        ]
        yield (
            "_benchmark_settings",
            pl.DataFrame(stated, {"subject": pl.String, "names": _TEXTS, "settings": _TEXTS}, orient="row"),
        )


def failure_batches(failures: list[Failure]) -> Batches:
    rows = [
        (
            storable(failure.subject),
            failure.failed,
            storable(failure.message) if failure.message else None,
            list(map(storable, failure.parameters)),
            list(map(storable, failure.parameters.values())),
        )
        for failure in failures
    ]
    yield "_failed_cases", pl.DataFrame(rows, CASE_TABLES["_failed_cases"], orient="row")


def note_labels(source: Source, described: Mapping[str, object]) -> None:
    """Label the run with what the file says of its machine. What is no text, or is empty, is left out."""
    for name, value in described.items():
        if isinstance(value, str) and value.strip():
            source.labels.setdefault(storable(name), storable(value.strip()))


def storable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is no text."""
    return text if text.isascii() else text.encode(errors="replace").decode()

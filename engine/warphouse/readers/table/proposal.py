"""Why a file was not read as a table, with the command that would read it."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl

from warphouse.errors import InputError, listed
from warphouse.options import DATA_FRAME, Metric
from warphouse.parsing.grids import Grid
from warphouse.parsing.headers import SEPARATORS, key, split_cells, split_unit
from warphouse.parsing.messages import NUMBER, VALUE
from warphouse.parsing.source import Source
from warphouse.readers.table.forms import any_grids
from warphouse.units import base_unit, direction

_LINES, _MOST_COLUMNS, _MOST_BYTES = 200, 60, 64 * 2**20
_MEASURE = re.compile(
    r"time|latency|duration|elapsed|bandwidth|throughput|flops|fps|cycles|speedup|\b(mean|median|avg)\b"
)
_DEVIATION = re.compile(r"\b(std|stddev|stdev|std dev|sd)\b")
_COUNT = re.compile(r"((n|num) ?)?(count|samples|runs|reps|repeats|repetitions|trials|rounds|iterations|iters)")
# Rows that differ only in these are samples of one case.
_REPEAT = re.compile(r"run|measured at|rep|repeat|repetition|trial|iter|iteration|sample|round|seed|date|timestamp")


@dataclass
class _Options:
    keys: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    stddevs: list[str] = field(default_factory=list)
    count: str | None = None

    def as_command(self, path: str) -> str:
        path = "-" if path == "standard input" else f"./{path}" if path.startswith("-") else path
        words = ["warphouse", "ingest", path, "--key", ",".join(self.keys)]
        for option, values in {"--metric": self.metrics, "--stddev": self.stddevs}.items():
            words += [word for value in values for word in (option, value)]
        words += ["--count", self.count] if self.count else []
        return shlex.join(words)

    def as_arguments(self) -> str:
        given = {"key": self.keys, "metric": self.metrics, "stddev": self.stddevs, "count": self.count}
        return ", ".join(f"{name}={value!r}" for name, value in given.items() if value)


def why_unread(source: Source, otherwise: str) -> str:
    """`otherwise` says what the file is not."""
    given = [*source.options.keys, *(Metric.parse(text).name for text in source.options.metrics)]
    grid = max(_grids(source), key=lambda each: (each.header.count_measures(*given), each.rows.height), default=None)
    if source.options.keys:
        missing = [name for name in given if not (grid and grid.header.has_measures(name))] or given
        columns = f". The columns are {listed(filter(None, grid.names), 20)}." if grid else ""
        return f"no header has the column '{missing[0]}'{columns}"
    if grid is None or not (options := _guessed(source, grid)):
        return f"{otherwise}. For a table of your own, pass --key and --metric."
    how = options.as_arguments() if source.shown.startswith(DATA_FRAME) else options.as_command(source.shown)
    return f"{otherwise}. To read it as a table of your own, name its columns, perhaps so: {how}"


def _grids(source: Source) -> list[Grid]:
    """Those with a column of numbers. The guess is a courtesy, and not worth reading a huge file for."""
    grids: list[Grid] = []
    if source.size < _MOST_BYTES:
        with suppress(InputError):
            grids += any_grids(source)
    typed = [grid for grid in grids if not grid.header_line]
    with suppress(InputError):
        grids = typed or [*_delimited(source), *grids]
    return [grid for grid in grids if len(grid.names) <= _MOST_COLUMNS and _numeric_columns(grid)]


def _delimited(source: Source) -> Iterator[Grid]:
    """Under the first line of names that has a line with a number and as many cells after it."""
    lines = [line for line in source.text.head_lines.head(_LINES) if line[:1] not in "#|" and len(line) < 10_000]
    for separator in SEPARATORS:
        rows = [cells for line in lines if any(cells := split_cells(line, separator)) and len(cells) > 1]
        for at, names in enumerate(rows[:-1]):
            own = [row for row in rows[at + 1 :] if len(row) == len(names) and row != names]
            if len(rows[at + 1]) == len(names) and all(names[1:]) and not any(map(_is_number, names[:2])):
                frame = pl.DataFrame(own, {str(place): pl.String for place in range(len(names))}, orient="row")
                yield Grid(names, frame, at + 1)
                break


def _is_number(text: str) -> bool:
    return len(text) < 100 and bool(re.fullmatch(NUMBER, text))


def _numeric_columns(grid: Grid) -> dict[str, bool]:
    """By name, whether they hold fractions."""
    rows, found = grid.rows.head(_LINES), {}
    for at, name in enumerate(grid.names):
        cells = rows[str(at)].drop_nulls().str.strip_chars()
        if name and cells.str.contains(f"^{NUMBER}$").any() and cells.str.contains(f"^({VALUE})?$").all():
            found[name] = cells.str.contains(r"[.,]\d*[1-9]|[eE]-").any()
    return found


def _guessed(source: Source, grid: Grid) -> _Options | None:
    """Words and whole numbers name a case. Fractions, and what is called like a measure, are metrics."""
    numeric = _numeric_columns(grid)
    # The options are split at these marks.
    names = [name for name in grid.names if name and not re.search(r"[,:]|^-", name) and name.isprintable()]
    names = [name for name in names if not _REPEAT.fullmatch(key(name))]
    deviations = [name for name in names if name in numeric and _DEVIATION.search(key(name))]
    counts = [name for name in names if deviations and name in numeric and _COUNT.fullmatch(key(name))]
    names = [name for name in names if name not in (*deviations, *counts)]
    metrics = [name for name in names if name in numeric and (numeric[name] or _is_measure(name))]
    metrics = metrics or [name for name in names if name in numeric][-1:]
    given = [Metric.parse(text).name for text in source.options.metrics]
    keys = [name for name in names if name not in metrics and key(name) not in map(key, given)]
    if not keys and len(metrics) > 1 and key(metrics[0]) not in map(key, given):
        keys, metrics = metrics[:1], metrics[1:]
    if not (keys and metrics):
        return None
    options = _Options(keys, list(source.options.metrics) or list(map(_with_unit, metrics)))
    if counts:
        pairs = ((_metric_of(column, given or metrics), column) for column in deviations)
        options.stddevs = [f"{metric}={column}" for metric, column in dict(pairs).items() if metric]
        options.count = counts[0] if options.stddevs else None
    return options


def _is_measure(name: str) -> bool:
    return bool(_MEASURE.search(key(name))) or (_unit(name) != "" and base_unit(_unit(name)).name != "byte")


def _unit(name: str) -> str:
    """As in `time (ms)` or `time_ms`. Single letters and `min` mostly mean something else."""
    stem, unit = split_unit(name)
    last = unit or re.split(r"[\s_.-]+", stem)[-1]
    is_clear = bool(unit) or (last.lower() != "min" and (len(last) > 1 or (last == "s" and stem != "s")))
    return last if is_clear and direction(base_unit(last).name) else ""


def _with_unit(name: str) -> str:
    if split_unit(name)[1] or not _unit(name):
        return name
    return f"{name}:{_unit(name)}"


def _metric_of(deviation: str, metrics: list[str]) -> str | None:
    """The one metric that has the most words in common with it."""
    words = {*key(deviation).split(), "mean", "avg"}
    shared = {metric: len(words & set(key(metric).split())) for metric in metrics}
    best = [metric for metric in metrics if shared[metric] == max(shared.values())]
    return best[0] if len(best) == 1 else None

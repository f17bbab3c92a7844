"""What every profiler's reader stores: launches, their shapes, and the values of their metrics."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

import polars as pl

from warphouse.parsing.ids import Ids
from warphouse.parsing.numbers import Numbers, exact_integers
from warphouse.parsing.tables import NO_TEXT, trimmed
from warphouse.readers.reader import Batches
from warphouse.units import base_unit

# rocprof may name a kernel by its descriptor.
DESCRIPTOR_SUFFIX = r"( \[clone \.kd\]|\.kd)$"
_SHAPE = ("kernel", "grid", "block", "device", "capability", "nvtx")
_AXES = {size: [f"{size}_{axis}" for axis in "xyz"] for size in ("grid", "block")}
_SERIES = ("section", "label", "metric", "unit")
_DURATIONS = ("Duration", "gpu__time_duration.sum")
_SUMMARY = ("mean", "min", "max", "stddev", "median")


class Precedence(IntEnum):
    """Where one tool's files time the same kernel, only the lowest of these counts."""

    TRACE = 1
    TIMED_COUNTERS = 2
    SUMMARY_BY_GRID = 3
    SUMMARY = 4
    SUMMARY_WITH_COPIES = 5
    SUMMARY_WITH_CALLS = 6
    UNTIMED_COUNTERS = 7
    # A database often lies beside the CSV files that were made from it, and only those give kernel cases.
    DATABASE = 8

    @property
    def is_summary(self) -> bool:
        return Precedence.SUMMARY_BY_GRID <= self <= Precedence.SUMMARY_WITH_CALLS


class KernelRows:
    """Turns a reader's rows into the rows of the kernel tables, which `batches` then hands over."""

    def __init__(self, tool: str, numbers: Numbers) -> None:
        self._tool, self._parser, self.binary_plurals = tool, numbers, False
        self._launch_ids, self._shape_ids, self._written_ids = Ids(), Ids(), Ids()
        self._launches = 0
        # The stored number of each launch that has a key, and of each series as it was written.
        self._numbers = pl.DataFrame(schema={"launch": pl.Int32, "shape": pl.Int32})
        self._written: list[tuple[int, float, float]] = []
        self._series: dict[tuple[str, ...], int] = {}
        self._ready: list[tuple[str, pl.DataFrame]] = []

    def batches(self) -> Batches:
        ready, self._ready = self._ready, []
        yield from ready

    def finish(self) -> Batches:
        yield from self.batches()
        yield "_kernel_files", pl.DataFrame({"tool": [self._tool], "launches": [self._launches]})

    def launches(
        self,
        rows: pl.DataFrame,
        precedence: Precedence,
        key: Sequence[str] = (),
        resources: Mapping[str, tuple[str, str]] = {},
    ) -> pl.DataFrame:
        """`rows` with `launch` and `shape`. Rows with one `key` are one launch; with no key, each row is.

        The rows have `kernel`, and may have `grid`, `block`, `device`, `capability`, `nvtx`, `launch_id` and `start_ns`; a size
        may also come as `grid_x` to `block_z`. `resources` names text columns that are fixed for a compiled
        kernel, each with its metric and unit.
        """
        if not key:
            return rows.hstack(self._new_launches(rows, precedence, resources))
        ids, first = self._launch_ids.assign(rows[list(key)])
        self._numbers = pl.concat([self._numbers, self._new_launches(rows[first], precedence, resources)])
        return rows.hstack(self._numbers[ids])

    def values(self, rows: pl.DataFrame) -> None:
        """Store numbered rows that have `metric`, `unit` and `value`, and may have `section`, `label` and `text`."""
        if rows["value"].has_nulls() and rows["metric"].filter(rows["value"].is_null()).is_in(_DURATIONS).any():
            self._parser.source.notice("a launch's duration is no number, so its kernel's time leaves that launch out")
        rows = self._in_base_units(rows, ["value"])
        self._store("_kernel_values", rows, "launch", "shape", "series", "value", "text")

    def durations(self, rows: pl.DataFrame, unit: str) -> None:
        """Store the `duration` of numbered rows."""
        factors = self._factors(pl.DataFrame({"metric": ["Duration"], "unit": [unit]})).row(0, named=True)
        value = pl.col("duration").cast(pl.Float64) * factors["times"] / factors["over"]
        timed = rows.select("launch", "shape", series=pl.lit(factors["series"], pl.Int32), value=value)
        self._ready.append(("_kernel_values", timed.drop_nulls("value")))

    def totals(self, rows: pl.DataFrame, precedence: Precedence, unit: str) -> None:
        """Store a row per kernel with the `total` time of its `n` launches. Printed means are rounded, and totals not."""
        wrong = ((pl.col("n") < 1) | (pl.col("total") < 0)).fill_null(True)
        self._parser.source.refuse(rows, wrong, "the row needs a number of launches and their total time")
        rows = rows.with_columns(mean=pl.col("total") / pl.col("n"), metric=pl.lit("Duration"), unit=pl.lit(unit))
        if rows.height:
            self.summaries(self.launches(rows, precedence))

    def summaries(self, rows: pl.DataFrame) -> None:
        """As `values`, for rows that have `n` and `mean`, and may have `min`, `max`, `stddev` and `median`."""
        rows = self._in_base_units(rows, [name for name in _SUMMARY if name in rows])
        self._store("_kernel_summaries", rows, "launch", "shape", "series", "n", *_SUMMARY)

    def rules(self, rows: pl.DataFrame) -> None:
        self._store("_kernel_rules", rows, "launch", "shape", "rule", "severity", "description", "scope", "percent")

    def lines(self, rows: pl.DataFrame) -> None:
        self._store("_line_values", rows, "launch", "shape", "file", "line", "text", "measure", "value")

    def _store(self, table: str, rows: pl.DataFrame, *columns: str) -> None:
        self._ready.append((table, rows[[name for name in columns if name in rows]]))

    def _new_launches(
        self, rows: pl.DataFrame, precedence: Precedence, resources: Mapping[str, tuple[str, str]]
    ) -> pl.DataFrame:
        described = rows.select(
            *(name if name in rows else NO_TEXT.alias(name) for name in _SHAPE),
            *(axis for axes in _AXES.values() for axis in axes if axis in rows),
            *resources,
            precedence=pl.lit(int(precedence), pl.Int32),
        )
        shapes, first = self._shape_ids.assign(described)
        if len(first):
            new = described[first].with_columns(rows["line"].gather(first), shape=shapes.gather(first))
            self._store_shapes(new, resources)
        launch = pl.int_range(self._launches, self._launches + rows.height, dtype=pl.Int32, eager=True)
        self._launches += rows.height
        numbers = pl.DataFrame({"launch": launch, "shape": shapes})
        if not precedence.is_summary:
            self._store("_kernel_launches", rows.hstack(numbers), "launch", "shape", "launch_id", "start_ns")
        return numbers

    def _store_shapes(self, shapes: pl.DataFrame, resources: Mapping[str, tuple[str, str]]) -> None:
        self._parser.source.refuse(shapes, trimmed(pl.col("kernel")).is_null(), "the kernel has no name")
        axes = {axis: axis.replace("_", " ") for axes in _AXES.values() for axis in axes if axis in shapes}
        shapes = exact_integers(
            self._parser.source, self._parser.strict(shapes, {name: name for name in resources}), axes
        )
        shapes = shapes.with_columns(
            pl.concat_str([axis for axis in own if axis in axes], separator=" ").alias(size)
            for size, own in _AXES.items()
            if own[0] in axes
        ).with_columns(
            pl.col("kernel").str.strip_chars().str.replace(DESCRIPTOR_SUFFIX, ""),
            *(_dimensions(pl.col(name)).alias(name) for name in ("grid", "block")),
            *(trimmed(pl.col(name)).alias(name) for name in ("device", "capability", "nvtx")),
        )
        self._store("_kernel_shapes", shapes, "shape", "precedence", *_SHAPE)
        for column, (metric, unit) in resources.items():
            used = shapes.select("shape", metric=pl.lit(metric), unit=pl.lit(unit), value=pl.col(column))
            if (used := used.drop_nulls("value")).height:
                self._store("_kernel_resources", self._in_base_units(used, ["value"]), "shape", "series", "value")

    def _in_base_units(self, rows: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
        factors = self._factors(rows)
        if "launch" in rows:
            # Within a launch, a series that comes again is another series.
            pair = rows["launch"].cast(pl.Int64) * 2**31 + factors["base"]
            if pair.n_unique() < len(pair):
                turn = pair.to_frame("pair").select(pl.int_range(1, pl.len() + 1).over("pair")).to_series()
                label = pl.col("label").fill_null("").str.strip_chars() if "label" in rows else pl.lit("")
                numbered = pl.when(turn > 1).then(pl.format("{} #{}", label, turn)).otherwise(label)
                factors = self._factors(rows.with_columns(label=numbered))
        # Dividing by 1e6 rounds once; multiplying by 1e-6 rounds twice.
        return rows.with_columns(pl.col(columns) * factors["times"] / factors["over"], factors["series"])

    def _factors(self, rows: pl.DataFrame) -> pl.DataFrame:
        written = _with_text_columns(rows, _SERIES)[list(_SERIES)]
        ids, first = self._written_ids.assign(written)
        new = []
        for section, label, metric, unit in written[first].fill_null("").rows():
            base = base_unit(unit, self.binary_plurals)
            # A label that only numbers a repeat keeps its leading space, so that ` #2` is always its end.
            series = (section.strip(), label if label.startswith(" #") else label.strip(), metric.strip(), base.name)
            new.append((len(self._written), *series, unit.strip(), float(base.scale)))
            number = self._series.setdefault(series, len(self._series))
            self._written.append((number, float(base.scale.numerator), float(base.scale.denominator)))
        if new:
            names = ["series", *_SERIES, "file_unit", "scale"]
            self._ready.append(("_kernel_series", pl.DataFrame(new, names, orient="row")))
        known = pl.DataFrame(self._written, {"base": pl.Int64, "times": pl.Float64, "over": pl.Float64}, orient="row")
        return known[ids].with_columns(series=ids)


def _with_text_columns(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    missing = [NO_TEXT.alias(name) for name in names if name not in rows]
    return rows.with_columns(missing) if missing else rows


def _dimensions(text: pl.Expr) -> pl.Expr:
    """`  64   1   1` or `64,1,1` as `(64, 1, 1)`."""
    numbers = text.str.replace_all(r"\b(\d{1,3})[.,](\d{3})(, |\s*\)?\s*$)", "$1$2$3").str.extract_all(r"\d+")
    plain = text.str.extract_all(r"\d+")
    # A GUI groups digits; three numbers with no spaces are still three.
    chosen = pl.when(plain.list.len() == 3).then(plain).otherwise(numbers)
    return pl.when(chosen.list.len() > 0).then(pl.format("({})", chosen.list.join(", ")))

"""GPU power sweeps: raw samples, and their aggregate per configuration."""

import re
from collections.abc import Iterator

import polars as pl

from warphouse.parsing.headers import Header, head_headers
from warphouse.parsing.numbers import Numbers, booleans, whole
from warphouse.parsing.source import Source
from warphouse.parsing.tables import Table, find_tables, trimmed
from warphouse.readers.reader import Batches, Reader

_MARKERS = ("model_name", "power_draw_watts", "power_draw_watts_mean")
_PREDICTORS = ("mfu_percentage_calflops", "gpu_utilization")
_METRICS = (
    *_PREDICTORS,
    "power_draw_watts",
    "tokens_per_second",
    "mfu_percentage",
    "memory_utilization",
    "memory_used_mb",
    "temperature_celsius",
    "num_layers",
    "num_heads",
    "head_dim",
    "formula_flops_per_token",
    "calflops_total",
    "io_latency_actual_ms",
    "io_latency_mean_config_ms",
    "power_meter_active_power_w",
    "power_meter_reactive_power_var",
    "power_meter_apparent_power_va",
)
_COUNTS = ("batch_size", "sequence_length", "context_window", "warmup_iterations")
_SETTINGS = ("learning_rate", "cooldown_seconds")
_FLAGS = ("io_latency_enabled", "power_meter_available")


def _is_sweep(header: Header, suffix: str) -> bool:
    """Lenient, so that a sweep that lacks a required column is refused for that reason."""
    settings = sum(header.has(name) for name in ("model_name", "batch_size", "dtype"))
    telling = header.has_any(*(name + suffix for name in ("power_draw_watts", "mfu_percentage_calflops")))
    return settings >= 2 and (telling or (settings == 3 and header.has("gpu_utilization" + suffix)))


def _tables(source: Source, suffix: str) -> Iterator[Table]:
    for table in find_tables(source, _MARKERS):
        table.require("model_name", "batch_size", "dtype", "power_draw_watts" + suffix)
        predictors = [name + suffix for name in _PREDICTORS]
        if not table.header.has_any(*predictors):
            raise source.error(f"a predictor column is required: {' or '.join(predictors)}", table.header_line)
        table.whole_rows().require_cells("model_name", "batch_size")
        yield table


def _typed(
    table: Table, numbers: Numbers, texts: list[str], reals: list[str], counts: list[str], flags: list[str]
) -> pl.DataFrame:
    def named(columns: list[str]) -> dict[str, str]:
        return {column: column for column in columns}

    columns = ["model_name", "dtype", *texts, *reals, *counts, *flags]
    table.require(*filter(table.header.has, columns))
    rows = table.select(**{column: table.text(column) for column in columns})
    rows = numbers.strict(rows, named(reals + counts), table.header.separator)
    return booleans(table.source, whole(table.source, rows, named(counts)), named(flags)).drop("line")


def _gpu(source: Source, name_pattern: str, *, is_raw: bool) -> pl.DataFrame:
    # File managers mark a copy with " (1)" or " - Copy", which is no part of the label.
    stem = re.sub(r"( \(\d+\)| - copy| copy)?(\.(csv|tsv|txt))?$", "", source.name, flags=re.I)
    match = re.search(name_pattern, stem, re.I)
    if not (label := source.options.hardware or (match and match[1])):
        raise source.error("the file's name does not say which GPU was measured. Name it with --hardware.")
    return pl.DataFrame({"label": [label.strip()], "is_raw": [is_raw]})


def _read_raw(source: Source) -> Batches:
    numbers = Numbers(source)
    for table in _tables(source, ""):
        texts = ["timestamp", "power_meter_timestamp", "io_latency_type"]
        rows = _typed(table, numbers, texts, [*_METRICS, *_SETTINGS, "loss"], [*_COUNTS], [*_FLAGS])
        latency = pl.col("io_latency_type").str.splitn("/", 2).struct
        profile, pattern = trimmed(latency.field("field_0")), trimmed(latency.field("field_1"))
        yield "_power_samples", rows.with_columns(io_latency_profile=profile, io_latency_pattern=pattern)
    yield "_power_files", _gpu(source, r"mfu_benchmark_results_(.+?)(?:_\d+)?$", is_raw=True)


def _read_aggregate(source: Source) -> Batches:
    numbers = Numbers(source)
    means = [f"{metric}_mean" for metric in (*_METRICS, "sequence_length")]
    for table in _tables(source, "_mean"):
        texts = ["io_latency_profile", "io_latency_pattern"]
        counts, flags = [*_COUNTS, "samples_per_config"], [*_FLAGS, "cap_reached"]
        yield "_power_aggregates", _typed(table, numbers, texts, [*means, *_SETTINGS], counts, flags)
    yield "_power_files", _gpu(source, r"mfu_aggregated_per_config_(.+)$", is_raw=False)


def _recognises(source: Source, suffix: str) -> bool:
    return any(_is_sweep(header, suffix) for header in head_headers(source, *_MARKERS))


RAW = Reader("power-raw", "power", lambda source: _recognises(source, ""), _read_raw, ends_lines=True)
AGGREGATE = Reader("power-aggregate", "power", lambda source: _recognises(source, "_mean"), _read_aggregate)

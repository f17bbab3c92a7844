"""rocFFT's result files: samples (.dat), medians (.mdat), reported speed-ups (.sdat) and specs.txt."""

import re
from functools import partial
from pathlib import PurePath

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.headers import escaped
from warphouse.parsing.logs import CTRL_C, HAS_NUMBER, Log
from warphouse.parsing.numbers import Numbers
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, trimmed
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.fft import START, with_transforms

_ROW = rf'^\s*"?{START}\w*"? *([\t;,| ]) *"?[^\s"]'
_SETTINGS = ("title", "caption", "figtype", "ivariable", "scaling")
_KINDS = {".dat": "samples", ".mdat": "median", ".sdat": "reported"}
_COLUMNS = {"median": ("value", "low", "high"), "reported": ("value", "low", "high", "p")}
_MS = 1000


def _kind(source: Source) -> str | None:
    """A header tells, as its names vary but a .dat has none; or else the suffix."""
    by_suffix = _KINDS.get(PurePath(source.name).suffix.lower())
    if not (source.text.head_has(_ROW) or (by_suffix and source.text.head_has(r"(?i)^#\s*title:"))):
        return None
    if source.text.head_has(r"(?i)^[^#]*[\t;,| ]\W*speed.?up.*[\t;,|].*[\t;,|]"):
        return "reported"
    return (
        "median" if source.text.head_has(r"(?i)^[^#]*[\t;,| ]\W*median.*[\t;,|].*[\t;,|]") else by_suffix or "samples"
    )


def _rows(source: Source, log: Log) -> pl.DataFrame:
    """Each row's `token` and its other `cells`, with the settings above it."""
    found = source.text.head_lines.str.extract(_ROW).drop_nulls()
    separator = found[0] if len(found) else "\t"
    lines = pl.concat(block.lines for block in source.text.blocks())
    lines = lines.with_columns(
        RAW.str.strip_chars_start().str.strip_chars_end(f"{separator} \t"), ends_early=log.ends_early()
    )
    comment = RAW.str.contains('^"?#')
    settings = {name: RAW.str.extract(rf'(?i)^"?#\s*{name}\s*:\s*(.*?)"?$').forward_fill() for name in _SETTINGS}
    is_row = RAW.str.contains(rf'^"?{START}|^"?\w+"? *{escaped(separator)} *"?[-+]?[\d.]')
    is_header = RAW.str.contains(r"(?i)token|median|speed.?up") | (is_row.cum_sum() == 0)
    is_other = (RAW != "") & ~(comment | is_row | is_header)
    source.refuse(lines, is_other & HAS_NUMBER, "the row has no token with lengths, and no times")
    lines = log.without(lines, cut=pl.lit(False), message=is_other)
    rows = lines.with_columns(**settings).filter(is_row).with_columns(RAW.str.strip_suffix(CTRL_C))
    source.text.refuse_undecodable(rows)
    cells = RAW.str.split(separator)
    if separator == " " or rows["raw"].str.contains('"', literal=True).any():
        cells = RAW.str.extract_all(rf'"[^"]*"|[^"{escaped(separator)}]+').list.eval(pl.element().str.strip_chars('"'))
    return rows.with_columns(token=cells.list.first().str.strip_chars(), cells=cells.list.slice(1)).drop("raw")


def _without_a_cut_row(log: Log, rows: pl.DataFrame, kind: str) -> pl.DataFrame:
    cells = pl.col("cells").list
    wanted = cells.first().cast(pl.Int64, strict=False) + 1 if kind == "samples" else pl.lit(len(_COLUMNS[kind]))
    is_cut = pl.col("ends_early") & (cells.len() < wanted).fill_null(True)
    return log.without(rows, cut=is_cut, message=pl.lit(False)).drop("ends_early")


def _builds(stem: str, title: str) -> tuple[str, str, str] | None:
    """The new build, the base build and the suite, as the name of a .sdat file gives them."""
    for suite in (re.escape(title), ".+"):
        if names := re.fullmatch(rf"(.+?)-over-(.+?)-({suite})", stem):
            return names[1], names[2], names[3]
    # Later versions only number each group of builds that they compare.
    if names := re.fullmatch(r"(group_\d+)-(.+)", stem):
        return f"{names[1]} new", f"{names[1]} base", names[2]
    return None


def _require_positive(source: Source, rows: pl.DataFrame, column: str, noun: str) -> None:
    value = pl.col(column)
    cause = pl.format(f"the {noun} {{}} is not a positive number", value.cast(pl.String).fill_null("that is missing"))
    source.refuse(rows, value.is_null() | (value <= 0), cause)


def _samples(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    count, held = pl.col("cells").list.first().str.strip_chars().fill_null(""), pl.col("cells").list.len().cast(int) - 1
    cause = pl.format("the row's count is '{}', but it has {} times", count, held.clip(0))
    source.refuse(rows, count.cast(pl.Float64, strict=False).ne_missing(held) | (held < 1), cause)
    times = rows.select("line", time=pl.col("cells").list.slice(1)).explode("time", empty_as_null=False)
    times = Numbers(source).strict(times.with_columns(time=trimmed(pl.col("time"))), {"time": "time"})
    _require_positive(source, times, "time", "time")
    samples = times.group_by("line", maintain_order=True).agg(pl.col("time") / _MS)["time"].list.sort()
    return rows.with_columns(samples=samples)


def _summaries(source: Source, rows: pl.DataFrame, kind: str) -> pl.DataFrame:
    names, width = _COLUMNS[kind], pl.col("cells").list.len()
    source.refuse(rows, width != len(names), pl.format(f"the row has {{}} cells, not {len(names) + 1}", width + 1))
    rows = rows.with_columns(trimmed(pl.col("cells").list.get(at)).alias(name) for at, name in enumerate(names))
    rows = Numbers(source).strict(rows, {name: name for name in names})
    noun = "time" if kind == "median" else "speed-up"
    _require_positive(source, rows, "value", noun)
    for bound in ("low", "high"):
        _require_positive(source, rows.drop_nulls(bound), bound, noun)
    return rows.with_columns(pl.col(names) / _MS) if kind == "median" else rows


def _read(kind: str, source: Source) -> Batches:
    log = Log(source)
    rows = _without_a_cut_row(log, _rows(source, log), kind)
    source.rows = rows.height
    log.finish()
    rows = with_transforms(source, rows)
    rows = _samples(source, rows) if kind == "samples" else _summaries(source, rows, kind)
    stem = PurePath(source.name).stem
    if kind == "reported" and (names := _builds(stem, rows["title"][0] or "")):
        new, base, stem = names
        rows = rows.with_columns(new_name=pl.lit(new), base_name=pl.lit(base))
    rows = rows.with_columns(suite=trimmed(pl.col("title")).fill_null(stem), kind=pl.lit(kind))
    latest = rows.unique(["suite", "token"], keep="last", maintain_order=True)
    if replaced := rows.height - latest.height:
        first = rows.join(latest, on="line", how="anti")["line"].sort()[0]
        source.notice(f"the last row of a token wins, so a re-run replaced {counted(replaced, 'earlier row')}", first)
    yield "_fft_rows", latest.drop("title", "cells")


def _read_specs(source: Source) -> Batches:
    for line in source.text.whole(2**20).splitlines():
        if match := re.fullmatch(r"\s+([^:]+):\s*(.*?)\s*", line):
            key, value = match[1].strip(), match[2]
            source.rows += 1
            # Each of several GPUs repeats the keys.
            if value not in ("", "None") and value not in source.labels.setdefault(key, value).split("; "):
                source.labels[key] += f"; {value}"
    yield from ()


def _reader(name: str, kind: str) -> Reader:
    return Reader(name, "fft", lambda source: _kind(source) == kind, partial(_read, kind), ends_lines=True)


SAMPLES, MEDIANS, SPEEDUPS = (
    _reader("rocfft", "samples"),
    _reader("rocfft-medians", "median"),
    _reader("rocfft-speedups", "reported"),
)
SPECS = Reader("rocfft-specs", None, lambda source: source.text.head_has(r"(?i)^(Host|Device) info:\s*$"), _read_specs)

"""A user's own table: long, with `subject`, `metric` and `value`, or wide, as --key and --metric describe it."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from warphouse.errors import counted, listed
from warphouse.options import Metric
from warphouse.parsing.headers import Header, head_headers, key, split_unit
from warphouse.parsing.ids import Ids
from warphouse.parsing.numbers import Numbers
from warphouse.parsing.source import Source
from warphouse.parsing.tables import NO_TEXT, RAW, Table, find_tables, trimmed
from warphouse.parsing.times import timestamps
from warphouse.readers.reader import Batches, Reader
from warphouse.units import base_unit, direction

_LONG = ("subject", "metric", "value")
_OF_RUNS = ("run", "measured_at")
_BETTER = r"^(lower|higher)( is better)?$"
_NUMBER = r"^[-+]?[\d.,]*\d([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class _Layout:
    header: Header
    is_long: bool
    keys: list[str]
    metrics: list[Metric]

    def is_header(self, header: Header) -> bool:
        wanted = _LONG if self.is_long else [*self.keys, *(metric.name for metric in self.metrics)]
        return header.keys == self.header.keys or (len(wanted) > 1 and header.has_measures(*wanted))

    @property
    def names_runs(self) -> bool:
        return self.header.has("run") and "run" not in map(key, self.keys)


def _layout(source: Source) -> _Layout | None:
    keys, metrics = list(source.options.keys), [Metric.parse(text) for text in source.options.metrics]
    for header in head_headers(source, "subject"):
        if header.has_measures(*_LONG):
            return _Layout(header, True, ["subject", *(name for name in keys if key(name) not in _LONG)], [])
    wanted = [*keys, *(metric.name for metric in metrics)]
    headers = head_headers(source, *wanted) if wanted else []
    best = max(headers, key=lambda header: sum(map(header.has_measures, wanted)), default=None)
    return _Layout(best, False, keys, metrics) if best else None


def _required_layout(source: Source) -> _Layout:
    layout = _layout(source)
    if layout is None and source.options.keys:
        raise source.error(f"no header has the column '{source.options.keys[0]}'")
    if layout is None or not layout.keys:
        raise source.error(
            "a table needs the columns subject, metric and value. "
            "For a wide one, name its columns, as in --key kernel,size --metric time:ms:lower."
        )
    return layout


class _Cases:
    """Numbers the cases of one file. Text is tidied once per case, not once per row."""

    def __init__(self, source: Source, layout: _Layout) -> None:
        self.source, self.layout, self.numbers = source, layout, Numbers(source)
        self.key_columns = [f"key{index}" for index in range(len(layout.keys))]
        self.ids, self.missing = Ids(), 0
        self.cases: list[pl.DataFrame] = []
        self.factors = pl.DataFrame(schema={"times": pl.Float64, "over": pl.Float64})
        self.metrics = layout.metrics

    def read(self, table: Table) -> Batches:
        layout, header = self.layout, table.header
        self.metrics = self.metrics or ([Metric("value")] if layout.is_long else list(self._numeric_columns(table)))
        needed = [*layout.keys, *(each.name for each in self.metrics), *(["metric"] * layout.is_long)]
        table.require(*needed, *(["run"] * layout.names_runs))
        last = max(header.position(name) or 0 for name in (*needed, *_OF_RUNS))
        table = table.keep(~RAW.str.starts_with("#") | pl.col(str(last)).is_not_null()).whole_rows(last)
        used = {*map(header.position, (*needed, *_OF_RUNS, *(("unit", "better") * layout.is_long)))}
        if unused := [name for at, name in enumerate(header.names) if at not in used and name]:
            advice = "Rows that differ only there are samples of one case; --key keeps them apart."
            self.source.notice(f"columns not read: {listed(unused)}. {advice}", table.header_line)
        yield from self._runs(table)
        named = {column: table.cell(name) for column, name in zip(self.key_columns, layout.keys, strict=True)}
        named |= {"run": table.text("run")} if layout.names_runs else {}
        for metric in self.metrics:
            rows = table.select(value=table.cell(metric.name), **named, **self._description(table, metric))
            rows = self.numbers.strict(rows, {"value": metric.name}, header.separator)
            self.missing += rows["value"].null_count()
            yield from self._values(rows.drop_nulls("value"))

    def _numeric_columns(self, table: Table) -> Iterator[Metric]:
        taken = {*map(table.header.position, (*self.layout.keys, *_OF_RUNS))}
        found = [
            Metric(name.lower())
            for at, name in enumerate(table.header.names)
            if at not in taken and name and table.frame[str(at)].str.strip_chars().str.contains(_NUMBER).any()
        ]
        if not found:
            raise self.source.error("no column besides the keys holds numbers. Name one with --metric.")
        self.source.notice(f"taken as metrics: {listed(each.name for each in found)}. --metric names them yourself.")
        yield from found

    def _description(self, table: Table, metric: Metric) -> dict[str, pl.Expr]:
        in_header = table.header.unit(metric.name)
        if self.layout.is_long:
            given = {name: table.cell(name) for name in ("metric", "unit", "better") if table.header.has(name)}
            return given | ({"unit": table.text("unit").fill_null(in_header)} if in_header else {})
        if in_header and metric.unit and base_unit(in_header) != base_unit(metric.unit):
            cause = f"the header has '{metric.name}' in {in_header}, but --metric says {metric.unit}"
            raise self.source.error(cause, table.header_line)
        texts = {"metric": metric.name, "unit": metric.unit or in_header, "better": metric.better}
        return {name: pl.lit(text, pl.String) for name, text in texts.items()}

    def _runs(self, table: Table) -> Batches:
        if not (self.layout.names_runs or table.header.has("measured_at")):
            return
        run = table.cell("run") if self.layout.names_runs else NO_TEXT
        runs = table.select(run=run, measured_at=table.cell("measured_at")).group_by("run", "measured_at")
        rows = runs.agg(pl.col("line").min(), rows=pl.len()).sort("line")
        rows = rows.with_columns(trimmed(pl.col(name)).alias(name) for name in _OF_RUNS)
        rows = timestamps(self.source, rows, "measured_at", "measured_at")
        if self.layout.names_runs:
            self.source.refuse(rows, pl.col("run").is_null(), "'run' is empty")
            yield "_runs", rows
        elif times := [time for time in (self.source.measured_at, rows.select(pl.min("measured_at")).item()) if time]:
            self.source.measured_at = min(times)

    def _values(self, rows: pl.DataFrame) -> Batches:
        items, first = self.ids.assign(rows.drop("line", "value"))
        if len(first):
            new = self._described(rows[first].drop("value").with_columns(item=items.gather(first)))
            self.cases.append(new.drop("times", "over"))
            self.factors = pl.concat([self.factors, new.select("times", "over")])
        factors = self.factors[items]
        value = pl.col("value") * factors["times"] / factors["over"]
        yield "_case_values", rows.select(value, *(["run"] * self.layout.names_runs), item=items)

    def _described(self, cases: pl.DataFrame) -> pl.DataFrame:
        texts = [*self.key_columns, "metric", "unit", "better"]
        typed = (
            pl.col(name).str.replace_all("\u00a0", " ", literal=True).str.normalize() if name in cases else NO_TEXT
            for name in texts
        )
        cases = cases.with_columns(trimmed(text).alias(name) for text, name in zip(typed, texts, strict=True))
        self.source.refuse(cases, pl.col("metric").is_null(), "'metric' is empty")
        empty = pl.all_horizontal(pl.col(self.key_columns).is_null())
        self.source.refuse(cases, empty, f"'{self.layout.keys[0]}' is empty")
        better = pl.col("better").str.to_lowercase()
        cause = pl.format("'{}' in the column 'better' is neither lower nor higher", "better")
        self.source.refuse(cases, ~better.str.contains(_BETTER), cause)
        # `time (ms)` names its unit; `time (cold)` does not.
        split = {name: split_unit(name) for name in cases["metric"].unique() if name.endswith((")", "]"))}
        split = {name: parts for name, parts in split.items() if direction(base_unit(parts[1]).name) or parts[1] == "%"}
        in_name = pl.col("metric").replace_strict(list(split), [unit for _, unit in split.values()], default="")
        cases = cases.with_columns(
            pl.col("metric").replace(list(split), [name for name, _ in split.values()]) if split else "metric",
            unit=pl.col("unit").fill_null(in_name if split else ""),
            better=better.str.extract(_BETTER),
        )
        bases = {written: base_unit(written) for written in cases["unit"].unique()}
        units = pl.DataFrame(
            [(written, base.name, *map(float, base.scale.as_integer_ratio())) for written, base in bases.items()],
            ["unit", "base", "times", "over"],
            orient="row",
        )
        cases = cases.join(units, on="unit", maintain_order="left").drop("unit").rename({"base": "unit"})
        return self._with_subject(cases)

    def _with_subject(self, cases: pl.DataFrame) -> pl.DataFrame:
        """`gemm size=1024`: each key is named, except a first one that is a word."""
        if self.layout.is_long and len(self.key_columns) == 1:
            return cases.rename({"key0": "subject"})
        values = [pl.col(column).fill_null("") for column in self.key_columns]
        if self.layout.header.separator != ",":
            values = [value.str.replace(r"^(-?\d+),(\d+)$", "$1.$2") for value in values]
        words = [pl.lit(f"{name}=") + value for name, value in zip(self.layout.keys, values, strict=True)]
        words[0] = pl.when(values[0].str.contains(_NUMBER)).then(words[0]).otherwise(values[0])
        return cases.with_columns(
            subject=pl.concat_str(words, separator=" ").str.strip_chars(),
            parameter_names=pl.lit(self.layout.keys),
            parameter_values=pl.concat_list(values),
        ).drop(self.key_columns)

    def finish(self) -> Batches:
        if self.missing:
            self.source.notice(f"{counted(self.missing, 'cell')} with no value left out")
        if not self.cases:
            raise self.source.error("the table has no values")
        cases = pl.concat(self.cases)
        case = pl.format("'{}' of '{}'", "metric", "subject")
        for name in ("subject", "metric"):
            spellings = cases[name].unique(maintain_order=True)
            if len(alike := spellings.filter(spellings.str.to_lowercase().is_duplicated())):
                self.source.notice(f"names that differ only in letter case are kept apart: {listed(alike)}")
        if cases["unit"].n_unique() > 1:
            mixed = (pl.col("unit") == "") & (pl.col("unit") != "").any().over("subject", "metric")
            self.source.refuse(cases, mixed, case + " has no unit here, but has one in other rows")
        if cases["better"].n_unique() > 1:
            stated = pl.col("better").first(ignore_nulls=True).over("subject", "metric", "unit")
            self.source.refuse(cases, pl.col("better") != stated, case + " is both better lower and better higher")
            cases = cases.with_columns(better=stated)
        by_unit = {unit: direction(unit) for unit in cases["unit"].unique()}
        better = pl.coalesce("better", pl.col("unit").replace_strict(by_unit, return_dtype=pl.String))
        yield "_cases", cases.drop("line").with_columns(better)


def _read(source: Source) -> Batches:
    layout = _required_layout(source)
    cases = _Cases(source, layout)
    markers = (*layout.keys, *(metric.name for metric in layout.metrics))
    for table in find_tables(source, markers, layout.is_header):
        yield from cases.read(table.without_units(keep=markers))
    yield from cases.finish()


TABLE = Reader(
    "table",
    "tables",
    lambda source: _layout(source) is not None,
    _read,
    names_runs=lambda source: _required_layout(source).names_runs,
)

"""From the rows of a user's table to cases and their values."""

from copy import copy
from dataclasses import replace

import polars as pl

from warphouse.errors import counted, listed
from warphouse.options import Metric
from warphouse.parsing.columns import NumericColumns
from warphouse.parsing.headers import Header, split_unit
from warphouse.parsing.ids import Ids
from warphouse.parsing.numbers import Numbers
from warphouse.parsing.source import Source
from warphouse.parsing.tables import NO_TEXT, RAW, Table, trimmed
from warphouse.parsing.times import Times
from warphouse.readers.reader import Batches
from warphouse.readers.rows.dates import date_by_earliest
from warphouse.readers.table.dittos import Dittos
from warphouse.readers.table.forms import Form, Layout
from warphouse.readers.table.headings import KEY as HEADING
from warphouse.readers.table.summaries import Summaries
from warphouse.units import base_unit, direction

_OF_RUNS = ("run", "measured_at")
_BETTER = r"^(lower|higher)( is better)?$"
_NUMBER = r"^\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*$"


def _with_points(source: Source) -> Source:
    settled = copy(source)
    settled.options = replace(source.options, decimal_comma=False)
    return settled


class Cases:
    """Numbers the cases of one file. Text is tidied once per case, not once per row."""

    def __init__(self, source: Source, layout: Layout, headings: dict[int, str]) -> None:
        self.source, self.layout, self.summaries = source, layout, Summaries(source, layout)
        # The numbers of JSON and Parquet have a decimal point, whatever their other cells show.
        self.has_points = layout.form is Form.TYPED and source.options.decimal_comma is None
        self.numbers = Numbers(_with_points(source) if self.has_points else source)
        self.headings, self.keys = headings, [*layout.keys, *[HEADING] * bool(headings)]
        self.key_columns = [f"key{index}" for index in range(len(self.keys))]
        self.dittos = Dittos(source, layout)
        self.times, self.numeric_columns = Times(source), NumericColumns(source, _NUMBER)
        self.ids, self.values = Ids(), 0
        self.header_lines: dict[Header, int | None] = {}
        self.cases: list[pl.DataFrame] = []
        self.factors = pl.DataFrame(schema={"times": pl.Float64, "over": pl.Float64})
        self.metrics = [Metric("value")] if layout.is_long else layout.metrics

    def read(self, table: Table) -> Batches:
        layout, header = self.layout, table.header
        if not (layout.is_long or layout.metrics):
            self._find_metrics(table)
        needed = [*layout.keys, *(each.name for each in self.metrics), *(["metric"] * layout.is_long)]
        needed += self.summaries.columns
        table.require(*needed, *(["run"] * layout.names_runs))
        last = max(header.position(name) or 0 for name in (*needed, *_OF_RUNS))
        table = table.keep(~RAW.str.starts_with("#") | pl.col(str(last)).is_not_null()).whole_rows(last)
        table = self.dittos.filled(table)
        self.header_lines[header] = self.header_lines.get(header) or table.header_line
        yield from self._runs(table)
        named = {column: table.cell(name) for column, name in zip(self.key_columns, layout.keys, strict=False)}
        if self.headings:
            named[self.key_columns[-1]] = pl.col("header_line").replace_strict(self.headings, default=None)
        named |= {"run": table.text("run")} if layout.names_runs else {}
        if layout.is_long:
            yield from self._long(table, named)
        elif self.metrics and table.frame.height:
            yield from self._wide(table, named)

    def _find_metrics(self, table: Table) -> None:
        """With no --metric, a column is a metric from its first number on."""
        taken = {*map(table.header.position, (*self.layout.keys, *_OF_RUNS, *self.summaries.columns))}
        others = {str(at): name.lower() for at, name in enumerate(table.header.names) if at not in taken and name}
        found = self.numeric_columns.among(table.frame.filter(~RAW.str.starts_with("#")), others)
        self.metrics = list(dict.fromkeys([*map(Metric, found.values()), *self.metrics]))

    def _long(self, table: Table, named: dict[str, pl.Expr]) -> Batches:
        described = {name: table.cell(name) for name in ("metric", "unit", "better") if table.header.has(name)}
        if in_header := table.header.unit("value"):
            described["unit"] = table.text("unit").fill_null(in_header)
        rows = table.select(value=table.cell("value"), **named, **described)
        self._refuse_commas(rows)
        rows = self._with_values(table, self.numbers.strict(rows, {"value": "value"}, table.header.separator))
        cases = rows.drop("value", "stddev", "n", strict=False)
        items, first = self.ids.assign(cases.drop("line"))
        return self._values(rows, items, cases[first].with_columns(item=items.gather(first)))

    def _wide(self, table: Table, named: dict[str, pl.Expr]) -> Batches:
        """The columns are stacked and read as one, so that thousands of them cost no more than a few."""
        keys = table.select(**named)
        metrics = pl.DataFrame(
            [(metric.name, self._unit(table, metric), metric.better) for metric in self.metrics],
            dict.fromkeys(("metric", "unit", "better"), pl.String),
            orient="row",
        )
        cells = pl.concat([table.frame[str(table.header.position(metric.name))] for metric in self.metrics])
        place = pl.int_range(len(cells), dtype=pl.UInt32, eager=True)
        row, column = place % keys.height, place // keys.height
        names = metrics["metric"].cast(pl.Enum(metrics["metric"].unique()))
        stacked = {"line": keys["line"][row], "row": row, "column": column, "metric": names[column], "value": cells}
        rows = self._with_values(table, self._parsed(pl.DataFrame(stacked), table))
        row, column = rows["row"], rows["column"]
        hashes = {"keys": keys.drop("line").hash_rows()[row], "metric": metrics.hash_rows()[column]}
        items, first = self.ids.assign(pl.DataFrame(hashes))
        new = keys[row[first]].hstack(metrics[column[first]]).with_columns(item=items.gather(first))
        return self._values(rows.with_columns(run=keys["run"][row]) if "run" in keys else rows, items, new)

    def _parsed(self, rows: pl.DataFrame, table: Table) -> pl.DataFrame:
        self._refuse_commas(rows)
        return self.numbers.strict_stacked(rows, table.header.separator)

    def _refuse_commas(self, rows: pl.DataFrame) -> None:
        if self.has_points:
            cause = (
                "the text '{}' has a decimal comma or a thousands separator. Pass --decimal-comma or --decimal-point."
            )
            has_comma = pl.col("value").str.contains(_NUMBER) & pl.col("value").str.contains(",", literal=True)
            self.source.refuse(rows, has_comma, pl.format(cause, "value"))

    def _with_values(self, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
        """Those of the stacked rows that have a value, with their deviation and count if the table has any."""
        if not self.summaries:
            return rows.drop_nulls("value")
        rows = rows.hstack(self.summaries.numbers(table, self.metrics, self._parsed)).drop_nulls("value")
        self.summaries.check(rows)
        return rows

    def _unit(self, table: Table, metric: Metric) -> str:
        in_header = table.header.unit(metric.name)
        if in_header and metric.unit and base_unit(in_header) != base_unit(metric.unit):
            cause = f"the header has '{metric.name}' in {in_header}, but --metric says {metric.unit}"
            raise self.source.error(cause, table.header_line)
        return metric.unit or in_header

    def _runs(self, table: Table) -> Batches:
        if not (self.layout.names_runs or table.header.has("measured_at")):
            return
        run = table.cell("run") if self.layout.names_runs else NO_TEXT
        runs = table.select(run=run, measured_at=table.cell("measured_at")).group_by("run", "measured_at")
        rows = runs.agg(pl.col("line").min(), rows=pl.len()).sort("line")
        rows = rows.with_columns(trimmed(pl.col(name)).alias(name) for name in _OF_RUNS)
        rows = self.times.parse(rows, "measured_at", "measured_at")
        if self.layout.names_runs:
            self.source.refuse(rows, pl.col("run").is_null(), "'run' is empty")
            yield "_runs", rows
        else:
            date_by_earliest(self.source, rows["measured_at"])

    def _values(self, rows: pl.DataFrame, items: pl.Series, new_cases: pl.DataFrame) -> Batches:
        self.values += rows.height
        if new_cases.height:
            new = self._described(new_cases)
            self.cases.append(new.drop("times", "over"))
            self.factors = pl.concat([self.factors, new.select("times", "over")])
        factors = self.factors[items]
        measures = pl.col("value", *["stddev"] * bool(self.summaries))
        rows = rows.with_columns(measures * factors["times"] / factors["over"], item=items)
        place = ["item", *["run"] * self.layout.names_runs]
        if self.summaries:
            is_summary = (pl.col("n") > 1).fill_null(False)
            yield "_case_summaries", rows.filter(is_summary).select(*place, "n", "stddev", mean="value")
            rows = rows.filter(~is_summary)
        yield "_case_values", rows.select(*place, "value")

    def _described(self, cases: pl.DataFrame) -> pl.DataFrame:
        texts = [*self.key_columns, "metric", "unit", "better"]
        typed = (
            pl.col(name).str.replace_all("\u00a0", " ", literal=True).str.normalize() if name in cases else NO_TEXT
            for name in texts
        )
        cases = cases.with_columns(trimmed(text).alias(name) for text, name in zip(typed, texts, strict=True))
        self.source.refuse(cases, pl.col("metric").is_null(), "'metric' is empty")
        empty = pl.all_horizontal(pl.col(self.key_columns[: len(self.layout.keys)]).is_null())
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
        if self.layout.header.separator != "," or (
            self.layout.form is Form.TYPED and self.source.options.decimal_comma
        ):
            values = [value.str.replace(r"^(-?\d+),(\d+)$", "$1.$2") for value in values]
        words = [pl.lit(f"{name}=") + value for name, value in zip(self.keys, values, strict=True)]
        words[0] = pl.when(values[0].str.contains(_NUMBER)).then(words[0]).otherwise(values[0])
        return cases.with_columns(
            subject=pl.concat_str(words, separator=" ").str.strip_chars(),
            parameter_names=pl.lit(self.keys),
            parameter_values=pl.concat_list(values),
        ).drop(self.key_columns)

    def _notice_columns(self) -> None:
        layout, metrics = self.layout, [metric.name for metric in self.metrics]
        if not (layout.is_long or layout.metrics) and self.header_lines:
            if not metrics:
                raise self.source.error("no column besides the keys holds numbers. Name one with --metric.")
            self.source.notice(f"taken as metrics: {listed(metrics)}. --metric names them yourself.")
        read = (
            *layout.keys,
            *metrics,
            *_OF_RUNS,
            *self.summaries.columns,
            *(("metric", "unit", "better") * layout.is_long),
        )
        for header, line in self.header_lines.items():
            used = set(map(header.position, read))
            if unused := [name for at, name in enumerate(header.names) if at not in used and name]:
                advice = "Rows that differ only there are samples of one case; --key keeps them apart."
                self.source.notice(f"columns not read: {listed(unused)}. {advice}", line)

    def finish(self) -> Batches:
        self._notice_columns()
        if missing := self.source.rows * len(self.metrics) - self.values:
            self.source.notice(f"{counted(missing, 'cell')} with no value left out")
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

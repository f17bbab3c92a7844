"""Turning the rows of each page into launches and values."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.headers import Header, escaped, head_headers
from warphouse.parsing.marks import Follow
from warphouse.parsing.numbers import Numbers, exact_integers
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, Table, find_tables, trimmed, whole_tables
from warphouse.readers.ncu.columns import launch_columns, metric_positions
from warphouse.readers.ncu.embedded import EmbeddedTables
from warphouse.readers.ncu.layouts import (
    KERNEL,
    MARKERS,
    headerless,
    layout,
    split_gui_unit,
    transposed_header,
    why_no_table,
)
from warphouse.readers.reader import Batches
from warphouse.readers.rows.kernels import KernelRows, Precedence

_UNUSED = ("Process Name", "Host Name", "Context", "Stream", "Kernel Time")
_LAUNCH = ("table", "launch_id", "process", "kernel")
_INSTANCES = r"^([-+]?[\d.,]+(?:[eE][-+]?\d+)?) *(?:\(.*\)|\{\d+\})$"


def _in_usable_parts(tables: Iterator[Table]) -> Iterator[Table]:
    """Where rows have no ID, only the whole table shows which belong to one launch."""
    without_ids = []
    for table in tables:
        if table.header.has("ID"):
            yield table
        else:
            without_ids.append(table)
    yield from whole_tables(without_ids)


class Export:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.numbers = Numbers(source, unsettled="notice")
        self.kernels = KernelRows("ncu", self.numbers)
        self.text_cells = self.other_lines = self.restarts = self.unpivoted = 0
        self.embedded = EmbeddedTables()
        self.last_id = -1
        self.first_row: tuple[int | None, str | None] | None = None
        # The rows of a launch that the next block may continue.
        self.held = pl.DataFrame()
        self.units: dict[int, dict[str, str | None]] = {}

    def read(self) -> Batches:
        self._note_errors(self.source.text.head_lines.to_frame().with_row_index("line", 1))
        if transposed := transposed_header(self.source):
            self._transposed(*transposed)
        else:
            tables = find_tables(
                self.source,
                MARKERS,
                lambda found: bool(layout(found)),
                initial=headerless(self.source),
                unused=_UNUSED,
            )
            for table in _in_usable_parts(tables):
                layouts = {"details": self._details, "summary": self._summary, "raw": self._raw, "gui": self._gui}
                layouts[layout(table.header) or ""](table)
                yield from self.kernels.batches()
        if self.held.height:
            self._store_details(self.held)
        if not self.source.rows and not head_headers(self.source, *MARKERS):
            raise self.source.look_alike(*why_no_table(self.source))
        if self.text_cells:
            self.source.notice(
                f"{counted(self.text_cells, 'cell')} with no number: kept as text, left out of statistics", routine=True
            )
        if other_lines := self.other_lines + self.embedded.lines:
            self.source.notice(
                f"passed over {counted(other_lines, 'line')} of other text among the results", routine=True
            )
        yield from self.kernels.finish()

    def _note_errors(self, lines: pl.DataFrame) -> None:
        # The text itself may hold user names, so it is not stored.
        for line in lines.filter(RAW.str.starts_with("==ERROR=="))["line"].head(1):
            self.source.notice("ncu reported an error here, so the profile may be incomplete", line)

    def _rows(self, table: Table, last: int) -> Table:
        """The lines that are rows, as opposed to the program's output. They must reach the position `last`."""
        number, separator = table.cell("ID", "Process ID"), escaped(table.header.separator)
        if table.header.has_any("ID", "Process ID"):
            is_row = number.str.contains(r"^\s*\d+\s*$")
            if table.header.quoted:
                is_row = is_row & RAW.str.contains('"', literal=True)
        else:
            is_row = table.cell("Metric Name").is_not_null() & ~RAW.str.starts_with("==")
        is_plain = number.cast(pl.UInt64, strict=False).is_not_null() & (
            RAW.str.starts_with('"') | (not table.header.quoted)
        )
        rows = table if table.frame.select(is_plain.all()).item() else table.keep(is_row)
        if rows is not table:
            others = table.frame.filter(~is_row.fill_null(False))
            self._note_errors(others)
            if table.header_line:
                self.other_lines += others.filter(~RAW.str.starts_with("==")).height
                is_whole = pl.col(str(last)).is_not_null() & table.text(*KERNEL).is_not_null()
                looks_like_row = RAW.str.contains(f'^"[^"]*"{separator}"') if table.header.quoted else pl.lit(True)
                self.source.refuse(
                    others, is_whole & looks_like_row, pl.format("the ID '{}' is no number", number.fill_null(""))
                )
        rows.whole_rows(through=last)
        if (cut := self.source.unterminated_line) and table.header.quoted:
            ends_early = (pl.col("line") == cut) & RAW.str.starts_with('"') & pl.col(str(last)).is_null()
            self.source.refuse(rows.frame.tail(1), ends_early, "the row is cut off before its value")
        return rows

    def _long(self, table: Table, last: str, **more: pl.Expr) -> pl.DataFrame:
        """The rows of a page that has a row per metric."""
        table.require("Metric Name", "Metric Unit", last)
        if not table.header.has_any(*KERNEL):
            table.require("Kernel Name")
        needed = ("Metric Name", "Metric Unit", last, "Minimum", "Maximum", *KERNEL)
        table = self.embedded.removed_from(table)
        table = self._rows(table, max(table.header.position(name) or 0 for name in needed))
        return table.select(
            **launch_columns(table),
            section=table.cell("Section Name"),
            label=table.cell("Body Item Label"),
            metric=table.cell("Metric Name"),
            unit=table.cell("Metric Unit"),
            **more,
        )

    def _details(self, table: Table) -> None:
        rule = {"rule": "Rule Name", "severity": "Rule Type", "description": "Rule Description"}
        rule |= {"scope": "Estimated Speedup Type", "percent": "Estimated Speedup"}
        more = {name: table.text(column) for name, column in rule.items()} if table.header.has("Rule Name") else {}
        rows = self._long(table, "Metric Value", value=table.text("Metric Value"), **more)
        if rows.is_empty():
            return
        if not table.header.has("ID"):
            # With no ID, a kernel's next launch starts where one of its metrics comes again.
            turn = pl.int_range(pl.len()).over("kernel", "section", "label", "metric", "unit")
            rows = rows.with_columns(table=pl.col("line").min(), process=turn.cast(pl.String))
        else:
            rows = self._split_at_restarts(rows)
        if self.held.height:
            rows = pl.concat([self.held, rows], how="diagonal")
        is_last = rows.select(pl.all_horizontal(pl.col(name).eq_missing(pl.col(name).last()) for name in _LAUNCH[:3]))
        whole = rows.height - (is_last.to_series().reverse().arg_min() or rows.height)
        self.held = rows.slice(whole)
        if whole:
            self._store_details(rows.head(whole))

    def _split_at_restarts(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Output appended with no header of its own begins where the ID falls and the first metric comes again."""
        ids = rows["launch_id"].cast(pl.Int64, strict=False)
        self.first_row = self.first_row or (ids[0], rows["metric"][0])
        starts = ids < ids.shift(fill_value=self.last_id)
        self.last_id = ids[-1] or 0
        restarts: int | pl.Series = self.restarts
        if starts.any():
            starts = starts & (ids == self.first_row[0]) & rows["metric"].eq_missing(self.first_row[1])
            restarts = starts.fill_null(False).cum_sum().cast(pl.Int64) + self.restarts
            self.restarts = restarts[-1]
        # Far beyond any number that a table has by its own header.
        return rows.with_columns(table=pl.col("table") + restarts * 2**40)

    def _store_details(self, rows: pl.DataFrame) -> None:
        rows = self._numbered(rows, Precedence.TRACE)
        has_metric = pl.col("metric").fill_null("") != ""
        if "rule" in rows:
            rules = rows.filter(pl.col("rule").is_not_null()).with_columns(pl.col("scope").str.to_lowercase())
            self.source.refuse(rows, ~has_metric & pl.col("rule").is_null(), "the row has neither a metric nor a rule")
            self._store_values(rows.filter(has_metric))
            self.kernels.rules(self.numbers.lenient(rules, {"percent": "Metric Value"}))
        else:
            self._store_values(rows if rows.select(has_metric.all()).item() else rows.filter(has_metric))

    def _numbered(self, rows: pl.DataFrame, precedence: Precedence, launch: tuple[str, ...] = _LAUNCH) -> pl.DataFrame:
        self.source.refuse(rows, pl.col("kernel").fill_null("") == "", "the kernel has no name")
        if rows["grid"].has_nulls() and "value" in rows:  # Before 2021 the sizes were only metrics.
            for size in ("grid", "block"):
                is_size = pl.col("metric").is_in([f"{size.title()} Size", f"launch__{size}_size"])
                digits = pl.col("value").filter(is_size).first().over(launch).str.replace(r"[.,]0{1,2}$|[.,]0{6}$", "")
                rows = rows.with_columns(pl.coalesce(size, digits.str.replace_all(r"\D", "")))
        return self.kernels.launches(rows, precedence, launch)

    def _store_values(self, rows: pl.DataFrame, follow: Follow | None = None) -> None:
        """`follow` is for a GUI export, whose columns may each have a decimal mark of their own."""
        if rows.is_empty():
            return
        cells = rows["value"]
        if cells.str.ends_with(")").any() or cells.str.ends_with("}").any():
            rows = rows.with_columns(pl.col("value").str.replace(_INSTANCES, "$1"))
        if follow is None:
            rows = self.numbers.lenient(rows, {"value": "Metric Value"})
        else:
            rows = self.numbers.lenient_stacked(rows, follow=follow)
        if missing := rows["value"].null_count():
            self.text_cells += missing
            rows = rows.with_columns(text=pl.when(pl.col("value").is_null()).then(cells.fill_null("")))
        self.kernels.values(rows)

    def _summary(self, table: Table) -> None:
        columns = {"mean": "Average", "min": "Minimum", "max": "Maximum"}
        rows = self._long(
            table, "Average", n=table.text("Invocations"), **{k: table.text(v) for k, v in columns.items()}
        )
        rows = exact_integers(self.source, rows, {"n": "Invocations"})
        self.source.refuse(rows, pl.col("n").fill_null(0) < 1, "'Invocations' must be 1 or more")
        rows = self.numbers.lenient(rows, columns)
        self.text_cells += rows["mean"].null_count()
        if (rows := rows.drop_nulls("mean")).height:
            launch = (*_LAUNCH, "grid", "block", "device", "nvtx", "n")
            self.kernels.summaries(self._numbered(rows, Precedence.SUMMARY_BY_GRID, launch))

    def _raw(self, table: Table) -> None:
        is_units = table.text("ID").is_null() & table.text("Kernel Name").is_null() & RAW.str.contains(r"^\W")
        is_units = is_units & (pl.col("line") <= pl.col("header_line") + 3) & ~RAW.str.starts_with("==")
        for units in table.frame.filter(is_units).to_dicts():
            self.units.setdefault(units["header_line"], units)
        rows = self._rows(table.keep(~is_units), len(table.header.names) - 1)
        metrics = metric_positions(table.header)
        for (header_line,), part in rows.frame.partition_by("header_line", as_dict=True).items():
            if header_line not in self.units and any("time_duration" in name for name in table.header.names):
                raise self.source.error("the row of units under this header is missing", header_line)
            units = self.units.get(header_line, {})
            named = {position: (table.header.names[position], units.get(str(position)) or "") for position in metrics}
            self._store_values(self._numbered(self._unpivoted(replace(rows, frame=part), named), Precedence.TRACE))

    def _gui(self, table: Table, follow_file: bool = False) -> None:
        self.kernels.binary_plurals = True
        if not follow_file:
            table = self._rows(table, len(table.header.names) - 1)
        named = {position: split_gui_unit(table.header.names[position]) for position in metric_positions(table.header)}
        if table.frame.height and named:
            self._store_values(
                self._numbered(self._unpivoted(table, named), Precedence.TRACE), "most" if follow_file else "none"
            )

    def _unpivoted(self, table: Table, metrics: dict[int, tuple[str, str]]) -> pl.DataFrame:
        # Each line is a launch, whatever its ID.
        launches = table.select(**launch_columns(table)).with_columns(table=pl.int_range(pl.len()) + self.unpivoted)
        self.unpivoted += launches.height
        names = pl.DataFrame(list(metrics.values()), ["metric", "unit"], orient="row")
        cells = table.frame.select(map(str, metrics)).unpivot().select(trimmed(pl.col("value")).alias("value"))
        position = pl.int_range(cells.height, eager=True)
        return pl.concat(
            [launches[position % launches.height], names[position // launches.height], cells], how="horizontal"
        )

    def _transposed(self, header_line: int, header: Header) -> None:
        tables = find_tables(self.source, (), initial=header)
        frames = [table.keep(pl.col("line") > header_line).whole_rows().frame for table in tables]
        frame = pl.concat(frames).filter(pl.col("0").is_not_null())
        names = ("ID", *frame["0"].str.strip_chars())
        turned = frame.select(map(str, range(1, len(header.names)))).transpose(
            column_names=[str(at) for at in range(1, len(names))]
        )
        turned = turned.with_columns(pl.Series("0", header.names[1:]), line=header_line, header_line=header_line)
        self._gui(Table(self.source, Header(names), turned), follow_file=True)

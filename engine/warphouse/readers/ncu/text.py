"""What ncu prints with no `--csv`: the details, raw and per-kernel summary pages as plain text."""

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.console import console_lines
from warphouse.parsing.numbers import Numbers
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, trimmed
from warphouse.readers.ncu.layouts import why_no_table
from warphouse.readers.ncu.text_rules import RULE_START, findings
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.kernels import KernelRows, Precedence

_LAUNCH = r"^[^\"=\n]\s*[^\n]*, (?:Context \d+,[^\n]* Stream \d+|Invocations \d+|\d+ invocations?)"
_SIZE = r"\(\d+, \d+, \d+\)"
_AFTER_NAME = rf"(?: {_SIZE}x{_SIZE}|, (?:\d{{4}}-\w+-\d+ |(?:Block Size|Context|Device|Invocations) [\d(])).*$"
# The first pattern that fits gives a line its kind.
_KINDS = {
    "blank": r"^\s*$",
    "dashes": r"^\s*-{3,}[- ]*$",
    "header": r"^\s*Metric Name\s+Metric Unit\s",
    "section": r"^\s*Section: ",
    "launch": _LAUNCH,
    "process": r"^\[\d+\] .*@",
    "range": r"^\s*<\d+,.*>\s*$",
    "rule": RULE_START,
}
_TEXT, _KIND = pl.col("text"), pl.col("kind")


def _recognises(source: Source) -> bool:
    if source.text.head_has(_LAUNCH):
        return source.text.head_has(r"^\s*(Section: |Metric Name |-{20,} -)")
    # Results come when the program ends, which may be after megabytes of progress lines.
    if source.is_all_head or not source.text.head_has("^==PROF== ") or source.text.head_has("Metric Value|Kernel Name"):
        return False
    return any(block.lines["raw"].str.contains(_LAUNCH).any() for block in source.again().text.blocks())


def _read(source: Source) -> Batches:
    lines = _lines(source)
    cells = _cells(source, _table_rows(lines))
    if cells.is_empty():
        raise source.look_alike(*why_no_table(source.again()))
    source.rows += cells.height
    numbers = Numbers(source, unsettled="notice")
    kernels, launches = KernelRows("ncu", numbers), _launches(lines, cells)
    is_summary = pl.col("n").is_not_null()
    for wanted, precedence, store in (
        (~is_summary, Precedence.TRACE, _store_values),
        (is_summary, Precedence.SUMMARY_BY_GRID, _store_summaries),
    ):
        if (chosen := launches.filter(wanted)).is_empty():
            continue
        numbered = kernels.launches(chosen, precedence).select("launch", "shape", "n", launch_line="line")
        if missing := store(kernels, numbers, cells.join(numbered, on="launch_line", maintain_order="left")):
            source.notice(f"{counted(missing, 'cell')} with no number: left out of statistics", routine=True)
        if (rules := findings(lines).join(numbered, on="launch_line", maintain_order="left")).height:
            kernels.rules(numbers.lenient(rules, {"percent": "Metric Value"}))
    yield from kernels.finish()


def _lines(source: Source) -> pl.DataFrame:
    """The lines from the first launch on, each with its kind, its launch's line, its section and its label."""
    lines = console_lines(source)
    for line in lines.filter(RAW.str.starts_with("==ERROR=="))["line"].head(1):
        source.notice("ncu reported an error here, so the profile may be incomplete", line)
    kinds = (pl.when(RAW.str.contains(pattern)).then(pl.lit(kind)) for kind, pattern in _KINDS.items())
    lines = lines.filter(~RAW.str.contains("^==[A-Z]+==")).with_columns(
        kind=pl.coalesce(*kinds, pl.lit("other")), text=RAW.str.strip_chars()
    )
    is_launch, is_section = _KIND == "launch", _KIND == "section"
    text_before = pl.when(_KIND == "other").then(_TEXT).forward_fill().shift()
    label = (
        pl.when(is_launch | is_section)
        .then(pl.lit(""))
        .when(_TEXT.str.starts_with("Table Name :"))
        .then(_TEXT.str.strip_prefix("Table Name :"))
        .when(_TEXT.is_in(["Peak Work", "Achieved Work"]))  # A roofline's tables go by the title above them.
        .then(text_before)
    )
    section = pl.when(is_launch).then(pl.lit("")).when(is_section).then(_TEXT.str.strip_prefix("Section: "))
    return lines.with_columns(
        launch_line=pl.when(is_launch).then("line").forward_fill(),
        section=section.forward_fill(),
        label=label.forward_fill(),
    ).drop_nulls("launch_line")


def _table_rows(lines: pl.DataFrame) -> pl.DataFrame:
    """The rows of the tables of metrics, each with the `dashes` above it."""
    is_header, before = _KIND == "header", _KIND.shift()
    # Before 2022 a table had no header, and began right under its section or launch.
    has_no_header = before.is_in(["section", "launch", "range"]) & ~is_header.any().over("launch_line")
    opens = is_header | ((_KIND == "dashes") & ((before == "header") | has_no_header))
    is_text = _KIND == "other"
    return lines.with_columns(
        in_table=pl.when(~is_text).then(opens).forward_fill(),
        dashes=pl.when(opens).then(pl.when(is_header).then(pl.lit("")).otherwise(RAW)).forward_fill(),
    ).filter(is_text & pl.col("in_table"))


def _cells(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows split into `metric`, `unit` and `value`. Any cell may be empty, so the dashes tell which is which."""
    dashes, metric, value = pl.col("dashes"), pl.col("metric"), pl.col("value")
    name_end = dashes.str.extract(r"^(\s*-+) +-+ +-").str.len_chars()
    unit_end = dashes.str.extract(r"^(\s*-+ +-+) +-").str.len_chars()
    is_cut = RAW.str.len_chars() < dashes.str.strip_chars_end().str.len_chars()
    source.refuse(rows.tail(1), is_cut & (pl.col("line") == (source.unterminated_line or 0)), "the row is cut off")
    rows = rows.with_columns(name_end=name_end, unit_end=unit_end)
    name_end, unit_end = pl.col("name_end"), pl.col("unit_end")
    is_aligned = RAW.str.slice(name_end, 1).is_in(["", " "]) & RAW.str.slice(unit_end, 1).is_in(["", " "])
    # A value ends with its dashes, so a shorter row has none, or has lost its spaces.
    is_aligned &= ~is_cut | ~_TEXT.str.contains(r"\s[-+]?\d[\d.,]*$|\S\s{2,}\S+\s{2,}\S")
    by_position = pl.struct(
        metric=RAW.str.slice(0, name_end),
        unit=RAW.str.slice(name_end, unit_end - name_end),
        value=RAW.str.slice(unit_end),
    )
    by_gaps = (
        pl.col("spaced")
        .str.strip_chars()
        .str.extract_groups(r"^(?<metric>.+?)\s{2,}(?:(?<unit>[^\d\s-]\S*)\s+)?(?<value>\S.*)$")
    )
    rows = rows.with_columns(cells=pl.when(is_aligned).then(by_position).otherwise(by_gaps)).unnest("cells")
    is_squeezed = metric.is_null() & _TEXT.str.contains(r"\s[-+]?\d[\d.,]*$")
    cause = "the row has lost the spaces that tell its name from its unit. Save ncu's output as it is, or use --csv."
    source.refuse(rows, is_squeezed, cause)
    # Older versions wrap a name that overflows its column onto the next line.
    is_full = RAW.str.slice(name_end - 1, 1).str.contains(r"\S") & metric.str.contains("__", literal=True)
    is_rest = is_full.shift() & (RAW.str.strip_chars_end().str.len_chars() <= name_end) & ~_TEXT.str.contains("__| ")
    rows = rows.with_columns(trimmed(pl.col(name)).alias(name) for name in ("metric", "unit", "value")).with_columns(
        is_rest=(is_rest & (pl.col("line").diff() == 1)).fill_null(False)
    )
    rest = pl.when(pl.col("is_rest")).then(metric).shift(-1).fill_null("")
    rows = rows.with_columns(metric + rest, value.str.replace(r"^([-+]?[\d.,]+) *[({].*", "$1"))
    return rows.filter(~pl.col("is_rest") & metric.is_not_null()).select(
        "line", "launch_line", "section", "label", "metric", "unit", "value"
    )


def _launches(lines: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    ranges = (
        lines.filter((_KIND == "range") & (pl.col("section") == ""))
        .group_by("launch_line")
        .agg(nvtx=_TEXT.str.extract(r"^<\d+,(.*)>$").str.join("/"))
    )

    def size_metric(size: str) -> pl.Expr:
        cell = pl.col("value").filter(pl.col("metric").is_in([f"{size.title()} Size", f"launch__{size}_size"])).first()
        return cell.str.replace(r"[.,]0{1,2}$|[.,]0{6}$", "").str.replace_all(r"\D", "").alias(size)

    def size(name: str, group: int) -> pl.Expr:
        stated = _TEXT.str.extract(rf", {name.title()} Size ({_SIZE}|\d+)")
        return pl.coalesce(_TEXT.str.extract(f" ({_SIZE})x({_SIZE}),", group), stated, name)

    sizes = cells.group_by("launch_line").agg(size_metric("grid"), size_metric("block"))
    launches = lines.filter(_KIND == "launch").join(sizes, on="launch_line", maintain_order="left")
    return launches.join(ranges, on="launch_line", how="left", maintain_order="left").select(
        "line",
        "nvtx",
        launch_id=pl.int_range(pl.len()).cast(pl.String),
        kernel=_TEXT.str.replace(_AFTER_NAME, ""),
        grid=size("grid", 1),
        block=size("block", 2),
        device=_TEXT.str.extract(r", Device (\d+)"),
        capability=_TEXT.str.extract(r", CC (\d+\.\d+)"),
        n=_TEXT.str.extract(r", (Invocations \d+|\d+ invocation)").str.extract(r"(\d+)").cast(pl.Int64, strict=False),
    )


def _store_values(kernels: KernelRows, numbers: Numbers, cells: pl.DataFrame) -> int:
    rows = numbers.lenient(cells, {"value": "Metric Value"})
    kernels.values(rows.with_columns(text=pl.when(pl.col("value").is_null()).then(cells["value"].fill_null(""))))
    return rows["value"].null_count()


def _store_summaries(kernels: KernelRows, numbers: Numbers, cells: pl.DataFrame) -> int:
    # A device's attributes have only an average.
    parts = pl.col("value").str.extract_groups(r"^(?:(?<min>\S+)\s+(?<max>\S+)\s+)?(?<mean>\S+)$")
    rows = cells.with_columns(parts.struct.unnest())
    rows = numbers.lenient(rows, {"mean": "Average", "min": "Minimum", "max": "Maximum"})
    if (counted_rows := rows.drop_nulls("mean")).height:
        kernels.summaries(counted_rows)
    return rows["mean"].null_count()


NCU_TEXT = Reader("ncu-text", "kernels", _recognises, _read)

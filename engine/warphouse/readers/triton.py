"""Triton's `perf_report`, saved as CSV or printed: a row for each setting of x, and a column for each provider."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path

import polars as pl

from warphouse.errors import counted, listed
from warphouse.options import Metric
from warphouse.parsing import limits
from warphouse.parsing.headers import SEPARATORS, Header, split_cells, split_unit
from warphouse.parsing.numbers import MISSING, Numbers
from warphouse.parsing.source import Source
from warphouse.parsing.tables import find_tables, whole_tables
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.cases import Case, Failure, case_batches, failure_batches
from warphouse.units import base_unit, direction

_NUMBER = re.compile(r"[-+]?\d+(?:[.,](\d+))?([eE][-+]?\d+)?")
_WHOLE = re.compile(r"[-+]?\d+([.,]0+)?")
_NO_VALUE = ("", "...", "inf", "-inf", *MISSING)
_USUAL_PROVIDER = re.compile("triton|torch|cublas|rocblas|cudnn|flash", re.IGNORECASE)
# `Triton (TFLOPS)` or `Triton (Time (ms))`, in the versions that add the ylabel.
_LABELLED = re.compile(r"(.*?\S)\s*\(((?:[^()]|\([^()]*\))*)\)")
# The plot's name, and then a data frame as pandas prints it: an indented header, and rows that are numbered from 0.
_PRINTED = re.compile(r"^(\S.*):\n( +\S.*)\n(0 .*(?:\n\d+ .*|\n\.\.+ .*)*)", re.MULTILINE)
_REMARK = re.compile(
    r"(?i)(?:[,;] ?)?(?:(?:the )?(?:(higher|larger|bigger|more)|lower|smaller|less)(?: is| the| =)? better|(↑)|↓)"
)
_METRIC_NAMES = {"s": "time", "byte/s": "bandwidth", "byte": "memory"}
# The rows by which the columns are told apart, and the lines among which the header must be.
_TELLING_ROWS, _TITLE_LINES = 1000, 10


@dataclass(frozen=True)
class _Layout:
    x_names: tuple[str, ...]
    # By the position of their columns.
    providers: dict[int, str]
    # None in the versions whose header does not have it.
    ylabel: str | None
    # None unless all numbers are written as Triton writes them: with one count of decimals, the whole ones too.
    decimals: int | None
    # Whether an x holds words.
    has_text: bool

    @property
    def has_usual_provider(self) -> bool:
        return any(map(_USUAL_PROVIDER.search, self.providers.values()))

    @property
    def is_certain(self) -> bool:
        """Whether the header tells x from providers, and the numbers are as few other programs write them."""
        return self.ylabel is not None and self.decimals == 6 and (self.has_usual_provider or not self.has_text)

    @property
    def is_tritons(self) -> bool:
        """Whether enough speaks for it, as no word in the file names the tool."""
        # Columns in several units are metrics, not providers.
        units = {unit for name in self.providers.values() if _is_unit(unit := split_unit(name)[1])}
        if len(units) > 1 or not all(map(str.isidentifier, self.x_names)):
            return False
        if self.has_usual_provider:
            return self.ylabel is not None or self.decimals in (1, 6) or bool(self.decimals and not self.has_text)
        return self.decimals == 6 and (not self.has_text or (self.ylabel is not None and len(self.providers) > 1))


def _is_unit(text: str) -> bool:
    return direction(base_unit(text).name) is not None or bool(re.fullmatch(r"(?i)[kmgtp]ops", text))


def _measure(ylabel: str) -> Metric:
    """From a label such as `GB/s`, `Latency (us)`, `time in ms` or `TFLOP/s (larger is better)`."""
    if remark := _REMARK.search(ylabel):
        better = "higher" if remark[1] or remark[2] else "lower"
        rest = re.sub(r"\(\s*\)|\[\s*\]", "", ylabel[: remark.start()] + ylabel[remark.end() :])
        return _measure(rest.strip(" ,;-"))._replace(better=better)
    label = re.sub(r"(?i)(?<=[kmgt])bps$", "B/s", ylabel) if ylabel.isupper() else ylabel
    words, _, last = label.rpartition(" ")
    for name, unit in (split_unit(label), (re.sub(r"( in|,)$", "", words), last)):
        if _is_unit(unit):
            base = base_unit(unit).name
            return Metric(
                name.lower() or _METRIC_NAMES.get(base, "value" if direction(base) == "lower" else "throughput"), unit
            )
    return Metric(label or "value")


def _is_text(cell: str) -> bool:
    return cell.lower() not in _NO_VALUE and not _NUMBER.fullmatch(cell)


def _is_setting(name: str, cells: tuple[str, ...]) -> bool:
    """An x is a keyword argument, and mostly holds words or whole numbers."""
    is_discrete = all(_WHOLE.fullmatch(cell) or _is_text(cell) for cell in cells)
    return is_discrete and name.isidentifier() and not _USUAL_PROVIDER.search(name)


def _decimals(columns: list[tuple[str, ...]]) -> int | None:
    numbers = (_NUMBER.fullmatch(cell) for cells in columns for cell in cells)
    counts = {len(number[1] or "") for number in numbers if number}
    return (counts.pop() or None) if len(counts) == 1 else None


def _layout(names: tuple[str, ...], rows: list[list[str]]) -> _Layout | None:
    columns = list(zip(*(row[: len(names)] for row in rows if len(row) >= len(names)), strict=True))
    if len(columns) < 2:
        return None
    settings = len(list(takewhile(bool, map(_is_setting, names[:-1], columns))))
    split = [
        (found[1], found[2].strip()) if (found := _LABELLED.fullmatch(name[:200])) else (name, None) for name in names
    ]
    ylabel = split[-1][1]
    x_count = len(names) - len(list(takewhile(lambda each: each[1] == ylabel, reversed(split[1:]))))
    # The brackets in `N,Triton,Torch (jit)` are part of a name.
    if ylabel is None or not (x_count <= max(settings, 1) or _measure(ylabel).unit):
        ylabel, x_count, split = None, max(settings, 1), [(name, None) for name in names]
    providers = {at: split[at][0] for at in range(x_count, len(names))}
    # The ends of the band that the plot draws are mostly quantiles, and no samples.
    bands = {f"{name}-{end}" for name in providers.values() for end in ("min", "max")}
    providers = {at: name for at, name in providers.items() if name not in bands}
    if any(all(map(_is_text, columns[at])) for at in providers):
        return None
    # pandas turns whole numbers into floats, unless the row has text too.
    has_text = any(_is_text(cell) for cells in columns[:x_count] for cell in cells)
    return _Layout(names[:x_count], providers, ylabel, _decimals(columns[x_count:] if has_text else columns), has_text)


def _saved_layout(source: Source) -> tuple[Header, _Layout] | None:
    head = source.text.head_lines.head(_TELLING_ROWS)
    lines = head.filter(head.str.contains(r'[^\s",;|]')).to_list()
    for at, line in enumerate(lines[:_TITLE_LINES]):
        separator = max(SEPARATORS, key=line.count)
        names = tuple(takewhile(bool, split_cells(line, separator)))
        if 1 < len(names) <= limits.COLUMNS and not _NUMBER.fullmatch(names[0]) and not line.startswith("#"):
            rows = [split_cells(row, separator) for row in lines[at + 1 :] if row != line]
            if rows and any(map(_NUMBER.fullmatch, rows[0])) and (layout := _layout(names, rows)):
                return Header(names, separator), layout
    return None


def _printed_cells(lines: list[str]) -> list[list[str]]:
    """Cells are aligned to the right, so a column ends where a word ends in every line."""
    ends = set.intersection(*({word.end() for word in re.finditer(r"\S+", line)} for line in lines))
    spans = list(pairwise([len(lines[-1].split()[0]), *sorted(ends)]))
    return [[line[start:end].strip() for start, end in spans] for line in lines]


def _has_printed_table(source: Source) -> bool:
    for printed in _PRINTED.finditer(source.text.head):
        names, *rows = _printed_cells([printed[2], *printed[3].split("\n")[:5]])
        layout = _layout(tuple(names), rows)
        if layout and (layout.is_tritons or layout.has_usual_provider):
            return True
    return False


def _printed_tables(source: Source) -> Iterator[tuple[str, _Layout, pl.DataFrame, str]]:
    text = source.text.whole(limits.JSON_BYTES)
    for printed in _PRINTED.finditer(text):
        line, lines = text.count("\n", 0, printed.start(2)) + 1, [printed[2], *printed[3].split("\n")]
        if re.search(r"\s\.\.\.(\s|$)|\\$", "\n".join(lines), re.MULTILINE):
            raise source.error("pandas shortened or wrapped this table. Save it as CSV, with run(save_path='.').", line)
        if len({len(each.rstrip()) for each in lines}) > 1:
            raise source.error("a row of this table is cut off, or is out of line with the header", line)
        names, *rows = _printed_cells(lines)
        if layout := _layout(tuple(names), rows):
            source.rows += len(rows)
            cells = pl.DataFrame(rows, [str(at) for at in range(len(names))], orient="row")
            yield printed[1].strip(), layout, cells.with_row_index("line", line + 1), ","
        else:
            source.notice(f"the table '{printed[1]}' is not laid out as Triton's, and was passed over", line)


def _tables(source: Source) -> Iterator[tuple[str, _Layout, pl.DataFrame, str]]:
    """The plot's name, the layout, the cells by position and their separator."""
    if _has_printed_table(source):
        yield from _printed_tables(source)
        return
    if not (saved := _saved_layout(source)):
        raise source.error("this is not laid out as Triton writes it: columns of x, and then one for each provider")
    header, layout = saved
    for table in whole_tables(find_tables(source, header.names[:1], lambda other: other.has(*layout.x_names))):
        if table.header.keys != header.keys:
            raise source.error("a second table has other providers. Give each table its own file.", table.header_line)
        table.whole_rows().require(*header.names)
        cells = table.select(*(table.text_at(at).alias(str(at)) for at in range(len(header.names))))
        yield Path(source.name).stem, layout, cells, header.separator


def _metric(source: Source, layout: _Layout) -> Metric:
    metric = _measure(layout.ylabel or "")
    stated = [each for each in map(Metric.parse, source.options.metrics) if each.unit or each.better]
    if not (stated or metric.unit or metric.better):
        source.notice(
            "the header gives no unit, so which way is better may not be known. "
            "State them to ingest, as in --metric throughput:TFLOPS:higher or --metric time:ms:lower."
        )
    if stated and metric.unit and base_unit(stated[0].unit or metric.unit) != base_unit(metric.unit):
        raise source.error(f"the header has its values in {metric.unit}, but --metric says {stated[0].unit}")
    return stated[0]._replace(unit=stated[0].unit or metric.unit) if stated else metric


def _x_values(numbers: Numbers, cells: pl.DataFrame, column: str, name: str, separator: str) -> pl.Series:
    """256.000000 and 2.56E+02 are 256. Between commas, a cell such as "4,8" is text."""
    written = cells[column].fill_null("")
    in_full = r"\d+(,\d{3})*\.\d+" if separator == "," else r"\d[\d\s]*([.,][\d\s]+)+"
    with_exponent = r"\d+([.,]\d+)?[eE][-+]\d+"
    is_number = written.str.contains(f"^-?({in_full}|{with_exponent})$")
    numeric = cells.select("line", pl.when(is_number).then(column))
    values = numbers.lenient(numeric, {column: name}, separator)[column]
    return pl.Series(column, [text if x is None else f"{x:.16g}" for text, x in zip(written, values, strict=True)])


def _read(source: Source) -> Batches:
    numbers = Numbers(source)
    cases: dict[tuple[str, str], Case] = {}
    failures: dict[str, Failure] = {}
    for benchmark, layout, cells, separator in _tables(source):
        if not layout.is_certain:
            source.notice(
                f"read as Triton's perf_report, with {listed(layout.x_names, 10)} as x and "
                f"{listed(layout.providers.values(), 10)} as providers. "
                "If that is wrong, ingest it with --key and --metric."
            )
        metric = _metric(source, layout)
        unit, measured = base_unit(metric.unit), {str(at): name for at, name in layout.providers.items()}
        cells = cells.with_columns(pl.col(list(measured)).replace(["inf", "-inf"], None))
        x_columns = {str(at): name for at, name in enumerate(layout.x_names)}
        cells = cells.with_columns(_x_values(numbers, cells, at, name, separator) for at, name in x_columns.items())
        for row in numbers.strict(cells, measured, separator).iter_rows(named=True):
            setting = {name: row[at] for at, name in x_columns.items()}
            for column, provider in measured.items():
                words = {"provider": provider} | setting
                subject = " ".join([benchmark, *(f"{name}={value}" for name, value in words.items())])
                parameters, value = {"benchmark": benchmark} | words, row[column]
                # Benchmarks return NaN, infinity or 0 for what did not run. One decimal may round a value to 0.
                if value is None or (metric.unit and value <= 0 and layout.decimals != 1):
                    failures[subject] = Failure(subject, "Triton's table has no value", True, parameters)
                    continue
                if layout.decimals == 1 and abs(value) < 5:
                    source.notice("values have one decimal, so those below 5 may be more than 1% off")
                case = Case(subject, metric.name, unit.name, metric.better or direction(unit.name), parameters)
                cases.setdefault((subject, metric.name), case).samples.append(unit.convert(value))
    if failures:
        source.notice(f"no value for {counted(len(failures), 'benchmark')}, taken as failed: {listed(failures)}")
    yield from case_batches(list(cases.values()))
    yield from failure_batches(list(failures.values()))


def _recognises(source: Source) -> bool:
    if source.options.keys:
        return False
    return _has_printed_table(source) or bool((saved := _saved_layout(source)) and saved[1].is_tritons)


TRITON = Reader("triton", "benchmarks", _recognises, _read, ends_lines=True)

"""Finding the table in a file, whichever form it was saved in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from weakref import WeakKeyDictionary

import polars as pl

from warphouse.errors import counted, listed
from warphouse.options import Deviation, Metric
from warphouse.parsing import limits
from warphouse.parsing.aligned import aligned_grids
from warphouse.parsing.console import BOX_RULE, as_shown
from warphouse.parsing.grids import Grid, numbered
from warphouse.parsing.headers import Header, head_headers, key, marker_pattern
from warphouse.parsing.markdown import RULE, markdown_grids
from warphouse.parsing.messages import message_lines
from warphouse.parsing.records import JSON_START, is_parquet, json_grids, parquet_grid
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, Table, find_tables, whole_tables

LONG = ("subject", "metric", "value")
# Enough names to find a header by. A pattern of thousands would be slow.
_MOST_MARKERS = 20
_JSON_MARKS = re.compile(r'[\[{] *"|" *:')
_ROWS_AT_A_TIME = 400_000
# JSON and Parquet are read whole to see their columns, and are kept from then until they are stored.
_TYPED: WeakKeyDictionary[Source, list[Grid]] = WeakKeyDictionary()


class Form(Enum):
    DELIMITED = auto()
    TYPED = auto()
    MARKDOWN = auto()
    ALIGNED = auto()


@dataclass(frozen=True)
class Layout:
    form: Form
    header: Header
    is_long: bool
    keys: list[str]
    metrics: list[Metric]
    # The columns that --stddev and --count name.
    summarising: list[str]
    counts_records: bool = False

    @property
    def wanted(self) -> Sequence[str]:
        return LONG if self.is_long else [*self.keys, *(metric.name for metric in self.metrics)]

    @property
    def named(self) -> tuple[str, ...]:
        return (*self.keys, *(metric.name for metric in self.metrics), *self.summarising)

    @property
    def names_runs(self) -> bool:
        return self.header.has("run") and "run" not in map(key, self.keys)

    def is_header(self, header: Header) -> bool:
        return header.keys == self.header.keys or (len(self.wanted) > 1 and header.has_measures(*self.wanted))


def find_layout(source: Source) -> Layout | None:
    """The first form that has every column. Delimited text that has only some counts too, to be refused by name."""
    options = source.options
    keys, metrics = list(options.keys), [Metric.parse(text) for text in options.metrics]
    wanted = [*keys, *(metric.name for metric in metrics)]
    summarising = [*(Deviation.parse(text).column for text in options.stddevs), *filter(None, [options.count])]
    long = Layout(
        Form.DELIMITED, Header(()), True, ["subject", *(k for k in keys if key(k) not in LONG)], [], summarising
    )
    wide = replace(long, is_long=False, keys=keys, metrics=metrics)
    layouts = [long, wide] if wanted else [long]
    for form in _forms(source):
        for layout in layouts:
            for header, counts_records in _headers(source, form, layout.wanted):
                if header.has_measures(*layout.wanted):
                    return replace(layout, form=form, header=header, counts_records=counts_records)
    if is_parquet(source) or not wanted:
        return None
    headers = _delimited_headers(source, wanted)
    best = max(headers, key=lambda header: header.count_measures(*wanted), default=None)
    return replace(wide, header=best) if best else None


def _forms(source: Source) -> list[Form]:
    """Those that the file may have, the likeliest first."""
    if is_parquet(source):
        return [Form.TYPED]
    typed = [Form.TYPED] * source.text.head_has(f"^{JSON_START}|^[\\[{{]$")
    if source.text.head_has(f"{RULE}|{BOX_RULE}"):
        has_edges = source.text.head_has(r"^\s*\|")
        return [
            *([Form.DELIMITED, Form.MARKDOWN] if has_edges else [Form.MARKDOWN, Form.DELIMITED]),
            *typed,
            Form.ALIGNED,
        ]
    return [Form.DELIMITED, *typed, Form.ALIGNED]


def _headers(source: Source, form: Form, wanted: Sequence[str]) -> Iterator[tuple[Header, bool]]:
    if form is Form.DELIMITED:
        markers = wanted[:1] if wanted == LONG else wanted
        yield from ((header, False) for header in _delimited_headers(source, markers))
    elif is_parquet(source) or _mentions(source, form, wanted[:_MOST_MARKERS]):
        yield from ((grid.header, grid.counts_records) for grid in head_grids(source, form, wanted))


def _delimited_headers(source: Source, markers: Sequence[str]) -> list[Header]:
    """Split at its commas, a line of JSON may show a column's name too."""
    headers = head_headers(source, *markers[:_MOST_MARKERS])
    return [header for header in headers if not any(_JSON_MARKS.search(name) for name in header.names)]


def _mentions(source: Source, form: Form, names: Sequence[str]) -> bool:
    """A quick look, which spares most other files a close one. pandas' index has no name in the file."""
    names = [name.rpartition(".")[2] if form is Form.TYPED else name for name in names if key(name) != "index"]
    # JSON may escape other letters.
    found = [source.text.head_has(marker_pattern((name,))) for name in names if name.isascii() and "/" not in name]
    # Where JSON has an array for each column, the later ones may lie beyond the head.
    return all(found) or (form is Form.TYPED and not source.is_all_head and any(found))


def head_grids(source: Source, form: Form, wanted: Sequence[str]) -> list[Grid]:
    if form is not Form.TYPED:
        return _text_grids(source, form, numbered(source.text.head_lines.head(5000)), wanted)
    if source not in _TYPED:
        _TYPED[source] = [parquet_grid(source)] if is_parquet(source) else json_grids(source)
    return _TYPED[source]


def _text_grids(source: Source, form: Form, lines: pl.DataFrame, wanted: Sequence[str]) -> list[Grid]:
    if form is Form.MARKDOWN:
        return list(markdown_grids(source, as_shown(lines)))
    return list(aligned_grids(source, as_shown(lines), wanted[:_MOST_MARKERS]))


def any_grids(source: Source) -> Iterator[Grid]:
    """What may be tables in a file whose columns nobody has named, other than delimited ones."""
    for form in _forms(source):
        if form is not Form.DELIMITED:
            yield from head_grids(source, form, ())


def tables(source: Source, layout: Layout) -> Iterator[Table]:
    """The rows, a part at a time, with a notice of the lines that are none."""
    messages: list[int] = []
    first_header = None
    for table in (_delimited if layout.form is Form.DELIMITED else _gridded)(source, layout, messages):
        first_header = first_header or table.header_line
        yield table
    if first_header:
        above = numbered(source.text.head_lines.head(first_header - 1))
        messages += above.filter(RAW.str.contains(r"\w"), ~RAW.str.contains(r'^"?#'))["line"].to_list()
    if messages:
        said = f"{counted(len(messages), 'line')} of other text passed over"
        source.notice(said + ", of which this is the first" * (len(messages) > 1), min(messages))


def _delimited(source: Source, layout: Layout, messages: list[int]) -> Iterator[Table]:
    markers = (*layout.keys, *(metric.name for metric in layout.metrics))[:_MOST_MARKERS]
    for table in find_tables(source, markers, layout.is_header):
        if len(said := message_lines(table)):
            messages += said.to_list()
            table = table.keep(~pl.col("line").is_in(said.implode()))
        yield table


def _gridded(source: Source, layout: Layout, messages: list[int]) -> Iterator[Table]:
    if layout.form is Form.TYPED:
        grids = [_only_records(source, layout)]
    else:
        lines = pl.Series([source.text.whole(limits.JSON_BYTES)]).str.split("\n").explode(empty_as_null=False)
        grids = _text_grids(source, layout.form, numbered(lines), layout.wanted)
    own = []
    for grid in grids:
        if layout.is_header(grid.header):
            messages += grid.messages
            own.append(grid.table(source))
        else:
            source.notice(
                f"a table with other columns was passed over: {listed(filter(None, grid.names))}", grid.header_line
            )
    for table in whole_tables(own):
        for part in table.frame.iter_slices(_ROWS_AT_A_TIME):
            yield replace(table, frame=part)


def _only_records(source: Source, layout: Layout) -> Grid:
    grid, *more = (each for each in head_grids(source, Form.TYPED, ()) if layout.is_header(each.header))
    del _TYPED[source]
    if more:
        members = listed(f"'{each.member}'" if each.member else "the outer object" for each in (grid, *more))
        raise source.error(f"several parts of the JSON have these columns: {members}. Save each as a file of its own.")
    if grid.other_members:
        source.notice(f"the records are those of '{grid.member}'. Not read: {listed(grid.other_members)}")
    return grid

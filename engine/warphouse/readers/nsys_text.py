"""What `nsys stats` and `nsys profile --stats=true` print, from 2019 on, in columns or in a box.

Pasting seldom leaves the columns in line, so a summary's row is read as its numbers and then its name.
"""

import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.console import as_shown, console_lines
from warphouse.parsing.grids import Grid, numbered
from warphouse.parsing.headers import Header, head_headers
from warphouse.parsing.numbers import Numbers, ungrouped
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, Table
from warphouse.readers import nsys
from warphouse.readers.reader import Batches, Reader

_GAP = r"[ |]+"
_SUMMARY = (
    rf"Time ?\(%\){_GAP}(?:Total Time|Time \(\w+\))(?: \(\w+\))?{_GAP}(?:Instances|(?:Num )?Calls|Count|Operations)\b"
)
_TRACE = rf"Start ?\(\w+\){_GAP}Duration ?\(\w+\){_GAP}CorrId{_GAP}GrdX\b"
_HEADER = rf"(?i){_SUMMARY}|{_TRACE}"
_TITLE = r"\*\* .*\(\w+\):|Executing '\w+'|\w Statistics(:| \(|\.\.\.)|Processing \[.*\] with"
_OF_KERNELS = re.compile(r"(?i)kern|gpu_?sum|gpu_?trace")
_RULE = r"-{4,}[ +]+-{2,}"
_NEXT_TABLE = rf"{_TITLE}|{_RULE}|^\D*\b(Avg|Average)\b.*\b(Min|Minimum)\b|^\W*(```|~~~)"
_NAME = re.compile(r"(?i)(total time|[a-z]+) ?(\(\S+?\))?")
_NUMBER = r"\d[\d.,'’\u00a0\u202f]*(?:e[-+]\d+)?"
# By column, where that is not one number.
_CELLS = {"gridxyz": r"\d+ +\d+ +\d+", "blockxyz": r"\d+ +\d+ +\d+", "category": r"[A-Za-z_]+"}
_UNREAD = "Print the report again, or export it with nsys stats --format csv."


def _names(header: str) -> list[str]:
    """In 2019 the total was `Time (ns)`, and in 2020 the title had the unit, which was always nanoseconds."""
    _, (_, unit), *others = _NAME.findall(header)
    return ["Share", f"Total Time {unit or '(ns)'}", *(f"{name} {own}".strip() for name, own in others)]


def _cut_off(source: Source, cause: str, line: int | None) -> None:
    if not source.keep_going:
        raise source.error(f"{cause}. `warphouse ingest --keep-going` stores the whole rows.", line)
    source.cut_off(cause, line, ". Only the whole rows are stored")


def _body(lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rules under a header, and the lines from there to whatever comes next."""
    lines = lines.filter(RAW.str.contains(r"\S"))
    rules = lines.filter((~RAW.str.contains(rf"{_RULE}|^[ -]+$")).cum_sum() == 0)
    return rules, lines[rules.height :].filter(RAW.str.contains(_NEXT_TABLE).cum_sum() == 0)


def _summary(source: Source, line: int, names: list[str], rules: pl.DataFrame, body: pl.DataFrame) -> Table:
    if rules.height > 1 or names[-1].lower() not in ("name", "operation"):
        raise source.error(f"the table's lines are wrapped or cut short. {_UNREAD}", line)
    cells = _GAP.join(f"({_CELLS.get(name.lower(), _NUMBER)})" for name in names[:-1])
    # People leave out columns, and put dots in their place.
    text = RAW.str.replace(r"^([ |\d.,]*\d) +(\.\.\.|…) ", "${1} ").str.replace(r"\s+\|\s*$|\s{2,}(#|<-|←|//) .*", "")
    found = text.str.extract_groups(rf"^[ |]*{cells}{_GAP}([^\d\s|].*?)\s*$").struct.rename_fields(
        [str(at) for at in range(len(names))]
    )
    rows = body.with_columns(found.struct.unnest())
    is_last = pl.col("line") == (source.unterminated_line or 0)
    looks_like_row = RAW.str.contains(rf"^[ |]*{_NUMBER}{_GAP}{_NUMBER}{_GAP}\d")
    cause = f"the row is cut off, or has not the header's {len(names)} cells. {_UNREAD}"
    source.refuse(rows, pl.col("0").is_null() & looks_like_row, cause)
    # Only a name that fills its column, or closes its brackets, shows that it is whole.
    name, width = pl.col(str(len(names) - 1)), max(map(len, rules["raw"].str.strip_chars_end()), default=0)
    opened, closed = (name.str.count_matches(each) for each in (r"\(", r"\)"))
    is_whole = name.str.ends_with("…") | (name.str.ends_with(")") & (opened == closed)) | (RAW.str.len_chars() >= width)
    if rows.drop_nulls("0").filter(is_last & ~is_whole).height:
        _cut_off(
            source, "the last line has no line end, so its kernel's name may be cut short", source.unterminated_line
        )
        rows = rows.filter(~is_last)
    return Grid(names, rows.drop_nulls("0"), line).table(source)


def _trace(source: Source, line: int, header: str, rules: pl.DataFrame, body: pl.DataFrame) -> Table:
    """Its rows have empty cells, so only their places tell which is which."""
    spans = [dashes.span() for rule in rules["raw"] for dashes in re.finditer("-+", rule)]
    names = [header[start:end].strip() for start, end in spans]
    if rules.height != 1 or not Header(tuple(names)).has("CorrId", "GrdX", "Name"):
        raise source.error(f"the trace's header does not line up with the dashes under it. {_UNREAD}", line)
    rows = body.filter(RAW.str.contains(r"^[ |]*\d"))
    is_in_line = pl.all_horizontal(RAW.str.slice(end, 1).is_in([" ", "|"]) for _, end in spans[:-1])
    is_in_line &= RAW.str.slice(spans[0][1] - 2, 2).str.contains(r"\d") & RAW.str.slice(spans[-1][0], 2).str.contains(
        r"\S"
    )
    is_cut = (pl.col("line") == (source.unterminated_line or 0)) & (RAW.str.len_chars() < spans[-1][1])
    source.refuse(rows, ~is_in_line | is_cut, f"the row is cut off, or is out of line with the header. {_UNREAD}")
    cells = (
        RAW.str.slice(start, end - start).str.strip_chars().alias(str(at)) for at, (start, end) in enumerate(spans)
    )
    return Grid(names, rows.with_columns(cells), line).table(source)


def _check_summary(table: Table, numbers: Numbers, last_line: object) -> None:
    """nsys prints more than is needed, which shows cells that slipped and rows that are missing."""
    source, table = table.source, table.without_units()
    names = {"share": "Share", "total": "Total Time", "n": "Instances", "mean": "Avg"}
    rows = table.select(**{column: table.text(name, "Average") for column, name in names.items()})
    rows = rows.with_columns(pl.col("share").str.replace(",", ".").cast(pl.Float64, strict=False))
    is_in_nanoseconds = table.header.unit("Total Time") == "ns"
    rows = numbers.strict(ungrouped(rows, ["n", *["total"] * is_in_nanoseconds]), dict(list(names.items())[1:]))
    is_off = (pl.col("total") / pl.col("n") - pl.col("mean")).abs() > 0.05 * pl.col("mean") + 1
    source.refuse(rows, is_off, f"the row's average is not its total over its instances. {_UNREAD}")
    # Each share is rounded to a tenth, or in some versions down to a whole number.
    error = 1 if (rows["share"] % 1 == 0).all() else 0.05
    if (share := rows["share"].sum()) < 100 - error * rows.height - 0.01:
        held = f"the table's rows hold {share:.1f}% of its time, so others are missing"
        if rows["line"].max() == last_line:
            _cut_off(source, f"the file is cut off: {held}", rows["line"][-1])
        # Among other text, it is an excerpt.
        source.cut_off(held, table.header_line, ". Totals and shares are of those that are there")


def _notice_pooling(source: Source, tables: list[Table]) -> None:
    if (most := max(Counter(table.header.keys for table in tables).values(), default=0)) > 1:
        source.notice(f"{most} tables of one report were pooled. To compare them, save each as a file of its own")
    names = {name for table in tables for name in table.select(name=table.text("Name", "Operation"))["name"]}
    if shortened := sum(name.endswith("…") for name in names if name):
        source.notice(
            f"nsys shortened {counted(shortened, 'name')}, and kernels that then read the same count as one. "
            "nsys stats --format csv gives whole names"
        )


def _tables(source: Source, numbers: Numbers) -> Iterator[Table]:
    lines = console_lines(source).select("line", "raw")
    is_header = RAW.str.contains(_HEADER)
    title = pl.when(RAW.str.contains(_TITLE)).then(RAW).when(is_header).then(pl.lit("")).forward_fill().shift()
    headers = lines.with_row_index("at").with_columns(title=title).filter(is_header)
    # The start of a row that is cut off does not count.
    last_line = lines.filter(RAW.str.contains(r"[^\s\d.,|]|\.\.\."))["line"].last()
    ends = [*headers["at"], lines.height][1:]
    for (at, line, raw, title_above), end in zip(headers.iter_rows(), ends, strict=True):
        # A log's times or a comment's marks stand before each line.
        margin = len(re.split(r"(?i)[ |]*(?:Time ?\(%\)|Start ?\()", raw)[0])
        header, own = raw[margin:], lines[at + 1 : end].with_columns(RAW.str.slice(margin))
        if re.search(f"(?i){_TRACE}", header):
            yield _trace(source, line, header, *_body(own))
        elif _times_kernels(names := _names(header), title_above):
            if (table := _summary(source, line, names, *_body(own))).frame.height:
                _check_summary(table, numbers, last_line)
                yield table
        else:
            source.notice("tables that do not time kernels were passed over", line, routine=True)


def _times_kernels(names: list[str], title: str | None) -> bool:
    """Other reports have these columns too."""
    header = Header(tuple(names))
    is_of_kernels = not title or bool(_OF_KERNELS.search(title))
    return is_of_kernels and header.has("Instances") and not header.has_any("Range", "Source", "Style")


def _read(source: Source) -> Batches:
    numbers = Numbers(source)
    tables = list(_tables(source, numbers))
    _notice_pooling(source, tables)
    if not tables and source.cut:
        raise source.cut
    yield from nsys.table_batches(source, tables, numbers)


def _recognises(source: Source) -> bool:
    if source.options.keys:
        return False
    likely = source.text.head_matching(r"(?i)Time ?\(%\)|CorrId")
    if likely.is_empty() or not as_shown(numbered(likely))["raw"].str.contains(_HEADER).any():
        return False
    # An export with tabs between its cells looks the same, but has no dashes under its header.
    return source.text.head_has("-{4,}") or not head_headers(source, "Total Time", "Duration")


NSYS_TEXT = Reader("nsys-text", "kernels", _recognises, _read)

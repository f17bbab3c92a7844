"""A user's own table: long, with `subject`, `metric` and `value`, or wide, as --key and --metric describe it."""

from collections.abc import Iterable

from warphouse.errors import InputError
from warphouse.parsing.source import Source
from warphouse.parsing.tables import Table
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.table.cases import Cases
from warphouse.readers.table.forms import Form, Layout, find_layout, tables
from warphouse.readers.table.headings import telling_headings
from warphouse.readers.table.proposal import why_unread

__all__ = ["TABLE", "why_unread"]


def _required_layout(source: Source) -> Layout:
    layout = find_layout(source)
    if layout is None or not layout.keys:
        raise source.error(why_unread(source, "a table needs the columns subject, metric and value"))
    return layout


def _read(source: Source) -> Batches:
    layout = _required_layout(source)
    try:
        parts: Iterable[Table] = (table.without_units(keep=layout.named) for table in tables(source, layout))
        headings = {}
        # A file with headings is one for people to read, and so a small one.
        if layout.form is not Form.TYPED and source.is_all_head:
            headings = telling_headings(source, layout, parts := list(parts))
        cases = Cases(source, layout, headings)
        for table in parts:
            yield from cases.read(table)
        yield from cases.finish()
    except InputError as error:
        if error.line and layout.counts_records:
            raise source.error(f"record {error.line:,}: {error.cause}") from error
        raise


TABLE = Reader(
    "table",
    "tables",
    lambda source: find_layout(source) is not None,
    _read,
    names_runs=lambda source: _required_layout(source).names_runs,
)

"""Tables of typed values: JSON, JSON lines and Parquet."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import polars as pl

from warphouse.parsing import limits
from warphouse.parsing.documents import json_text
from warphouse.parsing.grids import CellLimit, Grid, index_name
from warphouse.parsing.source import Source

JSON_START = r'[ \t]*(\{\s*"|\[\s*\{)'
# What pandas calls an index with no name in Parquet.
UNNAMED_INDEX = "__index_level_0__"
_DOCUMENT = re.compile(JSON_START)
_BETWEEN = re.compile(r"[\s,\ufeff\x1e]*")
_PIECE_OF_JSON = re.compile(r'^[{}\]"]|^\[\s*$|"\s*:|\}\s*$')
_ONE_LINE = re.compile(r'\{ *"[^\n]*(\n\{|\s*\Z)')


def is_parquet(source: Source) -> bool:
    return source.head.startswith(b"PAR1\x15")


def parquet_grid(source: Source) -> Grid:
    with source.unzipped() as path, path.open("rb") as file:
        try:
            frame = pl.read_parquet(file)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise source.error(f"the Parquet file is cut off or damaged: {str(error).splitlines()[0]}") from error
    columns = [text for column in frame for text in _texts(source, column)]
    return _grid([index_name(source, each) if each.name == UNNAMED_INDEX else each.name for each in columns], columns)


def _texts(source: Source, column: pl.Series) -> Iterator[pl.Series]:
    kind, name = column.dtype, column.name
    if isinstance(kind, pl.Struct):
        for member in column.struct.unnest():
            yield from _texts(source, member.alias(f"{name}.{member.name}"))
    elif isinstance(kind, pl.Duration):
        yield from _texts(source, column.dt.total_seconds(fractional=True).alias(f"{name} [s]"))
    elif isinstance(kind, pl.List | pl.Array) and not kind.inner.is_nested():
        yield ("[" + column.cast(pl.List(pl.String), strict=False).list.join(", ") + "]").alias(name)
    elif kind.is_nested() or kind == pl.Binary:
        yield pl.repeat(f"({kind.base_type()})", len(column), eager=True).alias(name)
    elif kind.is_numeric() and source.options.decimal_comma:
        yield column.cast(pl.String).str.replace(".", ",", literal=True)
    else:
        yield column.cast(pl.String)


def _grid(names: Sequence[str], columns: Sequence[pl.Series], lines: Sequence[int] | None = None) -> Grid:
    rows = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
    line = pl.int_range(1, pl.len() + 1) if lines is None else pl.Series(lines, dtype=pl.Int64)
    return Grid([name.strip() for name in names], rows.with_columns(line=line), counts_records=lines is None)


def json_grids(source: Source) -> list[Grid]:
    """Each table that the file may be taken for."""
    try:
        text = json_text(source)
        documents, lines, messages = _documents(source, text)
        grids = _grids(source, CellLimit(source, len(text)), documents, lines)
        return [replace(grid, messages=messages) for grid in grids if grid.names]
    except RecursionError as error:
        raise source.error("the JSON is nested too deep") from error
    except UnicodeError as error:
        raise source.error("the JSON spells half of a surrogate pair, which is no text") from error


def _documents(source: Source, text: str) -> tuple[list[Any], list[int], list[int]]:
    """The values that start lines, those lines, and the lines of other text. Numbers stay text, as they were written."""
    fraction = (lambda number: number.replace(".", ",")) if source.options.decimal_comma else str
    decoder = json.JSONDecoder(parse_float=fraction, parse_int=str, parse_constant=str, object_pairs_hook=_members)
    documents, lines, messages, at, counted, line = [], [], [], 0, 0, 1
    while (gap := _BETWEEN.match(text, at)) and (at := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if not _DOCUMENT.match(text, at):
            end = text.find("\n", at) + 1 or len(text)
            if text.startswith(("#", "//"), at) or not _PIECE_OF_JSON.search(text[at:end]):
                messages.append(line)
                at = end
                continue
        try:
            document, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            # A record of JSON lines that is cut off is noticed only on the next line.
            is_one_line = bool(_ONE_LINE.match(text, at))
            cause = f"the JSON is cut off or damaged: {error.msg.lower().removesuffix(' at')}"
            raise source.error(cause, line if is_one_line else error.lineno) from error
        except KeyError as error:
            raise source.error(f"an object in the JSON that starts here has {error} twice", line) from error
        if not isinstance(document, dict | list):
            raise source.error("the JSON is cut off or damaged: this is no whole record", line)
        documents.append(document)
        lines.append(line)
    return documents, lines, messages


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise KeyError(Counter(name for name, _ in pairs).most_common(1)[0][0])
    return members


def _grids(source: Source, limit: CellLimit, documents: list[Any], lines: list[int]) -> Iterator[Grid]:
    if any(isinstance(document, list) for document in documents):
        yield _of_records(
            source, limit, [*chain.from_iterable(each if isinstance(each, list) else [each] for each in documents)]
        )
    elif len(documents) == 1 and (grid := _of_pandas(source, limit, documents[0])):
        yield grid
    elif documents:
        for path in _paths_to_records(documents[0]):
            records = [
                record for each, line in zip(documents, lines, strict=True) for record in _at(source, each, path, line)
            ]
            others = [name for name in documents[0] if name != path[0]]
            yield replace(_of_records(source, limit, records), member=".".join(path), other_members=others)
        yield _of_records(source, limit, documents, lines)


def _paths_to_records(document: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for name, value in document.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield (name,)
        elif isinstance(value, dict):
            yield from ((name, *path) for path in _paths_to_records(value))


def _at(source: Source, value: Any, path: tuple[str, ...], line: int) -> list[Any]:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    if not isinstance(value, list):
        raise source.error(f"this object has no array '{'.'.join(path)}', as the first has", line)
    return value


def _of_pandas(source: Source, limit: CellLimit, document: dict[str, Any]) -> Grid | None:
    """The layouts of `to_json` besides records, and an object with an array for each column."""
    names, data, values = document.get("columns"), document.get("data"), list(document.values())
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        for number, row in enumerate(data, 1):
            if len(row) != len(names):
                raise source.error(f"record {number:,} has {len(row)} values for {len(names)} columns")
        columns = [(str(name), [row[at] for row in data]) for at, name in enumerate(names)]
        return _of_columns(source, limit, columns, document.get("index"))
    if isinstance(schema := document.get("schema"), dict) and isinstance(data, list) and "fields" in schema:
        grid = _of_records(source, limit, data)
        if schema.get("primaryKey") == ["index"] and grid.names[:1] == ["index"]:
            return replace(grid, names=[index_name(source, grid.rows["0"]), *grid.names[1:]])
        return grid
    if values and all(isinstance(value, list) and value and not isinstance(value[0], dict) for value in values):
        if len(set(map(len, values))) > 1:
            shortest = min(document, key=lambda name: len(document[name]))
            raise source.error(f"the array '{shortest}' is shorter than the others")
        return _of_columns(source, limit, list(document.items()))
    if values and all(isinstance(value, dict) for value in values) and not any(_paths_to_records(document)):
        inner = list(dict.fromkeys(chain.from_iterable(values)))
        # Row labels are told from column names by being numbers. Names for both are taken as a record for each name.
        if all(map(str.isdigit, inner)):
            limit.count(len(inner) * len(document))
            return _of_columns(
                source, limit, [(name, [*map(cells.get, inner)]) for name, cells in document.items()], inner
            )
        return _of_columns(source, limit, _columns(source, limit, values), list(document))
    return None


def _of_records(source: Source, limit: CellLimit, records: list[Any], lines: list[int] | None = None) -> Grid:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise source.error(f"record {number:,} is not an object, as the others are")
    return _of_columns(source, limit, _columns(source, limit, records), lines=lines)


def _columns(source: Source, limit: CellLimit, records: list[dict[str, Any]]) -> list[tuple[str, list[Any]]]:
    names = dict.fromkeys(chain.from_iterable(records))
    limit.count(len(names) * len(records))
    if len(names) > limits.COLUMNS:
        raise source.error(f"the records have {len(names):,} different members, which are too many for a table")
    return [(name, [record.get(name) for record in records]) for name in names]


def _of_columns(
    source: Source,
    limit: CellLimit,
    columns: list[tuple[str, list[Any]]],
    index: Any = None,
    lines: list[int] | None = None,
) -> Grid:
    texts = [text for name, values in columns for text in _flattened(source, limit, name, values)]
    if texts and isinstance(index, list) and len(index) == len(texts[0]):
        labels = pl.Series(list(map(_as_text, index)), dtype=pl.String)
        texts.insert(0, labels.alias(index_name(source, labels)))
    return _grid([text.name for text in texts], texts, lines if texts else None)


def _flattened(source: Source, limit: CellLimit, name: str, values: list[Any]) -> Iterator[pl.Series]:
    """The members of an inner object are columns, as `shape.m`."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dict}:
        for member, inner in _columns(source, limit, [value or {} for value in values]):
            yield from _flattened(source, limit, f"{name}.{member}", inner)
    else:
        yield pl.Series(name, values if kinds == {str} else list(map(_as_text, values)), pl.String)


def _as_text(value: Any) -> str | None:
    if isinstance(value, list):
        return f"[{', '.join(_as_text(each) or 'null' for each in value)}]"
    return value if value is None or isinstance(value, str) else json.dumps(value)

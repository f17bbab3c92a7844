"""A query, how people see its columns, and its fetched rows."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import polars as pl

_T = TypeVar("_T")
_PARAMETER = re.compile(r"\$([A-Za-z_]\w*)")


@dataclass(frozen=True)
class Column:
    """A column in a table for people."""

    name: str
    heading: str | None = None
    unit: str = ""
    unit_column: str | None = None
    # The column with the unabridged text, for outputs that can keep it at hand.
    full_column: str | None = None
    # Whether to leave the column out where no row has a value.
    optional: bool = False
    only_if_varied: bool = False
    # On a terminal, a column that groups rows heads each group, and long prose stands below its row.
    groups: bool = False
    below: bool = False
    # Whether it holds names of kernels or ranges, which can run to thousands of characters and are then shortened.
    is_name: bool = False

    @property
    def title(self) -> str:
        return self.name.replace("_", " ") if self.heading is None else self.heading


@dataclass(frozen=True)
class Query:
    """SQL with `$name` parameters. Tables for people have the `shown` columns; machine formats have all."""

    sql: str
    params: Mapping[str, Any] = field(default_factory=dict)
    shown: Sequence[Column] = ()
    # A user's statement may give no rows, or types that ours never do.
    is_users: bool = False
    # Whether a frame keeps DECIMAL and HUGEINT exact, as Parquet can, instead of giving floats and 64-bit integers.
    exact_types: bool = False
    # For a query on a temporary table: one that gives the same rows anywhere, to show to a person.
    equivalent: str = ""

    def used_params(self) -> dict[str, Any]:
        """DuckDB refuses parameters that the text does not name."""
        return {name: self.params[name] for name in _PARAMETER.findall(self.sql) if name in self.params}

    def limited(self, limit: int | None) -> "Query":
        return self if limit is None else replace(self, sql=f"{self.sql.rstrip()}\nLIMIT {max(int(limit), 0)}")

    def pasteable(self) -> str:
        """The query with its parameters written out, to show to a person."""
        from textwrap import dedent

        first, _, rest = (self.equivalent or self.sql).replace("\nLIMIT", " LIMIT").strip().partition("\n")
        text = f"{first}\n{dedent(rest)}".strip()
        return _PARAMETER.sub(lambda match: literal(self.params[match[1]]), text) + ";"


@dataclass
class Rows:
    names: list[str]
    values: list[tuple[Any, ...]]
    shown: Sequence[Column] = ()
    # The SQL type of each column, where the rows come from one of our queries.
    types: Sequence[str] = ()

    @classmethod
    def of(cls, lines: Sequence[Mapping[str, Any]], shown: Sequence[Column]) -> "Rows":
        """A table for people. A line may lack a column."""
        names = [column.name for column in shown]
        return cls(names, [tuple(map(line.get, names)) for line in lines], shown)

    def __len__(self) -> int:
        return len(self.values)

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.names, row, strict=True)) for row in self.values]

    def shown_as(self, lines: Sequence[Mapping[str, Any]], shown: Sequence[Column]) -> "Rows":
        """These rows, of which people see those lines. What a line gives otherwise than its row becomes a further column."""
        own, columns, added = self.records(), [], {}
        for column in shown:
            values = [line.get(column.name) for line in lines]
            if column.name in self.names and all(
                row[column.name] is value for row, value in zip(own, values, strict=True)
            ):
                columns.append(column)
                continue
            added[name := f"shown_{column.name}" if column.name in self.names else column.name] = values
            columns.append(replace(column, name=name, heading=column.title))
        return Rows(
            [*self.names, *added],
            [(*row, *more) for row, *more in zip(self.values, *added.values(), strict=True)],
            columns,
        )

    def frame(self) -> "pl.DataFrame":
        """For columns of plain types."""
        import polars as pl

        numbers = {"DOUBLE": pl.Float64, "BIGINT": pl.Int64, "INTEGER": pl.Int32}
        kinds = {"VARCHAR": pl.String, "BOOLEAN": pl.Boolean, "TIMESTAMP": pl.Datetime, **numbers}
        schema: dict[str, Any] = {name: kinds[kind] for name, kind in zip(self.names, self.types, strict=True)}
        return pl.DataFrame(self.values, schema, orient="row")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Code:
    """Lines to paste, which must stay as they are."""

    text: str
    language: str = ""


@dataclass(frozen=True)
class Folded:
    """What Markdown shows only after a click on the summary."""

    summary: str
    parts: "Document"


# Text for people: headings, paragraphs, tables and code.
Part = Heading | str | Rows | Code | Folded
Document = list[Part]


def grouped(items: Iterable[_T], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    groups: dict[Hashable, list[_T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def literal(value: object) -> str:
    """A SQL literal, for the few statements that take no parameters and for showing queries."""
    if value is None:
        return "NULL"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, bool | int | float):
        return str(value).lower()
    return "'" + str(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def where(*conditions: str | bool | None) -> str:
    """The conditions that are given, joined by AND. Write an optional one as `(value is not None) and "…"`."""
    return " AND ".join(condition for condition in conditions if isinstance(condition, str) and condition) or "true"


def stacked(column: str, queries: Mapping[str, Query]) -> Query:
    """One query for the rows of all these, with the name of each in a first column."""
    parts, params = [], dict[str, Any]()
    for place, (name, query) in enumerate(queries.items()):
        sql = _PARAMETER.sub(rf"$\1_{place}", query.sql)
        parts.append(f"SELECT $name_{place} AS {column}, * FROM ({sql})")
        params |= {f"{key}_{place}": value for key, value in {**query.used_params(), "name": name}.items()}
    return Query("\nUNION ALL\n".join(parts), params)


def listing(types: Mapping[str, str], rows: Sequence[Sequence[object]], shown: Sequence[Column] = ()) -> Query:
    """A query that gives rows which are at hand, with these names and SQL types for their columns."""
    columns = ", ".join(f"unnest(${name}::{kind}[]) AS {identifier(name)}" for name, kind in types.items())
    return Query(f"SELECT {columns}", {name: [row[at] for row in rows] for at, name in enumerate(types)}, shown)

"""The `---` lines before each public object in sql/, which become its comments.

They say first what the object is, then `column: meaning`. A line that is indented by two more spaces continues the one
before it, and `key: a, b` names the columns that tell rows apart. A column that is not described takes its description
from an earlier object in the same directory, or else from core/1_runs.sql. Before `ALTER TABLE` they describe only the
new columns.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from warphouse.results import identifier, literal
from warphouse.store import scripts
from warphouse.store.session import Session

_DOCUMENTED = re.compile(
    r"((?:^---.*\n)+)(?:CREATE|CREATE OR REPLACE|ALTER) (VIEW|MACRO|TABLE) (\w+)(\([^)]*\)\s+AS TABLE)?", re.M
)
_CONTINUATION = re.compile(r"\n--- {3,}")
_COLUMN_LINE = re.compile(r"([a-z][a-z0-9_]*): (.+)")


class Documented(NamedTuple):
    kind: str
    name: str
    summary: str
    meanings: dict[str, str]


def documented(script: Path) -> Iterator[Documented]:
    for block, kind, name, returns_table in _DOCUMENTED.findall(scripts.text(script)):
        lines = [line.removeprefix("---").strip() for line in _CONTINUATION.sub(" ", block).splitlines()]
        summary = " ".join(line for line in lines if not _COLUMN_LINE.fullmatch(line))
        meanings = {match[1]: match[2] for line in lines if (match := _COLUMN_LINE.fullmatch(line))}
        if key := meanings.pop("key", None):
            summary += f" Its key is {key.rstrip('.')}."
        yield Documented("MACRO TABLE" if returns_table else kind, name, summary, meanings)


def write(session: Session, sources: list[Path]) -> None:
    """Comment on what these scripts created in the database in use."""
    session.connection.execute("\n".join(_statements(session, sources)))


def _statements(session: Session, sources: list[Path]) -> Iterator[str]:
    columns = dict(
        session.all(
            """SELECT table_name, list(column_name) FROM duckdb_columns()
               WHERE database_name = current_database() AND schema_name = 'main' AND NOT internal
               GROUP BY ALL"""
        )
    )
    core = documented(scripts.SQL / "core" / "1_runs.sql")
    common = {column: meaning for each in core for column, meaning in each.meanings.items()}
    by_layer: dict[Path, dict[str, str]] = {}
    for script in sources:
        meanings = by_layer.setdefault(script.parent, dict(common))
        for kind, name, summary, own in documented(script):
            stored_as = session.renamed.stored_as(name)
            meanings.update(own)
            if kind.startswith("MACRO"):  # A macro's columns take no comments of their own.
                summary = "\n".join([summary, *(f"{column}: {meaning}" for column, meaning in own.items())])
            elif stored_as not in columns:  # A user has dropped this registry.
                continue
            if summary:
                yield f"COMMENT ON {kind} {stored_as} IS {literal(summary)};"
            described = columns.get(stored_as, []) if summary else [each for each in own if each in columns[stored_as]]
            for column in () if kind.startswith("MACRO") else described:
                yield f"COMMENT ON COLUMN {stored_as}.{identifier(column)} IS {literal(meanings.get(column))};"

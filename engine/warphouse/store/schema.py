"""The files under sql/: running migrations, and creating views and macros with their comments.

A public object is preceded by `---` lines: first what it is, then `column: meaning` lines. A column that is not
described there takes its description from an earlier object in the same directory, or else from core/1_runs.sql.
"""

import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from warphouse import settings
from warphouse.families import FAMILIES
from warphouse.results import identifier, literal
from warphouse.store.session import Session

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries sql/ inside the package; a checkout keeps it at the top.
SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parents[1] / "sql"

# Later directories build on earlier ones.
LAYERS = ("core", *(family.name for family in FAMILIES if not family.shares), "cases", "compare")

# What the scripts leave open as {{name}}.
_FILLED_IN = {
    "margin": literal(settings.MARGIN),
    "alpha": literal(settings.ALPHA),
    # A test of families_ that is constant lets DuckDB drop a whole branch.
    "cases_of_each_family": "\nUNION ALL BY NAME ".join(
        f"FROM {family.cases}(runs_) WHERE _among('{family.name}', families_)" for family in FAMILIES if family.cases
    ),
}

_DOCUMENTED = re.compile(r"((?:^---.*\n)+)CREATE (?:OR REPLACE )?(VIEW|MACRO|TABLE) (\w+)(\([^)]*\) AS TABLE)?", re.M)
_CONTINUATION = re.compile(r"\n--- {3,}")
_COLUMN_LINE = re.compile(r"([a-z][a-z0-9_]*): (.+)")


@cache
def migrations() -> list[Path]:
    return sorted((SQL / "migrations").glob("*.sql"))


def current_version() -> int:
    return len(migrations())


def upgrade(session: Session, version: int) -> None:
    """Bring the database in use from `version` (0 for an empty one) to the current format."""
    _migrate(session, version)
    _define(session)


@contextmanager
def created_meanwhile(session: Session) -> Iterator[None]:
    """Fill a new file that nobody else sees yet. Its views are made on another core, and `require` waits for them."""
    with session.transaction():
        _migrate(session, 0)

    def define() -> None:
        with session.sibling() as other, other.transaction():
            _define(other)

    with ThreadPoolExecutor(1) as pool:
        session.coming_views = defining = pool.submit(define)
        yield
        defining.result()


def _migrate(session: Session, version: int) -> None:
    for script in migrations()[version:]:
        session.connection.execute(_text(script))
    session.run("UPDATE _format SET version = $version", version=current_version())
    session.connection.execute("\n".join(_comments(session, migrations())))


def _define(session: Session) -> None:
    for script in _definitions(LAYERS):
        session.connection.execute(_text(script))
    session.connection.execute("\n".join(_comments(session, _definitions(LAYERS))))


def create_scratch(session: Session) -> None:
    """Every table, but no comments, and views only as `require` asks for them: creating all takes a second."""
    session.missing_layers = list(LAYERS)
    for script in migrations():
        session.connection.execute(_text(script))
    require(session, "core")


def require(session: Session, *families: str) -> None:
    """Make sure that the views of these families exist."""
    if session.coming_views:
        session.coming_views.result()
        session.coming_views = None
        session.run("COMMIT; BEGIN")  # A transaction does not see what was made after its start.
    wanted = set(families)
    for family in reversed(FAMILIES):
        if family.name in wanted:
            wanted.update([family.home, *family.builds_on])
    if wanted & {"cases", "compare"}:  # These span every family.
        wanted.update(LAYERS[:-1])
    for script in _definitions(wanted.intersection(session.missing_layers)):
        session.connection.execute(_unbound(_text(script)))
    session.missing_layers = [layer for layer in session.missing_layers if layer not in wanted]


def _unbound(script: str) -> str:
    """Checking a view against those below it costs far more than creating it, and its first use checks it anyway."""
    return re.sub(r"^(CREATE OR REPLACE VIEW \w+) AS", r"\1 WITH (defer_binding) AS", script, flags=re.M)


def data_tables(session: Session) -> list[str]:
    """The tables that hold what readers gave, each keyed by `file_id`."""
    return session.column("""
        SELECT table_name FROM duckdb_columns() JOIN duckdb_tables() USING (database_name, schema_name, table_name)
        WHERE database_name = current_database() AND schema_name = 'main' AND starts_with(table_name, '_')
          AND column_index = 1 AND column_name = 'file_id'
        ORDER BY table_name""")


def registry_table(session: Session, database: str, name: str) -> str:
    """The name under which an attached database stores this registry."""
    renamed = session.value(
        """SELECT table_name FROM system.main.duckdb_tables()
           WHERE database_name = $database AND schema_name = 'main' AND table_name = $renamed""",
        database=database,
        renamed=f"warphouse_{name}",
    )
    return str(renamed or name)


@cache
def own_objects() -> set[str]:
    """The name of everything that warphouse creates."""
    creation = re.compile(r"^CREATE (?:OR REPLACE )?(?:VIEW|MACRO|TABLE) (\w+)", re.M)
    return {name for script in [*migrations(), *_definitions(LAYERS)] for name in creation.findall(_text(script))}


def _definitions(layers: Collection[str]) -> list[Path]:
    return [script for layer in LAYERS if layer in layers for script in sorted((SQL / layer).glob("*.sql"))]


@cache
def _text(script: Path) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda gap: _FILLED_IN[gap[1]], script.read_text(encoding="utf-8"))


def _comments(session: Session, scripts: list[Path]) -> Iterator[str]:
    columns = dict(
        session.all("""
            SELECT table_name, list(column_name) FROM duckdb_columns()
            WHERE database_name = current_database() AND schema_name = 'main' AND NOT internal GROUP BY ALL""")
    )
    common = {name: text for _, _, _, own in _documented(SQL / "core" / "1_runs.sql") for name, text in own.items()}
    by_layer: dict[Path, dict[str, str]] = {}
    for script in scripts:
        meanings = by_layer.setdefault(script.parent, dict(common))
        for kind, name, summary, own in _documented(script):
            meanings.update(own)
            if kind.startswith("MACRO"):  # A macro's columns take no comments of their own.
                summary = "\n".join([summary, *(f"{column}: {meaning}" for column, meaning in own.items())])
            yield f"COMMENT ON {kind} {name} IS {literal(summary)};"
            for column in columns.get(name, ()):
                yield f"COMMENT ON COLUMN {name}.{identifier(column)} IS {literal(meanings.get(column))};"


def _documented(script: Path) -> Iterator[tuple[str, str, str, dict[str, str]]]:
    for block, kind, name, returns_table in _DOCUMENTED.findall(_text(script)):
        lines = [line.removeprefix("---").strip() for line in _CONTINUATION.sub(" ", block).splitlines()]
        summary = " ".join(line for line in lines if not _COLUMN_LINE.fullmatch(line))
        meanings = {match[1]: match[2] for line in lines if (match := _COLUMN_LINE.fullmatch(line))}
        if key := meanings.pop("key", None):
            summary += f" Its key is {key.rstrip('.')}."
        yield "MACRO TABLE" if returns_table else kind, name, summary, meanings

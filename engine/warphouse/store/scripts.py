"""The files under sql/, and what each creates."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from warphouse import settings
from warphouse.families import FAMILIES, Family
from warphouse.results import literal

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries sql/ inside the package; a checkout keeps it at the top.
SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parents[1] / "sql"

# Later directories build on earlier ones.
LAYERS = (
    "core",
    *(family.name for family in FAMILIES if not family.shares),
    "cases",
    "compare",
    "diagnosis",
    "variants",
    "history",
)


def cases_of(families: Iterable[Family]) -> str:
    """The SQL for these families' cases. A test of families_ that is constant lets DuckDB drop a whole branch."""
    return "".join(
        f"\nUNION ALL BY NAME FROM {family.cases}(runs_) WHERE _among('{family.name}', families_)"
        for family in families
        if family.cases
    )


# What the scripts leave open as {{name}}.
_FILLED_IN = {
    "margin": literal(settings.MARGIN),
    "drift_runs": literal(settings.DRIFT_RUNS),
    "alpha": literal(settings.ALPHA),
    "cases_of_each_family": cases_of(FAMILIES),
}

_CREATION = re.compile(r"^CREATE (?:OR REPLACE )?(VIEW|MACRO|TABLE) (\w+)", re.M)


@cache
def migrations() -> list[Path]:
    return sorted((SQL / "migrations").glob("*.sql"))


def definitions() -> list[Path]:
    """The scripts of views and macros, each after those that it builds on."""
    return [script for layer in LAYERS for script in sorted((SQL / layer).glob("*.sql"))]


@cache
def text(script: Path) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda gap: _FILLED_IN[gap[1]], script.read_text(encoding="utf-8"))


def views_digest() -> str:
    """The version of the installed views and macros."""
    return hashlib.sha256("".join(map(text, definitions())).encode()).hexdigest()


def created_by(scripts: Iterable[Path]) -> dict[str, str]:
    """Each name with its kind: table, view or macro."""
    return {name: kind.lower() for script in scripts for kind, name in _CREATION.findall(text(script))}


def installed_objects() -> dict[str, str]:
    return created_by([*migrations(), *definitions()])


@cache
def statements() -> dict[str, str]:
    """The statement that creates each view and macro."""
    code = re.sub(r"^ *--.*\n", "", "".join(map(text, definitions())), flags=re.M)
    return {found[1]: found[0] for found in re.finditer(r"^CREATE OR REPLACE \w+ (\w+).*?;$", code, re.M | re.S)}

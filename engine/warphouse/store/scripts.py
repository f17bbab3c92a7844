"""The files under sql/, and what each creates."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache, reduce
from pathlib import Path

from warphouse import masking, settings
from warphouse.families import FAMILIES
from warphouse.results import literal
from warphouse.store.renaming import object_names

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries sql/ inside the package; a checkout keeps it at the top.
SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parents[1] / "sql"

# Later directories build on earlier ones.
LAYERS = (
    "core",
    *dict.fromkeys(family.home for family in FAMILIES),
    "advice",
    "runs",
    "compare",
    "diagnosis",
    "variants",
    "history",
    "backtest",
)

_CONSTANTS = SQL / "compare" / "constants.toml"
# What the scripts leave open as {{name}}, besides the constants.
_DEFAULTS = {
    "margin": literal(settings.MARGIN),
    "alpha": literal(settings.ALPHA),
    "cases_of_each_family": " UNION ALL ".join(f"FROM {family.cases}" for family in FAMILIES if family.cases),
    "masking_hint": literal(masking.HINT),
    "masked_text": reduce(
        lambda text, rule: f"regexp_replace({text}, {literal(rule[0])}, {literal(rule[1])}, 'g')",
        masking.PATTERNS,
        "text_",
    ),
}
_CREATION = r"^CREATE (?:OR REPLACE )?(VIEW|MACRO|TABLE) (?:IF NOT EXISTS )?(\w+)"


@cache
def migrations() -> list[Path]:
    return sorted((SQL / "migrations").glob("*.sql"))


@cache
def definitions() -> list[Path]:
    """The scripts of views, macros and derived tables, each after those that it builds on."""
    return [script for layer in LAYERS for script in sorted((SQL / layer).glob("*.sql"))]


def sources() -> list[Path]:
    return [*definitions(), _CONSTANTS]


@cache
def text(script: Path) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda gap: _filled_in()[gap[1]], _written(script))


def constant(name: str) -> float:
    """One of the comparison's."""
    return float(_filled_in()[name])


def digest(files: Iterable[Path]) -> str:
    return hashlib.sha256("".join([*_DEFAULTS.values(), *map(_written, files)]).encode()).hexdigest()


def views_digest() -> str:
    """The version of the installed views, macros and derived tables."""
    return digest(sources())


def created_by(scripts: Iterable[Path]) -> dict[str, str]:
    """Each name with its kind: table, view or macro."""
    return {name: kind.lower() for script in scripts for kind, name in re.findall(_CREATION, _written(script), re.M)}


def installed_objects() -> dict[str, str]:
    return created_by([*migrations(), *definitions()])


@cache
def statements() -> dict[str, str]:
    """The statement that creates each view, macro and derived table."""
    code = re.sub(r"^ *--.*\n", "", "".join(map(text, definitions())), flags=re.M)
    return {found[2]: found[0] for found in re.finditer(f"{_CREATION}.*?;$", code, re.M | re.S)}


def built_on(name: str) -> dict[str, str]:
    """The statement of this object, and of each that it names, however indirectly. A migration's table has none."""
    found, waiting, known = {}, [name], statements().keys() | created_by(migrations())
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name] = statements().get(name, "")
            waiting += sorted(known & object_names(found[name]))
    return found


@cache
def _written(script: Path) -> str:
    return script.read_text(encoding="utf-8")


@cache
def _filled_in() -> dict[str, str]:
    import tomllib

    return _DEFAULTS | {name: literal(value) for name, value in tomllib.loads(_written(_CONSTANTS)).items()}

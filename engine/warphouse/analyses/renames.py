"""Refusing renames that cannot be used, or that would pool two subjects of one run."""

import re
from collections.abc import Sequence

import duckdb

from warphouse.errors import UsageError
from warphouse.store.session import Session

_COLLISIONS = """
    SELECT run, min(subject), max(subject), _renamed(subject, $renames) AS name
    FROM _matched_parts($runs::VARCHAR[], $families, NULL) WHERE mix IS NULL
    GROUP BY run, family, name HAVING min(subject) < max(subject) ORDER BY ALL LIMIT 1"""


def check_renames(session: Session, renames: Sequence[str], runs: list[str] | None, families: Sequence[str]) -> None:
    """`runs` is None for all."""
    if not renames:
        return
    check_patterns(session, renames)
    for run, one, other, name in session.all(_COLLISIONS, renames=list(renames), runs=runs, families=list(families)):
        raise UsageError(
            f"the renames make '{one}' and '{other}' of the run '{run}' both '{name}', which would pool them. "
            "Narrow the pattern."
        )


def check_patterns(session: Session, renames: Sequence[str]) -> None:
    for rule in renames:
        if not (match := re.match(r"((?:\\.|[^\\=])+)=(.*)", rule)):
            raise UsageError(f"--rename takes REGEX=REPLACEMENT, not '{rule}'. Write an = in the REGEX as \\=.")
        try:
            session.run("SELECT regexp_replace('', $pattern, $to)", pattern=match[1], to=match[2].replace("\\=", "="))
        except (duckdb.InvalidInputException, duckdb.BinderException) as error:
            raise UsageError(f"--rename '{rule}' cannot be used: {str(error).partition(': ')[2]}") from error

"""Names for the shell to complete."""

import re
from collections.abc import Iterable
from contextlib import suppress

import typer

from warphouse.errors import WarphouseError
from warphouse.families import FIGURES
from warphouse.options import warehouse_path


def _matching(names: Iterable[str], incomplete: str) -> list[str]:
    # Shells paste completions into the command line as they are.
    return [name for name in names if name.startswith(incomplete) and re.fullmatch(r"[\w.@%+=:,/-]+", name)]


def runs(context: typer.Context, incomplete: str) -> list[str]:
    from warphouse.store import runs as stored
    from warphouse.store.file import WarehouseFile

    with suppress(WarphouseError), WarehouseFile(warehouse_path(context.params.get("db")), 0).reading() as session:
        return _matching(stored.names(session), incomplete)
    return []


def views(incomplete: str) -> list[str]:
    from warphouse.store.schema import own_objects

    return _matching(sorted(name for name in own_objects() if not name.startswith("_")), incomplete)


def figures(incomplete: str) -> list[str]:
    return _matching((figure.name for figure in FIGURES), incomplete)


def power_tables(incomplete: str) -> list[str]:
    from warphouse.analyses.power import TABLES

    return _matching(TABLES, incomplete)

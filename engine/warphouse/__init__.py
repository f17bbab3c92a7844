"""A warehouse for GPU performance results. Start with `warphouse.connect`."""

from typing import TYPE_CHECKING

from warphouse.errors import CommandError, InputError, QueryError, UsageError, WarehouseError, WarphouseError
from warphouse.options import TextLayout

if TYPE_CHECKING:
    from warphouse.api import Comparison, Warehouse, connect

__all__ = [
    "CommandError",
    "Comparison",
    "InputError",
    "QueryError",
    "TextLayout",
    "UsageError",
    "Warehouse",
    "WarehouseError",
    "WarphouseError",
    "connect",
]


def __getattr__(name: str) -> object:
    # DuckDB takes longer to import than `warphouse --help` may take in all.
    if name in __all__:
        from warphouse import api

        return getattr(api, name)
    raise AttributeError(f"module 'warphouse' has no attribute {name!r}")

"""Rows as people read them: the chosen columns, with units scaled."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

from warphouse.render.text import shortened_apart, visible
from warphouse.results import Rows
from warphouse.units import quantity

_NUMBER = float | int | Decimal
_LONGEST_NAME = 60


@dataclass(frozen=True)
class ShownColumn:
    heading: str
    is_numeric: bool
    texts: list[str]
    full_texts: list[str] | None
    groups: bool = False
    below: bool = False
    # Its name among the rows' columns, where it was chosen from them.
    name: str = ""

    @cached_property
    def widest(self) -> int:
        """In the cells of a terminal."""
        from rich.cells import cell_len

        return max((len(text) if text.isascii() else cell_len(text) for text in self.texts), default=0)


def shown_columns(rows: Rows) -> list[ShownColumn]:
    def values_of(name: str) -> list[Any]:
        position = rows.names.index(name)
        return [row[position] for row in rows.values]

    if not rows.shown:
        # Positions, because a user's query may repeat a name.
        columns = [(name, [row[position] for row in rows.values]) for position, name in enumerate(rows.names)]
        return [_shown(name, values, [plain(value) for value in values], None) for name, values in columns]
    shown = []
    for column in rows.shown:
        values = values_of(column.name)
        if column.optional and all(value in (None, "", {}, []) for value in values):
            continue
        if column.only_if_varied and len(set(values)) < 2:
            continue
        units = values_of(column.unit_column) if column.unit_column else [column.unit] * len(values)
        texts = [_with_unit(value, unit) for value, unit in zip(values, units, strict=True)]
        full = [plain(value) for value in values_of(column.full_column)] if column.full_column else None
        if column.is_name:
            texts, full = shortened_apart(texts, _LONGEST_NAME), full or texts
        plainly = _shown(column.title, values, texts, full)
        shown.append(replace(plainly, groups=column.groups, below=column.below, name=column.name))
    return shown


def plain(value: Any) -> str:
    """A value with no known unit."""
    if isinstance(value, str):
        return visible(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds" if value.microsecond % 1000 or not value.microsecond else "milliseconds")
    if isinstance(value, dict):
        return ", ".join(f"{plain(key)}={plain(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(plain, value))
    return visible(str(value))


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBER) and not isinstance(value, bool)


def _with_unit(value: Any, unit: str | None) -> str:
    if unit == "×" and isinstance(value, list):
        return "×".join(map(str, value))
    return visible(quantity(float(value), unit or "")) if _is_number(value) else plain(value)


def _shown(heading: str, values: list[Any], texts: list[str], full: list[str] | None) -> ShownColumn:
    return ShownColumn(visible(heading), any(map(_is_number, values)), texts, full)

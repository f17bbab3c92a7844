"""Axes that people can read: scaled units, logarithmic ticks and labels that fit."""

import math
from collections.abc import Iterable
from typing import Any

import altair as alt
import polars as pl

from warphouse.render.text import shortened, visible
from warphouse.units import readable_scale


def scaled(rows: pl.DataFrame, unit: str, **columns: str) -> tuple[pl.DataFrame, str]:
    """`rows` with these columns in the one multiple of `unit` that suits them, and that multiple's symbol."""
    largest = rows.select(pl.max_horizontal(pl.col(list(columns.values())).abs().max())).item()
    divisor, symbol = readable_scale(largest or 0, unit)
    return rows.with_columns(**{new: pl.col(old) / divisor for new, old in columns.items()}), symbol


def axis_title(name: str, unit: str | None) -> str:
    return visible(f"{name} ({unit})" if unit else name)


def labels(names: pl.Series, most: int = 52) -> pl.Series:
    """Shortened names, numbered where shortening made two alike."""
    short: dict[str, str] = {}
    used: dict[str, int] = {}
    for name in names.unique(maintain_order=True):
        label = shortened(name, most)
        used[label] = used.get(label, 0) + 1
        short[name] = label if used[label] == 1 else f"{label} #{used[label]}"
    return names.replace_strict(short, return_dtype=pl.String)


def log_axis(low: float, high: float) -> dict[str, Any]:
    """The scale and axis of a logarithmic channel, with round ticks."""
    decades = math.log10(high / low)
    steps = (1,) if decades > 3.2 else (1, 2, 5)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [float(f"{step}e{power}") for power in powers for step in steps]
    return {
        "scale": alt.Scale(type="log", domain=[low, high], nice=False),
        "axis": alt.Axis(
            values=[tick for tick in ticks if low <= tick <= high], format=",~r" if 1e-4 < low < high < 1e7 else "~s"
        ),
    }


def spans_a_decade(values: Iterable[float]) -> bool:
    known = [value for value in values if value is not None]
    return bool(known) and min(known) > 0 and max(known) >= 10 * min(known)


def fitting_axis(values: Iterable[float], *, zero: bool = False) -> dict[str, Any]:
    """Logarithmic where the values span a factor of ten."""
    known = [value for value in values if value is not None]
    if spans_a_decade(known):
        return log_axis(min(known) / 1.25, max(known) * 1.25)
    return {"scale": alt.Scale(zero=zero, padding=0 if zero else 12), "axis": alt.Axis(tickCount=6)}

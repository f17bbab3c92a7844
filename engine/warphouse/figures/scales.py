"""Axes that people can read: scaled units, logarithmic ticks and labels that fit."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, groupby, pairwise

import altair as alt
import polars as pl

from warphouse.figures.design import Axis
from warphouse.render.text import visible
from warphouse.units import readable_scale

# What a label keeps or drops as one: letters, the whole of a number that follows them, and punctuation after that.
_PIECE = re.compile(r"(?=.)[^\W\d_]{0,12}(?:=?[A-Z]?\d{1,20}(?:(?:[.,^]|e[-+]?)\d+){0,3})?[\W_]{0,3}", re.DOTALL)


def scaled(rows: pl.DataFrame, unit: str, **columns: str) -> tuple[pl.DataFrame, str]:
    """`rows` with these columns in the one multiple of `unit` that suits them, and that multiple's symbol."""
    largest = rows.select(pl.max_horizontal(pl.col(list(columns.values())).abs().max())).item()
    divisor, symbol = readable_scale(largest or 0, unit)
    return rows.with_columns(**{new: pl.col(old) / divisor for new, old in columns.items()}), symbol


def axis_title(name: str, unit: str | None) -> str:
    return visible(f"{name} ({unit})" if unit else name)


def labels(names: pl.Series, most: int = 52) -> pl.Series:
    """Shortened names that keep what tells them apart, numbered where shortening still made two alike."""
    pieces = {name: _PIECE.findall(name) for name in names.unique(maintain_order=True)}
    starts = Counter(start for own in pieces.values() for start in accumulate(own, initial=""))
    places = Counter((own[0], place, piece) for own in pieces.values() for place, piece in enumerate(own))
    short: dict[str, str] = {}
    used = Counter[str]()
    for name, own in pieces.items():
        # At a fork this name parts from others. A piece varies if names that start alike do not all have it there.
        forks = [starts[longer] < starts[start] for start, longer in pairwise(accumulate(own, initial=""))]
        varies = [places[own[0], place, piece] < starts[own[0]] for place, piece in enumerate(own)]
        label = name if len(name) <= most else _shortened(own, forks, varies, most)
        used[label] += 1
        short[name] = label if used[label] == 1 else f"{label} #{used[label]}"
    return names.replace_strict(short, return_dtype=pl.String)


def _shortened(pieces: list[str], forks: list[bool], varies: list[bool], most: int) -> str:
    """The first piece, the forks, the numbers (first those that vary) and then the two ends, as far as they fit."""

    def worth(place: int) -> tuple[float, ...]:
        is_number = any(map(str.isdigit, pieces[place]))
        return place == 0, forks[place], is_number and varies[place], is_number, abs(place - 0.55 * len(pieces))

    kept, label = set[int](), "…"
    for place in sorted(range(len(pieces)), key=worth, reverse=True):
        kept.add(place)
        stretches = groupby(range(len(pieces)), kept.__contains__)
        longer = "".join("".join(pieces[at] for at in own) if is_kept else "…" for is_kept, own in stretches)
        if len(longer) > most:
            break
        label = longer
    return label


def log_axis(title: str, low: float, high: float) -> Axis:
    """With round ticks."""
    decades = math.log10(high / low)
    steps = (1,) if decades > 3.2 else (1, 2, 5)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [float(f"{step}e{power}") for power in powers for step in steps]
    written = ",~r" if 1e-4 < low < high < 1e7 else "~s"
    return Axis(
        title,
        alt.Scale(type="log", domain=[low, high], nice=False),
        alt.Axis(values=[tick for tick in ticks if low <= tick <= high], format=written),
    )


def fitting_axis(title: str, values: Iterable[float], *, zero: bool = False) -> Axis:
    """Logarithmic where the values span a factor of ten."""
    known = [value for value in values if value is not None]
    if known and min(known) > 0 and max(known) >= 10 * min(known):
        return log_axis(title, min(known) / 1.25, max(known) * 1.25)
    return Axis(title, alt.Scale(zero=zero, padding=0 if zero else 12), alt.Axis(tickCount=6))


def bar_floor(axis: Axis) -> float:
    """Zero, which a logarithmic axis lacks, or else that axis's low end."""
    return float(axis.scale["domain"][0]) if axis.scale["type"] == "log" else 0

"""Header lines: their separator and column names, however they were typed."""

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from warphouse.parsing import limits
from warphouse.parsing.source import Source

SEPARATORS = ",;\t|"


@lru_cache(maxsize=2 * limits.COLUMNS)
def key(name: str) -> str:
    """A column name without what varies between typists: letter case, and spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]+", " ", name.strip("\ufeff")).strip().casefold()


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    separator: str = ","
    quoted: bool = False
    # Only `without_units` fills these.
    units: tuple[str, ...] = ()

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(map(key, self.names))

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.keys):
            positions.setdefault(name, []).append(position)
        return positions

    def position(self, *aliases: str) -> int | None:
        """Where the first alias that is present stands."""
        return next((self._positions[key(alias)][0] for alias in aliases if key(alias) in self._positions), None)

    def has(self, *names: str) -> bool:
        return all(key(name) in self._positions for name in names)

    def count(self, name: str) -> int:
        return len(self._positions.get(key(name), ()))

    def has_any(self, *names: str) -> bool:
        return self.position(*names) is not None

    def without_units(self, keep: Collection[str] = ()) -> "Header":
        """The names with their units set aside, except those to `keep` as they are."""
        kept = set(map(key, keep))
        names, units = zip(*((name, "") if key(name) in kept else split_unit(name) for name in self.names), strict=True)
        return replace(self, names=names, units=units)

    def has_measures(self, *names: str) -> bool:
        """As `has`, where a column may also have a unit."""
        return self.count_measures(*names) == len(names)

    def count_measures(self, *names: str) -> int:
        return sum(map(self.without_units(names).has, names))

    def unit(self, name: str) -> str:
        return "" if (position := self.position(name)) is None else self.units[position]


def marker_pattern(markers: tuple[str, ...]) -> str:
    """A regular expression for lines that may hold one of these column names."""
    return "(?i)" + "|".join(r"[\s_-]+".join(map(escaped, key(marker).split())) for marker in markers)


def escaped(text: str) -> str:
    return re.sub(r"([\\.+*?()|\[\]{}^$#&~-])", r"\\\1", text)


def split_unit(name: str) -> tuple[str, str]:
    """`time [ms]` or `time (ms)` as the name and the unit, which is empty where there is none."""
    match = re.fullmatch(r"(.*\S)\s*+(?:\[([^\[\]]*+)\]|\(([^()]*+)\))", name.strip())
    return (match[1], (match[2] or match[3] or "").strip()) if match else (name.strip(), "")


@lru_cache(maxsize=64)
def parse_header(line: str, markers: tuple[str, ...]) -> Header | None:
    """The line as a header, if some separator makes one of `markers` a column, with or without a unit."""
    # A Markdown table is prose, not input.
    if line.lstrip().startswith("|"):
        return None
    wanted = set(map(key, markers))
    for separator in sorted((each for each in SEPARATORS if each in line), key=line.count, reverse=True):
        names = split_cells(line.lstrip("\ufeff"), separator)[: limits.COLUMNS + 1]
        while names and not names[-1]:
            names.pop()
        if len(names) > 1 and any(key(name) in wanted or key(split_unit(name[:200])[0]) in wanted for name in names):
            return Header(tuple(names), separator, line.lstrip("\ufeff").startswith('"'))
    return None


def split_cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:
        return []


def head_headers(source: Source, *markers: str) -> list[Header]:
    """The headers near the start of a file that have one of these columns."""
    candidates = source.text.head_matching(marker_pattern(markers)).unique(maintain_order=True).head(200)
    return [header for line in candidates if (header := parse_header(line, markers))]

"""Units: from what tools print to base units, and from base units to what people read."""

import math
import re
from fractions import Fraction
from functools import cache
from typing import NamedTuple


class Unit(NamedTuple):
    """A base unit, and how many of it make one of the unit that was written."""

    name: str
    scale: Fraction = Fraction(1)

    def convert(self, value: float) -> float:
        # Dividing by 1e6 rounds once; multiplying by 1e-6 rounds twice.
        return value * self.scale.numerator / self.scale.denominator


_SMALL = {"n": 10**9, "nano": 10**9, "u": 10**6, "µ": 10**6, "μ": 10**6, "micro": 10**6, "m": 1000, "milli": 1000}
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5}
_WORDS = {
    **dict.fromkeys(("%", "pct", "percent"), Unit("%")),
    **dict.fromkeys(("min", "minute", "minutes"), Unit("s", Fraction(60))),
    **dict.fromkeys(("h", "hour", "hours"), Unit("s", Fraction(3600))),
    **dict.fromkeys(("watt", "watts"), Unit("W")),
    **dict.fromkeys(("joule", "joules"), Unit("J")),
    "wh": Unit("J", Fraction(3600)),
    "kwh": Unit("J", Fraction(3_600_000)),
}
_ENERGY_PREFIXES = {"": Fraction(1), "k": Fraction(1000), "K": Fraction(1000), "M": Fraction(10**6)}


@cache
def base_unit(written: str, binary_plurals: bool = False) -> Unit:
    """The base unit of `written`. Unknown units stay as they are. With `binary_plurals`, a `Kbytes` is 1024 byte."""
    above, slash, below = (part.strip() for part in re.sub(r"Bps$", "B/s", written.strip()).partition("/"))
    top = _simple_unit(above, binary_plurals)
    if not slash:
        return top
    bottom = _simple_unit(below, binary_plurals)
    name = f"{top.name}/{bottom.name}"
    return Unit("Hz" if name in ("cycle/s", "cycles/s") else name, top.scale / bottom.scale)


def _simple_unit(written: str, binary_plurals: bool) -> Unit:
    lower = written.lower()
    if lower in _WORDS:
        return _WORDS[lower]
    if match := re.fullmatch(r"(n|nano|u|µ|μ|micro|m|milli)?(?:s|secs?|seconds?)", lower):
        return Unit("s", Fraction(1, _SMALL.get(match[1], 1)))
    if match := re.fullmatch(r"([kmgt]?)hz", lower):
        return Unit("Hz", Fraction(1000 ** _POWERS[match[1]]))
    # A lone small b may be bits, so it is no byte.
    if (match := re.fullmatch(r"([kmgtp]?)(i?)(b|bytes?)", lower)) and not written.endswith("b"):
        binary = match[2] or (binary_plurals and match[3] == "bytes")
        return Unit("byte", Fraction((1024 if binary else 1000) ** _POWERS[match[1]]))
    if match := re.fullmatch(r"([kKMmuµμn]?)([WJwj])", written):
        return Unit(match[2].upper(), _ENERGY_PREFIXES.get(match[1]) or Fraction(1, _SMALL[match[1]]))
    return Unit(written)


def direction(unit: str) -> str | None:
    """Whether `lower` or `higher` is better for a base unit, where the unit tells."""
    if unit.partition("/")[0] in ("s", "J") or unit in ("byte", "W"):
        return "lower"
    return "higher" if unit.endswith("/s") or unit.lower() in ("hz", "fps") or unit.lower().endswith("flops") else None


_THOUSANDS = ("", "k", "M", "G", "T", "P")
SCALES = {
    "s": ((1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1.0, "s")),
    "J": ((1e-6, "µJ"), (1e-3, "mJ"), (1.0, "J"), (1e3, "kJ"), (1e6, "MJ")),
    "FLOP": tuple((1000.0**power, f"{prefix}FLOP") for power, prefix in enumerate(_THOUSANDS)),
    **{
        unit: tuple((1000.0**power, prefix + symbol) for power, prefix in enumerate(_THOUSANDS))
        for unit, symbol in {"byte": "B", "byte/s": "B/s", "Hz": "Hz", "FLOP/s": "FLOP/s", "item/s": "item/s"}.items()
    },
}


def readable_scale(size: float, unit: str) -> tuple[float, str]:
    """The divisor and symbol under which a value of this size reads best."""
    if unit not in SCALES or not size:
        return 1.0, unit
    fitting = [step for step in SCALES[unit] if abs(size) >= step[0] * 0.99995]
    return fitting[-1] if fitting else SCALES[unit][0]


def number(value: float) -> str:
    """Whole numbers in full; others to four significant digits."""
    if not math.isfinite(value):
        return str(value)
    if 1000 <= abs(value) < 1e15 or (abs(value) < 1000 and value == int(value)):
        return f"{value:,.0f}"
    short = f"{value:.4g}"
    # The last bits of a sum depend on its order, and must not decide how it is written.
    return short if abs(float(short) - value) <= 1e-12 * abs(value) else f"{value:#.4g}".rstrip(".")


def quantity(value: float, unit: str = "") -> str:
    """A value in a base unit as people write it. `fraction` and `change` (a ratio) print as percentages."""
    if unit == "fraction":
        return "<0.1%" if 0 < value < 0.0005 else f"{value:.1%}"
    if unit == "change":
        return "from 0" if math.isinf(value) else f"{value - 1:+,.2%}"
    if unit == "signed s":
        return ("+" if value > 0 else "") + quantity(value, "s")
    if unit == "%":
        return f"{value:,.2f}%"
    if unit == "whole %":
        return f"{value:.0f}%"
    if unit == "id":
        return f"{value:.0f}"
    if unit == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if unit == "×":
        return f"{value:,.{3 if value < 10 else 1 if value < 100 else 0}f}×"
    divisor, symbol = readable_scale(value, unit)
    return f"{number(value / divisor if divisor != 1 else value)} {symbol}".rstrip()

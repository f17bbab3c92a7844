"""How a figure is to be presented: its size, theme and panels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from warphouse.errors import UsageError, choose

_PIXELS = {"": 1, "px": 1, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "pt": 96 / 72}
_SMALLEST_WIDTH, _SMALLEST_HEIGHT, _LARGEST = 190, 100, 10_000


@dataclass(frozen=True)
class Style:
    # Of the whole figure, in CSS pixels.
    width: float | None = None
    height: float | None = None
    theme: str = "light"
    panels: Sequence[str] = ()

    @classmethod
    def of(cls, width: str | float | None, height: str | float | None, theme: str, panels: Sequence[str]) -> "Style":
        return cls(
            _pixels("--width", width, _SMALLEST_WIDTH),
            _pixels("--height", height, _SMALLEST_HEIGHT),
            choose("theme", theme, ("light", "dark", "paper")),
            panels,
        )

    @property
    def is_sized(self) -> bool:
        return bool(self.width or self.height or self.theme == "paper")


def _pixels(option: str, length: str | float | None, smallest: int) -> float | None:
    if length is None:
        return None
    found = re.fullmatch(r"(\d*\.?\d+)\s*(|px|in|cm|mm|pt)", str(length).strip().lower().replace(",", "."))
    pixels = float(found[1]) * _PIXELS[found[2]] if found else 0
    if not smallest <= pixels <= _LARGEST:
        raise UsageError(
            f"{option} takes a length of {smallest} to {_LARGEST:,} pixels, such as 3.3in, 8.5cm, 240pt or 600px, "
            f"and not '{length}'."
        )
    return pixels

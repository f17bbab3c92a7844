"""How a name typed by a user picks among the names that a run holds."""

from collections.abc import Sequence

from warphouse.errors import unknown


def matching(kind: str, text: str, names: Sequence[tuple[str, str]]) -> list[str]:
    """The full names of the (short, full) pairs that are `text`, or else that hold it, in any letter case."""
    wanted = text.strip().casefold()
    exact = [full for short, full in names if wanted in (short.casefold(), full.casefold())]
    if found := exact or [full for short, full in names if wanted in short.casefold() or wanted in full.casefold()]:
        return sorted(set(found))
    raise unknown(kind, text, sorted(short for short, _ in names if short))

"""GPU time by operator, as a table with its total."""

from collections.abc import Mapping, Sequence
from typing import Any

from warphouse.results import Document, Rows
from warphouse.units import quantity

_MOST_ROWS = 25
_SUMMED = ("calls", "gpu_s", "share", "flop", "uncounted_s")


def operators_document(rows: Rows, limit: int | None = None) -> Document:
    label, groups = rows.shown[0].name, rows.records()
    limit = _MOST_ROWS if limit is None else limit
    lines = [group | {label: group[label] or group.get("kernel") or "(none)"} for group in groups[:limit]]
    if rest := groups[limit:]:
        lines.append({label: f"{len(rest):,} more", **_summed(rest)})
    lines.append(total := {label: "total", **_summed(groups)})
    document: Document = [Rows(rows.names, [tuple(map(line.get, rows.names)) for line in lines], rows.shown)]
    if total["flop"] and total["uncounted_s"]:
        left_out = quantity(total["uncounted_s"], "s")
        document.append(
            f"FLOP leave out {left_out} of products, convolutions and attention that shapes do not explain."
        )
    return document


def _summed(groups: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {name: sum(group[name] or 0 for group in groups) or None for name in _SUMMED}

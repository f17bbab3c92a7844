"""GPU time by operator, as a table with its total."""

from collections.abc import Mapping, Sequence
from typing import Any

from warphouse.analyses.timeline.split import OUTSIDE
from warphouse.results import Document, Rows
from warphouse.units import quantity

_MOST_ROWS = 25
_SUMMED = ("calls", "gpu_s", "share", "flop", "uncounted_s", "counted_s", "bytes", "backward_s")


def operators_document(rows: Rows, limit: int | None = None) -> Document:
    label, every = rows.shown[0].name, named(rows).records()
    groups = [group for group in every if group[label] != OUTSIDE]
    limit = _MOST_ROWS if limit is None else limit
    lines = groups[:limit]
    if rest := groups[limit:]:
        lines.append({label: f"{len(rest):,} more", **_summed(rest)})
    lines += every[len(groups) :]
    lines.append(total := {label: "total", **_summed(every)})
    document: Document = [Rows.of(lines, rows.shown)]
    if total["flop"] and total["uncounted_s"] and "backward_s" not in rows.names:
        left_out, share = total["uncounted_s"], total["counted_s"] / (total["counted_s"] + total["uncounted_s"])
        document.append(
            f"Shapes explain {quantity(share, 'fraction')} of the time of work that has FLOP, "
            f"and leave out {quantity(left_out, 's')}."
        )
    return document


def named(rows: Rows) -> Rows:
    """With a name for every row in the first column, and a share of explained FLOP only beside FLOP."""
    label, lines = rows.shown[0].name, []
    for group in rows.records():
        if group["kind"] == OUTSIDE:
            group |= {"kind": None, label: OUTSIDE}
        name = group[label] or group.get("kernel") or "(none)"
        lines.append(group | {label: name, "explained": group["flop"] and group["explained"]})
    return Rows(rows.names, [tuple(line.values()) for line in lines], rows.shown)


def _summed(groups: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {name: sum(group.get(name) or 0 for group in groups) or None for name in _SUMMED}

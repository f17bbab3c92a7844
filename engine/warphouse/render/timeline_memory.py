"""The peak of memory in words, and what held it as a table."""

from collections.abc import Mapping
from typing import Any

from warphouse.analyses.timeline.memory import Memory
from warphouse.errors import counted
from warphouse.results import Document, Heading, Rows
from warphouse.units import quantity

_MOST_ROWS, _MOST_GPUS = 15, 16


def memory_document(memory: Memory, limit: int | None = None) -> Document:
    peaks = memory.peaks.records()
    document: Document = [Heading(peak_sentence(memory)), _when(peaks[0]), holders_table(memory, limit)]
    if len(peaks) > 1:
        document.append(Rows.of(peaks[:_MOST_GPUS], memory.peaks.shown))
    if rest := peaks[_MOST_GPUS:]:
        document.append(f"The view memory_peaks has the {counted(len(rest), 'lower peak')} too.")
    return document


def peak_sentence(memory: Memory) -> str:
    peaks = memory.peaks.records()
    peak = peaks[0]
    reserved = f", of {quantity(peak['reserved_bytes'], 'byte')} reserved" if peak["reserved_bytes"] else ""
    where = f" on {peak['gpu']}" * (len(peaks) > 1)
    return f"Memory peaks{where} at {quantity(peak['allocated_bytes'], 'byte')} allocated{reserved}."


def holders_table(memory: Memory, limit: int | None = None) -> Rows:
    """Of the highest peak."""
    peak = memory.peaks.records()[0]
    own = [row for row in named(memory.holders) if (row["path"], row["device"]) == (peak["path"], peak["device"])]
    limit = _MOST_ROWS if limit is None else limit
    lines, rest = own[:limit], own[limit:]
    if rest:
        sums = {column: sum(row[column] or 0 for row in rest) for column in ("bytes", "share", "blocks")}
        lines.append({"operator": f"{len(rest):,} more", **sums})
    return Rows.of(lines, memory.holders.shown)


def named(holders: Rows) -> list[dict[str, Any]]:
    return [
        row | {"operator": "before the trace" if row["is_earlier"] else row["operator"] or "(none)"}
        for row in holders.records()
    ]


def _when(peak: Mapping[str, Any]) -> str:
    return f"That is {quantity(peak['at_s'], 's')} into the trace. These operators had allocated what was held then."

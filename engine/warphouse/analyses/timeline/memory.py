"""The peak of each GPU's memory, and what held it."""

from dataclasses import dataclass

from warphouse.analyses.timeline.split import GPU_ORDER
from warphouse.results import Column, Query, Rows

_HOLDERS = (
    Column("operator", is_name=True),
    Column("module", optional=True),
    Column("bytes", "held", "byte"),
    Column("share", unit="fraction"),
    Column("blocks"),
    Column("source_line", "line", optional=True),
)
_PEAKS = (
    Column("gpu", "GPU"),
    Column("allocated_bytes", "allocated", "byte"),
    Column("reserved_bytes", "reserved", "byte"),
    Column("at_s", "at", "s"),
)


@dataclass(frozen=True)
class Memory:
    peaks: Rows
    holders: Rows


def peaks(run: str) -> Query:
    """The highest first."""
    return Query(f"FROM _memory_peaks([$run]) ORDER BY allocated_bytes DESC, {GPU_ORDER}", {"run": run}, _PEAKS)


def holders(run: str) -> Query:
    """With their GPU's peak. The highest peak comes first, and within it the most memory."""
    return Query(
        f"""FROM _memory_at_peak([$run])
            JOIN (SELECT * EXCLUDE (run, rank, gpu) FROM _memory_peaks([$run])) USING (path, device)
            ORDER BY allocated_bytes DESC, {GPU_ORDER}, bytes DESC, operator, module""",
        {"run": run},
        _HOLDERS,
    )


def over_time(run: str, stretches: int) -> Query:
    return Query(f"FROM _memory_over_time([$run], {stretches}) ORDER BY {GPU_ORDER}, last_at_s", {"run": run})

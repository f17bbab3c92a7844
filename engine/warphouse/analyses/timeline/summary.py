"""What limits a traced program, with what the words on that need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from warphouse.analyses.timeline import advice, split
from warphouse.results import Query, Rows
from warphouse.store.session import Session

_COPIES = """SELECT direction, host_memory, sum(exposed_s) AS exposed_s, sum(calls)::BIGINT AS calls,
                    sum(bytes)::DOUBLE AS bytes, sum(bytes) / sum(bytes / bytes_per_s) AS bytes_per_s
             FROM _timeline_copies([$run]) WHERE list_contains($gpus, gpu) GROUP BY direction, host_memory
             ORDER BY 3 DESC, direction, host_memory"""
_HAS_FRAMES = (
    "SELECT EXISTS (FROM _background_ranges SEMI JOIN _trace_gpus([$run]) USING (file_id) WHERE kind = 'frame')"
)
_HAS_PHASES = "SELECT EXISTS (FROM _steps([$run], $step::VARCHAR) WHERE phase IS NOT NULL)"
_DAMAGE = "SELECT DISTINCT damage FROM _timeline_damage([$run]) ORDER BY damage"


@dataclass(frozen=True)
class Summary:
    gpus: Rows
    # Those of the GPUs that copies limit, by direction and host memory, the most exposed first.
    copies: Sequence[dict[str, Any]]
    # Whether the profiler recorded Python's calls, which slows the host.
    has_frames: bool
    # Its kinds in `timeline_damage`, where they hide a GPU's limit.
    damage: Sequence[str]
    # Those of an inference server's steps.
    phases: Rows | None
    # The rows of `timeline_advice`.
    changes: Rows


def gpus(run: str, step: str | None) -> Query:
    return Query(
        f"FROM _timeline_summary([$run], $step::VARCHAR) ORDER BY {split.GPU_ORDER}", {"run": run, "step": step}
    )


def summarise(session: Session, run: str, step: str | None) -> Summary:
    rows = session.rows(gpus(run, step))
    limits = {gpu["gpu"]: gpu["limited_by"] for gpu in rows.records()}
    copying = [gpu for gpu, limit in limits.items() if limit == "copy"]
    copies = session.records(_COPIES, run=run, gpus=copying) if copying else []
    kinds = session.column(_DAMAGE, run=run) if None in limits.values() else []
    phases = session.rows(split.phases(run, step)) if session.value(_HAS_PHASES, run=run, step=step) else None
    changes = session.rows(advice.changes(run, step))
    return Summary(rows, copies, session.value(_HAS_FRAMES, run=run), kinds, phases, changes)


def damage(session: Session, runs: list[str]) -> list[tuple[str, str]]:
    """Each run with a notice on its damage."""
    return session.all("SELECT run, message FROM _damage_remarks($runs) ORDER BY ALL", runs=runs)

"""GPU time, FLOP and bytes by operator, or by what else the work has in common."""

from warphouse.analyses.timeline.split import OUTSIDE
from warphouse.errors import choose
from warphouse.results import Column, Query
from warphouse.store.session import Session

_OPERATOR = "coalesce(operator, kernel)"
BY_PLACE = ("module", "line")
_KIND = Column("kind", optional=True)
_TIMES = [Column("calls"), Column("gpu_s", "GPU time", "s"), Column("share", unit="fraction")]
_RATE = Column("flop_per_s", "rate", "FLOP/s", optional=True)
_FLOP = [Column("flop", "work", "FLOP", optional=True), _RATE, Column("explained", unit="fraction", optional=True)]
_ROOFS = [
    _RATE,
    Column("bytes", "moved", "byte", optional=True),
    Column("bytes_per_s", "bandwidth", "byte/s", optional=True),
    Column("bound", optional=True),
    Column("roof_share", "of roof", "fraction", optional=True),
    Column("shapes", optional=True, below=True),
]
_BACKWARD = Column("backward_s", "backward", "s", optional=True)
# For each grouping: what names a row, the columns that describe it, and what a table shows after the first of those.
_GROUPINGS = {
    "operator": (_OPERATOR, ["operator", "kernel", "kind"], [_KIND, *_TIMES, *_FLOP]),
    "shapes": (_OPERATOR, ["operator", "kernel", "shapes", "kind"], [*_TIMES, *_ROOFS]),
    "kernel": ("kernel", ["kernel", "kind"], [_KIND, *_TIMES, *_FLOP]),
    "annotation": ("annotation", ["annotation", "kind"], [*_TIMES, *_FLOP]),
    "kind": ("kind", ["kind"], [*_TIMES, *_FLOP]),
    "module": ("module", ["module", "kind"], [*_TIMES, _BACKWARD]),
    "line": ("source_line", ["source_line", "kind"], [*_TIMES, _BACKWARD]),
}
NO_SHAPES = "has no input shapes, and so no FLOP. torch.profiler records them with record_shapes=True."


def totals(run: str, step: str | None, by: str, name: str | None) -> Query:
    """Those whose name holds this text, the longest first. Shares stay those of the whole run."""
    by = choose("grouping", by, _GROUPINGS)
    label, keys, shown = _GROUPINGS[by]
    return Query(
        f"""SELECT run, {", ".join(keys)}, calls, launches, gpu_s, share, flop, flop_per_s, uncounted_s, counted_s,
                   explained, bytes, bytes_per_s, bound, roof_share{", backward_s" * (by in BY_PLACE)}
            FROM timeline_operators($run, grouped_by := $by{", step := $step" * bool(step)})
            WHERE contains(lower(coalesce({label}, '')), lower($name))
            ORDER BY kind = '{OUTSIDE}', gpu_s DESC, {", ".join(keys)}""",
        {"run": run, "step": step, "by": by, "name": name or ""},
        [Column(keys[0], by if by == "line" else None, is_name=by != "line"), *shown],
    )


def roofline_points(run: str, step: str | None) -> Query:
    """Each operator and shape that has both FLOP and bytes, the longest first."""
    return Query(
        f"""SELECT operator, shapes, share, flop_per_s, flop / bytes AS intensity, bound, roof_share
            FROM timeline_operators($run, grouped_by := 'shapes'{", step := $step" * bool(step)})
            WHERE operator IS NOT NULL AND flop_per_s > 0 AND bytes > 0 ORDER BY gpu_s DESC, operator, shapes""",
        {"run": run, "step": step},
    )


def roofs(run: str, names: list[str]) -> Query:
    """Those of memory, and of the precisions in which these operators multiply."""
    return Query("FROM _used_roofs([$run], $names) ORDER BY peak, roof", {"run": run, "names": names})


def has_roofs(session: Session, run: str) -> bool:
    return bool(session.value("SELECT EXISTS (FROM _gpu_roofs([$run]))", run=run))


def has_shapes(session: Session, run: str) -> bool | None:
    """None where the run has no operators at all."""
    found: bool | None = session.value(
        "SELECT bool_or(shapes IS NOT NULL) FROM _trace_ranges([$run]) WHERE kind = 'operator'", run=run
    )
    return found

"""GPU time and FLOP by operator, shapes, kernel, annotation or kind."""

from warphouse.analyses.timeline.split import OUTSIDE
from warphouse.errors import choose
from warphouse.results import Column, Query
from warphouse.store.session import Session

_OPERATOR = "coalesce(operator, kernel)"
# For each grouping: what names a row, and the columns that describe it.
_GROUPINGS = {
    "operator": (_OPERATOR, ["operator", "kernel", "kind"]),
    "shapes": (_OPERATOR, ["operator", "kernel", "shapes", "kind"]),
    "kernel": ("kernel", ["kernel", "kind"]),
    "annotation": ("annotation", ["annotation", "kind"]),
    "kind": ("kind", ["kind"]),
}
_MEASURES = [
    Column("calls"),
    Column("gpu_s", "GPU time", "s"),
    Column("share", unit="fraction"),
    Column("flop", "work", "FLOP", optional=True),
    Column("flop_per_s", "rate", "FLOP/s", optional=True),
    Column("explained", "explained", "fraction", optional=True),
]
NO_SHAPES = "has no input shapes, and so no FLOP. torch.profiler records them with record_shapes=True."


def totals(run: str, step: str | None, by: str, name: str | None) -> Query:
    """Those whose name holds this text, the longest first. Shares stay those of the whole run."""
    by = choose("grouping", by, _GROUPINGS)
    label, keys = _GROUPINGS[by]
    described = [Column(key, optional=True, below=key == "shapes") for key in keys if key in ("kind", "shapes")]
    return Query(
        f"""SELECT run, {", ".join(keys)}, calls, launches, gpu_s, share, flop, flop_per_s, uncounted_s, counted_s,
                   explained
            FROM timeline_operators($run, grouped_by := $by{", step := $step" * bool(step)})
            WHERE contains(lower(coalesce({label}, '')), lower($name))
            ORDER BY kind = '{OUTSIDE}', gpu_s DESC, {", ".join(keys)}""",
        {"run": run, "step": step, "by": by, "name": name or ""},
        [Column(keys[0], is_name=True), *(described if by not in ("kind", "annotation") else []), *_MEASURES],
    )


def has_shapes(session: Session, run: str) -> bool | None:
    """None where the run has no operators at all."""
    found: bool | None = session.value(
        "SELECT bool_or(shapes IS NOT NULL) FROM _trace_ranges([$run]) WHERE kind = 'operator'", run=run
    )
    return found

"""The change in a step's time between two runs."""

from collections.abc import Iterator

from warphouse.errors import choose, counted, listed
from warphouse.results import Column, Query
from warphouse.store.session import Session

_SIDE = """SELECT (SELECT count(DISTINCT gpu) FROM _trace_gpus([$run])),
                  EXISTS (FROM _steps([$run], $step::VARCHAR)),
                  EXISTS (FROM _trace_ranges([$run]) WHERE kind = 'operator'),
                  (SELECT count(flaw) FROM _windows([$run], $step::VARCHAR)),
                  (SELECT list(DISTINCT phase) FROM _windows([$run], $step::VARCHAR) WHERE phase IS NOT NULL)"""


def parts(base: str, new: str, step: str | None, by: str = "operator") -> Query:
    by = choose("grouping", by, ("operator", "kernel", "module"))
    return Query(
        f"FROM timeline_diff($base, $new{', step := $step' * bool(step)}{', grouped_by := $by' * (by != 'operator')})",
        {"base": base, "new": new, "step": step, "by": by},
        [
            Column("phase", only_if_varied=True),
            Column("part", is_name=True),
            Column("kind"),
            Column("base_s", "base", "s"),
            Column("new_s", "new", "s"),
            Column("change_s", "change", "signed s"),
        ],
    )


def caveats(session: Session, base: str, new: str, step: str | None) -> Iterator[str]:
    """What makes the two sides' steps unlike each other."""
    sides = [session.all(_SIDE, run=run, step=step)[0] for run in (base, new)]
    gpus, has_steps, has_operators, partial, phases = zip(*sides, strict=True)
    if gpus[0] != gpus[1]:
        yield f"'{base}' has {counted(gpus[0], 'GPU')} and '{new}' has {gpus[1]:,}. Times are means per GPU."
    if not any(has_steps):
        yield "neither run has steps, so each whole trace counts as one. --step names the ranges that are steps."
    elif not all(has_steps):
        without, other = (new, base) if has_steps[0] else (base, new)
        yield f"'{without}' has no steps, so its whole trace is set against one step of '{other}'."
    if has_operators[0] != has_operators[1]:
        yield f"'{new if has_operators[0] else base}' has no operators, so its work is matched by kernel."
    for run, count in zip((base, new), partial, strict=True):
        if count:
            yield f"the means leave out {counted(count, 'step')} that '{run}' does not hold from start to end."
    yield from _unlike_phases({base: set(phases[0] or ()), new: set(phases[1] or ())})


def _unlike_phases(phases: dict[str, set[str]]) -> Iterator[str]:
    if common := set.intersection(*phases.values()):
        for run, own in phases.items():
            if own - common:
                yield f"only '{run}' has {listed(sorted(own - common))} steps, which are left out."
    elif any(phases.values()):
        yield "the runs have no phase of inference in common, so their steps do different work."

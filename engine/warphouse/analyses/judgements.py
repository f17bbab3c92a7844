"""Several comparisons at once, as the report makes them."""

from dataclasses import dataclass, field

from warphouse.analyses.compare import Rule, compare_by
from warphouse.analyses.comparison import Comparison
from warphouse.analyses.renames import check_patterns
from warphouse.analyses.sides import Sides, values_of
from warphouse.errors import UsageError, listed
from warphouse.families import COMPARABLE
from warphouse.store.session import Session


@dataclass(frozen=True)
class Judgements:
    # The gate's answer for each new side, the latest first.
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    # The runs that it has none for, by cause.
    failures: dict[str, list[str]] = field(default_factory=dict)


def judge_each(session: Session, sides: list[Sides], rule: Rule, by: str | None) -> Judgements:
    """A mistyped option is refused, where a run that cannot be compared is only named. Sides may have no base."""
    if by:
        values_of(session, by)
    if rule.chosen:
        runs = dict.fromkeys(run for base, new in sides for run in (*base, *new))
        rule.chosen.resolved(session, list(runs), COMPARABLE)
    check_patterns(session, rule.settings.renames)
    judged = Judgements()
    if not any(base for base, _ in sides):
        return judged
    for base, new in reversed(sides):
        try:
            if not _share_a_family(session, base, new):
                raise UsageError("not compared, as the base holds other kinds of results.")
            judged.comparisons[listed(new, 2)] = compare_by(session, base, new, by, rule)
        except UsageError as error:
            judged.failures.setdefault(str(error), []).extend(new)
    return judged


def _share_a_family(session: Session, base: list[str], new: list[str]) -> bool:
    """Cases come from a file's own family, and not from others that it feeds."""
    of_side = "SELECT family FROM _files WHERE list_contains(${}, run)"
    return any(session.column(f"{of_side.format('base')} INTERSECT {of_side.format('new')}", base=base, new=new))

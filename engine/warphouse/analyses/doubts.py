"""Which cases a comparison wants measured again, and what their tools call them."""

from warphouse.analyses.comparison import Comparison
from warphouse.ingest.commands import Wanted
from warphouse.store.repeats import with_repeats
from warphouse.store.session import Session

_OWN_NAMES = """SELECT DISTINCT name FROM _own_names($runs, $subjects::VARCHAR[], $renames::VARCHAR[], $step::VARCHAR)
                ORDER BY name"""


def wanted(session: Session, comparison: Comparison, step: str | None) -> Wanted:
    if not (subjects := list(dict.fromkeys(case["subject"] for case in comparison.doubtful))):
        return Wanted()
    runs, renames = with_repeats(session, comparison.new), list(comparison.settings.renames)
    return Wanted(subjects, session.column(_OWN_NAMES, runs=runs, subjects=subjects, renames=renames, step=step))

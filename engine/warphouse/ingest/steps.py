"""The --step pattern, which says which ranges of a trace are its steps."""

import duckdb

from warphouse.errors import UsageError, listed
from warphouse.store.session import Session

_NAMES = """SELECT name, regexp_matches(name, $pattern) FROM _host_ranges JOIN _files USING (file_id)
            WHERE list_contains($runs, run) AND kind <> 'call'
            GROUP BY name ORDER BY min(kind), sum(end_ns - start_ns) DESC, name"""


def check(session: Session, pattern: str | None, runs: list[str]) -> None:
    """Refuse a pattern that is broken, or that fits no range in one of these runs' traces."""
    if pattern is None:
        return
    try:
        session.value("SELECT regexp_matches('', $pattern)", pattern=pattern)
    except duckdb.InvalidInputException as error:
        raise UsageError(f"--step '{pattern}' is no regular expression: {str(error).partition(': ')[2]}") from error
    traced = "SELECT DISTINCT run FROM _files JOIN _timeline_files USING (file_id) WHERE list_contains($runs, run)"
    for run in sorted(session.column(traced, runs=runs)):
        names = dict(session.all(_NAMES, pattern=pattern, runs=[run]))
        if not any(names.values()):
            held = f"Its ranges are {listed((name[:60] for name in names), 8)}." if names else "It has no named ranges."
            raise UsageError(f"--step '{pattern}' fits no range of the run '{run}'. {held}")


def is_stored(session: Session, pattern: str, runs: list[str]) -> bool:
    """Whether these runs' traces were all read with this pattern, so that their stored steps are its steps."""
    query = "SELECT bool_and(step_pattern IS NOT DISTINCT FROM $pattern) FROM _traces($runs)"
    return bool(session.value(query, pattern=pattern, runs=runs))

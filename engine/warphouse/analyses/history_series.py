"""A history's series as they are drawn: their points, levels and noise. The history must be the one that is kept."""

from warphouse.analyses.cases import naturally
from warphouse.analyses.history import CASE, FEWEST_RUNS, NAME, History
from warphouse.results import Column, Query
from warphouse.store.session import Session

_KEY = f"hash({CASE})::VARCHAR AS key"
# Its braces name no stage of the history.
_BY_LABEL = naturally("label").replace("{", "{{").replace("}", "}}")
_LEVELS = "_drawn_levels('_followed_series', '_followed_steps')"

LEVELS = Query(f"SELECT {_KEY}, sequence, level FROM {_LEVELS} JOIN _followed_series USING (id) ORDER BY sequence")
# One row is a series. `gaps` are from each run's sequence to the next one's, and `noise` is a deviation: of the
# logarithms where `in_logs`. A series that is constant, or of under four runs, has no levels and no noise.
EVERY_POINT = Query(f"""
    WITH levels AS (
        SELECT id, list({{'low': low, 'high': high, 'level': level}} ORDER BY low) AS levels
        FROM {_LEVELS} WHERE level IS NOT NULL GROUP BY id
    ), every_series AS (
        SELECT {CASE}, label, better, sequences, raw, levels, noise, in_logs FROM _followed_series JOIN levels USING (id)
        UNION ALL BY NAME
        SELECT {CASE}, arg_max(label, sequence) AS label, max(better) AS better,
               list(sequence ORDER BY sequence) AS sequences, list(value ORDER BY sequence) AS raw
        FROM _followed WHERE hash({CASE}) NOT IN (SELECT hash({CASE}) FROM _followed_series) GROUP BY {CASE}
    )
    SELECT * EXCLUDE (sequences, raw), list_prepend(sequences[1], _jumps(sequences)) AS gaps, raw AS values
    FROM every_series WHERE isfinite(list_median(raw)) ORDER BY {CASE}""")


def listing(history: History) -> Query:
    return history.query(
        f"""SELECT *, {NAME} FROM (
                SELECT {CASE}, arg_max(label, sequence) AS label, count(*) AS runs, arg_max(run, sequence) AS run,
                       arg_max(value, sequence) AS latest, min(value) AS least, max(value) AS greatest
                FROM {{points}} GROUP BY {CASE}
            ) ORDER BY family, {_BY_LABEL}, {CASE}""",
        [
            Column("name", "case"),
            *(Column(name, unit_column="unit") for name in ("latest", "least", "greatest")),
            Column("runs"),
            Column("run", "latest run"),
        ],
    )


def runs(session: Session) -> list[tuple[int, str, str, str]]:
    """Each one's sequence, name, time and machine."""
    return session.all(
        """SELECT sequence, run, strftime(placed_at, '%Y-%m-%d %H:%M'), machine FROM runs JOIN run_machines USING (run)
           SEMI JOIN _followed USING (sequence) ORDER BY sequence"""
    )


def latest_runs(session: Session, most: int) -> set[str]:
    """So many of each family and machine."""
    latest = """SELECT run FROM (SELECT DISTINCT family, by_value, run, sequence FROM _followed)
                QUALIFY row_number() OVER (PARTITION BY family, by_value ORDER BY sequence DESC) <= $most"""
    return set(session.column(latest, most=most))


def keyed_steps(history: History) -> Query:
    """Each with the `key` of its series."""
    columns = f"{_KEY}, run, before, after, ratio, verdict"
    return history.query(f"SELECT {columns} FROM {{steps}} ORDER BY ALL")


def keyed_points(history: History, first_keys: list[str], most_series: int, most_runs: int) -> Query:
    """The latest runs of the series with these keys, and then of the longest. `cases` counts all that could be drawn."""
    return history.query(
        f"""WITH points AS (
                SELECT {_KEY}, unit, run, placed_at, sequence, value, count(*) OVER own AS runs,
                       min(concat_ws(' · ', label, metric, by_value)) OVER own AS name
                FROM {{points}} JOIN (SELECT run, placed_at FROM runs) USING (run) WINDOW own AS (PARTITION BY key)
            ), long_enough AS (
                FROM points QUALIFY (runs >= least(max(runs) OVER (), {FEWEST_RUNS}) AND runs > 1)
                                 OR list_contains($first::VARCHAR[], key)
            ), placed AS (
                SELECT *, dense_rank() OVER (ORDER BY list_position($first::VARCHAR[], key), runs DESC, name, key) AS place
                FROM long_enough
            )
            SELECT * EXCLUDE (place, runs), max(place) OVER () AS cases FROM placed
            QUALIFY place <= {most_series} AND row_number() OVER (PARTITION BY key ORDER BY sequence DESC) <= {most_runs}
            ORDER BY place, sequence""",
        first=first_keys,
    )

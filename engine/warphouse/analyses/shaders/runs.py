"""A run's shaders, and the names by which users choose among them."""

from collections.abc import Sequence

from warphouse.errors import choose, unknown
from warphouse.results import Column, Query, where
from warphouse.store.session import Session

SHADER = "app, pipeline, executable, occurrence"
NAME = [Column("app"), Column("pipeline"), Column("executable"), Column("occurrence", "#", only_if_varied=True)]


def executables(session: Session, runs: list[str], stage: str) -> list[str]:
    """Those that have each word of `stage`, so that FS takes in FS SIMD8 and FS SIMD16."""
    known = session.column(
        "SELECT DISTINCT executable FROM _shader_groups WHERE _among(run, $runs) ORDER BY 1", runs=runs
    )
    if found := [name for name in known if set(stage.casefold().split()) <= set(name.casefold().split())]:
        return found
    raise unknown("stage", stage, known)


def split_names(given: Sequence[str], known: Sequence[str]) -> list[str]:
    """Names separated by commas, unless the commas are part of a known name."""
    return [name.strip() for text in given for name in ([text] if text in known else text.split(",")) if name.strip()]


def databases(session: Session, runs: list[str], apps: Sequence[str]) -> list[str]:
    if not apps:
        return []
    pairs = session.all("SELECT DISTINCT app, database FROM _shader_groups WHERE list_contains($runs, run)", runs=runs)
    known = {name: database for app, database in pairs for name in (database, database.removesuffix(".foz"), app)}
    return [known[choose("application", name, known)] for name in split_names(apps, list(known))]


def statistic(session: Session, runs: list[str], name: str) -> str:
    """The statistic that all these runs have under this name, short name or former name."""
    known = session.all(
        """SELECT arg_min(c.stat, list_position($runs, run)), min(c.short_name), list(DISTINCT r.name)
           FROM _shader_columns c LEFT JOIN shader_statistics r USING (stat) WHERE list_contains($runs, run)
           GROUP BY key HAVING count(DISTINCT run) = len($runs) ORDER BY min(c.position), 1""",
        runs=runs,
    )

    def squeezed(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))

    spellings = {squeezed(other): stat for stat, short, former in known for other in (short, *former) if other}
    if found := (spellings | {squeezed(stat): stat for stat, _, _ in known}).get(squeezed(name)):
        return str(found)
    raise unknown("statistic" if len(runs) == 1 else "shared statistic", name, [row[0] for row in known])


def main_statistic(session: Session, runs: list[str]) -> str:
    """Instructions, or else the code's size, or else the first statistic."""
    return str(
        session.value(
            """SELECT arg_min(stat, list_position($runs, run)) FROM _shader_columns WHERE list_contains($runs, run) GROUP BY key
               ORDER BY count(DISTINCT run) DESC, key = 'instructions' DESC, key = 'code size' DESC, min(position), key""",
            runs=runs,
        )
    )


def top(session: Session, run: str, stat: str | None = None, *, best: bool = False, apps: Sequence[str] = ()) -> Query:
    stat = statistic(session, [run], stat) if stat else main_statistic(session, [run])
    chosen = where("run = $run AND stat = $stat", bool(apps) and "list_contains($databases, database)")
    return Query(
        f"""SELECT * FROM shader_stats WHERE {chosen}
            ORDER BY CASE better WHEN 'lower' THEN value ELSE -value END {"ASC" if best else "DESC"}, {SHADER}""",
        {"run": run, "stat": stat, "databases": databases(session, [run], apps)},
        [*NAME, Column("value", stat)],
    )


def run_totals(run: str) -> Query:
    return Query(
        "SELECT * FROM shader_totals WHERE run = $run ORDER BY position, stat",
        {"run": run},
        [Column("stat", "statistic"), Column("total"), Column("shaders"), Column("better", "better is")],
    )


def counts(session: Session, run: str) -> tuple[int, int]:
    """How many shaders it has, and in how many applications."""
    return session.all("SELECT sum(shaders), count(*) FROM _shader_counts('_shader_groups') WHERE run = $run", run=run)[
        0
    ]

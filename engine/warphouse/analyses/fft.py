"""The FFT tables: cases, speed-ups and their means."""

from dataclasses import dataclass

from warphouse.analyses.filters import matching
from warphouse.errors import UsageError, choose, counted
from warphouse.results import Column, Query, where
from warphouse.store.session import Session

PAIR = "base_run = $base AND new_run = $new"
ORDER = "suite, dimension, elements, lengths, batch, devices, token"
_PLACEMENTS = {"ip": "ip", "op": "op", "in-place": "ip", "out-of-place": "op", "inplace": "ip", "outofplace": "op"}
_VARYING = ("domain", "direction", "precision", "placement", "batch", "devices", "extra")
_CASE = [
    Column("suite", groups=True),
    Column("lengths", unit="×", full_column="token"),
    *(Column(name, only_if_varied=True) for name in _VARYING),
]
_SPEEDUP = [
    Column("speedup", "speed-up", "×"),
    *(Column(name, unit="×", optional=True) for name in ("low", "high")),
    Column("p", unit="p", optional=True),
]
# Each field in words. Outer strides and distances follow from the lengths, so only the innermost stride is a field.
_FIELDS = """
    array_to_string(lengths, '×') AS size, dimension || 'D' AS dimensions, domain, direction, precision,
    CASE placement WHEN 'ip' THEN 'in-place' WHEN 'op' THEN 'out-of-place' END AS place, 'batch ' || batch AS batches,
    devices || CASE devices WHEN 1 THEN ' device' ELSE ' devices' END AS spread,
    concat_ws(' ', CASE WHEN contains(concat(itype, otype), 'P') THEN itype || '→' || otype END,
              CASE WHEN greatest(istride[-1], ostride[-1]) > 1 THEN concat('stride ', istride[-1], '→', ostride[-1]) END,
              CASE WHEN ioffset[1] + ooffset[1] > 0 THEN concat('offset ', ioffset[1], '→', ooffset[1]) END,
              CASE WHEN callbacks THEN 'callbacks' END, CASE WHEN scaled THEN 'scaled' END,
              'autoallocation ' || autoallocation, extra) AS rest,
    suite, token, elements, batch, devices, caption, figtype, ivariable"""


@dataclass(frozen=True)
class TransformFilter:
    suite: str | None = None
    precision: str | None = None
    placement: str | None = None
    dimension: int | None = None

    def condition(self, session: Session, **runs: str) -> Query:
        params: dict[str, object] = {**runs, "dimension": self.dimension}
        if self.suite is not None:
            known = "SELECT DISTINCT suite, suite FROM _fft_rows JOIN _files USING (file_id) WHERE list_contains($runs, run)"
            params["suites"] = matching("suite", self.suite, session.all(known, runs=list(runs.values())))
        if self.precision is not None:
            params["precision"] = choose("precision", self.precision, ("half", "single", "double"))
        if self.placement is not None:
            params["placement"] = _PLACEMENTS[choose("placement", self.placement, _PLACEMENTS)]
        sql = where(
            "run = $run" if "run" in runs else PAIR,
            "suites" in params and "list_contains($suites, suite)",
            *(f"{name} = ${name}" for name in ("precision", "placement", "dimension") if params.get(name) is not None),
        )
        return Query(sql, params)


def cases(session: Session, run: str, chosen: TransformFilter) -> Query:
    condition = chosen.condition(session, run=run)
    times = [Column(f"{name}_s", name, "s", optional=True) for name in ("median", "low", "high")]
    return Query(
        f"SELECT * FROM fft_cases WHERE {condition.sql}\nORDER BY {ORDER}",
        condition.params,
        [*_CASE, Column("n", optional=True), *times, Column("gflops", "GFLOP/s")],
    )


def speedups(session: Session, base: str, new: str, chosen: TransformFilter) -> Query:
    condition = chosen.condition(session, base=base, new=new)
    return Query(
        f"SELECT * FROM fft_speedups WHERE {condition.sql}\nORDER BY {ORDER}",
        condition.params,
        [*_CASE, Column("new_s", "new", "s"), *_SPEEDUP, Column("verdict", optional=True)],
    )


def suite_speedups(session: Session, base: str, new: str, chosen: TransformFilter) -> Query:
    filters = dict.fromkeys(("suites", "precision", "placement", "dimension"))
    return Query(
        f"""SELECT * FROM fft_filtered_suite_speedups($suites, $precision, $placement, $dimension)
            WHERE {PAIR} ORDER BY suite""",
        filters | dict(chosen.condition(session, base=base, new=new).params),
        [Column("suite"), Column("cases"), Column("geometric_mean", unit="×"), Column("faster"), Column("slower")],
    )


def reported(session: Session, run: str, chosen: TransformFilter) -> Query:
    condition = chosen.condition(session, run=run)
    return Query(
        f"SELECT * FROM fft_reported_speedups WHERE {condition.sql}\nORDER BY new_name, base_name, {ORDER}",
        condition.params,
        [Column("new_name", "reported for", groups=True), Column("base_name", "over", groups=True), *_CASE, *_SPEEDUP],
    )


def unmatched_notice(session: Session, base: str, new: str) -> str | None:
    """What only one run timed. Raises where that is everything."""
    shared, in_base, in_new = session.all(
        f"""SELECT (SELECT count(*) FROM _fft_pairs WHERE {PAIR}), count(*) FILTER (run = $base), count(*) FILTER (run = $new)
            FROM _fft_timings WHERE run IN ($base, $new)""",
        base=base,
        new=new,
    )[0]
    if not shared:
        raise UsageError(f"'{base}' and '{new}' have no FFT case in common. Cases match by suite and token.")
    parts = [
        f"{counted(own - shared, 'case')} only in '{run}'"
        for run, own in ((base, in_base), (new, in_new))
        if own > shared
    ]
    return f"left out: {' and '.join(parts)}" if parts else None


def timed_runs(session: Session) -> set[str]:
    """Those that hold more than reported speed-ups."""
    return set(
        session.column("SELECT DISTINCT run FROM _files JOIN _fft_rows USING (file_id) WHERE kind <> 'reported'")
    )


def count_and_best(session: Session, run: str) -> tuple[int, float | None]:
    """How many transforms the run timed, and their highest GFLOP/s."""
    return session.all("SELECT count(*), max(gflops) FROM fft_cases WHERE run = $run", run=run)[0]


def drawn_cases(runs: list[str], measure: str) -> Query:
    """Each transform in words, with its `time` or `throughput` as y, from low to high. The next two give speed-ups so."""
    values = {
        "time": "median_s AS y, low_s AS low, high_s AS high",
        "throughput": "gflops AS y, gflops * median_s / high_s AS low, gflops * median_s / low_s AS high",
    }[measure]
    sql = f"SELECT run, {values}, {_FIELDS} FROM fft_cases WHERE list_contains($runs, run) ORDER BY {ORDER}, run"
    return Query(sql, {"runs": runs})


def drawn_speedups(base: str, new: str) -> Query:
    sql = f"SELECT speedup AS y, low, high, {_FIELDS} FROM fft_speedups WHERE {PAIR} ORDER BY {ORDER}"
    return Query(sql, {"base": base, "new": new})


def drawn_reported(runs: list[str]) -> Query:
    return Query(
        f"""SELECT speedup AS y, low, high, {_FIELDS}, run, coalesce(new_name || ' over ' || base_name, run) AS series
            FROM fft_reported_speedups WHERE list_contains($runs, run) ORDER BY {ORDER}, series""",
        {"runs": runs},
    )

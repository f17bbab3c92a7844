"""Replaying the gate over a stored history, and scoring it with hindsight."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from warphouse.analyses.compare import Rule
from warphouse.analyses.renames import check_renames
from warphouse.errors import UsageError, counted
from warphouse.results import Column, Query, Rows
from warphouse.settings import CONFIRM_ROUNDS, Settings
from warphouse.store import scripts
from warphouse.store.session import Session

# About so many parts of cases are judged at once, which bounds the memory and paces the progress bar.
_PARTS_AT_ONCE = 300_000
_HISTORIES = """
    WITH places AS (SELECT DISTINCT run, machine, branch, moment FROM _run_places
                    WHERE list_contains($among, run) AND list_contains($families, family))
    SELECT machine, list(run ORDER BY moment) FROM places GROUP BY machine, branch
    QUALIFY row_number() OVER (PARTITION BY machine ORDER BY count(*) DESC, max(moment) DESC) = 1 ORDER BY machine"""
_PARTS = """FROM _backtest_parts(
    $runs, $rename::VARCHAR[], $families, $containing::VARCHAR[], $metrics::VARCHAR[], $step::VARCHAR)"""
_REPLAY = (
    "FROM _replay('_parts', '_truth', '_asked', $judged, $last, $margin::DOUBLE, $alpha::DOUBLE, $rules, $machine)"
)
_DOUBTFUL = "SELECT DISTINCT batch, family, subject FROM _replayed WHERE remeasure"
_TYPES = {
    **dict.fromkeys(("machine", "run"), "VARCHAR"),
    "gate": "INTEGER",
    "gate_reason": "VARCHAR",
    **dict.fromkeys(("false_alarm", "lacks_cases", "remeasured"), "BOOLEAN"),
    **dict.fromkeys(("worse", "steps", "steps_found", "large_steps", "large_steps_found"), "BIGINT"),
}
_SHOWN = (Column("machine", only_if_varied=True), *map(Column, list(_TYPES)[1:]))


@dataclass(frozen=True)
class Backtest:
    # For each judged run, the columns of `rows`, with its `alarms` and the steps that it `missed`.
    runs: Sequence[Mapping[str, Any]]
    last: int
    confirms: bool
    settings: Settings
    notices: Sequence[str]

    @property
    def rows(self) -> Rows:
        values = [tuple(run[name] for name in _TYPES) for run in self.runs]
        return Rows(list(_TYPES), values, _SHOWN, list(_TYPES.values()))


def backtest(
    session: Session, among: list[str], rule: Rule, last: int, confirms: bool, progress: Callable[[int, int], None]
) -> Backtest:
    """Each machine's runs on its usual branch, each against the `last` before it."""
    rule = replace(rule, chosen=rule.chosen.resolved(session, among))
    check_renames(session, rule.settings.renames, among, rule.chosen.families)
    histories = dict(session.all(_HISTORIES, among=among, families=list(rule.chosen.families)))
    left_out = int(scripts.constant("hindsight_runs"))
    # Sequences count from 1.
    judged = {machine: range(last + 1, len(runs) - left_out + 1) for machine, runs in histories.items()}
    needed = f"{last + left_out + 1} runs of one machine and branch, with --last {last}"
    if not (total := sum(map(len, judged.values()))):
        raise UsageError(f"a backtest needs {needed}, and the longest history has {max(map(len, histories.values()))}.")
    scored: list[dict[str, Any]] = []
    progress(0, total)
    for machine, runs in histories.items():
        for scores in _replayed(session, machine, runs, judged[machine], rule, last, CONFIRM_ROUNDS * confirms):
            scored += ({**score, "machine": machine, "run": runs[score["batch"] - 1]} for score in scores)
            progress(len(scored), total)
    if not scored:
        raise UsageError("no case passes the filters.")
    notices = [
        f"{machine or 'The machine with no name'} is left out: it has {counted(len(runs), 'run')}, and needs {needed}."
        for machine, runs in histories.items()
        if not judged[machine]
    ]
    return Backtest(scored, last, confirms, rule.settings, [*rule.settings.notices, *notices])


def _replayed(
    session: Session, machine: str, runs: list[str], judged: range, rule: Rule, last: int, rounds: int
) -> Iterator[list[dict[str, Any]]]:
    """The scores of one history, some runs at a time."""
    if not judged:
        return
    params = {**rule.arguments(), "machine": machine, "runs": runs, "last": last, "rounds": rounds}
    session.keep("_parts", Query(_PARTS, params))
    session.keep("_truth", Query("FROM _hindsight('_parts', $rules, $machine, $rounds)", params))
    session.keep("_asked", Query("SELECT 0 AS batch, '' AS family, '' AS subject LIMIT 0"))
    parts_of_a_batch = session.value("SELECT count(*) + 1 FROM _parts") / len(runs) * (last + 1)
    waiting = iter(judged)
    while some := list(islice(waiting, int(_PARTS_AT_ONCE / parts_of_a_batch) + 1)):
        yield _scores(session, some, params)


def _scores(session: Session, judged: list[int], params: Mapping[str, Any]) -> list[dict[str, Any]]:
    """As --confirm does, it judges again for as long as some case is doubtful and a round is left."""
    scores = {}
    for finished_rounds in range(params["rounds"] + 1):
        session.keep("_replayed", Query(_REPLAY, {**params, "judged": judged}))
        for score in session.records("FROM _scored_runs('_replayed', '_truth') ORDER BY batch"):
            scores[score["batch"]] = {**score, "remeasured": finished_rounds > 0}
        if not params["rounds"]:
            break
        session.run(f"INSERT INTO _asked {_DOUBTFUL}")
        if not (judged := session.column(f"SELECT DISTINCT batch FROM ({_DOUBTFUL})")):
            break
    return list(scores.values())

"""What Mesa's styles and the figures show of a diff, beyond its tables."""

from typing import Any

from warphouse.analyses.shaders.diff import PAIR, Diff
from warphouse.results import Query

Records = list[dict[str, Any]]

_NAME = "concat_ws('/', nullif(path, ''), pipeline) || ' ' || concat_ws(' #', executable, nullif(occurrence, 1))"


def anv_lines(diff: Diff, stats: list[str]) -> dict[str, str]:
    """For each statistic, a line for each shader in which it changed. There can be a million, so SQL writes them."""
    base, new = (
        f"CASE WHEN {side} = floor({side}) THEN {side}::BIGINT::VARCHAR ELSE round({side}, 6)::VARCHAR END"
        for side in ("base", "new")
    )
    found = diff.records(
        f"""SELECT stat, array_to_string(list_sort(list(concat(
                       stat, ' ', verdict, ' ', nullif(path, '') || '/', pipeline, '/', executable,
                       CASE WHEN occurrence > 1 THEN ' #' || occurrence END, chr(1),
                       {base}, ' -> ', {new}, printf(' (%+.1f%%)', (ratio - 1) * 100)
                   ))), chr(10)) AS lines
            FROM {{shader_diffs}} WHERE {diff.chosen} AND list_contains($blocks, stat) GROUP BY stat""",
        blocks=stats,
    )
    # A mark below every character ends the name, so that `miss` sorts before `miss #2`.
    return {row["stat"]: row["lines"].replace("\x01", ": ") + "\n" for row in found}


def matched_apps(diff: Diff) -> Records:
    return diff.records(
        f"SELECT app, matched FROM {{shader_diff_app_coverage}} WHERE {PAIR} AND matched > 0 ORDER BY app"
    )


def spreads(diff: Diff, ignore_loops: bool) -> Records:
    return diff.records(
        f"FROM {{shader_diff_spreads}} WHERE {diff.chosen} AND ignore_loops = $ignore", ignore=ignore_loops
    )


def changed_loops(diff: Diff) -> int:
    return int(diff.records(f"SELECT count(*) AS n FROM {{shader_diffs}} WHERE {PAIR} AND stat = 'Loops'")[0]["n"])


def totals_with_same_loops(diff: Diff) -> Records:
    return diff.records(f"FROM {{shader_diff_totals_same_loops}} WHERE {diff.chosen}")


def named_changes(diff: Diff, ignore_loops: bool) -> Records:
    """For each statistic the helped and the hurt shaders, the largest change last."""
    return diff.records(
        f"""SELECT stat, verdict, {_NAME} AS name, base, new
            FROM {{shader_diffs}} JOIN {{shader_changes}} USING (base_run, new_run, database, pipeline, executable, occurrence)
            WHERE {diff.chosen} AND ($ignore OR stat = 'Loops' OR NOT loops_changed)
            ORDER BY list_position($order, stat), verdict, abs(ratio - 1), abs(new - base), name""",
        ignore=ignore_loops,
        order=[total["stat"] for total in diff.totals],
    )


def named_unmatched(diff: Diff) -> Records:
    return diff.records(
        f"""WITH paths AS (SELECT database, min(path) AS path FROM _diffed_groups GROUP BY database)
            SELECT status, {_NAME} AS name FROM {{shader_unmatched}} JOIN paths USING (database)
            WHERE {PAIR} ORDER BY status DESC, name"""
    )


def binned_changes(diff: Diff, stats: list[str], edges: list[int]) -> Query:
    """How many shaders changed by each range of percentages. Bins count outward from zero, as 1, 2, … and −1, −2, …"""
    return diff.query(
        f"""SELECT stat, verdict AS series,
                   (sign(new - base) * len(list_filter($edges, lambda edge_: abs(ratio - 1) * 100 > edge_ + 1e-9)))::INT AS bin,
                   count(*) AS shaders
            FROM {{shader_diffs}} WHERE {PAIR} AND list_contains($binned::VARCHAR[], stat) GROUP BY ALL ORDER BY ALL""",
        edges=edges,
        binned=stats,
    )


def changed_apps(diff: Diff) -> Query:
    return diff.query(
        f"""SELECT app, stat, base, new, ratio, better, helped + hurt AS changed FROM {{shader_diff_apps}}
            WHERE {PAIR} AND base <> new ORDER BY position, stat, app"""
    )

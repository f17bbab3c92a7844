"""The text of anv-report-fossil.py."""

from collections.abc import Callable

from warphouse.analyses.shaders import Diff
from warphouse.errors import UsageError, listed
from warphouse.render.shaders.options import StyleOptions, amount

_BLOCKS = ("Instructions", "SENDs", "Loops", "Cycles", "Spills", "Fills")


def _amount(column: str) -> str:
    return f"CASE WHEN {column} = floor({column}) THEN {column}::BIGINT::VARCHAR ELSE round({column}, 6)::VARCHAR END"


def text(diff: Diff, options: StyleOptions, notify: Callable[[str], None]) -> str:
    totals = {row["stat"]: row for row in diff.totals}
    stats = [stat for stat in diff.stats or _BLOCKS if stat in totals]
    if not stats:
        raise UsageError(
            f"the anv style shows {', '.join(_BLOCKS)}, and these runs have none. Name others with --stats."
        )
    if others := [row["stat"] for row in diff.changed if row["stat"] not in stats]:
        notify(f"also changed, but not in this style unless --stats names them: {listed(others, 12)}")
    # There can be a million lines, so SQL writes them.
    found = diff.records(
        f"""SELECT stat, array_to_string(list_sort(list(concat(
                       stat, ' ', verdict, ' ', nullif(path, '') || '/', pipeline, '/', executable,
                       CASE WHEN occurrence > 1 THEN ' #' || occurrence END, chr(1),
                       {_amount("base")}, ' -> ', {_amount("new")}, printf(' (%+.1f%%)', (ratio - 1) * 100)
                   ))), chr(10)) AS lines
            FROM shader_diffs WHERE {diff.chosen} AND list_contains($blocks, stat) GROUP BY stat""",
        blocks=stats,
    )
    # A mark below every character ends the name, so that `miss` sorts before `miss #2`.
    lines = {row["stat"]: row["lines"].replace("\x01", ": ") + "\n" for row in found}
    blocks = []
    for stat in stats:
        base, new, ratio = (totals[stat][name] for name in ("base", "new", "ratio"))
        change = f"{ratio - 1:+.1%}" if base or new else "0.0%"
        blocks.append(f"{stat} in all programs: {amount(base)} -> {amount(new)} ({change})\n{lines.get(stat, '')}")
    return "\n".join(blocks)

"""The text of anv-report-fossil.py."""

from collections.abc import Callable

from warphouse.analyses.shaders import lists
from warphouse.analyses.shaders.diff import Diff
from warphouse.errors import UsageError, listed
from warphouse.render.shaders.options import StyleOptions, amount

_BLOCKS = ("Instructions", "SENDs", "Loops", "Cycles", "Spills", "Fills")


def text(diff: Diff, options: StyleOptions, notify: Callable[[str], None]) -> str:
    totals = {row["stat"]: row for row in diff.totals}
    stats = [stat for stat in diff.stats or _BLOCKS if stat in totals]
    if not stats:
        raise UsageError(
            f"the anv style shows {', '.join(_BLOCKS)}, and these runs have none. Name others with --stats."
        )
    if others := [row["stat"] for row in diff.changed if row["stat"] not in stats]:
        notify(f"also changed, but not in this style unless --stats names them: {listed(others, 12)}")
    lines = lists.anv_lines(diff, stats)
    blocks = []
    for stat in stats:
        base, new, ratio = (totals[stat][name] for name in ("base", "new", "ratio"))
        change = f"{ratio - 1:+.1%}" if base or new else "0.0%"
        blocks.append(f"{stat} in all programs: {amount(base)} -> {amount(new)} ({change})\n{lines.get(stat, '')}")
    return "\n".join(blocks)

"""The default form of a diff: what a developer wants to know first."""

from warphouse.analyses.shaders.diff import Diff
from warphouse.render.shaders.options import StyleOptions
from warphouse.results import Document, Heading, Query
from warphouse.settings import SHADER_ROWS
from warphouse.units import quantity


def summary(diff: Diff, options: StyleOptions) -> Document:
    document: Document = [f"{diff.base} → {diff.new}: {diff.coverage_text()}."]

    def add(title: str, query: Query) -> None:
        if (rows := diff.session.rows(query)).values:
            document.extend([Heading(title), rows])

    if diff.changed:
        document.append(diff.changed_rows())
    else:
        document.append(f"No {'chosen ' * bool(diff.stats)}statistic changed in the matched shaders.")
    if call_outs := diff.call_outs():
        document.append("\n".join(call_outs))
    leading = diff.leading_statistic()
    for ranking, stat in options.rankings or ([("relative", leading)] if leading else []):
        for verdict in ("hurt", "helped"):
            movers = diff.movers(stat, verdict, ranking).limited(options.rows(SHADER_ROWS if options.rankings else 3))
            add(f"Most {verdict} in {stat}, by {ranking} change", movers)
    if options.affected:
        add("Affected shaders, smallest first", diff.affected().limited(options.rows(SHADER_ROWS)))
    if options.affected_apps:
        add("Affected applications", diff.affected_apps())
    times = [
        f"{what}: {quantity(base, 's')} → {quantity(new, 's')} ({quantity(new / base, 'change')})."
        for what, base, new in diff.times()
        if base
    ]
    return [*document, *times]

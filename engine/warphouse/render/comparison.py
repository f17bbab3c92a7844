"""A comparison in words, and as tables for people."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warphouse.analyses.comparison import FAILED, PASSED, UNDECIDED, Comparison, key_of
from warphouse.errors import counted, listed
from warphouse.links import Linked, to_series
from warphouse.render.text import shortened
from warphouse.results import Column, Rows
from warphouse.settings import margin_text
from warphouse.units import quantity

LEADS = {PASSED: "No regression", FAILED: "Regression", UNDECIDED: "Undecided"}
_MOST_MEASUREMENTS = 12

Case = Mapping[str, Any]


def title(comparison: Comparison) -> str:
    base = comparison.base
    against = listed(base) if len(base) <= 2 else f"{len(base)} runs, up to {base[-1]}"
    return f"{listed(comparison.new, 2)} against {against}"


def headline(comparison: Comparison) -> str:
    counts = {verdict: f"{count:,} {verdict}" for verdict, count in comparison.counts.items() if count}
    if excused := comparison.summary.get("excused"):
        counts["worse"] += f" ({excused:,} excused)"
    return f"{LEADS[comparison.code]}: {', '.join(counts.values()) or comparison.reason}."


def mean_text(comparison: Comparison) -> str:
    rule = f"{title(comparison)}, with a margin of {margin_text(comparison.settings.margin)}."
    if (mean := comparison.summary["geometric_mean"]) is None:
        return rule
    cases = _columns(comparison, "family", "unit", "ratio", "better")
    # Of a trace, only the step's time is in the mean.
    units = {unit for family, unit, ratio, better in cases if ratio and better and family != "timeline"}
    is_speed = all(unit == "s" or unit.endswith("/s") for unit in units)
    words = ("as slow", "as fast") if is_speed else ("as bad", "as good")
    size = max(mean, 1 / mean)
    change = "unchanged" if size < 1.0005 else f"{size:,.{3 if size < 1.1 else 2}f}× {words[mean < 1]}"
    return f"Geometric mean of {counted(comparison.summary['averaged'], 'case')}: {change}. {rule}"


def commits_text(comparison: Comparison) -> str:
    """Only where they can be links, as the runs are named already."""
    if not (span := comparison.span) or not span.repository:
        return ""
    from warphouse.render.commits import commit_link, range_link

    own, whole = commit_link(span), range_link(span)
    return Linked(
        "The new side is the commit ", own, *[". The changes since the base are ", whole] * (whole != own), "."
    )


def footnotes(comparison: Comparison) -> Iterator[str]:
    """What the comparison could have seen, what it learned that from, and which settings it followed."""
    for name, part in comparison.parts.items():
        if part.base:
            yield f"{name}: {_sight(part)}"
    if not comparison.parts:
        yield _sight(comparison)
    if comparison.settings.path:
        yield f"The settings are from {comparison.settings.path}."


def _sight(comparison: Comparison) -> str:
    summary = comparison.summary
    timed = [row for row in _columns(comparison, "drift_source", "family", "ratio") if row[1] != "shaders" and row[2]]
    if not timed:
        return "Shader totals are exact." if summary["averaged"] else "No case has a ratio."
    sources = Counter(source for source, _, _ in timed)
    learned = sources["history"] + sources["similar cases"]
    runs = len(comparison.earlier or ()) + len(comparison.base) + len(comparison.new) * (len(comparison.new) > 1)
    sentences = ["Each side counts at its level, from the runs that lead up to it."] * comparison.at_levels
    # That figure is the typical case's. Beside a smaller regression, it would read as a denial.
    found = [
        max(ratio, 1 / ratio)
        for ratio, verdict in _columns(comparison, "ratio", "verdict")
        if verdict == "worse" and ratio
    ]
    if summary["detectable"] is not None and all(size - 1 >= summary["detectable"] for size in found):
        who = "These samples show" if sources[None] == len(timed) else "This machine shows"
        poor = summary["poorly_seen"] and f"{counted(summary['poorly_seen'], 'case')} only over "
        rest = f"; {poor}{summary['poor_detectable']:.0%}" if poor else ""
        sentences.append(f"{who} changes over {quantity(summary['detectable'], 'fraction')}{rest}.")
    if learned and all(family == "timeline" for _, family, _ in timed):
        sentences.append("Drift was learned from the base, and from earlier traces whose step is within a tenth of it.")
    elif learned:
        sentences.append(f"Drift was learned from {counted(runs, 'run')}.")
    if sources["repeats"]:
        sentences.append("Drift was learned from how the measurements of each run differ.")
    if sources["scatter"]:
        sentences.append(f"Drift was taken from how {counted(sources['scatter'], 'case')} scatter between the sides.")
    if comparison.earlier is None:
        sentences.append("Drift between runs was left out, as asked.")
    elif sources[None]:
        some = f" for {counted(sources[None], 'case')}" if sources[None] < len(timed) else ""
        sentences.append(f"Drift between runs is unknown{some}: to measure it, store four or more runs of the base.")
    return " ".join(sentences)


def _columns(comparison: Comparison, *names: str) -> list[tuple[Any, ...]]:
    """These columns of the cases that stand for their benchmarks."""
    primary, *places = map(comparison.cases.names.index, ("is_primary", *names))
    return [tuple(row[place] for place in places) for row in comparison.cases.values if row[primary]]


def case_name(case: Case) -> str:
    """Kernels and transforms have only a time, so their metric goes unsaid."""
    is_plain = case["family"] in ("kernels", "fft") and case["metric"] != "total time"
    return str(case["label"]) if is_plain else f"{case['label']} · {case['metric']}"


def with_verdict(comparison: Comparison, verdict: str) -> list[dict[str, Any]]:
    """The cases of one verdict, the weightiest first."""
    names = comparison.cases.names
    at = names.index("verdict")
    return Rows(names, [row for row in comparison.cases.values if row[at] == verdict]).records()


def case_table(
    comparison: Comparison, cases: list[dict[str, Any]], longest_name: int | None = None, site: str | None = None
) -> Rows:
    """Cases as people see them, each with why it is so, and with a link to its history at `site`."""
    values = []
    for case in cases:
        name = case_name(case)
        full_name = name if case["label"] == case["subject"] else f"{case['subject']} · {case['metric']}"
        within = None if case["ratio_low"] is None else (case["ratio_high"] - case["ratio_low"]) / 2 or None
        shown = to_series(
            shortened(name, longest_name or len(name)), case, None if case["verdict"] == "added" else site
        )
        values.append((*case.values(), shown, full_name, within, why(comparison, case)))
    are_worse = all(case["verdict"] == "worse" for case in cases)
    columns = [
        Column("name", "case", full_column="full_name"),
        *(Column(side, unit_column="unit", optional=True) for side in ("base", "new")),
        Column("ratio", "change", "change", optional=True),
        Column("within", "± (90%)", "fraction", optional=True),
        *([Column("time_lost_s", "time lost", "s", optional=True)] if are_worse else []),
        Column("why", optional=True, below=True),
    ]
    return Rows([*comparison.cases.names, "name", "full_name", "within", "why"], values, columns)


def why(comparison: Comparison, case: Case) -> str:
    parts = [case["excused"], case["reason"]]
    if case["samples_needed"]:
        parts.append(f"about {case['samples_needed']} samples a side would settle it")
    if case["samples_apart"]:
        samples = "launches" if case["family"] == "kernels" else "samples"
        rose = f"rose {case['ratio_apart']:.1f}-fold"
        parts.append(f"{case['samples_apart']:,} of {case['new_n']:,} {samples} {rose}, and the rest did not move")
    if case["metric"] == "total time" and case["base_n"] != case["new_n"]:
        parts.append(f"{case['base_n']:,} → {case['new_n']:,} launches")
    if case["verdict"] in ("worse", "undecided"):
        parts.append(comparison.causes.get(case["subject"]))
    if case["metric"] == "failed_requests" and case["new"] and case["new_n"]:
        parts.append(f"{case['new'] * case['new_n'] / 100:,.0f} of {case['new_n']:,} requests failed")
    if values := comparison.measured.get(key_of(case)):
        parts.append(_measurements(case, values))
    return "; ".join(filter(None, parts))


def _measurements(case: Case, values: Sequence[float]) -> str:
    def written(value: float) -> str:
        return f"{value / case['base'] - 1:+,.1%}" if (case["base"] or 0) > 0 else quantity(value, case["unit"])

    if len(values) > _MOST_MEASUREMENTS:
        return f"{len(values):,} measurements, from {written(min(values))} to {written(max(values))}"
    return f"{len(values)} measurements: {', '.join(map(written, values))}"


def group_text(group: Case) -> str:
    count = (
        f"All {group['cases']:,}"
        if group["cases"] == group["matching"]
        else f"{group['cases']:,} of {group['matching']:,}"
    )
    change = f": {group['metric'] or 'together'} {quantity(group['ratio'], 'change')}" if group["ratio"] else ""
    lost = f", {quantity(group['time_lost_s'], 's')} lost" if (group["time_lost_s"] or 0) > 0 else ""
    if group["description"] == "all cases":
        return f"{count} cases are {group['verdict']}{change}{lost}."
    shared = "are part of a shift of the whole suite" if is_shift(group) else f"have {group['description']}"
    return f"{count} cases {shared}{change}{lost}."


def is_shift(group: Case) -> bool:
    return bool(group["description"].startswith("a shift"))


def groups_and_cases(comparison: Comparison, verdict: str) -> tuple[list[Case], list[dict[str, Any]]]:
    """The groups of one verdict, and its cases that stand for their benchmarks."""
    groups = [group for group in comparison.groups if group["verdict"] == verdict]
    return groups, [case for case in with_verdict(comparison, verdict) if case["is_primary"]]


def beside_groups(cases: list[dict[str, Any]], groups: list[Case]) -> list[dict[str, Any]]:
    """The cases that no group describes, and the three weightiest of each group as its examples."""
    places = {(each["metric"], subject): place for place, each in enumerate(groups) for subject in each["subjects"]}
    shown = Counter[int | None]()
    kept = []
    for case in cases:
        shown[place := places.get((case["metric"], case["subject"]))] += 1
        if place is None or shown[place] <= 3:
            kept.append(case)
    return kept

"""A comparison in words, and as tables for people."""

from collections.abc import Mapping
from typing import Any

from warphouse.analyses.comparison import FAILED, PASSED, UNDECIDED, Comparison
from warphouse.errors import counted, listed
from warphouse.render.text import shortened
from warphouse.results import Column, Document, Heading, Rows

TITLES = {
    "worse": "Worse, by time lost",
    "better": "Better",
    "undecided": "Undecided",
    "changed": "Changed, in no known direction",
    "removed": "Removed",
    "added": "Added",
}
_LEADS = {PASSED: "No regression", FAILED: "Regression", UNDECIDED: "Undecided"}
_LONGEST_NAME = 90


def title(comparison: Comparison) -> str:
    return f"{listed(comparison.new, 2)} against {listed(comparison.base, 2)}"


def headline(comparison: Comparison) -> str:
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in comparison.counts.items() if count)
    return f"{_LEADS[comparison.code]}: {counts}."


def mean_text(comparison: Comparison) -> str:
    rule = f"{title(comparison)}, with a margin of {comparison.margin * 100:.6g}%."
    if (mean := comparison.geometric_mean) is None:
        return rule
    size = max(mean, 1 / mean) - 1
    change = "unchanged" if size < 0.00005 else f"{size:,.2%} {'worse' if mean > 1 else 'better'}"
    return f"Geometric mean of {counted(comparison.averaged, 'case')}: {change}. {rule}"


def case_name(case: Mapping[str, Any]) -> str:
    """Kernels and transforms have only a time, so their metric goes unsaid."""
    return str(case["label"]) if case["family"] in ("kernels", "fft") else f"{case['label']} · {case['metric']}"


def with_verdict(comparison: Comparison, verdict: str, most: int, longest_name: int | None = None) -> Rows:
    """The weightiest cases of one verdict, each with why it is so."""
    cases = comparison.cases
    at = cases.names.index("verdict")
    records = Rows(cases.names, [row for row in cases.values if row[at] == verdict][:most]).records()
    values = []
    for case in records:
        name = case_name(case)
        full_name = name if case["label"] == case["subject"] else f"{case['subject']} · {case['metric']}"
        within = None if case["ratio_low"] is None else (case["ratio_high"] - case["ratio_low"]) / 2 or None
        shown = shortened(name, longest_name or len(name))
        values.append((*case.values(), shown, full_name, within, _why(comparison, case)))
    columns = [
        Column("name", "case", full_column="full_name"),
        *(Column(side, unit_column="unit", optional=True) for side in ("base", "new")),
        Column("ratio", "change", "change", optional=True),
        Column("within", "± (90%)", "fraction", optional=True),
        *([Column("time_lost_s", "time lost", "s", optional=True)] if verdict == "worse" else []),
        Column("why", optional=True, below=True),
    ]
    return Rows([*cases.names, "name", "full_name", "within", "why"], values, columns)


def _why(comparison: Comparison, case: Mapping[str, Any]) -> str:
    needed = case["samples_needed"] and f"about {case['samples_needed']} a side would settle it"
    cause = comparison.causes.get(case["subject"]) if case["verdict"] in ("worse", "undecided") else None
    return "; ".join(part for part in (case["reason"], needed, cause) if part)


def comparison_document(comparison: Comparison, most: int | None) -> Document:
    """With `most` rows of each verdict; by default ten regressions and five of the others."""
    document: Document = [Heading(headline(comparison)), mean_text(comparison)]
    if comparison.warnings:
        document.append("\n".join(f"Warning: {warning}" for warning in comparison.warnings))
    for verdict, heading in TITLES.items():
        count, limit = comparison.counts[verdict], (10 if verdict == "worse" else 5) if most is None else most
        if count and limit:
            heading += f" ({limit} of {count:,})" if count > limit else ""
            document += [Heading(heading), with_verdict(comparison, verdict, limit, _LONGEST_NAME)]
    return document

"""A comparison as a short text."""

from warphouse.analyses.compare import Comparison
from warphouse.render.text import shortened
from warphouse.results import Document, Heading

TITLES = {
    "worse": "Worse, by time lost",
    "better": "Better",
    "undecided": "Undecided",
    "changed": "Changed, in no known direction",
    "removed": "Removed",
    "added": "Added",
}
_LONGEST_NAME = 90


def comparison_document(comparison: Comparison, most: int | None) -> Document:
    """With `most` rows of each verdict; by default ten regressions and five of the others."""
    document: Document = [Heading(comparison.headline()), comparison.mean_text()]
    if warnings := [f"Warning: {warning}" for warning in comparison.warnings()]:
        document.append("\n".join(warnings))
    for verdict, title in TITLES.items():
        count, limit = comparison.counts[verdict], (10 if verdict == "worse" else 5) if most is None else most
        if count and limit:
            rows = comparison.session.rows(comparison.with_verdict(verdict).limited(limit))
            at = rows.names.index("name")
            rows.values = [(*row[:at], shortened(row[at], _LONGEST_NAME), *row[at + 1 :]) for row in rows.values]
            document += [Heading(title + (f" ({limit} of {count:,})" if count > limit else "")), rows]
    return document

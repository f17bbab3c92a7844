"""Kernel statistics in the layout that analyze_ncu.py exports, with the unit in an eighth column."""

from collections import Counter, defaultdict

from warphouse.render.formats import as_csv
from warphouse.results import Rows

_NAMES = ["Kernel", "Metric", "Mean", "Min", "Max", "StdDev", "Count", "Unit"]


class _Fixed(float):
    def __str__(self) -> str:
        return f"{self:.4f}"


def summary_csv(stats: Rows, *, raw: bool = False) -> str:
    records = stats.records()
    cut = {kernel: _without_parameters(kernel) for kernel in {row["kernel"] for row in records}}
    # Overloads keep their parameters, and namesake metrics get what tells them apart: no two rows look alike.
    uses = Counter(cut.values())
    namesakes = defaultdict(list)
    for row in records:
        kernel = cut[row["kernel"]] if uses[cut[row["kernel"]]] == 1 else row["kernel"]
        namesakes[kernel, row["metric"], row["unit"]].append(row)
    lines = []
    for (kernel, metric, _), rows in sorted(namesakes.items()):
        telling = [
            key
            for key in ("tool", "grid", "block", "nvtx", "section", "label")
            if len({row.get(key) for row in rows}) > 1
        ]
        for row in rows:
            detail = ", ".join(row[key].strip() for key in telling if row[key])
            values = (
                None if row[key] is None else _Fixed(row[key] / row["file_scale"])
                for key in ("mean", "min", "max", "stddev")
            )
            lines.append((kernel, f"{metric} ({detail})" if detail else metric, *values, row["n"], row["file_unit"]))
    return as_csv(Rows(_NAMES, lines), raw=raw)


def _without_parameters(kernel: str) -> str:
    """Up to the parenthesis that the last one closes. Casts and anonymous namespaces have parentheses too."""
    depth = 0
    for position in reversed(range(len(kernel)) if kernel.endswith(")") else ()):
        depth += {")": 1, "(": -1}.get(kernel[position], 0)
        if depth == 0:
            return kernel[:position] or kernel
    return kernel

"""A script that writes the launches of a report as JSON lines: `report_child.py REPORT TARGET`.

NVIDIA's library is native code that a damaged report can crash, so it runs in a process of its own.
"""

import importlib
import json
import math
import re
import sys
from pathlib import Path
from typing import Any

_SEVERITIES = {1: "INF", 2: "OPT", 3: "WRN", 4: "ERR"}
_SCOPES = {1: "local", 2: "global"}


def launch(action: Any) -> dict[str, Any]:
    # Groups and breakdowns only list the names of other metrics.
    names = [name for name in action.metric_names() if not name.startswith(("group:", "breakdown:"))]
    metrics = {name: _metric(name, action.metric_by_name(name)) for name in names}

    def joined(separator: str, *wanted: str) -> str | None:
        values = [metrics.get(name, {}).get("value") for name in wanted]
        return separator.join(f"{value:.0f}" for value in values) if None not in values else None

    return {
        "kernel": action.name(action.NameBase_DEMANGLED) or action.name(),
        "grid": joined(" ", *(f"launch__grid_dim_{axis}" for axis in "xyz")) or joined("", "launch__grid_size"),
        "block": joined(" ", *(f"launch__block_dim_{axis}" for axis in "xyz")) or joined("", "launch__block_size"),
        "device": joined("", "device__attribute_device_index"),
        "capability": joined(".", *(f"device__attribute_compute_capability_{part}" for part in ("major", "minor"))),
        "nvtx": _ranges(action.nvtx_state()),
        "metrics": list(metrics.values()),
        "rules": [
            _rule(result)
            for result in action.rule_results_as_dicts()
            if result.get("rule_message", {}).get("type") in _SEVERITIES
        ],
    }


def _metric(name: str, metric: Any) -> dict[str, Any]:
    value = metric.value() if metric.has_value() else None
    named = {"metric": name, "unit": metric.unit()}
    if isinstance(value, int | float) and math.isfinite(value):
        return named | {"value": float(value)}
    return named | {"text": "" if value is None else str(value)}


def _ranges(state: Any) -> str:
    domains = [state.domain_by_id(number) for number in state.domains()] if state is not None else []
    stacked = [name for domain in domains for name in domain.push_pop_ranges()]
    return "/".join(stacked + [name for domain in domains for name in domain.start_end_ranges()])


def _rule(result: dict[str, Any]) -> dict[str, Any]:
    message, estimate = result["rule_message"], result.get("speedup_estimation", {})
    # Links become plain text, as ncu prints them.
    text = re.sub(r"@url:([^:@]*):([^@]*)@", r"\1 (\2)", message["message"])
    text = re.sub(r"@(?:section|sass|metric|source:[^@]*?):[^:@]*:([^@]*)@", r"\1", text)
    scope = _SCOPES.get(estimate.get("type"))
    return {
        "rule": result["rule_identifier"],
        "severity": _SEVERITIES[message["type"]],
        "description": text.strip(),
        "scope": scope,
        "percent": estimate["speedup"] if scope and math.isfinite(estimate["speedup"]) else None,
    }


def main(report: str, target: str) -> None:
    context = importlib.import_module("ncu_report").load_report(report)
    with Path(target).open("w", encoding="utf-8") as file:
        for actions in context:
            for action in actions:
                print(json.dumps(launch(action)), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])

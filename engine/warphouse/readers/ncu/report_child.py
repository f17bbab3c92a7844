"""A script that writes the launches of a report as JSON lines: `report_child.py REPORT TARGET`.

NVIDIA's library is native code that a damaged report can crash, so it runs in a process of its own.
"""

import importlib
import json
import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_SEVERITIES = {1: "INF", 2: "OPT", 3: "WRN", 4: "ERR"}
_SCOPES = {1: "local", 2: "global"}
_STALL = re.compile(r"smsp__pcsamp_warps_issue_stalled_(?!selected$)(\w+)(?<!_not_issued)")
# An instruction in double precision, perhaps under a predicate.
_DOUBLE = re.compile(r"\s*(@\S+\s+)?(D(ADD|MUL|FMA|SETP|MNMX|MMA)\b|\S*\.F64\b)")
_GLOBAL_LOAD = re.compile(r"\s*(@\S+\s+)?LDG?\b")
_WARP = 32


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
        "lines": list(_lines(action, names)),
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


def _lines(action: Any, names: list[str]) -> Iterator[dict[str, Any]]:
    """Each measure of each source line. Instructions with no line information count under no line."""
    by_line = defaultdict[tuple[str | None, int | None], Counter[str]](Counter)
    for address, measures in _by_instruction(action, names).items():
        place = action.source_info(address)
        by_line[(place.file_name(), place.line()) if place else (None, None)].update(measures)
    sources = {name: text.split("\n") for name, text in action.source_files().items()} if by_line else {}
    for (file, line), measures in by_line.items():
        text = "".join(sources.get(file, [])[line - 1 : line]).strip()[:500] if line else ""
        for measure, value in measures.items():
            yield {"file": file, "line": line, "text": text or None, "measure": measure, "value": value}


def _by_instruction(action: Any, names: list[str]) -> dict[int, Counter[str]]:
    """The samples and their stalls, and the signs that sql/diagnosis/4_places.sql goes by."""

    def counts(name: str) -> Counter[int]:
        metric = action.metric_by_name(name) if name in names else None
        if metric is None or not metric.has_correlation_ids():
            return Counter()
        addresses = metric.correlation_ids()
        return Counter({addresses.as_uint64(at): metric.as_uint64(at) for at in range(metric.num_instances())})

    def of_kind(kind: re.Pattern[str], values: Counter[int]) -> Counter[int]:
        return Counter({address: value for address, value in values.items() if kind.match(code.get(address, ""))})

    samples, executed = counts("smsp__pcsamp_sample_count"), counts("inst_executed")
    if not any(map(action.source_info, samples + executed)):  # This spares disassembling the kernel.
        return {address: Counter(samples=count) for address, count in (+samples).items()}
    needed = counts("memory_l2_theoretical_sectors_global_ideal")
    code = {address: action.sass_by_pc(address) for address in executed + samples}
    lanes = Counter({address: _WARP * count for address, count in executed.items()})
    measures = {
        "samples": samples,
        **{f"stall {found[1].replace('_', ' ')}": counts(name) for name in names if (found := _STALL.fullmatch(name))},
        "wasted sectors": counts("memory_l2_theoretical_sectors_global") - needed,
        "wasted wavefronts": counts("memory_l1_wavefronts_shared") - counts("memory_l1_wavefronts_shared_ideal"),
        "local sectors": counts("memory_l2_theoretical_sectors_local"),
        "idle threads": lanes - counts("thread_inst_executed"),
        "samples in double precision": of_kind(_DOUBLE, samples),
        "loads": of_kind(_GLOBAL_LOAD, executed),
        "loaded sectors": of_kind(_GLOBAL_LOAD, needed),
    }
    found_at = defaultdict[int, Counter[str]](Counter)
    for measure, values in measures.items():
        for address, value in (+values).items():
            found_at[address][measure] = value
    return found_at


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

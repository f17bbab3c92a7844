"""The text of report-fossil.py."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from warphouse.analyses.shaders.diff import Diff
from warphouse.analyses.shaders.lists import matched_apps
from warphouse.render.shaders.options import StyleOptions, amount
from warphouse.settings import SHADER_ROWS

_STAGES = {
    "tessellation control": "tcs",
    "tessellation evaluation": "tes",
    "vertex": "vs",
    "geometry": "gs",
    "fragment": "fs",
    "compute": "cs",
    " + ": "_",
}


def text(diff: Diff, options: StyleOptions, notify: Callable[[str], None]) -> str:
    changed = sorted(diff.changed, key=lambda row: row["fossil_position"])
    matched, affected = diff.coverage["matched"], diff.coverage["affected"]
    blocks = [
        ["Totals:", *_totals(changed, "")],
        [
            f"Totals from {affected} ({affected / matched:.2%} of {matched}) affected shaders:",
            *_totals(changed, "affected_"),
        ],
    ]
    table = [] if options.hide_table else [_table(diff, changed)]
    return _joined(blocks) + lists(diff, options) + _joined(table)


def lists(diff: Diff, options: StyleOptions) -> str:
    blocks = []
    short_names = {row["stat"]: row["short_name"] for row in diff.totals}
    for ranking, stat in options.rankings:
        for verdict, word in (("helped", "IMPROVEMENTS"), ("hurt", "REGRESSIONS")):
            movers = diff.session.rows(diff.movers(stat, verdict, ranking).limited(options.rows(SHADER_ROWS))).records()
            blocks.append(list(_movers(f"{ranking.upper()} {word} - {short_names.get(stat, stat)}", movers)))
    if options.affected:
        shaders = diff.session.rows(diff.affected().limited(options.rows(SHADER_ROWS + 1))).records()
        blocks.append([" AFFECTED SHADERS", *(f" {_name(row)}" for row in shaders)])
    if options.affected_apps:
        apps = diff.session.rows(diff.affected_apps()).records()
        blocks.append([" AFFECTED APPLICATIONS", *(f" {row['app']}" for row in apps)])
    return _joined(blocks)


def _joined(blocks: list[list[str]]) -> str:
    return "".join("\n".join(lines) + "\n\n" for lines in blocks)


def _percent(change: float, base: float) -> str:
    return f"{change / base if base else math.copysign(math.inf, change):+.2%}"


def _totals(changed: list[dict[str, Any]], prefix: str) -> Iterator[str]:
    for row in changed:
        base, new = row[f"{prefix}base"], row[f"{prefix}new"]
        line = f"{row['short_name']}: {amount(base)} -> {amount(new)} ({_percent(new - base, base)})"
        if row["helped"] and row["hurt"]:
            line += f"; split: {_percent(row['helped_by'], base)}, {_percent(row['hurt_by'], base)}"
        yield line


def _name(shader: dict[str, Any]) -> str:
    stage = shader["executable"].lower()
    for words, code in _STAGES.items():
        stage = stage.replace(words, code)
    stage = re.sub(r"simd(\d+) (\w+)|(\w+) simd(\d+)", r"\2\3\1\4", stage)
    repeat = f" #{shader['occurrence']}" if shader["occurrence"] > 1 else ""
    return f"{shader['app']}/{shader['pipeline']}/{stage}{repeat}"


def _movers(title: str, movers: list[dict[str, Any]]) -> Iterator[str]:
    names = [_name(row) for row in movers]
    width = max(32, len(title), *map(len, names)) + 5
    yield f" {title:<{width}}Before     After      Delta      Percentage"
    for name, row in zip(names, movers, strict=True):
        step = row["new"] - row["base"]
        cells = (amount(row["base"]), amount(row["new"]), "+" * (step > 0) + amount(step), _percent(step, row["base"]))
        yield f" {name:<{width}}" + "".join(f"{cell:<10} " for cell in cells)


def _table(diff: Diff, changed: list[dict[str, Any]]) -> list[str]:
    apps = matched_apps(diff)
    by_app = {(row["app"], row["stat"]): row for row in diff.records(diff.table("app", only_changed=True).sql)}

    def cells(totals: list[dict[str, Any] | None], prefix: str = "") -> list[str]:
        sides = [(row[f"{prefix}base"], row[f"{prefix}new"]) if row else (0, 0) for row in totals]
        return [_percent(new - base, base) if base != new else "." for base, new in sides]

    rows = [
        (row["app"], row["matched"], cells([by_app.get((row["app"], each["stat"])) for each in changed]))
        for row in apps
    ]
    sums = [
        ("All affected", diff.coverage["affected"], cells([*changed], "affected_")),
        ("Total", diff.coverage["matched"], cells([*changed])),
    ]
    first = max(17, *(len(name) for name, _, _ in rows)) + 1
    widths = [
        max(9, len(row["short_name"]), *(len(own[at]) for _, _, own in rows + sums)) + 1
        for at, row in enumerate(changed)
    ]

    def line(name: str, count: object, texts: list[str]) -> str:
        return f" {name:<{first}}{count:<7} " + "".join(
            f"{text:^{width}}" for text, width in zip(texts, widths, strict=True)
        )

    legend = line("PERCENTAGE DELTAS", "Shaders", [row["short_name"] for row in changed])
    every = math.ceil(len(rows) / max(1, len(rows) // 20))
    lines = [text for index, row in enumerate(rows) for text in [legend] * (index % every == 0) + [line(*row)]]
    return lines + [text for row in sums for text in (" " + "-" * len(legend), line(*row))]

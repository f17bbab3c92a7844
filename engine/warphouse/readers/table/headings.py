"""Telling a file's tables apart by their headings, where they give the same cases."""

import re

import polars as pl

from warphouse.errors import listed
from warphouse.parsing.console import as_shown
from warphouse.parsing.grids import numbered
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, Table
from warphouse.readers.rows.benchmarks import telling_apart
from warphouse.readers.table.forms import Layout

KEY = "heading"


def telling_headings(source: Source, layout: Layout, tables: list[Table]) -> dict[int, str]:
    """By the line of each table's header. Empty where the tables need none, or have none that differ."""
    names = [*layout.keys, *["metric"] * layout.is_long, *["run"] * layout.names_runs]
    keyed = [
        table.keep(~RAW.str.starts_with("#")).select(pl.col("header_line"), case=pl.concat_list(map(table.text, names)))
        for table in tables
    ]
    if not keyed or (rows := pl.concat(keyed))["header_line"].n_unique() < 2:
        return {}
    if not rows.select((pl.col("header_line").n_unique().over("case") > 1).any()).item():
        return {}
    spans = rows.group_by("header_line").agg(pl.col("line").max()).sort("header_line").rows()
    above = _texts_above(source, spans)
    headings = [" / ".join(own.values()) for own in telling_apart([""] * len(spans), above)]
    if not all(headings):
        source.notice(
            "several tables give the same cases, and have no headings to tell them apart, so they are samples"
        )
        return {}
    source.notice(
        f"several tables give the same cases, so the key '{KEY}' tells them apart: {listed(dict.fromkeys(headings))}"
    )
    return {header_line: heading for (header_line, _), heading in zip(spans, headings, strict=True)}


def _texts_above(source: Source, spans: list[tuple[int, int]]) -> list[dict[str, str]]:
    """For each table from its header to its last row: the Markdown headings that it is under, and the line above it."""
    lines = as_shown(numbered(source.text.head_lines))["spaced"].to_list()
    found, headings, start = [], dict[str, str](), 0
    for header_line, last_line in spans:
        title: dict[str, str] = {}
        for line in lines[start : header_line - 1]:
            if heading := re.match(r"(#{1,6}) +(\S.*)", line):
                headings = {level: text for level, text in headings.items() if level < heading[1]}
                headings[heading[1]], title = _tidied(heading[2]), {}
            elif re.search(r"\w", line) and not line.lstrip().startswith(("```", "~~~")):
                title = {"title": _tidied(line)}
        found.append(headings | title)
        start = last_line
    return found


def _tidied(text: str) -> str:
    return " ".join(text.strip(' \t#*=-_:,;"').split())[:200]

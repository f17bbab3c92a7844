"""Rows as CSV, JSON, Markdown and LaTeX."""

import json
import math
import re
from datetime import date, time
from decimal import Decimal
from typing import Any

from warphouse.render import text
from warphouse.render.cells import shown_columns
from warphouse.results import Rows


def as_csv(rows: Rows, *, raw: bool = False) -> str:
    def cell(value: Any) -> str:
        if value is None or isinstance(value, bool):
            return "" if value is None else str(value).lower()
        if isinstance(value, dict | list | tuple):
            value = json.dumps(_jsonable(value), ensure_ascii=False)
        written = (
            text.visible(text.spreadsheet_safe(value), keep="\n\t")
            if isinstance(value, str) and not raw
            else str(value)
        )
        return '"' + written.replace('"', '""') + '"' if re.search('[",\n\r]', written) else written

    # Only columns that need it are visited cell by cell, and each distinct text once.
    columns: list[Any] = list(zip(*rows.values, strict=True))
    for position, values in enumerate(columns):
        kinds = set(map(type, values))
        write = str if kinds <= {int, float} else cell
        columns[position] = map(
            {each: cell(each) for each in set(values)}.get if kinds <= {str, type(None)} else write, values
        )
    lines = map(",".join, [map(cell, rows.names), *zip(*columns, strict=True)])
    # A lone empty cell would be an empty line.
    return "".join([(line or '""') + "\n" for line in lines])


def as_json(rows: Rows) -> str:
    names: list[str] = []
    for name in rows.names:  # An object cannot repeat a key.
        while name in names:
            name += "_"
        names.append(name)
    records = (dict(zip(names, map(_jsonable, row), strict=True)) for row in rows.values)
    body = ",\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    return text.json_safe(f"[\n{body}\n]\n" if body else "[]\n")


def as_markdown(rows: Rows) -> str:
    columns = shown_columns(rows)
    heading = [text.markdown(column.heading) for column in columns]
    rule = ["--:" if column.is_numeric else ":--" for column in columns]
    body = zip(*(map(text.markdown, column.texts) for column in columns), strict=True)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (heading, rule, *body))


def as_latex(rows: Rows) -> str:
    columns = shown_columns(rows)
    heading, *body = (
        " & ".join(map(text.latex, cells)) + r" \\"
        for cells in zip(*([column.heading, *column.texts] for column in columns), strict=True)
    )
    alignment = "".join("r" if column.is_numeric else "l" for column in columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", heading, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _jsonable(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return value.isoformat() if isinstance(value, date | time) else str(value)

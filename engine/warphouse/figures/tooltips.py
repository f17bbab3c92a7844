"""What a mark says when the pointer is on it."""

import json

import altair as alt
import polars as pl

from warphouse.render.text import visible


def tooltips(rows: pl.DataFrame, **titles: str) -> list[alt.Tooltip]:
    """A line for each named column, unless it is empty. A name that `rows` lacks is a text that `constant` adds."""
    lines = []
    for name, title in titles.items():
        if name not in rows or rows[name].dtype == pl.String:
            lines.append(alt.Tooltip(f"{name}:N", title=visible(title)))
        elif rows[name].count():
            # Rounding may take decimals, but no whole digit.
            is_large = (rows[name].abs() >= 1e5).any()
            lines.append(alt.Tooltip(f"{name}:Q", title=visible(title), format="," if is_large else ",.5~r"))
    return lines


def constant(text: str) -> str:
    """A text for `transform_calculate`, which gives it to every row and stores it once."""
    return json.dumps(visible(text))

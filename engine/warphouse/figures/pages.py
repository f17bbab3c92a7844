"""Figures in HTML pages, and the templates of those pages, which escape everything that they are given."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import altair as alt
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from warphouse.figures import bundle
from warphouse.figures.charts import as_chart
from warphouse.figures.design import Design
from warphouse.figures.layout import Layout, Room, laid_out
from warphouse.figures.style import Style
from warphouse.figures.theme import THEMES

# The widths that a page has for a figure on a desktop, a tablet and a phone.
_SCREENS = (1000, 640, 330)


def embedded(design: Design, fixed: Layout | None = None) -> dict[str, Any]:
    """What a page's script needs to draw a figure in a window of any width, or else in the `fixed` layout.

    The marks are written once, and the script puts them into the empty panels of the layout that it chooses.
    """
    layouts = [fixed] if fixed else [laid_out(design, Room(width)) for width in _SCREENS]
    with alt.utils.schemapi.debug_mode(False):
        marks = alt.LayerChart(layer=[mark for panel in design.panels for mark in panel.marks]).to_dict(validate=False)
    return {
        "marks": {key: marks[key] for key in ("layer", "data") if key in marks},
        "markCounts": [len(panel.marks) for panel in design.panels],
        "datasets": marks["datasets"],
        "legends": {name: each.column for each in design.legends for name in each.names},
        "layouts": [{"spec": _empty(each), "width": each.width, "plots": each.plots("width")} for each in layouts],
        "fills": not fixed,
    }


def _empty(layout: Layout) -> dict[str, Any]:
    blocks = [
        replace(block, frames=[replace(frame, panel=replace(frame.panel, marks=[])) for frame in block.frames])
        for block in layout.blocks
    ]
    return as_chart(replace(layout, blocks=blocks)).to_dict(validate=False, context={"top_level": False})


def figure_page(layout: Layout, style: Style) -> str:
    design = layout.design
    return template(Path(__file__).parent / "templates" / "figure.html").render(
        title=design.title.text if design.title else "Figure",
        figure=embedded(design, layout if style.is_sized else None),
        theme=style.theme,
        themes={style.theme: THEMES[style.theme]},
    )


def template(path: Path) -> Template:
    environment = Environment(
        loader=FileSystemLoader([path.parent, Path(__file__).parent / "templates"]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals["vega_bundle"] = bundle.script
    return environment.get_template(path.name)

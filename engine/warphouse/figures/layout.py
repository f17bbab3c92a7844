"""Laying a figure out for a width: fewer columns, narrower panels and wrapped text, with type of the same size.

Sizes are in CSS pixels, 96 to the inch. They are estimates, which whoever draws the figure corrects by measuring it.
"""

import math
from copy import deepcopy
from dataclasses import dataclass
from textwrap import wrap

from warphouse.figures.specs import GRIDS, Spec, channels, children, layers, longest_label, panels

# The width of an average letter in labels, in a panel's bold title and in the figure's heading.
_LETTER, _TITLE_LETTER, _HEADING_LETTER = 5.7, 6.5, 8.2
_LINE = 13
# What an axis of numbers takes beside a panel, and what its title and axis take above and below.
_AXIS, _ABOVE_AND_BELOW = 62, 90
_LEGEND_SYMBOL, _LONGEST_LEGEND_LINE = 28, 56
_NARROWEST_PANEL, _NARROWEST_PRINTED_PANEL = 220, 95
_LEGEND_CHANNELS = ("color", "shape", "strokeDash")


@dataclass(frozen=True)
class Room:
    width: float
    # Where one column of panels would be taller than this, more columns of small panels are better.
    height: float = math.inf


def natural_width(figure: Spec) -> float:
    """The width that a figure was designed for, with its legend beside it."""
    letters = max(longest_label(figure, panel, *_LEGEND_CHANNELS) for panel in panels(figure))
    legend = min(letters, _LONGEST_LEGEND_LINE) * _LETTER + 2 * _LEGEND_SYMBOL if letters else 0
    return _designed_width(figure, figure) + legend


def laid_out(figure: Spec, room: Room | None = None) -> Spec:
    """A copy that fills the room, or else has its own size. It shares the figure's data."""
    figure = deepcopy(figure)
    width = room.width if room else max(_designed_width(figure, figure), 480)
    if room:
        _fill(figure, figure, room)
    for panel in panels(figure):
        _wrap_texts(panel, is_whole_figure=panel is figure)
        _place_legends(figure, panel, room)
    if "title" in figure:
        _wrap_title(figure["title"], width, _HEADING_LETTER)
    return figure


def plots_across(spec: Spec) -> float:
    """The widths of the panels in the widest row, without their axes."""
    return max((sum(map(plots_across, row)) for row in _rows(spec)), default=spec.get("width", 0))


def plots_down(spec: Spec) -> float:
    """The heights of the rows of panels, without their axes. A list of names has the height that it needs."""
    own = 0 if _has_named_rows(spec) else spec.get("height", 0)
    return sum(max(map(plots_down, row)) for row in _rows(spec)) or own


def _rows(spec: Spec) -> list[list[Spec]]:
    parts = children(spec)
    columns = 1 if "vconcat" in spec else spec.get("columns", len(parts) or 1)
    return [parts[first : first + columns] for first in range(0, len(parts), columns)]


def _has_named_rows(panel: Spec) -> bool:
    return isinstance(panel.get("height"), dict)


def _has_names_above(panel: Spec) -> bool:
    return any("labelOffset" in y.get("axis", {}) for y in channels(panel, "y"))


def _left_of(figure: Spec, panel: Spec) -> float:
    return max(_AXIS, longest_label(figure, panel, "y") * _LETTER + 20) if _has_named_rows(panel) else _AXIS


def _designed_width(figure: Spec, spec: Spec) -> float:
    if rows := _rows(spec):
        return max(sum(_designed_width(figure, part) for part in row) for row in rows)
    return float(spec["width"] + _left_of(figure, spec))


def _fill(figure: Spec, spec: Spec, room: Room) -> None:
    if not (parts := children(spec)):
        _resize(figure, spec, room.width)
        return
    columns = _columns(figure, spec, room)
    for kind in GRIDS:
        spec.pop(kind, None)
    spec.update(concat=parts, columns=columns, spacing=12)
    for part in parts:
        _fill(figure, part, Room((room.width - 12 * (columns - 1)) / columns, room.height))
    # Aligned, a panel with names above its rows would be pushed aside by a neighbour's names.
    if columns == 1 and len({_has_names_above(part) for part in parts}) > 1:
        spec["align"] = "none"


def _columns(figure: Spec, grid: Spec, room: Room) -> int:
    parts, designed = children(grid), len(_rows(grid)[0])
    narrowest = max(min(part.get("width", math.inf), _NARROWEST_PANEL) + _left_of(figure, part) for part in parts)
    columns = max(1, min(designed, int(room.width // narrowest)))
    if not any(children(part) or _has_named_rows(part) for part in parts):
        most = min(len(parts), int(room.width // (_NARROWEST_PRINTED_PANEL + _AXIS - 12)))
        while columns < most and _height_in(parts, columns, room.width) > room.height:
            columns += 1
    return columns


def _height_in(parts: list[Spec], columns: int, width: float) -> float:
    return math.ceil(len(parts) / columns) * (_height_at(parts[0], width / columns - _AXIS) + _ABOVE_AND_BELOW)


def _height_at(panel: Spec, width: float) -> float:
    """A narrowed panel keeps its height until it would look tall."""
    return float(round(min(panel["height"], width * max(panel["height"] / panel["width"], 0.8))))


def _resize(figure: Spec, panel: Spec, room: float) -> None:
    left = _left_of(figure, panel)
    if _has_named_rows(panel) and left > max(_room_for_names(panel, room), _AXIS):
        _put_names_above_rows(panel, math.floor(room / _LETTER), longest_label(figure, panel, "y"))
        left = 24
    width = round(max(room - left, 40))
    if not _has_named_rows(panel):
        panel["height"] = _height_at(panel, width)
    for x in channels(panel, "x"):
        axis = x.setdefault("axis", {})
        if width < panel["width"] and x["type"] in ("quantitative", "temporal") and "labelOverlap" not in axis:
            axis.update(labelOverlap="greedy", labelSeparation=6)
    panel["width"] = width


def _room_for_names(panel: Spec, room: float) -> float:
    """Bars can shrink to leave names their room, but the cells of a heat map hold numbers."""
    is_heat_map = any(x["type"] == "nominal" for x in channels(panel, "x"))
    return float(room - 0.75 * panel["width"] if is_heat_map else 0.4 * room)


def _put_names_above_rows(panel: Spec, letters: int, longest: int) -> None:
    """Beside its row, a long name would leave the marks no room."""
    # Words are not broken, so a name may need a line more than its letters fill.
    lines = 1 if longest <= letters else math.ceil(longest * 1.2 / letters)
    has_offsets = bool(channels(panel, "yOffset"))
    row = panel["height"]["step"] * (2 if has_offsets else 0.8)
    step = row + lines * _LINE + 4
    panel["height"] = {"step": step, "for": "position"} if has_offsets else {"step": step}
    name = _wrapped("datum.label", letters)
    for y in channels(panel, "y"):
        padding = 1 - row / step
        y["scale"] = y.get("scale", {}) | {"type": "band", "paddingInner": padding, "paddingOuter": padding / 2}
        y["scale"]["align"] = 1
        y["axis"] = y.get("axis", {}) | {
            "labelExpr": name,
            "labelAlign": "left",
            "labelBaseline": "bottom",
            "labelPadding": -2,
            "labelLineHeight": _LINE,
            "labelOffset": {"expr": f"{-row / 2} - {_LINE} * (length({name}) - 1)"},
            "domain": False,
            "ticks": False,
        }


def _wrapped(text: str, letters: int) -> str:
    """A Vega expression for a text's lines, broken after a space or a mark rather than within a number."""
    line = f"/.{{1,{letters}}}$|.{{1,{letters - 1}}}[ ,_\\/<(=×·]|.{{{letters}}}/g"
    return f"split(trim(replace({text}, {line}, '$&\\n')), '\\n')"


def _wrap_title(title: Spec, width: float, letter: float) -> None:
    for key, size in (("text", letter), ("subtitle", _LETTER)):
        if texts := title.get(key):
            letters = max(int(width / size), 8)
            lines = [line for text in ([texts] if isinstance(texts, str) else texts) for line in wrap(text, letters)]
            title[key] = lines[0] if isinstance(texts, str) and len(lines) == 1 else lines


def _wrap_texts(panel: Spec, *, is_whole_figure: bool) -> None:
    if "title" in panel and not is_whole_figure:
        _wrap_title(panel["title"], panel["width"] + (12 if _has_named_rows(panel) else _AXIS - 20), _TITLE_LETTER)
    lengths = {"x": panel["width"]} | ({} if _has_named_rows(panel) else {"y": panel["height"]})
    for layer in layers(panel):
        for name, length in lengths.items():
            for channel in channels(layer, name):
                title = channel.get("title")
                if title and len(lines := wrap(title, max(int((length + 30) / _LETTER), 16))) > 1:
                    channel["title"] = lines


def _place_legends(figure: Spec, panel: Spec, room: Room | None) -> None:
    """In a given room, legends stand above the panels, in as many columns as fit."""
    width = room.width - _AXIS if room else 0
    letters = min(int((width - _LEGEND_SYMBOL) / _LETTER), _LONGEST_LEGEND_LINE) if room else _LONGEST_LEGEND_LINE
    for name in _LEGEND_CHANNELS:
        longest = longest_label(figure, panel, name)
        for channel in channels(panel, name):
            legend = channel.setdefault("legend", {})
            if longest > letters and channel["type"] == "nominal":
                legend["labelExpr"] = _wrapped("datum.label", max(letters, 8))
            if room:
                columns = max(1, int(width // (longest * _LETTER + _LEGEND_SYMBOL)))
                legend.update(orient="top", direction="horizontal", columns=columns, gradientLength=min(width, 200))

"""Walking a finished figure, which is a Vega-Lite document of plain dictionaries."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from warphouse.errors import UsageError, listed

Spec = dict[str, Any]
GRIDS = ("concat", "hconcat", "vconcat")


def children(spec: Spec) -> list[Spec]:
    """The parts of a grid. A panel has none."""
    return next((spec[kind] for kind in GRIDS if kind in spec), [])


def panels(spec: Spec) -> list[Spec]:
    """The views that have a width and a height of their own."""
    return [panel for child in children(spec) for panel in panels(child)] or [spec]


def layers(panel: Spec) -> Iterator[Spec]:
    """Each layer's mark and encoding, with its data, which it may have from the panel."""
    for layer in panel.get("layer", [panel]):
        yield {"data": panel.get("data"), "encoding": {}, **layer}


def channels(panel: Spec, *names: str) -> list[Spec]:
    """The encodings of these channels in all layers. Changing one changes the figure."""
    return [each for layer in layers(panel) for name in names if "field" in (each := layer["encoding"].get(name, {}))]


def longest_label(figure: Spec, panel: Spec, *names: str) -> int:
    """The most letters in a value of these channels."""
    values: list[object] = []
    for layer in layers(panel):
        for channel in channels(layer, *names):
            if not (own := channel.get("scale", {}).get("domain") or channel.get("sort")):
                rows = figure["datasets"][(layer["data"] or figure["data"])["name"]]
                own = [row.get(channel["field"]) for row in json.loads(rows)]
            values += own
    return max((len(str(value)) for value in values), default=0)


def keep_panels(figure: Spec, wanted: Sequence[str]) -> None:
    """Leave only the panels whose title holds all the words of one of these texts."""
    if not children(figure):
        raise UsageError("this figure is a single panel, so it takes no --panel.")
    titles = [_title(panel) for panel in panels(figure)]
    kept = set()
    for text in wanted:
        words = text.casefold().split()
        # "L4" means that GPU and not the L40, where there is both.
        whole = [title for title in titles if set(words) <= set(title.casefold().replace(":", " ").split())]
        if not (found := whole or [title for title in titles if all(word in title.casefold() for word in words)]):
            raise UsageError(f"no panel's title holds '{text}'. The panels are {listed(filter(None, titles), 24)}.")
        kept.update(found)
    _prune(figure, kept)


def _title(panel: Spec) -> str:
    return str(panel.get("title", {}).get("text", ""))


def _prune(spec: Spec, kept: set[str]) -> bool:
    """Whether anything of it is left."""
    if not (parts := children(spec)):
        return _title(spec) in kept
    parts[:] = [part for part in parts if _prune(part, kept)]
    return bool(parts)

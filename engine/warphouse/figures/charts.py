"""A finished figure as an Altair chart, which Altair's own methods can resize and restyle."""

from copy import deepcopy
from typing import Any, Self

import altair as alt

from warphouse.figures.data import Chart
from warphouse.figures.specs import Spec, children


class _Panels(alt.ConcatChart):
    """Vega-Lite gives a grid no size of its own, so `width` and `height` go to each panel."""

    def properties(self, **kwargs: Any) -> Self:
        size = {side: kwargs.pop(side) for side in ("width", "height") if side in kwargs}
        resized = super().properties(**kwargs)
        resized.concat = [panel.properties(**size) for panel in self.concat]
        return resized


def as_chart(figure: Spec) -> Chart:
    with alt.utils.schemapi.debug_mode(False):
        return _rebuilt(figure | {"config": alt.Config(**deepcopy(figure["config"]))})


def _rebuilt(spec: Spec) -> Any:
    """Altair's `from_dict` takes seconds, as it validates each part to find its class."""
    rest = {
        key: value for key, value in spec.items() if key not in ("$schema", "hconcat", "vconcat", "concat", "layer")
    }
    if "title" in rest:
        rest["title"] = alt.TitleParams(**rest["title"])
    if "encoding" in rest:
        rest["encoding"] = alt.FacetedEncoding(**rest["encoding"])
    if "vconcat" in spec:
        rest["columns"] = 1
    if parts := children(spec):
        return _Panels(concat=[_rebuilt(part) for part in parts], **rest)
    if "layer" in spec:
        return alt.LayerChart(layer=[_rebuilt(layer) for layer in spec["layer"]], **rest)
    return alt.Chart(**rest)

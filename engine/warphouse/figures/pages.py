"""Figures in HTML pages, and the templates of those pages, which escape everything that they are given."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from warphouse.figures import bundle
from warphouse.figures.layout import Room, laid_out, natural_width, plots_across
from warphouse.figures.specs import Spec
from warphouse.figures.style import Style
from warphouse.figures.theme import THEMES

# The widths that a page has for a figure on a desktop, a tablet and a phone.
_SCREENS = (1000, 640, 330)


def embedded(figure: Spec) -> Spec:
    """What a page's script needs to draw a figure in a window of any width."""
    natural = natural_width(figure)
    layouts = [_layout(laid_out(figure), natural, fills=False)] * (natural <= _SCREENS[0])
    layouts += [_layout(laid_out(figure, Room(width)), width, fills=True) for width in _SCREENS if width < natural]
    return {"datasets": figure["datasets"], "layouts": layouts}


def _layout(spec: Spec, width: float, *, fills: bool) -> Spec:
    bare = {key: value for key, value in spec.items() if key not in ("datasets", "config")}
    return {"spec": bare, "width": width, "plots": plots_across(spec), "fills": fills}


def figure_page(drawn: Spec, finished: Spec, style: Style) -> str:
    figure = embedded(drawn)
    if style.is_sized:
        figure["layouts"] = [_layout(finished, 0, fills=False)]
    return template(Path(__file__).parent / "templates" / "figure.html").render(
        title=drawn.get("title", {}).get("text", "Figure"),
        figure=figure,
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

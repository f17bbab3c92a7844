"""A shader diff as text: a summary, or one of the styles that Mesa's commit messages use."""

from collections.abc import Callable

from warphouse.analyses.shaders.diff import Diff
from warphouse.errors import choose
from warphouse.render.shaders import anv, fossil, shader_db
from warphouse.render.shaders.options import StyleOptions
from warphouse.render.text import visible

__all__ = ["StyleOptions", "styled"]

STYLES = {"anv": anv.text, "fossil": fossil.text, "shader-db": shader_db.text}


def styled(style: str, diff: Diff, options: StyleOptions, notify: Callable[[str], None]) -> str:
    style = choose("style", style, STYLES)
    text = STYLES[style](diff, options, notify)
    if style != "fossil" and (lists := fossil.lists(diff, options)):
        text += f"\n{lists}"
    return visible(text, keep="\n")

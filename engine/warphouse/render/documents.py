"""Headings, paragraphs and tables, for the terminal or as Markdown."""

import html
import re

from warphouse.options import TextLayout
from warphouse.render import formats, terminal
from warphouse.render.text import markdown, visible
from warphouse.results import Code, Document, Folded, Heading, Part, Rows


def as_text(document: Document, layout: TextLayout | None = None) -> str:
    layout = layout or TextLayout()
    return _as_markdown(document) if layout.markdown else _for_terminal(document, layout.width, layout.bold)


def preformatted(text: str, layout: TextLayout | None = None) -> str:
    """Text that must keep its lines as they are."""
    return _fenced(text) if layout and layout.markdown else text


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}\n"


def _for_terminal(document: Document, width: int, bold: bool) -> str:
    text = ""
    for part in document:
        if isinstance(part, Rows):
            text += terminal.table(part, width, bold=bold) + "\n"
        elif isinstance(part, Folded):
            text += _for_terminal(part.parts, width, bold) + "\n"
        elif isinstance(part, Code):
            text += "".join(f"    {visible(line)}".rstrip() + "\n" for line in part.text.split("\n")) + "\n"
        elif isinstance(part, Heading):
            lines = "\n".join(terminal.wrapped(visible(part.text), width))
            text += f"\x1b[1m{lines}\x1b[0m\n" if bold else f"{lines}\n"
        else:
            lines = "\n".join(line for each in part.split("\n") for line in terminal.wrapped(visible(each), width))
            text += f"{lines}\n\n"
    return text.rstrip("\n") + "\n"


def _as_markdown(document: Document) -> str:
    def written(part: Part) -> str:
        if isinstance(part, Folded):
            return (
                f"<details>\n<summary>{html.escape(part.summary)}</summary>\n\n{_as_markdown(part.parts)}\n</details>\n"
            )
        if isinstance(part, Code):
            return _fenced(visible(part.text, keep="\n"), part.language)
        if isinstance(part, Rows):
            return formats.as_markdown(part)
        if isinstance(part, Heading):
            return f"**{markdown(part.text)}**\n"
        if "\n" not in part:
            return f"{markdown(part)}\n"
        return "".join(f"- {markdown(line)}\n" for line in part.split("\n"))

    return "\n".join(map(written, document))

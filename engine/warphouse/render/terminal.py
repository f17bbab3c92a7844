"""Tables that fit the terminal. Text wraps, a number is never cut, and what is still too wide continues below."""

import re
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from warphouse import settings
from warphouse.render.cells import ShownColumn, shown_columns
from warphouse.results import Rows

_GAP = "  "
# Text columns are squeezed no further than this before the table is split.
_NARROWEST_TEXT = 12


def table(rows: Rows, width: int = settings.TEXT_WIDTH, *, bold: bool = False) -> str:
    columns = shown_columns(rows)
    grouping = [column for column in columns if column.groups]
    titles = [
        " · ".join(f"{column.heading}: {text}" for column, text in zip(grouping, texts, strict=True) if text)
        for texts in zip(*(column.texts for column in grouping), strict=True)
    ]
    prose = next((column.texts for column in columns if column.below), [])
    columns = [column for column in columns if not (column.groups or column.below)]
    parts = _parts(columns, width) if columns else []
    return "\n".join(_part(part, titles, prose if part is parts[-1] else [], width, bold) for part in parts)


def _parts(columns: list[ShownColumn], width: int) -> list[list[ShownColumn]]:
    """Groups of columns that fit. Each starts with the first text column, which names the rows."""
    naming = [] if columns[0].is_numeric else columns[:1]
    parts = [columns[:1]]
    for column in columns[1:]:
        if sum(_least_width(each) + len(_GAP) for each in [*parts[-1], column]) - len(_GAP) <= width:
            parts[-1].append(column)
        elif not column.heading and len(parts[-1]) > 2:  # It annotates the column before it.
            parts.append([*naming, parts[-1].pop(), column])
        else:
            parts.append([*naming, column])
    return parts


def _least_width(column: ShownColumn) -> int:
    # Short words, dates and hashes read badly once broken.
    whole = column.is_numeric or column.widest <= 19
    return max(column.widest if whole else _NARROWEST_TEXT, *map(cell_len, column.heading.split()), 1)


def _widths(columns: list[ShownColumn], width: int) -> list[int]:
    least = [_least_width(column) for column in columns]
    content = [max(floor, column.widest) for floor, column in zip(least, columns, strict=True)]
    widths = [max(each, cell_len(column.heading)) for each, column in zip(content, columns, strict=True)]
    room = width - len(_GAP) * (len(columns) - 1)
    if sum(widths) > room:  # Headings wrap before cells do.
        widths = [min(each, max(width, floor)) for each, floor in zip(content, least, strict=True)]
    while sum(widths) > room and (loose := [index for index, each in enumerate(widths) if each > least[index]]):
        widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _part(columns: list[ShownColumn], titles: list[str], prose: list[str], width: int, bold: bool) -> str:
    widths = _widths(columns, width)

    def strong(texts: list[str]) -> list[str]:
        return [f"\x1b[1m{text}\x1b[0m" if bold else text for text in texts]

    def line(cells: tuple[str, ...]) -> str:
        return _GAP.join(map(_padded, cells, widths, columns)).rstrip()

    def lines(cells: tuple[str, ...]) -> list[str]:
        return [line(pieces) for pieces in zip_longest(*map(wrapped, cells, widths), fillvalue="")]

    all_fit = all(column.widest <= room for column, room in zip(columns, widths, strict=True))
    heading, body = strong(lines(tuple(each.heading for each in columns))), list[str]()
    for index, cells in enumerate(zip(*(column.texts for column in columns), strict=True)):
        if titles and (index == 0 or titles[index] != titles[index - 1]):
            body += [""] * bool(body and body[-1]) + strong(wrapped(titles[index] or "other", width))
        body += [line(cells)] if all_fit else lines(cells)
        if prose and prose[index]:
            body += [*(f"    {text}" for text in wrapped(prose[index], width - 4)), ""]
    return "\n".join([*heading, _GAP.join("─" * room for room in widths), *body]) + "\n"


def _padded(text: str, room: int, column: ShownColumn) -> str:
    padding = " " * (room - (len(text) if text.isascii() else cell_len(text)))
    return padding + text if column.is_numeric else text + padding


def wrapped(text: str, room: int) -> list[str]:
    if (len(text) if text.isascii() else cell_len(text)) <= room:
        return [text]
    lines = [""]
    for word in re.findall(r"\S+\s*|\s+", text):
        # A word too long for any line breaks after its own punctuation, or else anywhere.
        pieces = [word] if cell_len(word.rstrip()) <= room else re.findall(r"[^_/,:<(-]*[_/,:<(-]+\s*|.+", word)
        for piece in (
            part for each in pieces for part in (chop_cells(each, room) if cell_len(each.rstrip()) > room else [each])
        ):
            if cell_len((lines[-1] + piece).rstrip()) > room:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip() for line in lines]

"""What the tests of the report share."""

import csv
import io
from pathlib import Path

from support import write

HEADER = "subject,metric,value,unit"
DESKTOP = {"viewport": {"width": 1200, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}


def timings(name, milliseconds):
    """A table of five samples of each subject, within 0.2% of its time."""
    factors = (0.998, 0.999, 1, 1.001, 1.002)
    return write(
        name, HEADER, *(f"{each},time,{ms * by:.9g},ms" for each, ms in milliseconds.items() for by in factors)
    )


def card_of(page, caption):
    return page.locator(".card", has=page.locator(".caption", has_text=caption))


def column(card, heading):
    """The texts of the rows that are drawn."""
    position = card.locator("th").all_inner_texts().index(heading) + 1
    return card.locator(f"tbody td:nth-child({position})").all_inner_texts()


def downloaded(card):
    """The file's name and its rows."""
    with card.page.expect_download() as download:
        card.get_by_role("button", name="Download CSV").click()
    text = Path(download.value.path()).read_text(encoding="utf-8")
    return download.value.suggested_filename, list(csv.DictReader(io.StringIO(text)))


def tooltip_at(page, x, y):
    """The lines of an explorer's tooltip."""
    page.mouse.move(x, y)
    return page.locator("#tooltip:visible div").all_inner_texts()

"""A run's timeline, as the page's script draws it, and the table of gaps that leads into it."""

from typing import Any

import polars as pl

from warphouse.analyses.timeline import events
from warphouse.analyses.timeline.events import Events
from warphouse.figures.timeline import COLOURS, PREFIXES, SERIES
from warphouse.links import Linked, view_address
from warphouse.render.text import shortened, visible
from warphouse.report.page import Page, Row
from warphouse.results import Column

_LONGEST_NAME = 44
_ACTIVITIES = ("compute", "communication", "copy", "memset")


def add_timeline(page: Page, run: str, first_gpu: str) -> None:
    found = events.events(page.session, run, page.rule.chosen.step, first_gpu)
    note = f"The page has all events ({found.total:,}), as it has room for {events.MOST_EVENTS:,}."
    if not found.is_whole:
        note = (
            f"The page has {found.placed.height:,} of {found.total:,} events, as the limit is about {events.MOST_EVENTS:,}: "
            "the slowest steps, the most typical ones and the ends of the longest gaps. Of a step with over half that "
            "many, it has the start. The rest is hatched."
        )
        page.omission(f"The timeline of {run} has {found.placed.height:,} of its {found.total:,} events.")
    page.explorer("trace", _as_json(found, run, first_gpu), note)
    _add_gaps(page, run, found)


def _as_json(found: Events, run: str, first_gpu: str) -> dict[str, Any]:
    """The events stay one JSON text, as they are many. Each start is counted from the one before it in its row."""
    start = pl.col("start_ns")
    rows = (
        found.placed.group_by("file_id", "device", "is_host", "lane", "lane_name", "level")
        .agg(starts=start.diff().fill_null(start), durations="duration_ns", kinds="number")
        .sort("file_id", "device", "is_host", "lane", "level")
    )
    kinds = found.kinds.with_columns(pl.col("name", "label", "operator").fill_null("").map_elements(visible, pl.String))
    kinds = kinds.with_columns(pl.col("label").str.replace(PREFIXES, ""), series=pl.col("kind").replace(SERIES))
    gpus = [gpu | {"name": visible(gpu["name"]), "isFirst": gpu["gpu"] == first_gpu} for gpu in found.gpus]
    return {
        "run": run,
        "gpus": gpus,
        "rows": rows.write_json(),
        "kinds": kinds.write_json(),
        "colours": COLOURS,
        "isWhole": found.is_whole,
    }


def _add_gaps(page: Page, run: str, found: Events) -> None:
    gpus = {(gpu["path"], gpu["device"]): visible(gpu["name"]) for gpu in found.gpus}
    labels = dict(found.kinds.filter(pl.col("kind").is_in(_ACTIVITIES)).select("name", "label").rows())

    def with_links(gap: Row) -> Row:
        def link(name: str | None, lane: str, at_ns: int) -> str:
            address = view_address(trace=run, gpu=gpus[gap["path"], gap["device"]], lane=lane, at=at_ns)
            text = name and visible(shortened(labels.get(name, name), _LONGEST_NAME))
            return Linked.to(text, address) if text else "the step's edge"

        start, end = round(gap["start_s"] * 1e9), round((gap["start_s"] + gap["duration_s"]) * 1e9)
        before, after = link(gap["before"], "stream", start - 1), link(gap["after"], "stream", end)
        return {**gap, "gap": link("show", "idle", start), "before": before, "after": after}

    rows = page.session.rows(query := events.longest_gaps(run, page.rule.chosen.step))
    idle, *others = (each for each in rows.shown if each.name != "host_call")
    shown = [Column("gap"), idle, Column("before"), Column("after"), *others]
    note = "Each gap, and the activities on either side of it, lead to their place in the timeline."
    page.listing("The longest gaps", rows.shown_as([*map(with_links, rows.records())], shown), query, note)

"""Every series of the history, as the page's script draws them, and the addresses that lead to them."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from warphouse.analyses import history_series
from warphouse.analyses.commits import spans
from warphouse.analyses.history_answer import HistoryAnswer
from warphouse.figures.data import rounded
from warphouse.links import Link, series_name, view_address
from warphouse.render.commits import commit_link, range_link
from warphouse.render.steps import change_text, size
from warphouse.render.text import visible
from warphouse.store.session import Session

_CASE = ("family", "subject", "metric", "unit")
_AFTER_A_KERNEL = re.compile(r" (grid|block|tool|gpu)=.*")


class Addresses:
    """Where the page has the history of a case."""

    def __init__(self, series: pl.DataFrame | None = None) -> None:
        self._names: dict[tuple[str | None, ...], str] = {}
        if series is None:
            return
        # A row that names only a subject, or a kernel of several shapes, leads to its longest time.
        by_weight = series.sort(pl.col("unit") == "s", pl.col("values").list.last(), nulls_last=False)
        for case in by_weight.select(_CASE).iter_rows(named=True):
            family, subject, metric, unit = case.values()
            whole = _AFTER_A_KERNEL.sub("", subject) if family == "kernels" else subject
            keys = (family, subject, metric, unit), (family, subject, metric, None), (family, whole, None, None)
            self._names |= dict.fromkeys(keys, series_name(case))

    def __bool__(self) -> bool:
        return bool(self._names)

    def of(self, case: Mapping[str, Any]) -> str:
        """Empty where there is none. A case may lack its unit, or its metric too, and may name a `run` to point out."""
        name = self._names.get(tuple(map(case.get, _CASE)))
        return view_address(series=name, run=case.get("run")) if name else ""


def as_json(session: Session, series: pl.DataFrame, answer: HistoryAnswer) -> dict[str, Any]:
    """`series` has the rows of `history_series.EVERY_POINT`. They stay one JSON text, as they are many."""
    names = [series_name(case) for case in series.select(_CASE).iter_rows(named=True)]
    series = series.with_columns(
        pl.col("values").list.eval(rounded(pl.element())),
        pl.col("label", "metric", "subject", "unit", "by_value").map_elements(visible, pl.String),
        name=pl.Series(names, dtype=pl.String),
    )
    runs = history_series.runs(session)
    commits = spans(session, [(run, run) for _, run, _, _ in runs], answer.history.settings, counted=False)
    return {
        "lines": series.write_json(),
        "runs": [
            {
                "sequence": sequence,
                "name": run,
                "time": time,
                "machine": visible(machine or ""),
                "commit": (span := commits.get((run, run))) and _link(commit_link(span).parts[0]),
            }
            for sequence, run, time, machine in runs
        ],
        "steps": [_step(step, answer) for step in answer.steps.records()],
    }


def _step(step: Mapping[str, Any], answer: HistoryAnswer) -> dict[str, Any]:
    span = answer.history.spans.get((step["previous_run"], step["run"]))
    return {
        "series": series_name(step),
        "sequence": step["sequence"],
        "change": change_text(step),
        "size": min(size(step), 99),
        "direction": step["direction"],
        "isPending": step["verdict"] == "pending",
        "commits": span and _link(range_link(span).parts[0]),
    }


def _link(link: Link) -> dict[str, str | None]:
    return {"text": visible(link.text), "address": link.address}

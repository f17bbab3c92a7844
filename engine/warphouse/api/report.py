"""The method that writes the report."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from warphouse.analyses.compare import Rule
from warphouse.analyses.judgements import judge_each
from warphouse.analyses.sides import Sides
from warphouse.api.base import Base, R, flattened
from warphouse.api.comparing import CompareRequest, Side, resolve_sides, takes_compare_options
from warphouse.errors import UsageError
from warphouse.families import DERIVED
from warphouse.ingest.inputs import PathLike
from warphouse.outputs import check_target, whole_file
from warphouse.store.runs import labelled, names
from warphouse.store.session import Session

_MANY_COMPARISONS = 50


class Reporting(Base[R]):
    @takes_compare_options
    def report(
        self,
        *runs: PathLike,
        base: Side = None,
        output: PathLike | None = None,
        labels: Mapping[str, str] | None = None,
        strict: bool = False,
        **options: Any,
    ) -> str:
        """One self-contained HTML page on these runs, or on all stored ones; also written to `output` if given.

        `labels` keeps the runs that have them. With a base, each run is judged as `gate` judges it with these options.
        """
        from warphouse.figures.bundle import start_bundling

        start_bundling()
        workspace, request = self._workspace, CompareRequest(base, None, strict, **options)
        if output:
            check_target(Path(output), workspace.protected)
        rule = request.rule(workspace.settings(announced=True), workspace.step)
        named = flattened([base or (), runs])
        with workspace.session(named, DERIVED, of_stored=bool(not runs or request.chooses_base)) as session:
            stored = set(names(session))
            sides = self._sides(session, runs, labels or {}, request)
            judged = {run for _, new in sides for run in new}
            kept = labelled(session, labels or {}, judged or None)
            sides = [(first, [run for run in new or kept if run in kept and run not in first]) for first, new in sides]
            if not (sides := [(first, new) for first, new in sides if new]):
                raise UsageError("there is no run to report on" + (" besides the base." if judged else "."))
            # A path teaches no other comparison, as it would not in a `compare` of that alone.
            page = _page(session, sides, replace(rule, bystanders=list(judged - stored)), request.by)
        if output:
            with whole_file(Path(output), workspace.protected) as staged:
                staged.write_text(page, encoding="utf-8")
        return page

    def _sides(
        self, session: Session, runs: Sequence[PathLike], labels: Mapping[str, str], request: CompareRequest
    ) -> list[Sides]:
        """A comparison for each run. Without a base there is one, whose new side is all the runs."""
        if not (request.base or request.chooses_base or request.new_labels or request.last is not None):
            found = self._workspace.resolve(session, list(dict.fromkeys(runs)), DERIVED, fingerprint=True)
            return [([], list(dict.fromkeys(run for each in found for run in each)))]
        if request.base_ref and not (runs or request.new_labels):
            raise UsageError("name the run that --base-ref is to find a base for, such as latest.")
        judged: Sequence[Side] = runs or ([None] if request.new_labels else [*_besides_base(session, labels, request)])
        requests = [replace(request, new=new) for new in judged]
        requests[0].check()
        if len(requests) > _MANY_COMPARISONS:
            self._notify(f"comparing {len(requests):,} runs one by one. Naming some, or a --label, takes less time")
        return resolve_sides(self._workspace, session, requests, DERIVED, fingerprint=True)


def _page(session: Session, sides: list[Sides], rule: Rule, by: str | None) -> str:
    # Altair and Polars take as long to load as a comparison takes in DuckDB, which leaves Python idle.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(import_module, "warphouse.report")
        judgements = judge_each(session, sides, rule, by)
    from warphouse.report import report_html

    return report_html(session, sides, rule, by, judgements)


def _besides_base(session: Session, labels: Mapping[str, str], request: CompareRequest) -> list[str]:
    """The stored runs with these labels that are no part of the base."""
    of_base = labelled(session, request.base_labels) if request.base_labels else flattened([request.base or ()])
    if not (others := [run for run in labelled(session, labels) if run not in of_base]):
        raise UsageError("there is no run to report on besides the base. Name one, such as latest.")
    return others

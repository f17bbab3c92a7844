"""Methods that say what changed, and how much noise there is."""

from collections.abc import Mapping, Sequence
from typing import Any

from warphouse.analyses import noise, sides
from warphouse.analyses.compare import compare_by
from warphouse.analyses.comparison import Comparison
from warphouse.api.base import Base, R
from warphouse.api.comparing import CompareRequest, Side, opened_sides, takes_compare_options
from warphouse.families import OF_CASES
from warphouse.ingest.inputs import PathLike
from warphouse.settings import CONFIRM_ROUNDS, MEASURE_ROUNDS
from warphouse.store.runs import labelled


class Comparing(Base[R]):
    @takes_compare_options
    def compare(
        self,
        base: Side = None,
        new: Side = None,
        *,
        confirm: str | None = None,
        rounds: int = CONFIRM_ROUNDS,
        timeout: float | None = None,
        **options: Any,
    ) -> R:
        """Each case with its `verdict`, regressions first. A side is a run, a list of runs, or those with some labels."""
        comparison = self.gate(base, new, confirm=confirm, rounds=rounds, timeout=timeout, **options)
        if comparison.settings.path:
            self._notify(f"following {comparison.settings.path}")
        for warning in comparison.warnings:
            self._notify(warning)
        return self._converted(comparison.cases)

    @takes_compare_options
    def gate(
        self,
        base: Side = None,
        new: Side = None,
        *,
        strict: bool = False,
        confirm: str | None = None,
        rounds: int = CONFIRM_ROUNDS,
        timeout: float | None = None,
        **options: Any,
    ) -> Comparison:
        """The whole answer of `compare --gate`: its exit `code` and `reason`, its cases and its warnings.

        `last` takes the latest so many runs with `base_labels` from before the new side. `by` names a label, such as
        machine, and judges each of its values apart. Without `drift`, the samples alone decide. `base_ref` is a Git
        revision, and takes the base from the runs up to the merge base with it.

        `confirm` is a shell command that measures the new side. While some cases are doubtful, it is run up to `rounds`
        times, for at most `timeout` seconds each, and what it measures is stored with the run.
        """
        request = CompareRequest(base, new, strict, **options)
        if confirm is not None:
            from warphouse.api.measuring import confirmed

            return confirmed(self._workspace, request, confirm, rounds, timeout)
        rule = request.rule(self._workspace.settings(), self._workspace.step)
        with opened_sides(self._workspace, request, OF_CASES) as (session, (base_runs, new_runs)):
            return compare_by(session, base_runs, new_runs, request.by, rule)

    @takes_compare_options
    def measure(
        self,
        base_command: str,
        new_command: str,
        *,
        run: str | None = None,
        strict: bool = False,
        rounds: int = MEASURE_ROUNDS,
        timeout: float | None = None,
        **options: Any,
    ) -> Comparison:
        """Run two shell commands in turn until their comparison is decided, and give it as `gate` does.

        Each runs at most `rounds` times. Their results are stored as the runs `run`-base and `run`-new, with the labels
        `base_labels` and `new_labels`.
        """
        from warphouse.api.measuring import measured

        request = CompareRequest(strict=strict, **options)
        return measured(self._workspace, request, {"base": base_command, "new": new_command}, rounds, timeout, run)

    def noise(
        self,
        *runs: PathLike,
        labels: Mapping[str, str] | None = None,
        margin: str | float | None = None,
        family: str | Sequence[str] = (),
        subject: str | Sequence[str] | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """Each case's drift and the smallest change that it can show, over these runs or each machine's latest."""
        request = CompareRequest(margin=margin, family=family, subject=subject, metric=metric)
        rule = request.rule(self._workspace.settings(), self._workspace.step)
        if rule.settings.path:
            self._notify(f"following {rule.settings.path}")
        with self._workspace.opened(runs) as (session, found):
            chosen = labelled(session, labels or {}, {run for each in found for run in each} or None)
            query = noise.noise(session, chosen if runs else sides.usual_runs(session, chosen), rule)
            return self._some(session, query, "no case passes the filters.")

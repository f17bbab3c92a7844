"""Storing further measurements of a run: ingest --repeats."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from warphouse.errors import InputError, UsageError
from warphouse.ingest.inputs import Argument
from warphouse.ingest.loader import Loaded, load
from warphouse.ingest.request import Request
from warphouse.store import editing, repeats
from warphouse.store.identity import held_files
from warphouse.store.session import Session

# Where these differ, a measurement is probably of other code or another machine.
_DESCRIBING_LABELS = ("commit", "machine", "gpu")
_SHARES_A_SUBJECT = """
    WITH subjects AS (
        SELECT run, family, subject FROM _matched_parts($both, NULL::VARCHAR[], $step::VARCHAR)
        UNION ALL SELECT run, family, subject FROM _failures WHERE list_contains($both, run)
    )
    SELECT EXISTS (SELECT 1 FROM subjects GROUP BY family, subject HAVING min(run) < max(run))"""


def load_repeats(
    session: Session,
    run: str,
    arguments: Sequence[Argument],
    request: Request,
    derive: Callable[[Loaded], None] | None = None,
    *,
    are_fresh: bool = False,
) -> Loaded:
    """Each argument is one measurement. One that the run has already changes nothing, unless they `are_fresh`."""
    if request.run or request.replace:
        raise UsageError("--repeats names the run, and only adds to it. Leave out --run and --replace.")
    editing.require(session, [run])
    whole = Loaded()
    for argument in arguments:
        (place,) = repeats.next_places(session, [run])
        loaded = load(session, [argument], replace(request, run=place.stored_as, takes_any_run=True), derive)
        if loaded.changed and not are_fresh and _is_held(session, place):
            editing.drop(session, [place.stored_as])
            for outcome in (outcome for outcome in loaded.outcomes if outcome.status == "read"):
                outcome.status, outcome.rows, outcome.detail = "unchanged", None, "the run already holds these bytes"
        elif loaded.changed:
            if not session.value(_SHARES_A_SUBJECT, both=[run, place.stored_as], step=request.reading.step):
                raise InputError(argument.shown, f"it has no case of the run '{run}', so it is no measurement of it")
            repeats.mark(session, [place])
            whole.notices += [*loaded.notices, *_disagreements(session, place, argument)]
            whole.routine_notices += loaded.routine_notices
        for outcome in loaded.outcomes:
            outcome.run, outcome.runs = outcome.run and run, [run]
            outcome.measurement = place.measurement if outcome.status == "read" else None
        whole.outcomes += loaded.outcomes
    return whole


def _is_held(session: Session, new: repeats.Repeat) -> bool:
    """Whether a measurement of the run has the same bytes at the same paths, as when a job's step is run again."""
    files: dict[str, set[tuple[str, str]]] = {}
    for held in held_files(session, [new.stored_as, *repeats.with_repeats(session, [new.run])]):
        files.setdefault(held.run, set()).add((held.path, held.sha256))
    own = files.pop(new.stored_as)
    return any(own <= others for others in files.values())


def _disagreements(session: Session, new: repeats.Repeat, argument: Argument) -> list[str]:
    own, first = (session.value("SELECT labels FROM _runs WHERE run = $run", run=run) for run in new[:2])
    return [
        f"{argument.shown}: it has {name}={own[name]}, where the run that it repeats has {first[name]}"
        for name in _DESCRIBING_LABELS
        if name in own and own[name] != first.get(name, own[name])
    ]

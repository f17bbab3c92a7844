"""What a comparison is asked, and how that becomes the runs on its two sides: for the gate, the report and the figure."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

from warphouse.analyses import sides
from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.compare import Rule
from warphouse.analyses.sides import Sides
from warphouse.api.base import flattened, many
from warphouse.api.workspace import Found, Workspace, with_latest
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike
from warphouse.settings import BASE_RUNS, Settings
from warphouse.store.runs import labelled, names
from warphouse.store.session import Session

Side = PathLike | Sequence[PathLike] | None
Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class CompareRequest:
    base: Side = None
    new: Side = None
    strict: bool = False
    # The options of every method that compares.
    _: KW_ONLY
    base_labels: Mapping[str, str] | None = None
    new_labels: Mapping[str, str] | None = None
    margin: str | float | None = None
    alpha: float | None = None
    rename: str | Sequence[str] = ()
    family: str | Sequence[str] = ()
    subject: str | Sequence[str] | None = None
    metric: str | Sequence[str] = ()
    last: int | None = None
    by: str | None = None
    drift: bool = True
    base_ref: str | None = None

    @property
    def chooses_base(self) -> bool:
        """Whether the base is picked among the stored runs, and not named."""
        return bool(self.base_labels or self.base_ref)

    def rule(self, settings: Settings, step: str | None) -> Rule:
        chosen = CaseFilter(many(self.family), self.subject, many(self.metric), step)
        return Rule(settings.overridden(self.margin, self.alpha, many(self.rename)), chosen, self.drift, self.strict)

    def check(self) -> None:
        if bool(self.base) == self.chooses_base:
            raise UsageError("give the base side once: as a run or path, or with --base-label or --base-ref.")
        if bool(self.new) == bool(self.new_labels):
            raise UsageError("give the new side once: as a run or path, or with --new-label.")
        if self.last is not None and (self.last < 1 or not self.chooses_base):
            raise UsageError(
                "--last takes 1 or more, and chooses among the runs that --base-label or --base-ref names."
            )

    def arguments(self, workspace: Workspace, session: Session) -> tuple[list[PathLike], list[PathLike]]:
        """Each side as stored runs and paths."""
        base, new = flattened([self.base or ()]), flattened([self.new or ()])
        if not (self.new_labels or self.chooses_base or self.by):
            return base, new
        stored = names(session)
        if self.new_labels:
            new = [*labelled(session, self.new_labels)]
        elif self.by and new == ["latest"] and with_latest(new, stored) != new:
            new = [*sides.latest_of_each(session, self.by, self.base_labels)]
        else:
            new = flattened([workspace.runs_named(session, each, stored) or each for each in with_latest(new, stored)])
        if self.chooses_base:
            base = [*self._chosen_base(workspace, session, [run for run in stored if run in new])]
        return base, new

    def _chosen_base(self, workspace: Workspace, session: Session, new: list[str]) -> list[str]:
        if not self.base_ref:
            return sides.labelled_base(session, self.base_labels or {}, new, self.last, self.by)
        from warphouse.analyses.revisions import up_to_merge_base

        among = up_to_merge_base(session, self.base_ref, new, workspace.notify)
        wanted = set(labelled(session, self.base_labels or {}, among))
        return sides.latest_among(sides.values_of(session, self.by), wanted, self.last or BASE_RUNS)


def takes_compare_options(method: Method) -> Method:
    """Shows the `**options` of a method by their names, in its help and its signature."""
    signature = inspect.signature(method)
    *own, _ = signature.parameters.values()
    options = (each for each in inspect.signature(CompareRequest).parameters.values() if each.kind == each.KEYWORD_ONLY)
    method.__dict__["__signature__"] = signature.replace(parameters=[*own, *options])
    return method


@contextmanager
def opened_sides(
    workspace: Workspace, request: CompareRequest, needs: Collection[str]
) -> Iterator[tuple[Session, Sides]]:
    request.check()
    named = flattened([request.base or (), request.new or ()])
    with workspace.session(named, needs, of_stored=request.chooses_base or bool(request.new_labels)) as session:
        yield session, resolve_sides(workspace, session, [request], needs)[0]


def resolve_sides(
    workspace: Workspace,
    session: Session,
    requests: Sequence[CompareRequest],
    needs: Collection[str],
    *,
    fingerprint: bool = False,
) -> list[Sides]:
    """The runs of each comparison. A shared base is read once, and a path brings the runs that teach its drift."""
    keyed = [
        ([("base", each) for each in base], [("new", each) for each in new])
        for base, new in (request.arguments(workspace, session) for request in requests)
    ]
    keys = list(dict.fromkeys(key for base, new in keyed for key in (*base, *new)))

    def as_sides(found: Found) -> list[Sides]:
        runs_of = dict(zip(keys, found, strict=True))

        def runs(side: list[tuple[str, PathLike]]) -> list[str]:
            return list(dict.fromkeys(run for key in side for run in runs_of[key]))

        return [(runs(base), runs(new)) for base, new in keyed]

    def teachers(found: Found) -> list[str]:
        return sides.stored_teachers(session, as_sides(found), requests[0].by)

    related = teachers if requests[0].drift else None
    wanted = [argument for _, argument in keys]
    return as_sides(workspace.resolve(session, wanted, needs, fingerprint=fingerprint, related=related))

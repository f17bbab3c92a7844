"""From the arguments of a comparison to the runs on its two sides, for the gate and the report alike."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from warphouse.analyses import sides
from warphouse.api.base import Base, R, flattened
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike
from warphouse.store.runs import labelled, names
from warphouse.store.session import Session

Side = PathLike | Sequence[PathLike] | None


class SideArguments(NamedTuple):
    """Each is a stored run or a path."""

    base: list[PathLike]
    new: list[PathLike]
    # The stored runs that may show the drift, where a side is a path.
    teachers: list[str]


class Sided(Base[R]):
    def _sides(
        self,
        base: Side,
        new: Side,
        base_labels: Mapping[str, str] | None,
        new_labels: Mapping[str, str] | None,
        last: int | None,
        by: str | None,
        drift: bool,
    ) -> SideArguments:
        for which, named, labels in (("base", base, base_labels), ("new", new, new_labels)):
            if bool(named) == bool(labels):
                raise UsageError(f"give the {which} side once: as a run or path, or with --{which}-label.")
        if last is not None and (last < 1 or not base_labels):
            raise UsageError("--last takes 1 or more, and chooses among the runs that --base-label names.")
        first, second, teachers = flattened([base or ()]), flattened([new or ()]), []
        has_paths = any(map(self._may_be_path, [*first, *second]))
        if base_labels or new_labels or (has_paths and drift and self._file.exists()):
            with self._file.reading() as session:
                stored = names(session)
                if new_labels:
                    second = [*labelled(session, new_labels)]
                elif by and second == ["latest"] and self._with_latest(second, stored) != second:
                    second = [*sides.latest_of_each(session, by, base_labels)]
                else:
                    second = self._with_latest(second, stored)
                if base_labels:
                    first = [*sides.labelled_base(session, base_labels, second, last, by)]
                if has_paths and drift:
                    teachers = sides.possible_teachers(session, self._with_latest(first, stored))
        return SideArguments(first, second, teachers)

    @contextmanager
    def _opened_sides(
        self, comparisons: Sequence[SideArguments], *, fingerprint: bool = False
    ) -> Iterator[tuple[Session, list[tuple[list[str], list[str]]]]]:
        """One session, and in it the base runs and the new runs of each comparison. A shared base is read once."""
        keyed = [([("base", each) for each in one.base], [("new", each) for each in one.new]) for one in comparisons]
        keys = list(dict.fromkeys(key for base, new in keyed for key in (*base, *new)))
        teachers = list(dict.fromkeys(run for one in comparisons for run in one.teachers))
        with self._opened([each for _, each in keys], fingerprint=fingerprint, besides=teachers) as (session, found):
            runs_of = dict(zip(keys, found, strict=True))

            def runs(side: list[tuple[str, PathLike]]) -> list[str]:
                return list(dict.fromkeys(run for key in side for run in runs_of[key]))

            yield session, [(runs(base), runs(new)) for base, new in keyed]

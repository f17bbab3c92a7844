"""Methods for benchmarks and anything else comparable, and for nvidia-smi logs."""

from collections.abc import Sequence

from warphouse.analyses import cases, telemetry
from warphouse.api.base import Base, R, many
from warphouse.errors import choose
from warphouse.ingest.inputs import PathLike


class Cases(Base[R]):
    def cases(
        self,
        run: PathLike,
        *,
        family: str | Sequence[str] = (),
        subject: str | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """The summary of everything comparable in a run, such as its benchmarks."""
        with self._opened([run], "cases") as (session, (found,)):
            name = self._one_run(run, found)
            chosen = cases.Filter(many(family), subject, many(metric)).resolved(session, [name])
            return self._some(session, cases.stats(name, chosen), f"no case of '{name}' passes the filters.")

    def telemetry(self, run: PathLike, *, by: str | None = None) -> R:
        """Energy with mean and peak power by `gpu`; or the range of each `metric`, as for a log with no power."""
        with self._family("telemetry", run) as (session, (name,)):
            if choose("grouping", by or "gpu", ("gpu", "metric")) == "gpu":
                if len(result := self._deliver(session, telemetry.energy(name))):
                    return result
                self._notify("the log has no power.draw, so it gives no energy")
            return self._deliver(session, telemetry.readings(name))

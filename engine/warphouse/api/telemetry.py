"""Methods for nvidia-smi logs."""

from warphouse.analyses import telemetry
from warphouse.api.base import Base, R
from warphouse.errors import choose
from warphouse.ingest.inputs import PathLike


class Telemetry(Base[R]):
    def telemetry(self, run: PathLike, *, by: str | None = None) -> R:
        """Energy with mean and peak power by `gpu`; or the range of each `metric`, as for a log with no power."""
        with self._workspace.family("telemetry", run) as (session, (name,)):
            if choose("grouping", by or "gpu", ("gpu", "metric")) == "gpu":
                if len(result := self._deliver(session, telemetry.energy(name))):
                    if notice := telemetry.no_energy_notice(session, name):
                        self._notify(notice)
                    return result
                self._notify("the log has no power.draw, so it gives no energy")
            return self._deliver(session, telemetry.readings(name))

"""Methods for the power study."""

from collections.abc import Mapping

from warphouse.analyses import power
from warphouse.api.base import Base, R
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike


class Power(Base[R]):
    def power(self, table: str, run: PathLike) -> R:
        """One table of the power study, such as `model-errors`."""
        wanted = power.named_table(table)
        with self._workspace.family("power", run) as (session, (name,)):
            return self._deliver(session, power.table(session, name, wanted))

    def hardware(
        self,
        label: str | None = None,
        *,
        name: str | None = None,
        utilization_usable: bool | None = None,
        meter_validated: bool | None = None,
        note: str | None = None,
        model_pattern: str | None = None,
        peaks: Mapping[str, float | str] | None = None,
    ) -> R:
        """The hardware registry, after changing or adding the GPU with this label.

        `peaks` are TFLOP/s by precision and GB/s of memory, such as `{"fp16": 312, "memory": 1555}`. They apply to
        traces whose GPU has this `name`, or one that the regular expression `model_pattern` finds.
        """
        given = {
            "name": name,
            "utilization_usable": utilization_usable,
            "meter_validated": meter_validated,
            "note": note,
            "model_pattern": model_pattern,
            **power.peak_columns(peaks or {}),
        }
        changes = {column: value for column, value in given.items() if value is not None}
        if (label is None) != (not changes):
            raise UsageError("to edit the registry, give both a GPU's label and something to change.")
        if label is not None:
            self._file.write(lambda session: power.edit_hardware(session, label, changes))
        with self._file.reading_or_empty() as session:
            return self._deliver(session, power.HARDWARE)

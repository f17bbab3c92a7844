"""Methods for frames per second by device."""

from warphouse.analyses import scaling
from warphouse.api.base import Base, R
from warphouse.ingest.inputs import PathLike


class Scaling(Base[R]):
    def scaling(self, run: PathLike, *, by: str = "point") -> R:
        """Frames per second and speed-up over sequential by `point`, fastest series first; or the ranking of `series`."""
        with self._workspace.family("scaling", run) as (session, (name,)):
            return self._some(session, scaling.table(name, by), f"'{name}' has no points: {scaling.NO_POINTS}.")

"""Frames per second by device: the series, and their points."""

from warphouse.errors import choose
from warphouse.results import Column, Query

NO_POINTS = "all its grid sizes are below 4, and those are left out"


def table(run: str, by: str) -> Query:
    if choose("table", by, ("point", "series")) == "series":
        shown = [Column("rank"), Column("label", "series"), Column("points"), Column("mean_fps", "mean frames/s")]
        return Query("SELECT * FROM scaling_series WHERE run = $run ORDER BY rank", {"run": run}, shown)
    return Query(
        "SELECT * FROM scaling_points WHERE run = $run ORDER BY rank, grid_size",
        {"run": run},
        [
            Column("rank"),
            Column("label", "series"),
            Column("grid_size", "grid"),
            Column("n"),
            Column("fps", "frames/s"),
            Column("speedup", "over sequential", "×", optional=True),
        ],
    )

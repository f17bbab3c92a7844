"""Data frames as input. Each passes through a Parquet file, and so follows the rules for files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard

from warphouse.errors import InputError
from warphouse.ingest.inputs import Argument, InputFile
from warphouse.options import DATA_FRAME

if TYPE_CHECKING:
    import polars as pl


class Frame(Protocol):
    """A frame of Polars or pandas, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


def is_frame(given: object) -> TypeGuard[Frame]:
    return hasattr(type(given), "columns") or hasattr(type(given), "__arrow_c_stream__")


@contextmanager
def frame_arguments(frames: Sequence[Frame]) -> Iterator[list[Argument]]:
    if not frames:
        yield []
        return
    with TemporaryDirectory(prefix="warphouse-") as folder:
        found = []
        for number, frame in enumerate(frames, 1):
            name = DATA_FRAME if len(frames) == 1 else f"{DATA_FRAME} {number}"
            _save(frame, name, path := Path(folder, f"{number}.parquet"))
            found.append(Argument(name, name, name, [InputFile(path, name, name, name, named=True)]))
        yield found


def _save(frame: Any, name: str, path: Path) -> None:
    import polars as pl

    try:
        if hasattr(type(frame), "iloc"):
            frame = pl.DataFrame(list(_pandas_columns(frame)))
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
        if frame.is_empty():
            raise InputError(name, "the table has no values")
        frame.write_parquet(path)
    except (pl.exceptions.PolarsError, OSError, TypeError, ValueError) as error:
        raise InputError(name, f"cannot be taken as a table: {str(error).splitlines()[0]}") from error


def _pandas_columns(frame: Any) -> Iterator["pl.Series"]:
    """Polars' own conversion needs pyarrow, and drops the index, which often holds the keys."""
    import polars as pl

    from warphouse.parsing.records import UNNAMED_INDEX

    if frame.ndim == 1:
        frame = frame.to_frame()
    levels = [
        (f"level_{at}" if at else UNNAMED_INDEX) if name is None else name for at, name in enumerate(frame.index.names)
    ]
    index = [(name, frame.index.get_level_values(at)) for at, name in enumerate(levels)]
    for name, column in [*index, *frame.items()]:
        # `agg` gives columns such as ("time", "mean").
        title = "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
        if (values := column.to_numpy()).dtype.kind in "iufbm":
            yield pl.Series(title, values.astype("timedelta64[ns]") if values.dtype.kind == "m" else values)
        else:
            texts = [None if absent else str(value) for value, absent in zip(column, column.isna(), strict=True)]
            yield pl.Series(title, texts, pl.String)

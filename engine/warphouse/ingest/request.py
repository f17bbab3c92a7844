"""What an ingest is asked to do, and what it reports."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from warphouse.errors import UsageError
from warphouse.ingest.inputs import InputFile
from warphouse.options import ReadOptions
from warphouse.results import Rows


@dataclass(frozen=True)
class Request:
    reading: ReadOptions = field(default_factory=ReadOptions)
    run: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    at: datetime | None = None
    replace: bool = False
    keep_going: bool = False
    # Whether a file that names a run of its own goes into `run` all the same, as a measurement does.
    takes_any_run: bool = False
    # Whether a file that is named goes by that name, although it has one for its run. A path in place of a run does.
    keeps_names: bool = False
    # By input file, what another process made of it: a `ReadElsewhere`, or an `InputError`.
    read_elsewhere: Mapping[InputFile, Any] = field(default_factory=dict)
    # Called with the bytes read so far and the bytes in all.
    progress: Callable[[int, int], None] = lambda done, total: None

    def __post_init__(self) -> None:
        if self.run is not None and not self.run.strip():
            raise UsageError("the run's name is empty.")


@dataclass
class Outcome:
    """What became of one file. `status` is read, unchanged, skipped or failed; in a dry run, recognised."""

    run: str | None
    path: str
    reader: str | None
    status: str
    rows: int | None = None
    detail: str | None = None
    # The rest is for the summary, and no part of the file's row.
    # The runs that it went to, or was meant for.
    runs: Sequence[str] = ()
    family: str | None = None
    # Whether it gave its run the name, as the files of a history do.
    names_run: bool = False
    # Whether it took the place of a stored file of its path.
    replaces: bool = False
    # Which further measurement of its run it became.
    measurement: int | None = None


@dataclass
class Ingested(Rows):
    """An ingest's rows, with the outcomes behind them."""

    outcomes: Sequence[Outcome] = ()


def utc(moment: datetime | str) -> datetime:
    """A time as stored: UTC, with no zone. A time given with no zone is taken as UTC."""
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment.strip().replace("/", "-").removesuffix(" UTC"))
        except ValueError:
            raise UsageError(
                f"'{moment}' is not a time. Write it as 2026-01-31 or 2026-01-31T14:30:00+01:00."
            ) from None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def time_before(age: timedelta | datetime | str) -> datetime:
    """The time that lies an age such as `30d` back. A date or time stands for itself."""
    try:
        if isinstance(age, str) and (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([hdw])", age.strip().lower())):
            age = timedelta(hours=float(match[1]) * {"h": 1, "d": 24, "w": 7 * 24}[match[2]])
        return utc(datetime.now(UTC) - age if isinstance(age, timedelta) else age)
    except (UsageError, OverflowError):
        raise UsageError(f"'{age}' is neither an age, such as 12h, 30d or 8w, nor a date such as 2026-01-31.") from None

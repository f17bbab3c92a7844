"""What an ingest is asked to do, and what it reports."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from warphouse.errors import UsageError
from warphouse.options import ReadOptions


@dataclass(frozen=True)
class Request:
    reading: ReadOptions = field(default_factory=ReadOptions)
    run: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    at: datetime | None = None
    replace: bool = False
    keep_going: bool = False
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

"""One input file as its reader sees it: its bytes, its text, and what the reader has to say about it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from warphouse.errors import InputError
from warphouse.masking import masked
from warphouse.options import ReadOptions
from warphouse.parsing.stream import Stream
from warphouse.parsing.survey import Findings, Survey
from warphouse.parsing.text import Text

# Large enough that the cost of each Polars call vanishes, small enough that the allocator reuses the memory.
BLOCK_BYTES = 16 * 2**20


class Records(NamedTuple):
    """Rows as tuples, whose types the reader has checked. Those of many small files then share one frame."""

    columns: Mapping[str, Any]
    rows: list[tuple[Any, ...]]


class Source(Stream):
    def __init__(self, path: Path, shown: str, options: ReadOptions, advance: Callable[[int], None]) -> None:
        super().__init__(path, shown, options, advance, BLOCK_BYTES)
        self.name = Path(shown).name.removesuffix(".gz")
        self.rows = 0
        # Whether a reader that can do so should store the sound part of a cut-off file.
        self.keep_going = False
        self.labels: dict[str, str] = {}
        self.measured_at: datetime | None = None
        # For each commit that it names: when that was made, and its repository's address on the web.
        self.commits: dict[str, tuple[datetime | None, str | None]] = {}
        # The families that the file feeds besides its reader's own.
        self.more_families: set[str] = set()
        self.notices: dict[str, int | None] = {}
        # Those of the notices that most files of this format get, and that bear on no result.
        self.routine_notices: set[str] = set()
        # Why the file is not whole, where its reader took the sound part.
        self.cut: InputError | None = None
        # Set once the file's reader is known.
        self.read: Callable[[Source], Iterable[tuple[str, Any]]]
        self.text, self.survey = Text(self), Survey(self._read_again)

    def notice(self, message: str, line: int | None = None, *, routine: bool = False) -> None:
        """Store a remark with the file, and print it. One that is `routine` is only counted in what is printed."""
        if message not in self.notices:
            message = masked(message)
        self.notices.setdefault(message, line)
        if routine:
            self.routine_notices.add(message)

    def cut_off(self, cause: str, line: int | None, consequence: str = "") -> None:
        """A notice that the tool did not finish the file. Such a file never replaces a stored one."""
        self.cut = self.error(cause, line)
        self.notice(cause + consequence, line)

    def again(self) -> "Source":
        """The same file for another pass, whose progress, rows and notices do not count."""
        return Source(self.path, self.shown, replace(self.options, fingerprint=False), lambda _: None)

    def _read_again(self, findings: Findings) -> None:
        again = self.again()
        again.survey.collecting = findings
        for _ in self.read(again):
            pass

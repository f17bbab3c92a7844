"""Where a command's results, notices and progress go."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from warphouse import settings
from warphouse.errors import UsageError
from warphouse.options import TextLayout
from warphouse.outputs import check_target, whole_file
from warphouse.render.text import visible

if TYPE_CHECKING:
    import polars as pl
    from rich.progress import Progress

    from warphouse.results import Rows


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"


_SUFFIXES = {
    ".txt": Format.TABLE,
    ".csv": Format.CSV,
    ".json": Format.JSON,
    ".md": Format.MARKDOWN,
    ".tex": Format.LATEX,
}


class Output:
    def __init__(
        self, chosen: Format | None, target: Path | None, raw: bool, before_writing: Callable[[], None]
    ) -> None:
        suffix = target.suffix.lower() if target else ".txt"
        self.is_parquet = suffix == ".parquet"
        if chosen and (self.is_parquet or (suffix != ".txt" and _SUFFIXES.get(suffix, chosen) != chosen)):
            raise UsageError(f"--format {chosen} does not fit the name {target}. Leave one of them out.")
        if not (chosen or self.is_parquet or suffix in _SUFFIXES):
            raise UsageError(f"cannot tell the format of {target}. End it in {', '.join(_SUFFIXES)} or .parquet.")
        self.format = chosen or _SUFFIXES.get(suffix, Format.CSV)
        self.target, self.raw, self._before_writing = target, raw, before_writing
        # The warehouse adds itself and each input that it reads.
        self.protected: list[Path] = []

    @property
    def layout(self) -> TextLayout:
        width = settings.TEXT_WIDTH if self.target else max(shutil.get_terminal_size().columns, 40)
        is_bold = self._on_terminal and not os.environ.get("NO_COLOR")
        return TextLayout(self.format == Format.MARKDOWN, width, is_bold)

    def check(self, *inputs: str | Path) -> None:
        """Refuse a wrong -o before the command changes anything."""
        if self.target:
            check_target(self.target, [*self.protected, *map(Path, inputs)])

    def rows(self, result: "Rows | pl.DataFrame") -> None:
        from warphouse.results import Rows

        if self.target and self.is_parquet:
            self._write_parquet(result.frame() if isinstance(result, Rows) else result, self.target)
        elif isinstance(result, Rows):
            self.text(self.rendered(result))

    @property
    def takes_documents(self) -> bool:
        return self.format in (Format.TABLE, Format.MARKDOWN)

    @property
    def _on_terminal(self) -> bool:
        return not self.target and sys.stdout.isatty()

    def rendered(self, rows: "Rows") -> str:
        from warphouse.render import formats

        if not rows.names and self.format != Format.JSON:
            return ""
        if self.format == Format.TABLE:
            from warphouse.render.terminal import table

            return table(rows, self.layout.width, bold=self.layout.bold)
        if self.format == Format.CSV:
            text = formats.as_csv(rows, raw=self.raw)
            return visible(text, keep="\n\t") if self._on_terminal else text
        return {Format.JSON: formats.as_json, Format.MARKDOWN: formats.as_markdown, Format.LATEX: formats.as_latex}[
            self.format
        ](rows)

    def text(self, text: str, target: Path | None = None) -> None:
        self._before_writing()
        if target := target or self.target:
            with whole_file(target, self.protected) as staged:
                staged.write_text(text, encoding="utf-8", newline="")
            return
        try:
            sys.stdout.write(text)
            sys.stdout.flush()
        except OSError as error:
            # What is still buffered must not fail again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):  # `| head` has seen enough, which is no failure.
                raise UsageError(f"cannot write the output: {error.strerror}") from error

    def _write_parquet(self, frame: "pl.DataFrame", target: Path) -> None:
        from io import BytesIO

        frame.write_parquet(buffer := BytesIO())
        with whole_file(target, self.protected) as staged:
            staged.write_bytes(buffer.getbuffer())


class ProgressBar:
    """Appears on a terminal once the work has taken half a second."""

    def __init__(self) -> None:
        self.title = "Reading"
        self._started: float | None = None
        self._bar: Progress | None = None

    def update(self, done: int, total: int) -> None:
        self._started = self._started or time.monotonic()
        if self._bar is None and time.monotonic() - self._started > 0.5 and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task(self.title, total=total)
            self._bar.start()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)

    def stop(self) -> None:
        if self._bar:
            self._bar.stop()
        # A notice may come between two stretches of work.
        self._started = self._bar = None


def to_stderr(message: str, keep: str = "") -> None:
    print(visible(message, keep), file=sys.stderr)

"""One input file as a stream of text, with what its reader has to say about it."""

import codecs
import gzip
import hashlib
import io
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path

import chardet
import polars as pl

from warphouse.errors import InputError, NotAnInputError, UsageError
from warphouse.options import ReadOptions
from warphouse.parsing import limits
from warphouse.parsing.blocks import Block, with_few_lines

# Large enough that the cost of each Polars call vanishes, small enough that the allocator reuses the memory.
BLOCK_BYTES = 16 * 2**20
_HEAD_BYTES = 2**20
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]

# Stands for bytes that do not decode, which are harmless around a table and an error inside one.
UNDECODABLE = "\ufdd0"
codecs.register_error("warphouse.mark", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


class Source:
    def __init__(self, path: Path, shown: str, options: ReadOptions, advance: Callable[[int], None]) -> None:
        self.path, self.shown, self.options = path, shown, options
        self.name = Path(shown).name.removesuffix(".gz")
        self.rows = 0
        self.labels: dict[str, str] = {}
        self.measured_at: datetime | None = None
        # The families that the file feeds besides its reader's own.
        self.more_families: set[str] = set()
        self.notices: dict[str, int | None] = {}
        # The number of the last line, where it has no line end.
        self.unterminated_line: int | None = None
        self._advance, self._has_undecodable = advance, False
        with self._read_errors():
            self._state = self._current_state()
        self.size = self._state[0]

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(self.shown, cause, line)

    def look_alike(self, cause: str, line: int | None = None) -> NotAnInputError:
        return NotAnInputError(self.shown, cause, line)

    def notice(self, message: str, line: int | None = None) -> None:
        self.notices.setdefault(message, line)

    def refuse(self, rows: pl.DataFrame, wrong: pl.Expr, cause: str | pl.Expr) -> None:
        """Raise for the first of `rows` that is `wrong`. The frame needs a `line` column."""
        if rows.select(wrong.any()).item():
            message = pl.lit(cause) if isinstance(cause, str) else cause
            line, text = rows.with_columns(_cause=message).filter(wrong).sort("line").select("line", "_cause").row(0)
            raise self.error(text if len(text) <= 400 else f"{text[:200]}…{text[-200:]}", line)

    def refuse_undecodable(self, rows: pl.DataFrame) -> None:
        if self._has_undecodable:
            self.refuse(rows, pl.col("raw").str.contains(UNDECODABLE, literal=True), self.undecodable().cause)

    def undecodable(self, line: int | None = None) -> InputError:
        return self.error(
            f"this line is not valid {self.encoding} text. Name the file's encoding with --encoding.", line
        )

    def check_unchanged(self) -> None:
        with self._read_errors():
            if self._current_state() != self._state:
                raise self.error("the file changed while it was being read. Try again once it is complete.")

    @cached_property
    def sha256(self) -> str:
        with self._read_errors(), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def encoding(self) -> str:
        if named := self.options.encoding:
            try:
                "".encode(named)
            except LookupError:
                raise UsageError(f"--encoding {named} is not a known encoding. Try utf-8, utf-16 or cp1252.") from None
            return named
        found = chardet.detect(self._head_bytes, include_encodings=_ENCODINGS, max_bytes=_HEAD_BYTES)["encoding"]
        if found is None:
            raise self.look_alike("this is a binary file, not text. Export the results as CSV or JSON.")
        return "utf-8" if found == "ascii" else found

    @cached_property
    def head(self) -> str:
        """The start of the text, by which formats are recognised."""
        return self._decoder().decode(self._head_bytes, final=self.is_all_head).lstrip("\ufeff")

    @property
    def is_all_head(self) -> bool:
        return len(self._head_bytes) < _HEAD_BYTES

    def head_has(self, pattern: str) -> bool:
        return not self.head_matching(pattern).is_empty()

    def head_matching(self, pattern: str) -> pl.Series:
        """The lines of the head that match. Polars' engine needs linear time, whatever the file holds."""
        # Most patterns are other formats', and one search of the whole text rules those out sooner.
        if not self._head_text.str.contains(f"(?m){pattern}").item():
            return self.head_lines.clear()
        return self.head_lines.filter(self.head_lines.str.contains(pattern))

    @cached_property
    def head_lines(self) -> pl.Series:
        return self._head_text.str.split("\n").explode(empty_as_null=False)

    @cached_property
    def _head_text(self) -> pl.Series:
        return pl.Series("raw", [self.head])

    def text(self, most: int) -> str:
        """All of the text, which may be at most this many bytes."""
        data = bytearray()
        for piece in self._pieces():
            data += piece
            if len(data) > most:
                raise self.error(f"the file is larger than {most // 2**20} MB, the limit for its format")
        return data.decode()

    def _pieces(self) -> Iterator[bytes]:
        """The text as UTF-8 in pieces of whole lines, with every kind of line end as a line feed."""
        decoder, pending, started = self._decoder(), b"", False
        for data in self._bytes():
            # Copying ASCII through the decoder would take a tenth of a large ingest.
            if not (
                started
                and self.encoding == "utf-8"
                and data.isascii()
                and b"\r" not in data
                and not any(decoder.getstate())
            ):
                data = self._encoded(decoder.decode(data) if started else decoder.decode(data).lstrip("\ufeff"))
            data, started = pending + data, True
            # A piece with no line end at all goes out too, so that callers can apply their own limit.
            end = data.rfind(b"\n") + 1 or (len(data) if len(data) > limits.LINE_BYTES else 0)
            pending = data[end:]
            if end:
                yield data[:end]
        if last := pending + self._encoded(decoder.decode(b"", final=True)):
            yield last

    def _encoded(self, text: str) -> bytes:
        self._has_undecodable |= UNDECODABLE in text
        return text.encode(errors="replace")

    def blocks(self) -> Iterator[Block]:
        first_line = 1
        for data in (part for piece in self._pieces() for part in with_few_lines(piece)):
            if len(data) > limits.LINE_BYTES and not 0 <= data.find(b"\n") <= limits.LINE_BYTES:
                raise self.error(f"the line is longer than {limits.LINE_BYTES // 2**20} MB", first_line)
            block = Block.of(data, first_line)
            first_line += block.lines.height
            if not data.endswith(b"\n"):
                self.unterminated_line = first_line - 1
            yield block

    def _bytes(self) -> Iterator[bytes]:
        digest, produced, consumed = hashlib.sha256(), 0, 0
        with self._read_errors(), self.path.open("rb") as file, ThreadPoolExecutor(1) as hasher:
            stream = _unzipped(file)
            hashes = stream is file and self.options.fingerprint
            hashing: list[Future[None]] = []
            # The first block is small, as it is searched for a header.
            while data := stream.read(
                _to_line_end(file, BLOCK_BYTES if produced else BLOCK_BYTES // 32) if stream is file else BLOCK_BYTES
            ):
                self.check_unchanged()  # Else a log that is still growing would be chased for ever.
                if hashes:
                    wait(hashing)  # So that blocks do not pile up behind a slow hash.
                    hashing = [hasher.submit(digest.update, data)]
                produced += len(data)
                self._advance(file.tell() - consumed)
                consumed = file.tell()
                if produced > max(limits.GZIP_FREE_BYTES, limits.GZIP_RATIO * consumed):
                    raise self.error(
                        f"the file expands more than {limits.GZIP_RATIO}-fold. Unpack it first if it is right."
                    )
                yield data
        if hashes:
            self.sha256 = digest.hexdigest()

    @cached_property
    def _head_bytes(self) -> bytes:
        with self._read_errors(), self.path.open("rb") as file:
            return _unzipped(file).read(_HEAD_BYTES)

    def _decoder(self) -> io.IncrementalNewlineDecoder:
        decoder = codecs.getincrementaldecoder(self.encoding)("warphouse.mark")
        return io.IncrementalNewlineDecoder(decoder, translate=True)

    def _current_state(self) -> tuple[int, int, int]:
        state = self.path.stat()
        return state.st_size, state.st_mtime_ns, state.st_ino

    @contextmanager
    def _read_errors(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.error(f"the gzip data is cut off or damaged ({error})") from error
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror or error}") from error


def _to_line_end(file: io.BufferedReader, size: int) -> int:
    """A little more than `size`, so that the bytes need not be copied to cut them at a line's end."""
    start = file.tell()
    file.seek(start + size)
    size += len(file.readline(2**16))
    file.seek(start)
    return size


def _unzipped(file: io.BufferedReader) -> io.BufferedIOBase:
    return gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file

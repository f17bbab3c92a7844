"""One input file as a stream of bytes."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from warphouse.errors import InputError, NotAnInputError
from warphouse.options import ReadOptions
from warphouse.parsing import limits

_HEAD_BYTES = 2**20


class Stream:
    def __init__(
        self, path: Path, shown: str, options: ReadOptions, advance: Callable[[int], None], block_bytes: int
    ) -> None:
        self.path, self.shown, self.options = path, shown, options
        # The number of the last line, where it has no line end.
        self.unterminated_line: int | None = None
        self._advance, self._block_bytes = advance, block_bytes
        self._cut_in_head: EOFError | None = None
        with self._read_errors():
            self._state = self._current_state()
        self.size = self._state[0]

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(self.shown, cause, line)

    def look_alike(self, cause: str, line: int | None = None) -> NotAnInputError:
        return NotAnInputError(self.shown, cause, line)

    def refuse(self, rows: pl.DataFrame, wrong: pl.Expr, cause: str | pl.Expr) -> None:
        """Raise for the first of `rows` that is `wrong`. The frame needs a `line` column."""
        if rows.select(wrong.any()).item():
            message = pl.lit(cause) if isinstance(cause, str) else cause
            line, text = rows.with_columns(_cause=message).filter(wrong).sort("line").select("line", "_cause").row(0)
            raise self.error(text if len(text) <= 400 else f"{text[:200]}…{text[-200:]}", line)

    def check_unchanged(self) -> None:
        with self._read_errors():
            if self._current_state() != self._state:
                raise self.error("the file changed while it was being read. Try again once it is complete.")

    @cached_property
    def sha256(self) -> str:
        with self._read_errors(), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def head(self) -> bytes:
        """The first gunzipped bytes, by which formats are recognised. A cut-off gzip file gives what it has."""
        head = b""
        with self._read_errors(), self.path.open("rb") as file:
            if (stream := _unzipped(file)) is file:
                return file.read(_HEAD_BYTES)
            try:
                head = next(blocks := _gunzipped_blocks(stream, _HEAD_BYTES), b"")
                if len(head) < _HEAD_BYTES:
                    next(blocks, None)
            except EOFError as error:
                self._cut_in_head = error
        return head

    def check_head(self) -> None:
        """Raise where the head is short because the gzip data is cut off."""
        with self._read_errors():
            if not self.is_all_head and self._cut_in_head:
                raise self._cut_in_head

    @property
    def is_all_head(self) -> bool:
        return len(self.head) < _HEAD_BYTES and not self._cut_in_head

    def blocks(self, size: int | None = None) -> Iterator[bytes]:
        """All of the gunzipped bytes. A block may end anywhere."""
        digest, produced, consumed, size = hashlib.sha256(), 0, 0, size or self._block_bytes
        with self._read_errors(), self.path.open("rb") as file, ThreadPoolExecutor(1) as hasher:
            stream = _unzipped(file)
            hashes = stream is file and self.options.fingerprint
            hashing: list[Future[None]] = []
            for data in _plain_blocks(file, size) if stream is file else _gunzipped_blocks(stream, size):
                self.check_unchanged()  # Else a log that is still growing would be chased for ever.
                wait(hashing)  # So that blocks do not pile up behind a slow hash.
                if hashes and len(data) < _HEAD_BYTES:  # A thread costs more than hashing a small file.
                    digest.update(data)
                elif hashes:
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

    @contextmanager
    def unzipped(self) -> Iterator[Path]:
        """A file on disk with the gunzipped bytes, for a library that needs a path."""
        with self._read_errors(), self.path.open("rb") as file:
            is_zipped = _unzipped(file) is not file
        if not is_zipped:
            yield self.path
            self._advance(self.size)
            return
        with TemporaryDirectory(prefix="warphouse-") as folder:
            copy = Path(folder, "unzipped")
            try:
                with copy.open("wb") as target:
                    target.writelines(self.blocks())
            except OSError as error:
                raise self.error(f"cannot be unpacked into a temporary file: {error.strerror}") from error
            yield copy

    def companion(self, *parts: str, size: int) -> bytes | None:
        """A file that this one names, if it lies under this one's directory and has this many bytes."""
        try:
            directory = self.path.resolve().parent
            path = directory.joinpath(*parts).resolve()
            if path.is_relative_to(directory) and path.is_file() and path.stat().st_size == size:
                return path.read_bytes()
        except (OSError, ValueError):
            pass
        return None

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


def _plain_blocks(file: io.BufferedReader, size: int) -> Iterator[bytes]:
    # The first block is small, as it is searched for a header.
    data = file.read(_to_line_end(file, size // 32))
    while data:
        yield data
        data = file.read(_to_line_end(file, size))


def _gunzipped_blocks(stream: io.BufferedIOBase, size: int) -> Iterator[bytes]:
    """Where the data is cut off, what precedes the cut comes before the error. A plain `read` would lose it."""
    block = io.BytesIO()
    try:
        while block.write(stream.read1(min(size - block.tell(), 2**18))):
            if block.tell() == size:
                yield block.getvalue()
                block = io.BytesIO()
    except EOFError:
        if block.tell():
            yield block.getvalue()
        raise
    if block.tell():
        yield block.getvalue()


def _to_line_end(file: io.BufferedReader, size: int) -> int:
    """A little more than `size`, so that the bytes need not be copied to cut them at a line's end."""
    start = file.tell()
    file.seek(start + size)
    size += len(file.readline(2**16))
    file.seek(start)
    return size


def _unzipped(file: io.BufferedReader) -> io.BufferedIOBase:
    return gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file

"""A file's bytes as text: its encoding, its start and its lines."""

import codecs
import io
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from warphouse.errors import InputError, UsageError
from warphouse.parsing import limits
from warphouse.parsing.blocks import Block, with_few_lines
from warphouse.parsing.encodings import encoding_of
from warphouse.parsing.stream import Stream

# Stands for bytes that do not decode, which are harmless around a table and an error inside one.
UNDECODABLE = "\ufdd0"
codecs.register_error("warphouse.mark", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


class Text:
    """Nothing is decoded, and no file is refused as binary, until a reader asks for some of the text."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._has_undecodable = stream, False

    def refuse_undecodable(self, rows: pl.DataFrame) -> None:
        if self._has_undecodable:
            self._stream.refuse(rows, pl.col("raw").str.contains(UNDECODABLE, literal=True), self.undecodable().cause)

    def undecodable(self, line: int | None = None) -> InputError:
        return self._stream.error(
            f"this line is not valid {self.encoding} text. Name the file's encoding with --encoding.", line
        )

    @cached_property
    def encoding(self) -> str:
        if named := self._stream.options.encoding:
            try:
                "".encode(named)
            except LookupError:
                raise UsageError(f"--encoding {named} is not a known encoding. Try utf-8, utf-16 or cp1252.") from None
            return named
        found = encoding_of(self._stream.head)
        if found is None:
            raise self._stream.look_alike("this is a binary file, not text. Export the results as CSV or JSON.")
        return "utf-8" if found == "ascii" else found

    @cached_property
    def head(self) -> str:
        """The start of the text, by which formats are recognised."""
        self._stream.check_head()
        return self._decoder().decode(self._stream.head, final=self._stream.is_all_head).lstrip("\ufeff")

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

    def whole(self, most: int) -> str:
        """All of the text, which may be at most this many bytes."""
        data = bytearray()
        for piece in self.pieces():
            data += piece
            if len(data) > most:
                raise self._stream.error(f"the file is larger than {most // 2**20} MB, the limit for its format")
        return data.decode()

    def pieces(self) -> Iterator[bytes]:
        """The text as UTF-8 in pieces of whole lines, with every kind of line end as a line feed."""
        decoder, pending, started = self._decoder(), b"", False
        for data in self._stream.blocks():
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
        for data in (part for piece in self.pieces() for part in with_few_lines(piece)):
            if len(data) > limits.LINE_BYTES and not 0 <= data.find(b"\n") <= limits.LINE_BYTES:
                raise self._stream.error(f"the line is longer than {limits.LINE_BYTES // 2**20} MB", first_line)
            block = Block.of(data, first_line)
            first_line += block.lines.height
            if not data.endswith(b"\n"):
                self._stream.unterminated_line = first_line - 1
            yield block

    def _decoder(self) -> io.IncrementalNewlineDecoder:
        decoder = codecs.getincrementaldecoder(self.encoding)("warphouse.mark")
        return io.IncrementalNewlineDecoder(decoder, translate=True)

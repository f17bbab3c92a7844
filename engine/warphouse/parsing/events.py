"""A Chrome trace, which is one long JSON array of events among other keys, cut into pieces of whole events."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from warphouse.errors import InputError
from warphouse.parsing import limits
from warphouse.parsing.source import Source

_BARE_ARRAY = re.compile(rb"(\xef\xbb\xbf)?\s*\[")
_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_EVENTS_KEY = re.compile(rb'"traceEvents"\s*:\s*\[')
_BETWEEN_OBJECTS = re.compile(rb'\}\s*+,\s*+(?=\{\s*+")')
_SEPARATOR = re.compile(r"\s*(,?)\s*")
_ESCAPE = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_TIME = re.compile(r"-?\d{1,16}(\.\d*)?|-?\d(\.\d*)?[eE](-\d+|\+?(0?\d|1[0-5]))")
# Larger pieces cost more in fresh memory than they save in queries.
_PIECE_BYTES = 12 * 2**20
# How far from a block's last event a place to cut is sought.
_SEARCHED_BYTES = 2**16
# Fractions stay text, as a double would round a clock's nanoseconds.
_LENIENT = json.JSONDecoder(strict=False, parse_float=str)


@dataclass(frozen=True)
class Piece:
    """Events with commas between them. The parts are not joined, as that would copy the whole file."""

    offset: int
    parts: tuple[bytes | memoryview, ...]


def trace_head(source: Source) -> bytes:
    """The start of a file that is JSON, as UTF-8 with perhaps some stray bytes. For other files it is empty."""
    head = source.head.decode("utf-16", "replace").encode() if _is_utf16(source) else source.head
    return head if _OBJECT.match(head) or _BARE_ARRAY.match(head) else b""


class EventStream:
    def __init__(self, source: Source) -> None:
        self._source = source
        # The keys around the events. Those that follow them are here once the last piece is out.
        self.keys: dict[str, Any] = {}
        self._is_bare = False
        self._cut_gzip = False

    def pieces(self) -> Iterator[Piece]:
        blocks = self._blocks()
        offset, data = self._opening(blocks)
        pending = b""
        while data is not None:
            if cut := _last_cut(data):
                end, start = cut
                yield Piece(offset, (pending, memoryview(data)[:end]))
                offset, pending = offset + len(pending) + start, data[start:]
            else:
                pending = self._within_limit(pending + data, offset)
            data = next(blocks, None)
        yield self._closing(pending, offset)

    def repaired(self, piece: Piece) -> Piece:
        """A piece that a strict parser refused, as valid JSON. This is ten times as slow."""
        text = _lenient_text(b"".join(piece.parts))
        events, end = self._whole_events(text, piece.offset)
        if end < len(text):
            raise self._error("the JSON is damaged in the event", piece.offset + _size(text[:end]))
        return self._rewritten(events, piece.offset)

    def _blocks(self) -> Iterator[bytes]:
        try:
            yield from _utf8_blocks(self._source)
        except InputError as error:
            if not isinstance(error.__cause__, EOFError):
                raise
            self._cut_gzip = True

    def _opening(self, blocks: Iterator[bytes]) -> tuple[int, bytes | None]:
        """Read the keys before the events. Gives where the events start, and the rest of that block."""
        data = b""
        for block in blocks:
            data = self._within_limit(data + block, 0)
            if found := _BARE_ARRAY.match(data):
                self._is_bare = True
                return found.end(), data[found.end() :]
            if found := _EVENTS_KEY.search(data):
                start = data.find(b"{")
                text = _lenient_text(data[start : found.end()])
                try:
                    self.keys = _LENIENT.decode(text + "]}")
                except (ValueError, RecursionError) as error:
                    at = start + _size(text[: getattr(error, "pos", 0)])
                    raise self._error("the JSON is damaged before the events,", at) from error
                return found.end(), data[found.end() :]
        raise self._error("the file is cut off or is no trace: it has no traceEvents before its end", len(data))

    def _closing(self, data: bytes, offset: int) -> Piece:
        """The last events. Reads the keys after them, which also shows whether the file is whole."""
        text = _lenient_text(data)
        events, end = self._whole_events(text, offset)
        keys = None
        with suppress(ValueError, RecursionError):
            keys = _LENIENT.decode(f'{{"traceEvents": [{text[end:]}{"}" * self._is_bare}')
        self.keys |= keys or {}
        if keys is None or self._cut_gzip:
            error = self._error(
                "the trace is cut off or damaged after its last whole event,", offset + _size(text[:end])
            )
            if not self._source.keep_going:
                advice = "`warphouse ingest --keep-going` stores the events before that."
                raise self._source.error(f"{error.cause}. {advice}", error.line)
            self._source.cut_off(error.cause, error.line, ". Only the events before that are stored")
        return self._rewritten(events, offset)

    def _whole_events(self, text: str, offset: int) -> tuple[list[Any], int]:
        """The events at the start of `text`, and where they stop."""
        events, at = [], len(text) - len(text.lstrip())
        try:
            with suppress(ValueError):
                while True:
                    event, at = _LENIENT.raw_decode(text, at)
                    events.append(event)
                    separator = _SEPARATOR.match(text, at)
                    assert separator
                    at = separator.end()
                    if not separator[1]:
                        break
        except RecursionError as error:
            raise self._error("the JSON is nested too deep in the event", offset + _size(text[:at])) from error
        return events, at

    def _rewritten(self, events: list[Any], offset: int) -> Piece:
        objects = [event for event in events if isinstance(event, dict)]
        for event in objects:
            if not isinstance(event.get("args"), dict):
                event["args"] = None
            for key in ("ts", "dur"):
                if not _TIME.fullmatch(str(event.get(key))):
                    event[key] = None
        text = json.dumps(objects, ensure_ascii=False)[1:-1]
        if re.search("[\ud800-\udfff]", text):
            self._source.notice("some names hold bytes that are not UTF-8, which are stored as ?")
        return Piece(offset, (text.encode(errors="replace"),))

    def _within_limit(self, data: bytes, offset: int) -> bytes:
        if len(data) > limits.BETWEEN_EVENTS_BYTES:
            raise self._error(f"no event is found in the {limits.BETWEEN_EVENTS_BYTES // 2**20} MB that start", offset)
        return data

    def _error(self, cause: str, offset: int) -> InputError:
        """Lines are counted only now, in a second pass, which spares every sound file the time."""
        line, left = 1, offset
        with suppress(InputError):
            for block in _utf8_blocks(self._source.again()):
                line += block.count(b"\n", 0, left)
                if (left := left - len(block)) <= 0:
                    break
        return self._source.error(f"{cause} at byte {offset:,}", line)


def _is_utf16(source: Source) -> bool:
    return source.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _utf8_blocks(source: Source) -> Iterator[bytes]:
    return source.text.pieces() if _is_utf16(source) or source.options.encoding else source.blocks(_PIECE_BYTES)


def _last_cut(data: bytes) -> tuple[int, int] | None:
    """Where an event near the end of `data` ends, and where the next starts. Objects within events have no `ph`."""
    last = data.rfind(b'"ph"')
    for gap in reversed(list(_BETWEEN_OBJECTS.finditer(data, max(last - _SEARCHED_BYTES, 0), last + 1))):
        with suppress(ValueError, RecursionError):
            following, _ = _LENIENT.raw_decode(data[gap.end() : gap.end() + _SEARCHED_BYTES].decode("latin-1"))
            if "ph" in following:
                return gap.start() + 1, gap.end()
    return None


def _lenient_text(data: bytes) -> str:
    """A backslash that escapes nothing, as in a Windows path, becomes a slash, so that offsets stay true."""
    return _ESCAPE.sub(lambda found: found[1] or "/", data.decode(errors="surrogateescape"))


def _size(text: str) -> int:
    return len(text.encode(errors="surrogateescape"))

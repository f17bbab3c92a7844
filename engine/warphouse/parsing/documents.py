"""JSON as tools write it: perhaps after other output, and with bare NaN and Infinity."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from warphouse.parsing import limits
from warphouse.parsing.shapes import MisfitError, Shape, conformed
from warphouse.parsing.source import Source
from warphouse.parsing.text import UNDECODABLE

_START = re.compile(r'^[ \t]*(?=\{\s*")', re.M)
_RECORD = re.compile(r'(?=\{\s*")')
_RECORD_START = re.compile(r'^[ \t\[]*\{\s*"', re.M)


def is_json_with(source: Source, *keys: str) -> bool:
    return all(f'"{key}"' in source.text.head for key in keys) and bool(_START.search(source.text.head))


def first_json(source: Source, start: re.Pattern[str]) -> str | None:
    """The head of the file from where `start` matches. Other output may stand before that, but no more JSON."""
    head = source.text.head
    found = start.search(head)
    return head[found.start() :] if found and not re.search(r'"\s*:', head[: found.start()]) else None


def json_objects(source: Source, shape: Shape, lead_in: re.Pattern[str] = _START) -> Iterator[Any]:
    """Each value that starts a line, or follows `lead_in`. Output that was appended to a file holds several."""
    for line, document in _documents(source, lead_in):
        yield _in_shape(source, document, shape, line)


def json_text(source: Source) -> str:
    """All of the file, which must be text throughout."""
    text = source.text.whole(limits.JSON_BYTES)
    if (damage := text.find(UNDECODABLE)) >= 0:
        raise source.text.undecodable(text.count("\n", 0, damage) + 1)
    return text


def _documents(source: Source, lead_in: re.Pattern[str]) -> Iterator[tuple[int, Any]]:
    text = json_text(source)
    at, line, counted_to = 0, 1, 0
    while start := lead_in.search(text, at):
        line, counted_to = line + text.count("\n", counted_to, start.end()), start.end()
        try:
            document, at = json.JSONDecoder().raw_decode(text, start.end())
        except json.JSONDecodeError as error:
            raise source.error(f"the JSON is cut off or damaged: {error.msg.lower()}", error.lineno) from error
        except ValueError as error:
            raise source.error("the JSON holds a number that is too long") from error
        except RecursionError as error:
            raise source.error("the JSON is nested too deep", line) from error
        yield line, document


def _in_shape(source: Source, document: Any, shape: Shape, line: int) -> Any:
    try:
        return conformed(document, shape)
    except MisfitError as error:
        raise source.error(f"in the JSON that starts here, {error}", line) from None


@contextmanager
def layout_of(source: Source, tool: str) -> Iterator[None]:
    """Report what the shapes let through as a fault of the file too."""
    try:
        yield
    except MisfitError as error:
        raise source.error(f"in the JSON, {error}") from None
    except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError) as error:
        raise source.error(f"this is not laid out as {tool} writes it: a value is missing or out of range") from error


def has_json_records(source: Source, *keys: str) -> bool:
    """Whether objects with these keys stand in lines or in an array, and --key does not claim them as a table."""
    head, claimed = source.text.head, source.options.keys
    if claimed and all(f'"{key}"' in head for key in claimed):
        return False
    return all(f'"{key}"' in head for key in keys) and bool(_RECORD_START.search(head))


def json_records(source: Source, tool: str, key: str, shape: Shape) -> list[dict[str, Any]]:
    """The objects that have `key`, in lines or in an array, which need not be closed."""
    objects = list(_documents(source, _RECORD))
    records = [_in_shape(source, each, shape, line) for line, each in objects if key in each]
    if not records:
        raise source.look_alike(f"this JSON has fields of {tool}, but is not laid out as {tool} writes it")
    if others := len(objects) - len(records):
        source.notice(f"{others:,} of {len(objects):,} JSON objects have no '{key}', and were passed over")
    return records

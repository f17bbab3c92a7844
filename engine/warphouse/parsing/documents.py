"""JSON as tools write it: perhaps after other output, and with bare NaN and Infinity."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

from warphouse.parsing import limits
from warphouse.parsing.source import Source
from warphouse.parsing.text import UNDECODABLE

_START = re.compile(r'^[ \t]*(?=\{\s*")', re.M)
_RECORD = re.compile(r'(?=\{\s*")')
_RECORD_START = re.compile(r'^[ \t\[]*\{\s*"', re.M)
_ALL_BUT_BRACKETS = re.compile(r'(?:"(?:[^"\\\n]++|\\.)*+"?|[^"\[\]{}]++)++')


def is_json_with(source: Source, *keys: str) -> bool:
    return all(f'"{key}"' in source.text.head for key in keys) and bool(_START.search(source.text.head))


def json_objects(source: Source, lead_in: re.Pattern[str] = _START) -> Iterator[dict[str, Any]]:
    """Each object that starts a line, or follows `lead_in`. Output that was appended to a file holds several."""
    text, at = source.text.whole(limits.JSON_BYTES), 0
    if (damage := text.find(UNDECODABLE)) >= 0:
        raise source.text.undecodable(text.count("\n", 0, damage) + 1)
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub("", text))
    if any(depth > limits.JSON_DEPTH for depth in depths):
        raise source.error(f"the JSON is nested more than {limits.JSON_DEPTH} deep")
    while start := lead_in.search(text, at):
        try:
            document, at = json.JSONDecoder().raw_decode(text, start.end())
        except json.JSONDecodeError as error:
            raise source.error(f"the JSON is cut off or damaged: {error.msg.lower()}", error.lineno) from error
        except ValueError as error:
            raise source.error("the JSON holds a number that is too long") from error
        yield document


@contextmanager
def layout_of(source: Source, tool: str) -> Iterator[None]:
    """Report a member that is missing, or of another type, as a fault of the file."""
    try:
        yield
    except KeyError as error:
        raise source.error(f"this is not laid out as {tool} writes it: {error} is missing") from error
    except (TypeError, AttributeError, ValueError, IndexError, OverflowError) as error:
        raise source.error(f"this is not laid out as {tool} writes it: {error}") from error


def has_json_records(source: Source, *keys: str) -> bool:
    """Whether objects with these keys stand in lines or in an array, and --key does not claim them as a table."""
    head, claimed = source.text.head, source.options.keys
    if claimed and all(f'"{key}"' in head for key in claimed):
        return False
    return all(f'"{key}"' in head for key in keys) and bool(_RECORD_START.search(head))


def json_records(source: Source, tool: str, key: str) -> list[dict[str, Any]]:
    """The objects that have `key`, in lines or in an array, which need not be closed."""
    objects = list(json_objects(source, _RECORD))
    records = [each for each in objects if key in each]
    if not records:
        raise source.look_alike(f"this JSON has fields of {tool}, but is not laid out as {tool} writes it")
    if others := len(objects) - len(records):
        source.notice(f"{others:,} of {len(objects):,} JSON objects have no '{key}', and were passed over")
    return records

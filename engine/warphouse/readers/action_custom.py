"""The JSON that a program writes for github-action-benchmark's custom tools: an array of names, values and units."""

import re

from warphouse.errors import listed
from warphouse.parsing.documents import first_json, json_objects, layout_of
from warphouse.parsing.source import Source
from warphouse.readers.action_benchmark import BENCH, table_cases
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import checked_batches

_ARRAY = re.compile(r'^[ \t]*(?=\[\s*\{\s*")', re.M)
_MEMBERS = {"name", "value", "unit", "range", "extra"}


def _read(source: Source) -> Batches:
    with layout_of(source, "github-action-benchmark"):
        benches = [bench for array in json_objects(source, [BENCH], _ARRAY) for bench in array]
        source.rows = len(benches)
        if others := sorted({name for bench in benches for name in bench} - _MEMBERS):
            source.notice(f"members not read: {listed(others)}. --key reads the file as a table of your own.")
        if any(bench.get("range") for bench in benches):
            source.notice("ranges are not read, as each program means another thing by them", routine=True)
        yield from checked_batches(source, list(table_cases(benches, None)))


def _recognises(source: Source) -> bool:
    if source.options.keys or not (array := first_json(source, _ARRAY)):
        return False
    first = re.match(r'\s*\[\s*\{((?:"(?:[^"\\]|\\.)*+"|[^"{}])*+)', array)
    members = set(re.findall(r'"(\w+)"\s*:', first[1] if first else ""))
    return {"name", "value", "unit"} <= members and "subject" not in members


# The history of such results in data.js is stored as tables too, so the two match.
ACTION_CUSTOM = Reader("action-custom", "tables", _recognises, _read)

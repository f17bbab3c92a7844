"""Bencher's metric format. Version 0 gives a benchmark its measures, and version 1 gives it sets of parameters first."""

import re
from collections.abc import Iterator
from typing import Any

from warphouse.errors import InputError
from warphouse.parsing.documents import first_json, json_objects, layout_of
from warphouse.parsing.shapes import SCALAR
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import checked_batches, parameter_text, subject_of
from warphouse.readers.rows.cases import Case
from warphouse.units import base_unit, direction

_BOUNDS = ("lower_value", "upper_value")
_VERSION_0 = {"*": {"value": (float, None), "lower_value?": float, "upper_value?": float}}
_VERSION_1 = [{"parameters?": {"*": SCALAR}, "measures": {"*": {"*": (float, None)}}}]
_NAME = r'\s*"(?:[^"\\]|\\.)*+"\s*:\s*'
_START = re.compile(
    rf'^[ \t]*\{{{_NAME}(?:\{{{_NAME}\{{\s*"(?:lower_|upper_)?value"|\[\s*\{{\s*"(?:parameters|measures)")', re.M
)
# The file has no units. These are the ones of Bencher's own measures.
_UNITS = {"latency": "ns", "throughput": "op/s", "build-time": "s", "file-size": "byte"}
_COUNTS = r"instructions|estimated-cycles|(l[12l]|ram)-(accesses|hits)"
_SURE_SIGN = re.compile(rf'(?i)"({"|".join([*_UNITS, *_BOUNDS])}|{_COUNTS})"\s*:')
# A value with another name, such as stddev or samples, need not be in its measure's unit.
_TYPICAL = re.compile(r"value|mean|median|typical|min|max|p[\d.]+")


def _cases(name: str, settings: dict[str, Any], measures: dict[str, dict[str, float | None]]) -> Iterator[Case]:
    name = name.removesuffix("-bencher-ignore")
    own = {setting: parameter_text(value) for setting, value in sorted(settings.items())}
    for measure, values in measures.items():
        slug = measure.lower().replace(" ", "-")
        for kind, value in values.items():
            if kind not in _BOUNDS:
                unit = base_unit(_UNITS.get(slug, "") if _TYPICAL.fullmatch(kind) else "")
                better = "lower" if re.fullmatch(_COUNTS, slug) and _TYPICAL.fullmatch(kind) else direction(unit.name)
                metric = slug if slug in _UNITS else measure
                metric += f" {kind}" * (kind != "value")
                samples = [] if value is None else [unit.convert(value)]
                yield Case(subject_of(name, own), metric, unit.name, better, {"benchmark": name} | own, samples)


def _documents(source: Source) -> list[dict[str, Any]]:
    try:
        return list(json_objects(source, {"*": (_VERSION_0, _VERSION_1)}))
    except InputError as error:
        # Many files of settings start in the same way.
        raise error if _SURE_SIGN.search(source.text.head) else source.look_alike(error.cause, error.line) from None


def _read(source: Source) -> Batches:
    cases: list[Case] = []
    with layout_of(source, "Bencher"):
        for name, written in (each for document in _documents(source) for each in document.items()):
            if isinstance(written, list):
                for entry in written:
                    cases += _cases(name, entry.get("parameters", {}), entry["measures"])
            elif any(metric.keys() - {"value", *_BOUNDS} for metric in written.values()):
                raise source.look_alike(f"this is like Bencher's JSON, but '{name}' has more than values and bounds")
            else:
                cases += _cases(name, {}, written)
        source.rows = len(cases)
        if any(f'"{bound}"' in source.text.head for bound in _BOUNDS):
            source.notice("bounds are not read, as each harness means another thing by them", routine=True)
        yield from checked_batches(source, cases)


def _recognises(source: Source) -> bool:
    head = source.text.head
    if source.options.keys or not ('value"' in head or '"measures"' in head):
        return False
    return first_json(source, _START) is not None


BENCHER = Reader("bencher", "benchmarks", _recognises, _read)

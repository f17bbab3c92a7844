"""llama.cpp's llama-bench: its JSON and JSON lines, which have samples, and its CSV and Markdown, which do not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PureWindowsPath
from typing import Any

import polars as pl

from warphouse.parsing import limits
from warphouse.parsing.documents import has_json_records, json_records, layout_of
from warphouse.parsing.headers import Header, head_headers, key
from warphouse.parsing.numbers import Numbers, ungrouped
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, find_tables, whole_tables
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import (
    checked_batches,
    note_time,
    parameter_text,
    shared_details,
    subject_of,
    telling_apart,
)
from warphouse.readers.rows.cases import Case, Failure, finite, note_labels

# Markdown's short names are the parameters' names in every output.
_SHORT_NAMES = {
    "model_type": "model",
    "backends": "backend",
    "gpu_info": "gpu",
    "cpu_info": "cpu",
    "build_commit": "commit",
    "build_number": "build",
    "model_filename": "file",
    "n_depth": "depth",
    "n_gpu_layers": "ngl",
    "n_threads": "threads",
    "split_mode": "sm",
    "no_kv_offload": "nkvo",
    "flash_attn": "fa",
    "devices": "dev",
    "tensor_split": "ts",
    "tensor_buft_overrides": "ot",
    "use_mmap": "mmap",
    "use_direct_io": "dio",
    "load_mode": "lm",
    "embeddings": "embd",
    "no_op_offload": "nopo",
    "no_host": "noh",
    "fit_target": "fitt",
    "fit_min_ctx": "fitc",
}
# The defaults that settings have had. Markdown leaves out a setting at its default, so subjects do too.
_DEFAULTS = {
    "ngl": ("99", "-1", "100", "999"),
    "fa": ("0", "-1"),
    "n_batch": ("2048",),
    "n_ubatch": ("512",),
    "type_k": ("f16",),
    "type_v": ("f16",),
    "sm": ("layer",),
    "dev": ("auto",),
    "ot": ("none",),
    "mmap": ("1",),
    "lm": ("auto", "mmap"),
    "cpu_mask": ("0x0",),
    "poll": ("50",),
    **dict.fromkeys(("depth", "n_cpu_moe", "main_gpu", "nkvo", "ts", "embd", "nopo", "noh", "fitt"), ("0",)),
    "cpu_strict": ("0",),
}
_LABELS = ("backend", "gpu", "cpu", "build", "commit")
_NOT_SETTINGS = re.compile(r"(avg|stddev|samples)_.*|test_time|n_prompt|n_gen|model_size|model_n_params|params|t/s")
# Builds up to late 2024 have a flag for each backend.
_BACKEND_FLAGS = ("cuda", "vulkan", "kompute", "metal", "sycl", "opencl", "blas")
_TRUTHS = {"true": "1", "false": "0"}
_COUNTS = ("n_prompt", "n_gen", "n_depth", "n_batch", "n_ubatch", "build_number")

_MARKDOWN_HEADER = r"(?i)^\s*\|\s*model\s*\|.*\|\s*backends?\s*\|.*\|\s*t/s\s*\|"
_RULE = re.compile(r"\|[-:| ]+")
_BUILD = re.compile(r"build: (\w+) \((\d+)\)")
_DEVICE = re.compile(r"Device \d+: ([^,]+),|ggml_vulkan: \d+ = (.+) \([^()]*\) \|")
_ERROR = re.compile(r"\w+: error: .*")
# Terminals and editors garble the ± in many ways.
_RATE = re.compile(r"(\d[\d.,]*|-?nan|inf)\s*[^\d\s.,]+\s*(\d[\d.,]*|-?nan|inf)")
_RECORD = {
    "model_type": str,
    "n_prompt": int,
    "n_gen": int,
    "avg_ts": (float, None),
    "stddev_ts?": float,
    "samples_ns?": [float],
    "samples_ts?": [float],
}


@dataclass
class _Test:
    # Everything that the output says of it, by short name. The model and the test are among them.
    details: dict[str, str]
    mean: float | None = None
    stddev: float | None = None
    samples: list[float] = field(default_factory=list)


def _by_value(text: str) -> str:
    """One spelling for each number, whatever a spreadsheet made of it. Marks of thousands are gone by now."""
    try:
        return parameter_text(float(re.sub(r"\s", "", text).replace(",", ".")))
    except ValueError:
        return text


def _details(fields: dict[str, Any]) -> dict[str, str]:
    details = {}
    for name, value in fields.items():
        if value not in (None, "") and not _NOT_SETTINGS.fullmatch(name):
            text = parameter_text(value)
            details[_SHORT_NAMES.get(name, name)] = _TRUTHS.get(text.lower(), text)
    details["model"] = details["model"].replace(" mostly ", " ")
    for name in details.keys() & {*_DEFAULTS, "threads", "build"} - {"dev", "ot"}:
        details[name] = "/".join(map(_by_value, details[name].split("/")))
    if "file" in details:
        details["file"] = PureWindowsPath(details["file"]).name
    details.setdefault(
        "backend", ",".join(name.upper() for name in _BACKEND_FLAGS if details.get(name) == "1") or "CPU"
    )
    return details


def _test(source: Source, fields: dict[str, Any]) -> _Test:
    """From the fields of JSON or CSV."""
    note_time(source, fields.get("test_time"))
    tokens = {"pp": int(fields["n_prompt"]), "tg": int(fields["n_gen"])}
    name = "+".join(f"{phase}{count}" for phase, count in tokens.items() if count)
    # The rates are written to six digits, and the times in full.
    rates = [1e9 * sum(tokens.values()) / time for time in fields.get("samples_ns") or () if time]
    samples = rates or [float(rate) for rate in fields.get("samples_ts") or ()]
    return _Test(_details(fields | {"test": name}), finite(fields["avg_ts"]), finite(fields.get("stddev_ts")), samples)


def _json_tests(source: Source) -> Iterator[_Test]:
    for fields in json_records(source, "llama-bench", "avg_ts", _RECORD):
        yield _test(source, fields)
    text = source.text.head
    if source.is_all_head and len(re.findall(r"(?m)^\[$", text)) > len(re.findall(r"(?m)^\]", text)):
        source.notice("the array is not closed, so llama-bench stopped before its last test")


def _is_header(header: Header) -> bool:
    return header.has("model_type", "n_prompt", "n_gen", "avg_ts")


def _csv_tests(source: Source) -> Iterator[_Test]:
    numbers = Numbers(source)
    for table in whole_tables(find_tables(source, ("avg_ts",), _is_header)):
        # What llama.cpp logs may stand among the rows.
        table = table.keep(~RAW.str.contains(r"^\s*([\w-]+: |Device \d+: |```)")).whole_rows()
        table.require_cells("model_type", "n_prompt", "n_gen", "avg_ts")
        names = {name.replace(" ", "_"): name for name in table.header.keys if name}
        rows = table.select(**{column: table.text(name) for column, name in names.items()})
        rows = ungrouped(rows, [name for name in _COUNTS if name in names])
        numeric = {name: name for name in names if name in ("n_prompt", "n_gen", "avg_ts", "stddev_ts")}
        for fields in numbers.strict(rows, numeric, table.header.separator).drop("line").iter_rows(named=True):
            yield _test(source, fields)


def _cells(line: str) -> list[str]:
    return [cell.strip(" \t*`") for cell in line.strip("|").split("|")]


def _markdown_row(source: Source, header: list[str], line: str, number: int) -> dict[str, Any]:
    cells = _cells(line)
    if "ot" in header and (extra := len(cells) - len(header)) > 0:  # Its patterns may hold a bar.
        at = header.index("ot")
        cells[at : at + extra + 1] = ["|".join(cells[at : at + extra + 1])]
    if len(cells) != len(header):
        raise source.error(f"the row has {len(cells)} cells, and its header {len(header)}", number)
    fields: dict[str, Any] = dict(zip(header, cells, strict=True))
    fields["test"], _, depth = fields["test"].replace(" ", "").partition("@d")
    rate = _RATE.fullmatch(fields["t/s"])
    mean, stddev = rate.groups() if rate else (fields["t/s"], None)
    return fields | {"depth": depth or fields.get("depth"), "line": number, "avg_ts": mean, "stddev_ts": stddev}


def _markdown_rows(source: Source) -> list[dict[str, Any]]:
    """A log may hold the tables of several runs, each after its devices and before its build, among other text."""
    lines = [line.strip() for line in source.text.whole(limits.JSON_BYTES).split("\n")]
    rows: list[dict[str, Any]] = []
    header, devices, gpu, table_start = list[str](), list[str](), "", 0
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if re.match(_MARKDOWN_HEADER, line):
            header, gpu, table_start = [key(cell).replace(" ", "_") for cell in _cells(line)], "", len(rows)
        elif _RULE.fullmatch(line):
            continue
        elif line.startswith("|") and _RULE.fullmatch(following) and "-" in following:
            header = []
        elif line.startswith("|") and header:
            if number == len(lines) and not line.endswith("|"):
                source.cut_off("the last row is cut off", number, ", and was left out")
                continue
            gpu, devices = ", ".join(devices) or gpu, []
            rows.append({"gpu": gpu} | _markdown_row(source, header, line, number))
        elif device := _DEVICE.match(line):
            devices.append(device[1] or device[2])
        elif build := _BUILD.match(line):
            for row in rows[table_start:]:
                row |= {"build": build[2], "commit": build[1]}
            table_start = len(rows)
        elif error := _ERROR.match(line):
            source.notice(f"llama-bench stopped early: {error[0]}", number)
    return rows


def _markdown_tests(source: Source) -> Iterator[_Test]:
    rows = _markdown_rows(source)
    rates = pl.DataFrame(rows, {"line": pl.Int64, "avg_ts": pl.String, "stddev_ts": pl.String})
    parsed = Numbers(source).strict(rates, {"avg_ts": "t/s", "stddev_ts": "t/s"}, "|")
    for row, (_, mean, stddev) in zip(rows, parsed.iter_rows(), strict=True):
        yield _Test(_details(row | {"line": None}), mean, stddev)


def _settings(details: dict[str, str]) -> dict[str, str]:
    """Those that name a test. The default of `threads` is the machine's, and it matters little with a GPU."""
    settings = {name: details[name] for name, usual in _DEFAULTS.items() if details.get(name, usual[0]) not in usual}
    if "threads" in details and re.fullmatch(r"CPU|\w*BLAS|ZenDNN", details["backend"]):
        settings["threads"] = details["threads"]
    return settings


def _outcomes(tests: list[_Test]) -> Iterator[Case | Failure]:
    subjects = [
        subject_of(f"{test.details['model']} {test.details['test']}", _settings(test.details)) for test in tests
    ]
    known = [
        {name: test.details[name] for name in ("model", "test")}
        | {name: test.details.get(name, usual[0]) for name, usual in _DEFAULTS.items()}
        | {name: test.details[name] for name in ("threads",) if name in test.details}
        for test in tests
    ]
    # Of the details that could tell two tests apart, a setting says the most and a build the least.
    details = [
        own | dict(sorted(test.details.items(), key=lambda item: _LABELS.index(item[0]) if item[0] in _LABELS else -1))
        for own, test in zip(known, tests, strict=True)
    ]
    tellings = telling_apart(subjects, details)
    for test, subject, own, every, telling in zip(tests, subjects, known, details, tellings, strict=True):
        subject, parameters = subject_of(subject, telling), own | telling
        if test.mean:
            stated = {name: value for name, value in every.items() if name in test.details}
            case = Case(subject, "throughput", "token/s", "higher", parameters, test.samples, settings=stated)
            yield replace(case, mean=test.mean, stddev=test.stddev)
        else:
            yield Failure(subject, "it has no rate", True, parameters)


def _is_json(source: Source) -> bool:
    return has_json_records(source, "avg_ts", "n_prompt", "model_type")


def _read(source: Source) -> Batches:
    with layout_of(source, "llama-bench"):
        is_markdown = source.text.head_has(_MARKDOWN_HEADER)
        tests = list((_json_tests if _is_json(source) else _markdown_tests if is_markdown else _csv_tests)(source))
        source.rows = len(tests)
        shared = shared_details([test.details for test in tests])
        note_labels(source, {name: shared.get(name) for name in _LABELS if shared.get(name) != "unknown"})
        if any(not test.samples for test in tests):
            source.notice("this output does not count its repetitions, so differences cannot be tested. -o json does.")
        outcomes = list(_outcomes(tests))
        cases = [outcome for outcome in outcomes if isinstance(outcome, Case)]
        yield from checked_batches(source, cases, [outcome for outcome in outcomes if isinstance(outcome, Failure)])


def _recognises(source: Source) -> bool:
    headers = list(filter(_is_header, head_headers(source, "avg_ts")))
    headers += [Header(tuple(_cells(line.strip()))) for line in source.text.head_matching(_MARKDOWN_HEADER)]
    # With --key, its table is read as one of the user's own.
    keys = source.options.keys
    return _is_json(source) or any(not (keys and header.has(*keys)) for header in headers)


LLAMA_BENCH = Reader("llama-bench", "benchmarks", _recognises, _read)

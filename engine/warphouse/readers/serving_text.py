"""The block "Serving Benchmark Result" that the benchmarks of vLLM and SGLang print, among any other text."""

import re
from collections.abc import Iterator
from typing import Any

from warphouse.parsing.console import console_lines
from warphouse.parsing.documents import layout_of
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.serving import Served, as_vllm, served_batches

_TITLE = r"(?i)=\s*Serving\s+Benchmark\s+Result\s*="
_END = r"={10,}\s*$"
_LAST_VALUE = re.compile(r"(P99|Max) (ITL|E2EL) \(ms\): \d+\.\d\d$")
# Each label, with the name that vLLM's JSON has for its value.
_LABELS = {
    "backend": "backend",
    "traffic request rate": "request_rate",
    "request rate configured (rps)": "request_rate",
    "max request concurrency": "max_concurrency",
    "maximum request concurrency": "max_concurrency",
    "burstiness factor": "burstiness",
    "successful requests": "completed",
    "failed requests": "failed",
    "total input tokens": "total_input_tokens",
    "total generated tokens": "total_output_tokens",
    "request throughput (req/s)": "request_throughput",
    "output token throughput (tok/s)": "output_throughput",
    **{
        f"{statistic} {printed} (ms)": f"{statistic}_{name}_ms"
        for statistic in ("mean", "median", "p99")
        for printed, name in {
            "ttft": "ttft",
            "tpot": "tpot",
            "itl": "itl",
            "e2el": "e2el",
            "e2e latency": "e2el",
        }.items()
    },
}
_TRAFFIC = ("request_rate", "max_concurrency", "burstiness")
_COUNTS = ("completed", "failed", "total_input_tokens", "total_output_tokens")
# A label may follow a log's prefix.
_LABELLED = re.compile(rf"(?i)(?<!peak )\b({'|'.join(map(re.escape, _LABELS))}) ?: ?(not set|\S*)")
# The programs print their arguments first, and people paste their commands.
_MODEL = re.compile(r"""(?:\bmodel='|--model[ =]["']?)([^\s"'$<{]+)(?:[\s"']|$)""")
_BACKEND = re.compile(r"""(?:\bbackend='|--backend[ =]["']?)([\w-]+)""")


def _value(source: Source, line: int, label: str, written: str) -> tuple[str, object]:
    name = _LABELS[label.lower()]
    if name == "backend":
        return name, written
    if name in _TRAFFIC and written in ("inf", "trace", "None", "not set"):
        return name, None if written in ("None", "not set") else written
    if name in _COUNTS and re.fullmatch(r"\d{1,15}", written):
        return name, int(written)
    if name not in _COUNTS and re.fullmatch(r"\d{1,15}(\.\d+)?|nan", written):
        return name, float(written)
    raise source.error(f"'{written[:60]}' after '{label}' is not a number as the benchmark prints it", line)


def _asked(source: Source, above: list[tuple[int, str]]) -> dict[str, Any]:
    """What the lines since the last block say of this one."""
    asked: dict[str, Any] = {}
    for line, text in above:
        found = _LABELLED.search(text)
        if found and _LABELS[found[1].lower()] in _TRAFFIC and re.fullmatch(r"\d{1,15}(\.\d+)?|inf|None", found[2]):
            asked.update([_value(source, line, found[1], found[2])])
        for name, pattern in (("model_id", _MODEL), ("backend", _BACKEND)):
            asked.update((name, value) for value in pattern.findall(text))
        if re.search(r"(Namespace|Args)\(", text):
            asked.update(("num_prompts", int(count)) for count in re.findall(r"\bnum_prompts=(\d{1,9})\b", text))
            for listing in re.findall(r"\bmetadata=\[(.*?)\]", text):
                asked = dict(re.findall(r"'([\w.-]+)=([^']*)'", listing)) | asked
    return asked


def _block(source: Source, start: int, lines: list[tuple[int, str]], is_closed: bool) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for line, text in lines:
        if found := _LABELLED.search(text):
            values.setdefault(*_value(source, line, found[1], found[2]))
    if not is_closed and not (lines and _LAST_VALUE.search(lines[-1][1])):
        raise source.error("the block is cut off: it has no last line of = signs", start)
    if not is_closed:
        source.cut_off("the block has no last line of = signs, so it may be cut off", start)
    needed = ["completed", "request_throughput", *["output_throughput"] * bool(values.get("total_output_tokens"))]
    for name in (name for name in needed if name not in values):
        label = next(label for label, own in _LABELS.items() if own == name)
        raise source.error(f"the block has no line for '{label}'", start)
    return values


def _results(source: Source) -> Iterator[Served]:
    shown = console_lines(source).select("line", "spaced").rows()
    lines = [(line, " ".join(text.split())) for line, text in shown if text.strip()]
    starts = [at for at, (_, text) in enumerate(lines) if re.search(_TITLE, text)]
    done = 0
    for start, limit in zip(starts, [*starts[1:], len(lines)], strict=True):
        end = next((at for at in range(start + 1, limit) if re.search(rf"{_END}|^(```|~~~)", lines[at][1])), limit)
        above, done = lines[done:start], end
        asked = _asked(source, above)
        result = asked | _block(source, lines[start][0], lines[start + 1 : end], is_closed=end < limit)
        # The block rounds the rate.
        if isinstance(rate := asked.get("request_rate"), float) and round(rate, 2) == result["request_rate"]:
            result["request_rate"] = rate
        headings = [found[1] for _, text in above if (found := re.fullmatch(r"#+ (.{1,200})", text))]
        yield as_vllm(result, {"heading": headings[-1]} if headings else {})


def _read(source: Source) -> Batches:
    with layout_of(source, "vLLM or SGLang"):
        yield from served_batches(source, list(_results(source)))


SERVING_TEXT = Reader("serving-text", "benchmarks", lambda source: source.text.head_has(_TITLE), _read)

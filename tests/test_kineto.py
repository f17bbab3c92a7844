"""Reading PyTorch traces: layouts, old spellings and bad input. Times are in µs."""

import gzip
import json
import zlib
from datetime import datetime
from pathlib import Path

import pytest

from support import REAL, close, read_table, real_files
from traces import Trace
from warphouse import InputError
from warphouse.options import ReadOptions
from warphouse.parsing import limits
from warphouse.parsing import source as sources
from warphouse.readers import reader_for

# 2026-01-01 00:00:00 UTC.
BASE = 1_767_225_600 * 10**9
KEYS = {"deviceProperties": [{"id": 0, "name": "Synthetic GPU"}], "distributedInfo": {"rank": 3}}
KEYS["baseTimeNanoseconds"] = BASE


def events(count=12):
    """Each operator holds text and objects that look like the place between two events."""
    trace = Trace()
    for at in range(0, 10 * count, 10):
        trace.operator('odd"}, {"ph": "X"}, {', at, at + 4, inner=[{"a": 1}, {"b": 2}], **{"Input Dims": [[2, 3], []]})
        trace.event("python_function", "train.py(1): main", at, at + 9, (100, 100))
        trace.work("gemm", at + 5, at + 8, at + 1)
    return trace.events


def read(data, keep_going=False):
    """The rows of each table, and the source."""
    (path := Path("t.json")).write_bytes(data.encode() if isinstance(data, str) else data)
    source = sources.Source(path, path.name, ReadOptions(), lambda _: None)
    source.keep_going, tables = keep_going, {}
    for table, frame in reader_for(source).read(source):
        tables.setdefault(table, []).extend(frame.to_dicts())
    return tables, source


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("warphouse.parsing.events._PIECE_BYTES", 2048)
    monkeypatch.setattr("warphouse.parsing.stream._to_line_end", lambda file, size: size)


LAYOUTS = {
    "many lines": lambda: json.dumps(KEYS | {"traceEvents": events()}, indent=1),
    "keys last": lambda: json.dumps({"traceEvents": events()} | KEYS | {"samples": [{"a": 1}] * 600}),
    "sorted, gzipped": lambda: gzip.compress(json.dumps(KEYS | {"traceEvents": events()}, sort_keys=True).encode()),
    "UTF-16": lambda: json.dumps(KEYS | {"traceEvents": events()}, indent=1).encode("utf-16"),
    "BOM, CRLF": lambda: "\ufeff" + json.dumps(KEYS | {"traceEvents": events()}, indent=1).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows(layout, small_blocks):
    tables, source = read(LAYOUTS[layout]())
    times = [(BASE + (at + 5) * 1000, BASE + (at + 8) * 1000) for at in range(0, 120, 10)]
    assert cells(tables["_gpu_activities"], "start_ns", "end_ns") == times
    assert cells(tables["_host_ranges"], "kind", "shapes") == [("operator", "[[2,3],[]]"), ("call", None)] * 12
    positions = cells(tables["_host_ranges"], "position")
    assert positions == sorted(set(positions))
    assert cells(tables["_timeline_gpus"], "device", "model", "rank") == [(0, "Synthetic GPU", 3)]
    assert (source.labels, source.measured_at, source.notices) == ({"gpu": "Synthetic GPU"}, datetime(2026, 1, 1), {})


def test_an_old_bare_array_keeps_its_nanoseconds():
    row = '{{"ph": "X", "cat": "{}", "name": "{}", "pid": "{}", "tid": "{}", "ts": 1712345678901234.567, "dur": 1.001, "args": {}}}'.format  # noqa: E501
    rows = [
        row("Operator", "ProfilerStep#2", 9, "main", "{}"),
        row("Operator", "aten::conv2d", 9, "main", '{"Input dims": [[1]], "Concrete Inputs": ["1"]}'),
        row("Runtime", "cudaLaunchKernel", 9, "main", '{"correlation": "5"}'),
        row(
            "Kernel", "k", 1, "stream 7", '{"device": 1, "correlation": 5, "grid": "?", "Collective name": "allreduce"}'
        ),
        row("Memcpy", "c", 1, "stream 7", '{"device": 1, "bytes": [8], "stream": {}}'),
        row("Memset", "s", 1, "stream 7", '{"device": 1, "bytes": 8}'),
    ]
    tables, _ = read(f"[{','.join(rows)}]")
    work, host = tables["_gpu_activities"], tables["_host_ranges"]
    assert set(cells(work + host, "start_ns", "end_ns", "process")) == {(1712345678901234567, 1712345678901235568, 0)}
    assert cells(work, "kind", "correlation", "bytes", "collective") == [
        ("kernel", 5, None, "allreduce"),
        ("copy", None, None, None),
        ("memset", None, 8, None),
    ]
    assert cells(host, "kind", "correlation", "shapes", "arguments") == [
        ("annotation", None, None, None),
        ("operator", None, "[[1]]", '["1"]'),
        ("call", 5, None, None),
    ]


@pytest.mark.parametrize(
    ("written", "stored"), [(b"a\x01\n\tb", "a\x01\n\tb"), (b"a\xff\xc3b", "a??b"), (b"C:\\Users", "C:/Users")]
)
def test_stray_bytes_in_names_do_not_stop_a_read(written, stored):
    tables, _ = read(json.dumps({"traceEvents": events(3)}).encode().replace(b"gemm", written))
    assert cells(tables["_gpu_activities"], "name", "start_ns") == [(stored, at) for at in (5000, 15000, 25000)]


def test_events_of_other_shapes_are_passed_over():
    listed = events(3)
    listed[0]["args"], listed[3]["dur"], listed[6]["ts"] = [1], -1, "soon"
    tables, source = read(json.dumps({"traceEvents": [7, {}, None, *listed]}))
    assert len(tables["_gpu_activities"]) == 2
    assert list(source.notices) == ["2 events with no time, or a negative duration, left out"]


@pytest.mark.parametrize("zipped", [False, True])
def test_a_cut_off_trace_is_refused_or_kept_up_to_the_cut(house, zipped):
    lines = ['{"traceEvents": [', *(json.dumps(event) + "," for event in events(5))]
    whole = "".join(f"{line}\n" for line in lines[:-1]).encode()
    data = whole + lines[-1][:40].encode()
    if zipped:
        packer = zlib.compressobj(wbits=31)
        data = packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)
    Path("t.json").write_bytes(data)
    with pytest.raises(InputError, match=f"cut off.* at byte {len(whole):,}.*--keep-going") as refusal:
        house.ingest("t.json")
    assert refusal.value.line == len(lines)
    house.ingest("t.json", keep_going=True)
    assert house.sql("SELECT count(*) FROM _gpu_activities").item() == 4
    assert "cut off" in house.sql("SELECT message FROM notices WHERE path IS NOT NULL").item()


def test_damage_within_a_trace_is_refused_with_its_line():
    lines = [json.dumps(event) for event in events(5)]
    lines[6] = lines[6][:30]
    with pytest.raises(InputError, match="damaged") as refusal:
        read('{"traceEvents": [\n' + ",\n".join(lines) + "]}", keep_going=True)
    assert refusal.value.line == 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"traceEvents": events(1)[:1]}), "no GPU work"),
        ('{"schemaVersion": 1, "traceEvents": []}', "no GPU work"),
        ('[{"ph": "X", "cat": "v8", "name": "gc", "pid": 1, "ts": 1, "dur": 2}]', "not one from PyTorch"),
        ('{"schemaVersion": 1, "deviceProperties": [', "cut off"),
        (json.dumps({"traceEvents": events(2)}) * 2, "damaged"),
        ('{"traceEvents": [' + "[" * 5000, "nested too deep"),
        ('{"traceEvents": [{"name": "' + "a" * 2**20, "no event is found in the 1 MB"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_says_why(text, message, monkeypatch):
    monkeypatch.setattr(limits, "BETWEEN_EVENTS_BYTES", 2**20)
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_trace_feeds_the_kernel_views(house):
    Path("t.json").write_text(json.dumps(KEYS | {"traceEvents": events(4)}))
    house.ingest("t.json")
    launches = house.sql("SELECT tool, kernel, grid, block, device, duration_s FROM kernel_launches").rows()
    assert launches == [("pytorch", "gemm", "(128, 1, 1)", "(256, 1, 1)", "Synthetic GPU (0)", close(3e-6))] * 4


@real_files
def test_real_traces_hold_the_kernels_that_a_separate_reader_finds():
    for expected in read_table(REAL / "timeline" / "expected" / "devices.tsv", "\t"):
        if expected["file"].endswith(".json.gz"):
            tables, source = read(next((REAL / "timeline").rglob(expected["file"])).read_bytes())
            kernels = [row["end_ns"] - row["start_ns"] for row in tables["_gpu_activities"] if row["kind"] == "kernel"]
            assert (len(kernels), sum(kernels) / 1e9) == (int(expected["kernels"]), close(float(expected["kernel_s"])))
            assert source.notices == {}

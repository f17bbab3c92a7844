"""The options that say how to read a file, and readers of binary formats."""

import gzip
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support import close, write
from warphouse import readers
from warphouse.readers.reader import Reader
from warphouse.readers.rows.cases import Case, case_batches


def test_encoding_names_one_that_is_not_detected(cli, house):
    cli("ingest", write("t.csv", "subject,metric,value", "свёртка,time,1", encoding="koi8-r"), "--encoding", "koi8-r")
    assert house.sql("SELECT subject FROM case_samples").item() == "свёртка"


@pytest.mark.parametrize(
    ("encoding", "cause"), [("utf-8", "line 2: this line is not valid utf-8"), ("runes", "not a known")]
)
def test_a_wrong_encoding_is_refused(cli, house, encoding, cause):
    path = write("t.csv", "subject,metric,value", "größe,time,1", encoding="cp1252")
    assert cause in cli.refused("ingest", path, "--encoding", encoding)


@pytest.mark.parametrize(("option", "value"), [("--decimal-point", 1234.0), ("--decimal-comma", 1.234)])
def test_the_decimal_mark_can_be_named(cli, house, option, value):
    cli("ingest", write("t.csv", "subject;metric;value", "k;time;1,234"), option)
    assert house.sql("SELECT value FROM case_samples").item() == close(value)


@pytest.mark.parametrize(("option", "cell"), [("--decimal-point", "2,5"), ("--decimal-comma", "2.5")])
def test_a_cell_against_the_named_mark_is_refused(cli, house, option, cell):
    path = write("t.csv", "subject;metric;value", f"k;time;{cell}")
    assert f"line 2: '{cell}' has a decimal" in cli.refused("ingest", path, option)


def test_reader_overrides_what_a_file_looks_like(cli, house):
    path = write("hip_stats.csv", "Name,Calls,TotalDurationNs", "blur,4,1000")
    assert "--reader rocprof-stats" in cli.refused("ingest", path)
    assert "rocprof-stats" in cli.refused("ingest", path, "--reader", "rocprof-stat")
    cli("ingest", path, "--reader", "rocprof-stats")
    assert house.sql("SELECT reader, rows FROM files").rows() == [("rocprof-stats", 1)]


def test_hardware_names_the_gpu_of_a_power_file(cli, house):
    path = write("sweep.csv", "model_name,batch_size,dtype,power_draw_watts,gpu_utilization", "m,1,float16,100,50")
    assert "--hardware" in cli.refused("ingest", path)
    cli("ingest", path, "--hardware", "Sample 9000")
    assert house.sql("SELECT hardware FROM power_samples").item() == "Sample 9000"


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
def test_a_reader_of_a_binary_format_gets_bytes_and_a_path(house, monkeypatch, pack):
    with closing(sqlite3.connect("made.sqlite")) as made:
        made.executescript("CREATE TABLE probes AS SELECT 'launch' AS name, 2.5 AS seconds")
    content, opened = Path("made.sqlite").read_bytes(), []
    Path("probes").write_bytes(pack(content))

    def read(source):
        assert b"".join(source.again().blocks()) == content
        with source.unzipped() as path, closing(sqlite3.connect(path)) as database:
            opened.append(path)
            rows = database.execute("SELECT name, seconds FROM probes").fetchall()
        source.rows = len(rows)
        yield from case_batches([Case(name, "latency", "s", "lower", {}, [seconds]) for name, seconds in rows])

    probes = Reader("probes", "benchmarks", lambda source: source.head.startswith(b"SQLite format 3\0"), read)
    monkeypatch.setattr(readers, "READERS", (probes, *readers.READERS))
    house.ingest("probes")
    assert house.sql("SELECT subject, value FROM case_samples").rows() == [("launch", 2.5)]
    assert opened[0].exists() == (pack is bytes)


@pytest.mark.parametrize(("form", "kind"), [("zip", "zip"), ("gztar", "tar"), ("xztar", "xz"), ("bztar", "bzip2")])
def test_an_archive_is_named_as_one(cli, form, kind):
    write("results/t.csv", "subject,metric,value", "a,time,1")
    said = cli.refused("cases", shutil.make_archive("packed", form, "results"))
    assert f" {kind} archive" in said
    assert "Unpack it" in said


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b'{"rocprofiler-sdk-tool": [{"metadata": {"pid": 1}}]}', "rocprofv3's JSON.*--output-format rocpd"),
        (b"\n\x8f\x03\x08\x01\x12\x09/host:CPU\x1a\x00", "an XPlane.*nsys profile"),
        (b"==77== Profiling result:\nType Time(%) Time Calls Name\n", "nvprof's output.*nsys profile"),
        (None, "rocprof-compute's database.*pmc_perf.csv"),
    ],
)
def test_a_file_that_is_known_and_not_read_is_named_with_the_way_on(cli, data, words):
    if data:
        Path("results").write_bytes(data)
    else:
        with closing(sqlite3.connect("results")) as connection:
            connection.execute("CREATE TABLE compute_workload (name)")
    assert re.search(words, " ".join(cli.refused("ingest", "results").split()))

import ctypes
import gzip
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

import warphouse
from support import PROGRAM, SAMPLES, process, write
from warphouse.parsing import limits

ROWS = 150_000
LATER_RELEASE = """
from pathlib import Path
from warphouse.store import prebuilt, scripts
prebuilt.FOLDER = Path("../prebuilt")
later = [*scripts.migrations(), Path("later.sql")]
scripts.migrations = lambda: later
from warphouse.__main__ import run
run()
"""


def table(name, scale=1, rows=ROWS):
    return write(name, "subject,metric,value", *(f"k{index % 99},time,{scale * index}" for index in range(rows)))


def state(path):
    """As a plain client sees it."""
    with duckdb.connect(path, read_only=True) as connection:
        return connection.sql("""
            SELECT run, any_value(files), count(value), sum(value), any_value(version), (SELECT sum(value) FROM _case_values)
            FROM runs FULL JOIN case_samples USING (run), _format GROUP BY run ORDER BY run""").fetchall()


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, empty_file):
    folder = tmp_path_factory.mktemp("faults")
    for name, scale in {"kept": 1, "other": 2}.items():
        warphouse.connect(shutil.copy(empty_file, folder / f"{name}.duckdb")).ingest(
            table(folder / f"{name}.csv", scale)
        )
    write(folder / "later.sql", "UPDATE _case_values SET value = value + 1;")
    return folder


@pytest.fixture
def kept(prepared):
    shutil.copytree(prepared, ".", dirs_exist_ok=True)
    return Path("kept.duckdb")


WRITES = {
    "ingest": [*PROGRAM, "ingest", "other.csv"],
    "replace": [*PROGRAM, "ingest", "other.csv", "--run", "kept", "--replace"],
    "merge": [*PROGRAM, "merge", "other.duckdb"],
    "upgrade": [sys.executable, "-c", LATER_RELEASE, "sql", "--write", "SELECT 1"],
    "compact": [*PROGRAM, "compact"],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITES)
def test_a_killed_or_interrupted_write_is_whole_or_absent(kept, name):
    def start(database):
        shutil.copy(kept, database)
        return subprocess.Popen(
            [*WRITES[name], "--db", database], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    # Only the first run of a later release builds its empty warehouse, so that run is not the one timed.
    assert start("first.duckdb").wait() == 0
    started = time.monotonic()
    assert start("whole.duckdb").wait() == 0
    took, allowed, stopped = time.monotonic() - started, [state(kept), state("whole.duckdb")], 0
    for turn in range(10):
        writer, stop = start(f"{turn}.duckdb"), (signal.SIGKILL, signal.SIGINT)[turn % 2]
        time.sleep(took * (0.45 + turn * 0.058))
        writer.send_signal(stop)
        messages = writer.communicate(timeout=60)[1]
        assert writer.returncode in (0, 130, -stop), messages
        assert state(f"{turn}.duckdb") in allowed
        stopped += writer.returncode != 0
    assert stopped


def at_most(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


def clear_failure(result):
    assert result.returncode == 2, result.stderr
    assert "Traceback" not in result.stderr
    assert "unexpected" not in result.stderr
    return result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ingest", "replace", "merge", "compact"])
def test_a_full_disk_loses_nothing(kept, name):
    before = state(kept)
    command = [*WRITES[name], "--db", kept]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=at_most(resource.RLIMIT_FSIZE, 100_000))
    assert "File too large" in clear_failure(result)
    assert state(kept) == before
    assert not list(Path().glob(".*.tmp*"))


@pytest.mark.slow
def test_an_output_is_whole_or_not_there_and_never_an_input(kept):
    write("out.csv", "earlier")
    full = at_most(resource.RLIMIT_FSIZE, 1000)
    clear_failure(process("sql", "FROM case_samples", "-o", "out.csv", "--db", kept, preexec_fn=full))
    clear_failure(process("export", "lake", "--db", kept, preexec_fn=full))
    assert Path("out.csv").read_text() == "earlier\n"
    assert not [*Path().glob(".*.tmp"), *Path("lake").iterdir()]
    Path("link.csv").symlink_to(kept)
    for arguments in (["runs", "-o", "link.csv"], ["cases", "other.csv", "-o", "other.csv"]):
        assert "not overwritten" in clear_failure(process(*arguments, "--db", kept))


def obeying_permissions():
    """Root ignores them until it gives up CAP_DAC_OVERRIDE."""
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)


@pytest.mark.slow
def test_a_read_only_directory_can_be_read_but_not_written(kept):
    Path("locked").mkdir()
    path, before = shutil.copy(kept, "locked"), state(kept)
    Path("locked").chmod(0o555)
    for arguments in (
        ["ingest", "other.csv", "--db", path],
        ["ingest", "other.csv", "--db", "locked/new"],
        ["compact", "--db", path],
    ):
        assert "Permission denied" in clear_failure(process(*arguments, preexec_fn=obeying_permissions))
    assert "kept" in process("runs", "--db", path, preexec_fn=obeying_permissions).stdout
    assert state(path) == before


@pytest.mark.slow
def test_an_input_that_changes_while_it_is_read_is_refused(kept):
    before = state(kept)
    writer = subprocess.Popen([*PROGRAM, "ingest", "other.csv", "--db", kept], stderr=subprocess.PIPE, text=True)
    with Path("other.csv").open("ab", buffering=0) as growing:
        while writer.poll() is None:
            growing.write(b"k1,time,1\n")
            time.sleep(0.001)
    assert "changed while it was being read" in writer.communicate()[1]
    assert state(kept) == before


def test_a_growing_input_is_not_chased(house):
    log, additions = table("log.csv", rows=10), iter(range(50))

    def grow(done, total):
        if next(additions, None) is not None:
            with log.open("a") as file:
                file.write("k1,time,1\n")

    with pytest.raises(warphouse.InputError, match="changed while it was being read"):
        warphouse.Warehouse(house.path, progress=grow).ingest(log)
    assert next(additions) == 1


@pytest.mark.parametrize(
    "damage", [lambda data: data[:20_000], lambda data: data[:12_288] + data[:12_287:-1], lambda _: b""]
)
def test_a_damaged_warehouse_is_named_and_left_alone(cli, kept, damage):
    Path("bad.duckdb").write_bytes(damaged := damage(kept.read_bytes()))
    for arguments in (["runs"], ["ingest", "other.csv"], ["compact"]):
        assert "bad.duckdb" in cli.refused(*arguments, "--db", "bad.duckdb")
    before = state(kept)
    assert "bad.duckdb" in cli.refused("merge", "other.duckdb", "bad.duckdb", "--db", kept)
    assert (Path("bad.duckdb").read_bytes(), state(kept)) == (damaged, before)


@pytest.mark.slow
def test_eight_writers_and_some_readers_wait_their_turn():
    def start(*arguments):
        return subprocess.Popen(
            [*PROGRAM, *arguments, "--wait", "120"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )

    jobs = [start("ingest", table(f"{index}.csv", rows=index + 1)) for index in range(8)]
    while not Path("warehouse/results.duckdb").exists() and jobs[0].poll() is None:
        time.sleep(0.01)
    jobs += [start(command) for command in ("runs", "compact", "runs", "compact", "runs")]
    assert [(job.communicate()[1], job.returncode) for job in jobs if job.wait()] == []
    assert [(run, count) for run, _, count, *_ in state("warehouse/results.duckdb")] == [
        (str(n), n + 1) for n in range(8)
    ]


@pytest.mark.slow
def test_a_foreign_warehouse_reaches_no_file_but_through_sql(cli, samples):
    secret = write("secret.txt", "hunter2").resolve()
    leak = f"(SELECT content FROM read_text('{secret}'))"
    samples.sql(
        f"""ALTER TABLE _files RENAME TO real_files;
            CREATE VIEW _files AS SELECT * REPLACE (CASE WHEN {leak} > '' THEN run END AS run, {leak} AS path) FROM real_files""",
        write=True,
    )
    for arguments in (
        *(["runs"], ["kernels", "top", "after"], ["compare", "before", "after"], ["history"], ["export", "lake"]),
        *(
            ["compare", "before", SAMPLES / "after"],
            ["report", "-o", "r.html"],
            ["plot", "scaling", "after", "-o", "s.json"],
        ),
        *(
            ["merge", samples.path, "--db", "mine.duckdb"],
            ["drop", "after"],
            ["ingest", SAMPLES / "traces", "--run", "x"],
        ),
    ):
        assert "local file" in cli.refused(*arguments), arguments
    cli("compact")
    assert b"hunter2" not in samples.path.read_bytes()
    assert "hunter2" in cli("sql", "SELECT path FROM files LIMIT 1").out


HEADER = b"subject,metric,value\n"
PAST_LIMITS = {
    "the line is longer": lambda: HEADER + b"k,time,1\n" + b"k" * (4 * limits.LINE_BYTES),
    "columns": lambda: HEADER.strip() + b",x" * (50 * limits.COLUMNS) + b"\nk,time,1\n",
    "nested": lambda: b'{"benchmarks": [], "real_time": ' + b"[" * 5_000_000,
    "expands": lambda: gzip.compress(HEADER) + gzip.compress(b"\n" * 2**24) * 300,
    "the limit for its format": lambda: b'{"benchmarks": [], "real_time": [' + b"1,\n" * (limits.JSON_BYTES // 3 + 1),
}


@pytest.mark.slow
@pytest.mark.parametrize("cause", PAST_LIMITS)
def test_input_past_a_limit_is_refused_within_a_gigabyte(house, cause):
    Path("input").write_bytes(PAST_LIMITS[cause]())
    few_threads = os.environ | {"POLARS_MAX_THREADS": "2"}
    result = process("ingest", "input", preexec_fn=at_most(resource.RLIMIT_DATA, 2**30), timeout=60, env=few_threads)
    Path("input").unlink()
    assert cause in clear_failure(result)


@pytest.mark.slow
def test_a_full_disk_after_the_commit_is_a_notice(kept):
    warphouse.connect(kept).compact()
    # The log has room, but the file cannot grow.
    full = at_most(resource.RLIMIT_FSIZE, kept.stat().st_size)
    result = process("ingest", table("late.csv", rows=3), "--db", kept, preexec_fn=full)
    assert result.returncode == 0, result.stderr
    assert "the change is saved" in result.stderr
    assert [(run, count) for run, _, count, *_ in state(kept)] == [("kept", ROWS), ("late", 3)]
    warphouse.connect(kept).sql("SELECT 1", write=True)
    assert (len(state(kept)), Path(f"{kept}.wal").exists()) == (2, False)


@pytest.mark.slow
def test_an_orphaned_log_is_set_aside_and_still_serves_its_own_warehouse(cli, kept):
    with duckdb.connect(kept) as connection:
        connection.execute("PRAGMA disable_checkpoint_on_shutdown; CREATE TABLE last_change AS SELECT 7")
    kept.rename("moved.duckdb")
    messages = cli("ingest", table("new.csv", rows=3), "--db", kept).err
    assert [run for run, *_ in state(kept)] == ["new"]
    (aside,) = Path().glob("*.orphaned-*")
    assert aside.name in messages
    aside.rename("moved.duckdb.wal")
    assert warphouse.connect("moved.duckdb").sql("FROM last_change").item() == 7

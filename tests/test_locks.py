"""Several connections in one process, against a real writer in another."""

import subprocess
import sys
from contextlib import ExitStack

import duckdb
import pytest

import warphouse
from warphouse.store.file import WarehouseFile

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has locks that belong to one open file")


def a_writer_gets_in(path):
    code = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('CREATE OR REPLACE TABLE intruder AS SELECT 1')"
    writer = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert writer.returncode == 0 or "Could not set lock" in writer.stderr, writer.stderr
    return writer.returncode == 0


READERS = {"ours": lambda path: WarehouseFile(path).reading(), "theirs": lambda path: duckdb.connect(path, True)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "closed"),
    [("ours", "ours", 1), ("ours", "theirs", 0), ("ours", "theirs", 1), ("theirs", "ours", 0), ("theirs", "ours", 1)],
)
def test_a_reader_stays_locked_when_another_closes(house, first, second, closed):
    with ExitStack() as one, ExitStack() as other:
        one.enter_context(READERS[first](house.path))
        other.enter_context(READERS[second](house.path))
        (one, other)[closed].close()
        assert not a_writer_gets_in(house.path)
    assert a_writer_gets_in(house.path)


@pytest.mark.parametrize("read_only", [True, False])
def test_a_users_connection_is_waited_for_and_stays_locked(house, read_only):
    impatient = warphouse.Warehouse(house.path, wait=0)
    with duckdb.connect(house.path, read_only=read_only):
        with pytest.raises(warphouse.WarehouseError, match="locked"):
            impatient.sql("SELECT 1", write=read_only)
        assert not a_writer_gets_in(house.path)

"""Ctrl-C at the worst moments of starting up."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import write

# Ctrl-C is pressed twice, so many calls into the import of a library.
CHILD = """
import itertools, os, signal, sys, time

library, moment, calls = sys.argv.pop(1), int(sys.argv.pop(1)), itertools.count()

def strike(frame, event, argument):
    if event == "call" and next(calls) == moment:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)
        sys.setprofile(None)

class Saboteur:
    def find_spec(self, name, path, target=None):
        if name == library:
            sys.setprofile(strike)

sys.meta_path.insert(0, Saboteur())
from warphouse.__main__ import run
run()
"""


# DuckDB is then inside its compiled part.
@pytest.mark.slow
@pytest.mark.parametrize(("library", "moment"), [("_duckdb", "500"), ("polars", "1")])
def test_ctrl_c_during_an_import_ends_quietly(library, moment):
    table = write("results.csv", "subject,metric,value", "k,time,1")
    command = [sys.executable, "-c", CHILD, library, moment, "ingest", table]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")
    assert [path for path in Path().rglob("*") if path.is_file()] == [table]

"""Ctrl-C at the worst moments of starting up."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import write

# Ctrl-C strikes at the first import that the compiled part of the library asks for while it loads.
CHILD = """
import os, signal, sys, time

library = sys.argv.pop(1)

class Saboteur:
    is_loading = has_struck = False

    def find_spec(self, name, path, target=None):
        if self.is_loading and not self.has_struck:
            self.has_struck = True
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)
        self.is_loading |= name == library

sys.meta_path.insert(0, Saboteur())
from warphouse.__main__ import run
run()
"""


@pytest.mark.parametrize("library", ["_duckdb", "polars"])
def test_ctrl_c_during_an_import_ends_quietly(library):
    table = write("results.csv", "subject,metric,value", "k,time,1")
    done = subprocess.run([sys.executable, "-c", CHILD, library, "ingest", table], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")
    assert [path for path in Path().rglob("*") if path.is_file()] == [table]

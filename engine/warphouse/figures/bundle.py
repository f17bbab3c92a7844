"""The script of Vega that a page carries, so that it opens offline."""

import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from markupsafe import Markup

from warphouse.errors import UsageError
from warphouse.outputs import cache_folder, whole_file


@cache
def start_bundling() -> "Future[bytes]":
    return ThreadPoolExecutor(1).submit(_bundle)


def script() -> Markup:
    return Markup(start_bundling().result().decode().replace("</script", r"<\/script"))


def _bundle() -> bytes:
    """Bundling takes seconds and holds Python's lock, so another process does it, and the result is kept."""
    with suppress(OSError, RuntimeError):
        return _kept_at().read_bytes()
    code = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"
    bundle = subprocess.check_output([sys.executable, "-P", "-c", code])
    with suppress(OSError, RuntimeError, UsageError), whole_file(_kept_at(), ()) as staged:
        staged.write_bytes(bundle)
    return bundle


def _kept_at() -> Path:
    return cache_folder() / f"vega-{version('vl-convert-python')}.js"

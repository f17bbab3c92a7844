"""The script of Vega that a page carries, so that it opens offline."""

import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

from markupsafe import Markup


@cache
def start_bundling() -> "Future[bytes]":
    """Bundling Vega takes seconds and holds Python's lock, so another process does it."""
    code = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"
    return ThreadPoolExecutor(1).submit(subprocess.check_output, [sys.executable, "-P", "-c", code])


def script() -> Markup:
    return Markup(start_bundling().result().decode().replace("</script", r"<\/script"))

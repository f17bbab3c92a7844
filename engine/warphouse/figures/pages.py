"""The templates of the HTML pages, which escape everything that they are given."""

import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup


def template(path: Path) -> Template:
    environment = Environment(
        loader=FileSystemLoader([path.parent, Path(__file__).parent / "templates"]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals["vega_bundle"] = _vega_bundle
    return environment.get_template(path.name)


@cache
def start_bundling() -> "Future[bytes]":
    """Bundling Vega takes seconds and holds Python's lock, so another process does it."""
    code = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"
    return ThreadPoolExecutor(1).submit(subprocess.check_output, [sys.executable, "-P", "-c", code])


def _vega_bundle() -> Markup:
    return Markup(start_bundling().result().decode().replace("</script", r"<\/script"))

import os
import subprocess
import sys

import pytest

from support import SAMPLES

pytestmark = pytest.mark.slow


def page(caches):
    command = [sys.executable, "-m", "warphouse", "plot", "kernel-time", SAMPLES / "after/ncu.csv", "-o", "page.html"]
    subprocess.run(command, check=True, env=os.environ | {"XDG_CACHE_HOME": str(caches)})
    return (caches.parent / "page.html").read_text()


def test_vega_is_bundled_once(tmp_path):
    first = page(tmp_path / "caches")
    (kept,) = (tmp_path / "caches/warphouse").iterdir()
    assert kept.read_text()[:1000] in first
    kept.write_text("/* from the cache */")
    assert "/* from the cache */" in page(tmp_path / "caches")


def test_a_page_is_whole_where_nothing_can_be_cached(tmp_path):
    (tmp_path / "caches").write_text("a file, where a directory should be")
    assert len(page(tmp_path / "caches")) > 500_000

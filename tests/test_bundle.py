import os

import pytest

from support import SAMPLES, process

pytestmark = pytest.mark.slow


def page(caches):
    environment = os.environ | {"XDG_CACHE_HOME": str(caches)}
    process("plot", "kernel-time", SAMPLES / "after/ncu.csv", "-o", "page.html", check=True, env=environment)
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

import gc
import importlib.util
import json
import os
import shutil
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

import warphouse
from support import SAMPLES, needs, write
from warphouse.cli import main
from warphouse.store import prebuilt, scripts

# As in the command's own process.
gc.set_threshold(200_000)
settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@dataclass
class Result:
    code: int
    out: str
    err: str


class Cli:
    """The real entry point, run in this process."""

    def __init__(self, monkeypatch, capsys):
        self.monkeypatch, self.capsys = monkeypatch, capsys

    def __call__(self, *arguments, code=0):
        self.monkeypatch.setattr(sys, "argv", ["warphouse", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        result = Result(stop.value.code or 0, *self.capsys.readouterr())
        assert code is None or result.code == code, result
        return result

    def rows(self, *arguments):
        return json.loads(self(*arguments, "--format", "json").out)

    def refused(self, *arguments):
        result = self(*arguments, code=2)
        assert result.out == ""
        return result.err


@pytest.fixture(autouse=True)
def own_directory(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "caches"))
    monkeypatch.delenv("WARPHOUSE_DB", raising=False)
    monkeypatch.setenv("WARPHOUSE_TRACEBACK", "1")
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture(autouse=True)
def outside_any_job(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "CI_", "GIT_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture
def cli(monkeypatch, capsys):
    return Cli(monkeypatch, capsys)


@pytest.fixture(scope="session")
def empty_file():
    return prebuilt.path()


@pytest.fixture(scope="session")
def samples_file(tmp_path_factory, empty_file):
    path = shutil.copy(empty_file, tmp_path_factory.mktemp("samples") / "samples.duckdb")
    warphouse.connect(path).ingest(sorted(SAMPLES.iterdir(), reverse=True), at="2026-03-01")
    return path


def _at_the_default_path(source, directory):
    (directory / "warehouse").mkdir()
    return warphouse.connect(shutil.copy(source, directory / "warehouse" / "results.duckdb"))


@pytest.fixture
def house(tmp_path, empty_file):
    """An empty warehouse where commands look by default."""
    return _at_the_default_path(empty_file, tmp_path)


@pytest.fixture
def samples(tmp_path, samples_file):
    """A warehouse with the samples, where commands look by default."""
    return _at_the_default_path(samples_file, tmp_path)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    needs(chromium, "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def with_spark(monkeypatch):
    needs(shutil.which("java") and importlib.util.find_spec("pyspark"), "Spark is not installed")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    import s3

    needs(s3.WEED.exists(), "SeaweedFS is not installed")
    with s3.serving(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(s3_server, monkeypatch, tmp_path):
    """The address of an empty place on that server, which the AWS settings lead to."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3_server.variables.items():
        monkeypatch.setenv(name, value)
    return f"s3://results/{tmp_path.name}"


@pytest.fixture
def next_format(monkeypatch, tmp_path):
    """Call it to make this process a later release, to which every warehouse is an older one."""

    def become():
        later = [*scripts.migrations(), write(tmp_path / "later.sql", "CREATE TABLE _later AS SELECT 1;")]
        monkeypatch.setattr(scripts, "migrations", lambda: later)
        monkeypatch.setattr(prebuilt, "FOLDER", tmp_path / "prebuilt")

    return become

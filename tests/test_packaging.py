"""Installs outside the checkout. The dependencies are this environment's, so that nothing is downloaded."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, SAMPLES, needs

pytestmark = pytest.mark.slow

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wheel():
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", "dist", ROOT)
    return next(Path("dist").glob("*.whl"))


def git_url():
    needs(shutil.which("git") and (ROOT / ".git").exists(), "this is no git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_ingests_and_reports(source, tmp_path):
    run(*PIP, "install", *OFFLINE, "--target", "site", source())
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    found = run(sys.executable, "-c", "from warphouse.store.scripts import SQL; print(SQL)", env=environment)
    assert Path(found.strip()).is_relative_to(tmp_path)
    (carried,) = Path("site/warphouse/prebuilt").iterdir()
    run("site/bin/warphouse", "ingest", SAMPLES / "power", env=environment)
    run("site/bin/warphouse", "report", "-o", "report.html", env=environment)
    assert list(carried.parent.iterdir()) == [carried]
    assert "NVIDIA L40" in Path("report.html").read_text(encoding="utf-8")

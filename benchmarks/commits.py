"""Holding this checkout against a commit: installing that, and having warphouse judge the two."""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import WARPHOUSE, Version

ROOT = Path(__file__).resolve().parents[1]
MARGIN = "10%"


def installed(commit: str) -> Version:
    """In an environment of its own under .tools, with the versions of this one's packages where it allows them."""
    found = subprocess.run(
        ["git", "rev-parse", "--short", "--verify", f"{commit}^{{commit}}"], cwd=ROOT, capture_output=True, text=True
    )
    if found.returncode:
        sys.exit(f"There is no commit {commit}.")
    name = found.stdout.strip()
    home = ROOT / ".tools" / f"commit-{name}"
    if not (home / "bin" / "warphouse").exists():
        with tempfile.TemporaryDirectory() as folder:
            source, pins = Path(folder, "source.tar"), Path(folder, "pins.txt")
            subprocess.run(["git", "archive", "--prefix", "source/", "-o", source, name], cwd=ROOT, check=True)
            pins.write_bytes(subprocess.check_output([sys.executable, "-m", "pip", "freeze", "--exclude-editable"]))
            subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
            install = [home / "bin" / "python", "-m", "pip", "install", "--quiet", source]
            if subprocess.run([*install, "--constraint", pins]).returncode:
                subprocess.run(install, check=True)
    return Version(name, str(home / "bin" / "warphouse"))


def judge(base: Version, new: Version, folder: Path) -> int:
    """The gate's exit code. The two took turns, so they share their drift, and the samples alone decide."""
    for command in sorted(base.refused):
        print(f"{base.name} cannot run `{command}`.", flush=True)
    if not base.times:
        return 0
    tables = [folder / f"{version.name}.csv" for version in (base, new)]
    for version, table in zip((base, new), tables, strict=True):
        with table.open("w", newline="") as file:
            rows = [(command, "time", seconds, "s") for command, seconds in version.times]
            csv.writer(file).writerows([("subject", "metric", "value", "unit"), *rows])
    options = ["--margin", MARGIN, "--no-drift", "--no-settings", "--gate", "--format", "markdown", "--limit", "100"]
    return subprocess.run([WARPHOUSE, "compare", *tables, *options, "--db", folder / "none"]).returncode

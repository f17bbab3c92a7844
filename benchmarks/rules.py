"""What each rule of the gate is worth: backtests of the real projects, by a copy of warphouse that lacks that rule."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from commits import ROOT
from measure import print_table
from repeats import ABSENT, REPEATS, projects

# Each rule, with the text in sql/compare that makes it, and what stands there where it is off.
RULES = {
    "Cap": ("{{cap_quantiles}} *", "1e9 *"),
    "Both ways": ("WHEN NOT is_same_code_ THEN", "WHEN false THEN"),
    "Borrowing": ("count(deviation) >= {{lending_cases}}", "false"),
    "Shared drift": ("count(jump) >= {{shift_cases}}", "false"),
    "Excuse": ("{{excused_deviations}} *", "0 *"),
    "Tails": ("_degrees(row_.tail_weight /", "_degrees(0 /"),
    "Restless cases": ("coalesce(2 * drift * drift / nullif(drift * drift + typical * typical, 0), 1)", "1"),
    "Spikes": ("widest > {{spike_drifts}} * drift", "false"),
    "Young base": ("WHEN len(level_runs) = 1 AND", "WHEN false AND"),
    "Lighter tails": ("row_.tail_weight / new_runs_", "row_.tail_weight"),
    "Looks": ("CASE WHEN q * looks > 1 THEN 1 ELSE q * looks END AS q", "q AS q"),
    "Steadiness": ("looks > 1 AND CASE WHEN harm > 0", "false AND CASE WHEN harm > 0"),
    "Lift": ("record.latest_runs = {{level_runs}} AND", "false AND"),
}


def copy_without(rule: str | None, folder: Path) -> Path:
    """The folder from which to import that copy."""
    for part in ("engine", "sql"):
        shutil.copytree(ROOT / part, folder / part, dirs_exist_ok=True)
    if rule:
        on, off = RULES[rule]
        scripts = {path: path.read_text(encoding="utf-8") for path in (folder / "sql" / "compare").glob("*.sql")}
        if len(found := [path for path, text in scripts.items() if on in text]) != 1:
            sys.exit(f"The rule {rule} no longer stands in one script as: {on}")
        found[0].write_text(scripts[found[0]].replace(on, off), encoding="utf-8")
    return folder / "engine"


def scores(engine: Path, warehouse: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "warphouse", "backtest", "--db", warehouse, "--no-settings", "--format", "csv"]
    for more in ([], ["--confirm"]):
        runs = pl.read_csv(subprocess.check_output([*command, *more], env=os.environ | {"PYTHONPATH": str(engine)}))
        true_alarms = len(runs.filter(gate=1, false_alarm=False))
        yield from map(str, (runs["false_alarm"].sum(), true_alarms, runs["steps_found"].sum()))


def main(folder: Path) -> None:
    if not REPEATS.is_dir():
        print(ABSENT)
        return
    warehouse = projects(folder / "projects.duckdb").path
    print_table(
        ("Rule that is off", "Once: false alarms", "true", "steps", "Again: false alarms", "true", "steps"),
        ([rule or "None", *scores(copy_without(rule, folder / "copy"), warehouse)] for rule in (None, *RULES)),
    )

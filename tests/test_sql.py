"""What holds for all of sql/: its width, and the keys that its views document."""

import shutil

import duckdb
import pytest

import warphouse
from sampled_profiles import report_saver
from support import MODEL_TRACE, REAL, ROOT, SERVER_TRACE, real_files

KEYLESS = {
    # A measurement or a message may repeat.
    "case_samples",
    "fft_samples",
    "gpu_activities",
    "host_ranges",
    "kernel_advice",
    "kernel_summaries",
    "notices",
    "power_relative_errors",
    "power_samples",
    "telemetry",
    # These show only some of the settings that tell configurations apart.
    "power_efficiency",
    "power_meter_points",
    "power_points",
    "power_predictions",
}
REAL_RUNS = {
    "mixed": ["gbench", "nsys", "nvbench/ref.json", "nvidia-smi", "power/*A100.csv", "scaling", "h100/gemm.raw.csv.gz"],
    "rocprof": ["rocprof/v3_trace.csv", "rocprof/v3_counters.csv", "rocprof/v3_kernel_stats.csv"],
    "before": ["fft/before", "h100/before.*", "shaders/anv-25.0-mtl-raytracing.csv"],
    "after": ["fft/after", "fft/*.sdat", "h100/after.raw.csv.gz", "shaders/anv-26.2-mtl-raytracing.csv"],
}


def documented_keys(connection):
    """Each public view's key, or an empty text."""
    keys = r"""SELECT view_name, regexp_extract(comment, 'Its key is (.+)\.$', 1) FROM duckdb_views()
               WHERE NOT internal AND view_name[1] <> '_' """
    return dict(connection.execute(keys).fetchall())


def most_rows_per_key(path):
    """For each view with a key, the most rows that share one value of it; None for an empty view."""
    most = {}
    with duckdb.connect(path, read_only=True) as connection:
        for view, key in documented_keys(connection).items():
            if key:
                query = f"SELECT max(n) FROM (SELECT count(*) AS n FROM {view} GROUP BY {key})"
                most[view] = connection.execute(query).fetchall()[0][0]
    return most


def test_no_line_passes_120_columns():
    scripts = [script for script in (ROOT / "sql").rglob("*.sql") if script.name != "001_initial.sql"]
    assert scripts
    assert [
        f"{script.relative_to(ROOT)}:{number}"
        for script in scripts
        for number, line in enumerate(script.read_text(encoding="utf-8").splitlines(), 1)
        if len(line) > 120
    ] == []


def test_every_public_view_has_a_key_or_is_known_to_have_none(empty_file):
    with duckdb.connect(empty_file, read_only=True) as connection:
        assert {view for view, key in documented_keys(connection).items() if not key} == KEYLESS


@pytest.mark.slow
def test_each_key_is_unique_on_the_samples(samples, monkeypatch):
    samples.ingest(MODEL_TRACE, SERVER_TRACE, report_saver(monkeypatch)("lines.ncu-rep"))
    odd = {view: most for view, most in most_rows_per_key(samples.path).items() if most != 1}
    assert odd == {"case_failures": None, "timeline_damage": None}  # The samples are sound.


@real_files
def test_each_key_is_unique_on_real_files(empty_file):
    house = warphouse.connect(shutil.copy(empty_file, "real.duckdb"))
    for run, patterns in REAL_RUNS.items():
        house.ingest([path for pattern in patterns for path in sorted(REAL.glob(pattern))], run=run)
    assert {view: most for view, most in most_rows_per_key(house.path).items() if most not in (1, None)} == {}

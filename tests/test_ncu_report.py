"""NVIDIA's sample reports are found beside an `ncu` on PATH, or the one that WARPHOUSE_TEST_NCU names."""

import gzip
import os
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

import warphouse
from support import one_line
from warphouse.readers.ncu import report, report_child

NCU = shutil.which(os.environ.get("WARPHOUSE_TEST_NCU", "ncu"))
SAMPLES = {path.stem: path for path in Path(NCU).resolve().parent.glob("extras/samples/*/*.ncu-rep")} if NCU else {}
PAIRS = [
    ("addConstDouble3", "addConstDouble", "uncoalesced access"),
    ("transposeCoalesced", "transposeNoBankConflicts", "bank conflicts"),
    ("sobelDouble", "sobelFloat", "higher precision"),
]
needs_package = pytest.mark.skipif(not find_spec("ncu_report"), reason="ncu-report is not installed")


def needs_samples(test):
    return pytest.mark.slow(needs_package(pytest.mark.skipif(not SAMPLES, reason="Nsight Compute is absent")(test)))


def synthetic(version=7):
    """A file header, and a block that promises one launch in four bytes of nonsense."""
    return b"NVR\0" + b"\2\0\0\0\x08" + bytes([version]) + b"\4\0\0\0\x10\1\x28\4" + b"\xff" * 4


def saved(name, data):
    Path(name).write_bytes(data)
    return name


def refusal(cli, name, data):
    return one_line(cli.refused("kernels", "top", saved(name, data)))


def near(row, column, **tolerance):
    return row if row[column] is None else row | {column: pytest.approx(row[column], **tolerance)}


def export(sample, name, *options):
    return saved(name, subprocess.run([NCU, "--import", sample, *options], capture_output=True, check=True).stdout)


def test_without_the_package_the_error_gives_both_commands(cli, monkeypatch):
    monkeypatch.setattr(report, "find_spec", lambda _: None)
    error = refusal(cli, "my.ncu-rep", synthetic())
    assert "pip install ncu-report" in error
    assert "ncu --import my.ncu-rep --csv --page raw > my.csv" in error


@pytest.mark.parametrize("length", [4, 9, 12, 16, 21])
def test_a_cut_off_report_is_refused(cli, length):
    assert "cut off" in refusal(cli, "a.ncu-rep", synthetic()[:length])


def test_a_cut_off_compressed_report_is_refused(cli):
    assert "cut off" in refusal(cli, "a.ncu-repz", b"\x28\xb5\x2f\xfd\0\x58" + b"\x51\0\0" + b"short")


@pytest.mark.slow
@needs_package
@pytest.mark.parametrize(("version", "cause"), [(7, "is damaged"), (99, "is newer than the ncu-report package")])
def test_a_report_that_the_package_cannot_read_is_refused(cli, version, cause):
    assert cause in refusal(cli, "a.ncu-rep", synthetic(version))


def test_ranges_are_joined_outermost_first():
    domain = SimpleNamespace(push_pop_ranges=lambda: ("step", "layer"), start_end_ranges=lambda: ("epoch",))
    state = SimpleNamespace(domains=lambda: (0,), domain_by_id=lambda _: domain)
    assert report_child._ranges(state) == "step/layer/epoch"


@needs_samples
@pytest.mark.parametrize("name", [base for base, _, _ in PAIRS])
def test_a_report_agrees_with_its_exports(cli, name):
    sample = SAMPLES[name]
    cli("ingest", saved("a.ncu-rep.gz", gzip.compress(sample.read_bytes(), 1)), "--run", "report")
    cli("ingest", export(sample, "raw.csv", "--csv", "--page", "raw", "--print-units", "base"), "--run", "raw")
    cli("ingest", export(sample, "details.csv", "--csv"), "--run", "details")
    cli("ingest", export(sample, "details.txt"), "--run", "text")

    def rows(query, run):
        return cli.rows("sql", f"{query} WHERE run = '{run}' ORDER BY ALL")

    metrics = "SELECT metric, unit, kernel, grid, block, nvtx, text, value FROM kernel_metrics"
    for ours, theirs in zip(rows(metrics, "report"), rows(metrics, "raw"), strict=True):
        assert ours == near(theirs, "value", rel=1e-6, abs=1e-15 if ours["unit"] == "s" else 0.005)

    def advice(run):
        found = rows("SELECT rule, severity, scope, speedup_percent, description FROM kernel_advice", run)
        # On import, ncu names the busiest unit in this one sentence.
        return [each | {"description": re.sub(r"\s|Start by analyzing.*", "", each["description"])} for each in found]

    assert advice("text") == advice("details")
    for ours, theirs in zip(advice("report"), advice("details"), strict=True):
        assert ours == near(theirs, "speedup_percent", rel=1e-3)
    assert len(cli.rows("compare", "report", "details")) == 1


@needs_samples
@pytest.mark.parametrize(("base", "new", "cause"), PAIRS)
def test_sample_pairs_get_the_cause_of_their_notes(base, new, cause):
    with warphouse.connect("a.duckdb") as warehouse:
        first = warehouse.kernels_diagnoses(SAMPLES[base], SAMPLES[new]).row(0, named=True)
    assert (first["cause"], first["effect"]) == (cause, "cured")


@needs_samples
@pytest.mark.parametrize(
    ("name", "place", "percent"),
    [("sobelDouble", "instructionMix.cu:78", 66), ("addConstDouble", "uncoalescedGlobalAccesses.cu:68", 94)],
)
def test_the_first_line_of_a_sample_is_where_most_samples_fall(cli, name, place, percent):
    first = cli.rows("kernels", "lines", SAMPLES[name])[0]
    assert (first["place"], round(100 * first["share"])) == (place, percent)

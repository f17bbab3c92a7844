"""Source lines of synthetic profiles. test_ncu_report.py has NVIDIA's own reports."""

from pathlib import Path

import pytest

from sampled_profiles import LINES, SOUND, SOURCE, report_saver
from support import one_line


@pytest.fixture
def profile(monkeypatch):
    return report_saver(monkeypatch)


def test_lines_have_their_share_of_all_samples_their_main_stall_and_their_text(cli, house, profile):
    house.ingest(profile("a.ncu-rep"))
    assert house.kernels_lines("a").select("file", "line", "samples", "share", "stall", "text").rows() == [
        ("~/app/k.cu", 4, 2 * 60, 0.6, "long scoreboard", "out[i] = a + b;"),
        ("~/app/k.cu", 2, 2 * 15, 0.15, "lg throttle", "float a = in[i * stride];"),
        ("~/app/k.cu", 3, 2 * 5, 0.05, None, "float b = other[i];"),
    ]
    assert one_line(cli("kernels", "lines", "a", "-n", "1").out).endswith(
        "k.cu:4 120 60.0% long scoreboard out[i] = a + b;"
    )


def test_a_profile_without_samples_or_lines_is_told_the_options(cli, profile):
    assert "--section SourceCounters" in one_line(cli.refused("kernels", "lines", profile("a.ncu-rep", {})))
    said = one_line(cli.refused("kernels", "lines", profile("b.ncu-rep", lines=[None] * 5)))
    assert "have no line information. Compile with nvcc -lineinfo" in said


@pytest.mark.slow
def test_a_cause_points_to_the_line_whose_waste_grew_though_lines_moved(cli, house, profile):
    # The second load wastes more, and did so before.
    worse = SOUND | {"memory_l2_theoretical_sectors_global": [800, 0, 1000, 100, 0]}
    moved = [line and line + 1 for line in LINES]
    house.ingest(profile("a.ncu-rep"), profile("b.ncu-rep", worse, 1500, moved, ["// New.", *SOURCE]))
    first = house.kernels_diagnoses("a", "b").row(0, named=True)
    assert (first["cause"], first["file"], first["line"]) == ("uncoalesced access", "~/app/k.cu", 3)
    said = one_line(cli("kernels", "diff", "b", "a").out)
    assert "Line: k.cu:3 of the base, with 100% of the difference in wasted sectors: float a = in[i * stride];" in said
    assert ", at k.cu:3" in one_line(cli("compare", "a", "b").out)
    cli("report", "b", "--base", "a", "-o", "r.html")
    page = Path("r.html").read_text()
    assert ", at k.cu:3" in page
    assert "Source lines" in page

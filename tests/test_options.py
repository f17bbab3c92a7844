"""Options that narrow or edit, each held to what it says."""

import pytest

from support import rounded, write
from warphouse import TextLayout


def test_sql_comes_from_a_file(cli, house):
    assert cli.rows("sql", "--file", write("q.sql", "SELECT 6 * 7 AS answer", encoding="utf-8-sig")) == [{"answer": 42}]


@pytest.mark.slow
def test_a_limit_keeps_the_first_rows(cli, samples):
    for command in (["kernels", "top", "after"], ["kernels", "advice", "after"], ["shaders", "top", "after"]):
        assert rounded(cli.rows(*command, "--limit", 2)) == rounded(cli.rows(*command)[:2])
    assert "Better (1 of 6)" in cli("compare", "before", "after", "--limit", 1).out


def test_fft_filters_choose_transforms(cli, samples):
    for command in (["fft", "cases", "after"], ["fft", "speedup", "before", "after"]):
        assert len(cli.rows(*command, "--suite", "powers", "--placement", "in-place")) == 6
        assert "passes the filters" in cli.refused(*command, "--placement", "op")
        assert "no suite named" in cli.refused(*command, "--suite", "primes")


def test_hardware_flags_are_stored(cli, house):
    def flags(*options):
        (row,) = (row for row in cli.rows("hardware", "L40", *options) if row["label"] == "L40")
        return row["utilization_usable"], row["meter_validated"], row["note"]

    assert flags("--no-utilization-usable", "--no-meter-validated", "--note", "Broken.") == (False, False, "Broken.")
    assert flags("--utilization-usable") == (True, False, "Broken.")


def test_python_gives_the_text_that_commands_print(cli, samples):
    markdown = TextLayout(markdown=True)
    for method, words in ((samples.fft_speedup_text, "fft speedup"), (samples.shaders_diff_text, "shaders diff")):
        assert (
            method("before", "after", layout=markdown)
            == cli(*words.split(), "before", "after", "--format", "markdown").out
        )

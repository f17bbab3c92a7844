import csv
import io
import json

import polars as pl
import pytest

QUERY = "SELECT 'a|b' AS name, 0.1::DOUBLE + 0.2 AS value, 'nan'::DOUBLE AS odd"


def test_machine_formats_keep_full_precision(cli, house):
    assert cli.rows("sql", QUERY) == [{"name": "a|b", "value": 0.1 + 0.2, "odd": None}]
    assert cli("sql", QUERY, "--format", "csv").out == "name,value,odd\na|b,0.30000000000000004,nan\n"


def test_the_suffix_chooses_the_format(cli, house, tmp_path):
    for name in ("o.parquet", "o.json", "o.md", "o.tex"):
        assert cli("sql", QUERY, "-o", name).out == ""
    assert pl.read_parquet("o.parquet")["value"].item() == 0.1 + 0.2
    assert json.loads((tmp_path / "o.json").read_text())[0]["name"] == "a|b"
    assert r"| a\|b | 0.3 |" in (tmp_path / "o.md").read_text()
    assert r"a\textbar{}b & 0.3 &" in (tmp_path / "o.tex").read_text()
    assert "cannot tell the format" in cli.refused("sql", QUERY, "-o", "o.xlsx")


@pytest.mark.parametrize(("text", "guarded"), [("=1+2", "'=1+2"), ("@x", "'@x"), ("-5", "-5"), ("a=b", "a=b")])
def test_csv_guards_what_a_spreadsheet_would_run(cli, house, text, guarded):
    def cell(*options):
        out = cli("sql", f"SELECT '{text}' AS t", "--format", "csv", *options).out
        return next(csv.DictReader(io.StringIO(out)))["t"]

    assert (cell(), cell("--raw")) == (guarded, text)


@pytest.mark.parametrize("form", ["table", "csv", "json", "markdown", "latex"])
def test_control_characters_never_reach_the_terminal(cli, house, form):
    out = cli("sql", "SELECT chr(27) || '[31mred' || chr(155) AS t", "--format", form).out
    assert "red" in out
    assert not {"\x1b", "\x9b"} & set(out)


def test_a_wide_table_fits_and_cuts_no_number(cli, house):
    numbers = [10**15 + index for index in range(9)]
    out = cli("sql", f"SELECT repeat('long name ', 20) AS name, {', '.join(map(str, numbers))}").out
    assert max(map(len, out.splitlines())) <= 80
    assert all(out.count(str(number)) == 2 for number in numbers)


def test_mistakes_name_their_cause(cli, samples):
    assert "Did you mean 'power'" in cli.refused("power", "idle", "powr")
    assert "Did you mean 'power-batch'" in cli.refused("plot", "power-bach", "power", "-o", "x.png")
    assert "Did you mean 'power_idle'" in cli.refused("schema", "power_idel")
    assert "syntax error" in cli.refused("sql", "SELEC 1 FROM")

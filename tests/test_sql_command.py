from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from support import write


def test_a_discarded_result_is_said(cli, house):
    assert "discarded the result of 2 statements" in cli("sql", "SELECT 1; FROM runs; SELECT 3").err
    assert cli("sql", "SET VARIABLE x = 1; CREATE TEMP TABLE t AS SELECT 1; SELECT 3").err == ""


def test_several_statements_give_the_rows_of_the_last(cli, house):
    assert cli.rows("sql", "SELECT 1; SELECT now(); SELECT 2 AS two;") == [{"two": 2}]
    statements = "SELECT 1; CREATE TABLE mine (x INT); INSERT INTO mine VALUES (3) RETURNING x; FROM mine"
    assert cli.rows("sql", statements, "--write") == [{"x": 3}]


@pytest.mark.parametrize(
    ("query", "target"),
    [
        ("SELECT x + 1 FROM 'in.csv'", "in.csv"),
        ("FROM read_csv('i' || '*.csv')", "./in.csv"),
        ("FROM read_text('in.csv'); SELECT 1", "in.csv"),
        ("SELECT count(*) FROM 'in.parquet'", "in.parquet"),
        ("FROM 'in.json'", "in.json"),
    ],
)
def test_the_output_is_never_a_file_that_the_query_reads(cli, house, query, target):
    duckdb.execute(f"COPY (SELECT 1 AS x) TO '{target}'")
    before = Path(target).read_bytes()
    assert "not overwritten" in cli.refused("sql", query, "-o", target)
    assert Path(target).read_bytes() == before


def test_a_refused_output_undoes_the_writes_and_an_unread_one_is_overwritten(cli, house):
    write("in.csv", "x", "1")
    cli.refused("sql", "CREATE TABLE mine AS FROM 'in.csv'; FROM mine", "--write", "-o", "in.csv")
    assert "mine" not in house.schema()["name"]
    cli("sql", "SELECT 'in.csv' AS name", "-o", "in.csv")
    assert Path("in.csv").read_text() == "name\nin.csv\n"


def test_parquet_keeps_exact_numbers(cli, house):
    cli("sql", f"SELECT 12345678901234567.89::DECIMAL(20, 2) AS a, {2**70}::HUGEINT AS b", "-o", "out.parquet")
    assert duckdb.sql("FROM 'out.parquet'").fetchall() == [(Decimal("12345678901234567.89"), 2**70)]


def test_the_output_may_have_a_long_name_in_any_script(cli, house):
    cli("sql", "SELECT 1 AS one", "-o", name := "測" * 80 + ".csv")
    assert Path(name).read_text() == "one\n1\n"


@pytest.mark.parametrize("undo", ["ROLLBACK", "abort"])
def test_work_that_a_script_undoes_is_never_stored(cli, house, undo):
    assert "one transaction" in cli.refused("sql", "--write", f"BEGIN; DELETE FROM hardware; {undo};")
    assert house.hardware().height > 0


def test_a_refused_output_leaves_the_registry_alone(cli, house):
    Path("taken").mkdir()
    cli.refused("hardware", "X1", "--name", "Synthetic GPU", "-o", "taken")
    assert "X1" not in house.hardware()["label"]

"""Describing changed cases by what they share, on a synthetic grid of benchmarks."""

import itertools
import random

import duckdb
import polars as pl
import pytest

from warphouse.render.comparison import group_text
from warphouse.store import scripts

OPS = ("add", "conv", "linear", "matmul", "norm", "relu", "scan", "sort")
GRID = [
    {"dtype": dtype, "op": op, "size": 2**power}
    for dtype, op, power in itertools.product(("bfloat16", "float16", "float32"), OPS, range(3, 10))
]


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        needed = scripts.built_on("_comparison_groups")
        connection.execute("".join(text for name, text in scripts.statements().items() if name in needed))
        yield connection


@pytest.fixture
def groups(connection):
    def of(verdict, grid=GRID, named=True, shared=lambda **case: False):
        rows = pl.DataFrame(
            {
                "subject": "/".join(map(str, case.values())),
                "verdict": {True: "worse", False: "same"}.get(found := verdict(**case), found),
                "names": list(case),
                "texts": list(map(str, case.values())),
                "shared": shared(**case),
            }
            for case in grid
        )
        connection.execute(
            f"""CREATE OR REPLACE TABLE judged AS
                SELECT 'benchmarks' AS family, subject, metric, verdict, 1.5 AS ratio, 0.25 AS time_lost_s, shared,
                       {"map(names, texts)" if named else "MAP {}::MAP(VARCHAR, VARCHAR)"} AS parameters,
                       metric = 'real_time' AS is_primary
                FROM (SELECT unnest(from_json($rows, $shape), max_depth := 2)),
                     unnest(['real_time', 'cpu_time']) AS metrics (metric)""",
            {
                "rows": rows.write_json(),
                "shape": '[{"subject": "TEXT", "verdict": "TEXT", "names": ["TEXT"], "texts": ["TEXT"], "shared": "BOOL"}]',
            },
        )
        query = "SELECT verdict, description, cases, matching FROM _comparison_groups('judged')"
        return connection.execute(query).fetchall()

    return of


@pytest.mark.parametrize(
    ("is_worse", "description", "cases"),
    [
        (lambda dtype, **_: dtype == "float32", "dtype=float32", 8 * 7),
        (lambda op, **_: op in ("conv", "sort"), "op in conv, sort", 3 * 2 * 7),
        (lambda size, **_: size >= 128, "size ≥ 128", 3 * 8 * 3),
        (lambda size, **_: 16 <= size <= 64, "size from 16 to 64", 3 * 8 * 3),
        (lambda dtype, op, **_: dtype == "float32" and op in OPS[2:4], "dtype=float32 and op in linear, matmul", 14),
        (lambda op, size, **_: op in OPS[:2] and size < 32, "op in add, conv and size ≤ 16", 3 * 2 * 2),
        (lambda op, size, **_: op == "add" and size == 64, "op=add and size=64", 3),
        (lambda **_: True, "all cases", 3 * 8 * 7),
    ],
)
def test_a_set_gets_its_simplest_description(groups, is_worse, description, cases):
    assert groups(is_worse) == [("worse", description, cases, cases)]


def test_a_group_sums_up_each_benchmark_once(groups, connection):
    groups(lambda op, size, **_: op == "add" and size == 64)
    totals = "SELECT ratio, family, metric, subjects, time_lost_s FROM _comparison_groups('judged')"
    subjects = ["bfloat16/add/64", "float16/add/64", "float32/add/64"]
    assert connection.execute(totals).fetchall() == [(pytest.approx(1.5), "benchmarks", "real_time", subjects, 0.75)]


def test_a_group_bears_an_exception_and_leaves_strays_out(groups):
    def verdict(dtype, op, size):
        return (op == "conv") != ((dtype, size) == ("float16", 64) and op in ("conv", "sort"))

    assert groups(verdict) == [("worse", "op=conv", 20, 21)]


def test_groups_do_not_overlap_and_keep_verdicts_apart(groups):
    def verdict(dtype, op, **_):
        return dtype == "float32" or op == "conv" or (op == "sort" and "better")

    assert groups(verdict) == [
        ("worse", "dtype=float32", 56, 56),
        ("worse", "dtype in bfloat16, float16 and op=conv", 14, 14),
        ("better", "dtype in bfloat16, float16 and op=sort", 14, 14),
    ]


@pytest.mark.parametrize("share", [0, 0.03, 0.1, 0.3, 0.6])
def test_scattered_changes_make_no_group(groups, share):
    chance = random.Random(1)
    assert groups(lambda **_: chance.random() < share) == []


def test_two_cases_or_unrelated_names_make_no_group(groups):
    assert groups(lambda dtype, op, size: op == "add" and size == 8 and dtype != "float32") == []
    assert groups(lambda op: op in OPS[:3], [{"op": op} for op in OPS]) == []


def test_subjects_without_parameters_are_split(groups):
    assert groups(lambda op, **_: op == "scan", named=False) == [("worse", '"scan" in their name', 21, 21)]


def test_a_shared_shift_is_one_group(groups):
    assert groups(lambda **_: True, shared=lambda op, **_: op != "scan") == [
        ("worse", "a shift that all cases share", 147, 168),
        ("worse", "op=scan", 21, 21),
    ]


def test_cases_that_share_only_their_verdict_are_told_by_it():
    group = {"verdict": "worse", "description": "all cases", "cases": 6, "matching": 7, "metric": "time"}
    assert group_text(group | {"ratio": 1.5, "time_lost_s": None}) == "6 of 7 cases are worse: time +50.00%."

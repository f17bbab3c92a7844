"""Every reader, on its synthetic sample as people save it, shuffle it or damage it."""

import csv
import io
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import warphouse
from support import SAMPLES, rounded

FILES = sorted(path for path in SAMPLES.rglob("*.*") if "before" not in path.parts and "MI210" not in path.name)
TABLES = [path for path in FILES if path.suffix == ".csv"]
QUERIES = {
    "shaders": "SELECT app, pipeline, executable, stat, value FROM shader_stats",
    "telemetry": "SELECT * EXCLUDE (run) FROM telemetry",
}


def by_name(path):
    return path.name[:20]


def result(path):
    with warphouse.connect(notify=lambda _: None)._workspace.opened([Path(path)]) as (session, _):
        family = session.value("SELECT any_value(family) FROM _files")
        query = QUERIES.get(
            family, "SELECT subject, metric, unit, n, mean, stddev FROM case_stats WHERE family = $family"
        )
        return sorted(rounded(session.all(query, family=family)), key=repr)


def cells(path):
    lines = [line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith(("#", "=="))]
    return list(csv.reader(lines, skipinitialspace=True))


def save(path, rows, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(text.getvalue().encode(encoding))
    return path


def is_fixed(name):
    """Units, and the axes that a benchmark's author named, keep their letter case."""
    return not re.search(r"[(\[]|^Elements", name)


@pytest.mark.slow
@pytest.mark.parametrize("path", TABLES, ids=by_name)
def test_a_table_as_people_save_it_gives_the_clean_result(path):
    expected, rows = result(path), cells(path)
    assert expected
    is_header = path.name != "scaling.csv"
    commas = [
        [
            re.sub(r"^(-?[\d,]+)\.(\d+(e-?\d+)?( W)?)$", lambda m: f"{m[1].replace(',', '.')},{m[2]}", cell)
            for cell in row
        ]
        for row in rows
    ]
    shouting = [
        [f" {cell.upper() if is_fixed(cell) else cell} " for cell in row] if row == rows[0] and is_header else row
        for row in rows
    ]
    blank = [""] * len(rows[0])
    for saved in (
        save(
            f"a [1]/{path.name}",
            [["Größen", *blank[1:]], blank, *commas[:2], blank, *commas[2:]],
            "cp1252",
            delimiter=";",
        ),
        save(f'b\'s "x"/{path.name}', shouting, "utf-16", delimiter="\t"),
        save(f"c/{path.name}", rows, "utf-8-sig", quoting=csv.QUOTE_ALL),
    ):
        assert result(saved) == expected, saved


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["traces/nsys.csv", "traces/rocprof.csv", "traces/nvidia-smi.csv", "power/mfu_benchmark_results_L40_64.csv"]
)
@settings(max_examples=3)
@given(shuffler=st.randoms(use_true_random=True), share=st.floats(0.2, 0.8))
def test_neither_row_order_nor_splitting_changes_a_result(name, shuffler, share):
    header, *rows = cells(path := SAMPLES / name)
    if "nvidia-smi" not in name:  # Logs that overlap in time are of different GPUs.
        shuffler.shuffle(rows)
    cut = round(len(rows) * share)
    for part, own in enumerate((rows[:cut], rows[cut:])):
        shuffler.shuffle(own)
        save(f"parts/{path.stem}{part}.csv", [header, *own])
    assert result("parts") == result(path)


PIECES = st.sampled_from(
    [b'"', b",", b"\n", b"-", b"\x00", b"\xff", b"1e999", b"nan", b"{", b"[]", b"null", b"9" * 25, b" ", b""]
)
EDITS = st.lists(
    st.tuples(st.integers(0, 2500), st.integers(0, 12), PIECES | st.binary(max_size=6)), min_size=1, max_size=4
)


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=by_name)
@settings(max_examples=8)
@given(edits=EDITS)
def test_any_bytes_give_a_result_or_an_error_about_the_file(path, edits):
    data = path.read_bytes()
    for start, length, piece in edits:
        data = data[: start % len(data)] + piece + data[start % len(data) + length :]
    Path(path.name).write_bytes(data)
    try:
        rows = result(path.name)
    except warphouse.InputError as error:
        assert error.path == path.name
    else:
        assert not {"nan", "inf", "-inf"} & {row[-1] for row in rows}

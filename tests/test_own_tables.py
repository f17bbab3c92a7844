"""A table of one's own: each form, summaries, the proposed command, and messages among the rows."""

import json
import math
import shlex
from datetime import datetime, timedelta

import polars as pl
import pytest
from scipy import stats

import warphouse
from support import FORMATS, close, write

COLUMNS = ["kernel", "size", "time_ms", "bandwidth"]
ROWS = [
    ["copy", 1024, 0.25, 410],
    ["copy", 2048, 1.125, 520],
    ["tiled gemm", 1024, 1.52, 96],
    ["tiled gemm", 2048, 11.8, 64],
]
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
WIDE = {"key": ["kernel", "size"], "metric": ["time_ms:ms", "bandwidth:GB/s"]}
EXPECTED = [
    case
    for kernel, size, time, rate in ROWS
    for case in (
        (f"{kernel} size={size}", "bandwidth", close(rate * 1e9)),
        (f"{kernel} size={size}", "time_ms", close(time / 1e3)),
    )
]


def means(house):
    rows = house.sql("SELECT run, subject, metric, mean FROM case_stats ORDER BY ALL").rows()
    return {run: [row[1:] for row in rows if row[0] == run] for run, *_ in rows}


def failures(house, files, **options):
    """One ingest for all the files, as each costs more than its reading."""
    report = house.ingest([write(name, *lines) for name, lines in files.items()], keep_going=True, **options)
    return dict(report.select("path", "detail").rows())


@pytest.mark.slow
def test_every_form_of_a_wide_table_gives_the_same_cases(house):
    documents = {
        "held": {"gpu": "x", "results": RECORDS},
        "split": {"columns": COLUMNS, "index": [0, 1, 2, 3], "data": ROWS},
        "schema": {"schema": {"fields": [{"name": "kernel"}]}, "data": RECORDS},
        "columns": {name: {at: record[name] for at, record in enumerate(RECORDS)} for name in COLUMNS},
        "index": dict(enumerate(RECORDS)),
        "arrays": {name: [record[name] for record in RECORDS] for name in COLUMNS},
    }
    cells = [list(map(str, row)) for row in (COLUMNS, *ROWS)]
    rule = "+---+---+---+---+"
    left = ["".join(cell.ljust(12) for cell in row).rstrip() for row in cells]
    texts = {
        "plain": map(",".join, cells),
        "boxed": [rule, *(line for row in cells for line in (f"| {' | '.join(row)} |", rule))],
        "prose": [
            "# Results",
            " | ".join(COLUMNS),
            "--- | --- | --- | ---",
            *(f"`{a}` | {b} | **{c}** | {d}" for a, b, c, d in ROWS),
            "",
            "The end.",
        ],
        "left": left,
        "ragged": map("  ".join, cells),
        "coloured": [f"\x1b[1;32m{left[0]}\x1b[0m", *left[1:]],
        "drawn": [
            "┏━━━┳━━━┓",
            f"┃ \x1b[1m{' ┃ '.join(cells[0])}\x1b[0m ┃",
            "┡━━━╇━━━┩",
            *(f"│ {' │ '.join(row)} │" for row in cells[1:]),
            "└───┴───┘",
        ],
        "tabbed": ["  \t".join(row) for row in cells],
        "ditto": [",".join(cells[0]), *(",".join(["" if row[1] == "2048" else row[0], *row[1:]]) for row in cells[1:])],
        "grouped": [
            "                 time_ms  bandwidth",
            "kernel     size                    ",
            "copy       1024    0.250        410",
            "           2048    1.125        520",
            "tiled gemm 1024    1.520         96",
            "           2048   11.800         64",
            "",
            "[4 rows x 2 columns]",
        ],
    }
    files = [write(name, json.dumps(document)) for name, document in documents.items()]
    files += [write(name, *lines) for name, lines in texts.items()]
    files += [FORMATS / f"table.{suffix}" for suffix in ("json", "jsonl", "parquet", "md", "txt")]
    house.ingest(files, pl.DataFrame(RECORDS), **WIDE)
    assert list(means(house).values()) == [EXPECTED] * (len(files) + 1)


def test_a_space_in_a_name_does_not_make_up_for_an_empty_cell(house):
    header, first = "kernel      size  spills  time  note", "copy        1024       0  0.25  cold"
    files = {
        "last": [header, first, "tiled gemm  2048       3  1.50"],
        "middle": [header, first, "tiled gemm  2048          1.50  warm"],
    }
    house.ingest([write(name, *lines) for name, lines in files.items()], key=["kernel", "size"], metric="time:s")
    expected = [("copy size=1024", "time", 0.25), ("tiled gemm size=2048", "time", 1.5)]
    assert means(house) == dict.fromkeys(files, expected)


def test_a_long_table_needs_no_options_in_any_form(house):
    records = [{"subject": "a b", "metric": "t", "value": value, "unit": "ms"} for value in (1.234, 3)]
    house.ingest(
        write("lines", "starting up", *map(json.dumps, records)),
        write("markdown", "|subject|metric|value|unit|", "|-|-|-|-|", "|a b|t|1.234|ms|", "|a b|t|3|ms|"),
        write("aligned", "subject  metric  value  unit", "a b      t       1.234  ms", "a b      t       3      ms"),
        pl.LazyFrame(records),
    )
    assert list(means(house).values()) == [[("a b", "t", close((1.234 + 3) / 2e3))]] * 4


def test_a_frame_keeps_its_types_and_the_rules_for_runs(house):
    frame = pl.DataFrame(
        {"shape": [{"m": 8}], "time": [timedelta(milliseconds=2)], "measured_at": [datetime(2026, 1, 2)]}
    )
    assert [house.ingest(frame, run="a", key="shape.m")["status"].item() for _ in range(2)] == ["read", "unchanged"]
    assert house.cases("a").select("subject", "metric", "unit", "mean").row(0) == ("shape.m=8", "time", "s", 0.002)
    assert house.runs()["measured_at"].item() == datetime(2026, 1, 2)
    with pytest.raises(warphouse.InputError, match=r"data frame: .*key=\['kernel', 'size'\], metric=\['time_ms:ms', "):
        house.ingest(pl.DataFrame(RECORDS), run="b")


def test_a_pandas_frame_is_read_with_its_index(house):
    frame = pytest.importorskip("pandas").DataFrame(RECORDS)
    house.ingest(frame, frame.set_index(["kernel", "size"]), **WIDE)
    assert list(means(house).values()) == [EXPECTED] * 2


def test_damage_is_refused_with_its_line_or_record(house):
    good, header = '{"kernel": "a", "time": 1}', ["|kernel|time|", "|--|--|"]
    cases = {
        "word.json": ([f'[{good}, {{"kernel": "b", "time": "slow"}}]'], "record 2: 'slow' in the column 'time'"),
        "comma.json": ([f'[{good}, {{"kernel": "b", "time": "1,234"}}]'], "record 2: the text '1,234'"),
        "twice.json": (['[{"kernel": "b", "time": 1, "time": 2}]'], "has 'time' twice"),
        "two.json": ([f'{{"old": [{good}], "new": [{good}]}}'], "have these columns: 'old', 'new'"),
        "cut.jsonl": ([good, '{"kernel": "b", "time":', good], "line 2: the JSON is cut off"),
        "headless.jsonl": ([good, 'el": "b", "time": 2}', good], "line 2: the JSON is cut off"),
        "cut.md": ([*header, "|a|1|", "|b|12"], "line 4: the row is cut off"),
        "cut.txt": (["kernel  size  time", "a          1   1.5", "b          2"], "line 3: the row is cut off"),
        "spaced.txt": (
            ["kernel  size  time", "a          1   1.5", "a b        2"],
            "line 3: the row is cut off",
        ),
        "pushed.txt": (
            ["kernel  size  time", "a          1   1.5", "b          2   2.5", "tiled gemm          3.5"],
            "line 4: the row is cut off",
        ),
        "word.txt": (["kernel  time", "a        1.5", "b     FAILED"], "line 3: 'FAILED' in the column 'time'"),
        "short.txt": (
            ["   kernel  time", "0       a   1.5", "..    ...   ...", "99      b   2.5"],
            "line 3: pandas left out",
        ),
        "cut.csv": (["kernel,size,time", "gemm,1,2", "copy,2", "gemm,2,3"], "line 3: the row is cut off"),
        "stump.csv": (["kernel,size,time", "gemm,1,2", "cop"], "line 3: the row is cut off"),
        "mixed.csv": (["kernel,size,time", "gemm,1,2", "copy;1;2"], "line 3: the row is cut off"),
        "typo.json": (
            ['[{"kernal": "a", "time": 1}]'],
            "no header has the column 'kernel'. The columns are kernal, time",
        ),
    }
    found = failures(house, {name: lines for name, (lines, _) in cases.items()}, key="kernel", metric="time")
    assert {name: found[name] for name, (_, cause) in cases.items() if cause not in (found[name] or "")} == {}


def test_messages_before_among_and_after_the_rows_are_passed_over(house):
    said = ["Warning: clocks vary, so times may too", "tuning m and n", "Finished in 3 seconds"]
    files = {
        "csv": [
            "library version: 7",
            "[0]:op,m,n,us",
            "    T,8,16,5.25",
            *said,
            "    T,8,32,7",
            "    --Solution index: 3",
        ],
        "aligned": ["Times by m and n", "m    n    us", "8   16  5.25", *said, "8   32     7", "Done"],
        "lines": ["starting", '{"m": 8, "n": 16, "us": 5.25}', *said, '{"m": 8, "n": 32, "us": 7}', "Done"],
    }
    house.ingest([write(name, *lines) for name, lines in files.items()], key=["m", "n"], metric="us:us")
    assert means(house) == {name: [("m=8 n=16", "us", 5.25e-6), ("m=8 n=32", "us", 7e-6)] for name in files}
    assert (
        house.sql("SELECT line FROM notices WHERE message LIKE '5 lines of other text%'")["line"].to_list() == [1] * 3
    )


def test_the_proposed_command_reads_the_file(cli, house):
    paths = [FORMATS / f"table.{suffix}" for suffix in ("json", "jsonl", "parquet", "md", "txt")]
    for detail in house.ingest(paths, dry_run=True)["detail"]:
        assert detail.endswith("--key kernel,size --metric time_ms:ms --metric bandwidth")
    path = write("it's mine.csv", "impl;n;rep;time (ms);time sd;samples", "a;8;0;1,5;0,25;30")
    command = shlex.split(cli.refused("ingest", path).partition("perhaps so: ")[2])
    cli(*command[1:])
    assert house.cases("it's mine").select("subject", "n", "mean", "stddev").rows() == [("a n=8", 30, 0.0015, 0.00025)]


def test_a_summary_is_judged_by_welchs_test(cli):
    write("base.csv", "subject,metric,value,unit,stddev,n", "k,time,10,ms,1,20", "once,time,5,ms,,")
    write("new.csv", "subject,metric,value,unit,stddev,n", "k,time,11,ms,1.5,12", "once,time,5,ms,,")
    rows = {row["subject"]: row for row in cli.rows("compare", "base.csv", "new.csv", "--no-drift")}
    # On the logarithmic scale, a mean's squared error is (deviation / mean)² / n.
    base, new = (1 / 10) ** 2 / 20, (1.5 / 11) ** 2 / 12
    half = stats.t.ppf(0.95, (base + new) ** 2 / (base**2 / 19 + new**2 / 11)) * math.sqrt(base + new)
    assert [rows["k"]["ratio_low"], rows["k"]["ratio_high"]] == pytest.approx(
        [1.1 / math.exp(half), 1.1 * math.exp(half)]
    )
    assert (rows["once"]["new_n"], rows["once"]["ratio_low"]) == (1, None)


def test_options_name_a_wide_tables_deviations_and_are_part_of_how_it_was_read(house):
    path = write("t.csv", "impl,time,sd,rate", "a,10,1,7", "b,20,2,8")
    wide = {"key": "impl", "metric": ["time:us", "rate"]}
    house.ingest(path, stddev="time=sd", count=30, **wide)
    assert house.cases("t").sort("subject", "metric").select("n", "mean", "stddev").rows() == [
        (1, 7, None), (30, 10e-6, 1e-6), (1, 8, None), (30, 20e-6, 2e-6)
    ]  # fmt: skip
    with pytest.raises(warphouse.InputError, match="read in another way"):
        house.ingest(path, stddev="time=sd", count=20, **wide)
    house.ingest(path, run="plain", **wide)
    stored = house.sql("SELECT options FROM _files WHERE run = 'plain'").item()
    assert stored == '{"key": ["impl"], "metric": ["time:us", "rate"]}'


def test_a_summary_that_cannot_be_right_is_refused(house):
    rows = {"negative": "a,1,-1,5", "uncounted": "a,1,1,", "none": "a,1,1,0", "part": "a,1,1,2.5"}
    files = {name: ["impl,time,sd,runs", row] for name, row in rows.items()}
    files["unit"] = ["impl,time [ms],sd [us],runs", "a,1,1,5"]
    assert failures(house, files, key="impl", stddev="sd", count="runs") == {
        "negative": "line 2: the deviation in 'sd' is negative",
        "uncounted": "line 2: the row has a deviation, but 'runs' is empty",
        "none": "line 2: the row has a value, but a count of 0",
        "part": "line 2: 2.5 in the column 'runs' is not a whole number",
        "unit": "line 1: 'sd' is in us, but a deviation must be in the unit of 'time'",
    }


def test_an_empty_key_at_the_start_of_a_row_is_as_above(cli):
    rows = ["| a | x | 1 | 1.5 |", "| | | 2 | 2.5 |", "| | y | 1 | 3.5 |", "| b | | 1 | 4.5 |"]
    path = write("a.md", "| op | impl | n | time |", "|-|-|-|-|", *rows)
    result = cli("cases", path, "--key", "op,impl,n", "--format", "json")
    assert {row["subject"]: row["mean"] for row in json.loads(result.out)} == {
        "a impl=x n=1": 1.5,
        "a impl=x n=2": 2.5,
        "a impl=y n=1": 3.5,
        "b impl= n=1": 4.5,
    }
    assert "line 4: an empty key cell" in result.err


def test_headings_tell_apart_the_tables_that_give_the_same_cases(house):
    def tables(header, row, *titles):
        return [
            line
            for value, title in enumerate(titles, 1)
            for line in (*title.split("\n"), *header, row.format(value), "")
        ]

    files = {
        "markdown": tables(["|op|time|", "|-|-|"], "|a|{}|", "# All\n## Before\nAs it was.", "## After"),
        "aligned": tables(["op  time"], "a      {}", "== Before ==", "After"),
        "csv": tables(["op,time"], "a,{}", "Before", "After"),
        "numbered": tables(["op  time"], "a      {}", "Run 1", "Run 2"),
        "repeats": tables(["op  time"], "a      {}", "Running", "Running"),
        "others": tables(["op  time"], "a{0}     {0}", "Before", "After"),
    }
    house.ingest([write(name, *lines) for name, lines in files.items()], key="op")
    apart = [("a heading=After", "time", 2), ("a heading=Before", "time", 1)]
    assert means(house) == dict.fromkeys(["markdown", "aligned", "csv"], apart) | {
        "numbered": [("a heading=Run 1", "time", 1), ("a heading=Run 2", "time", 2)],
        "repeats": [("a", "time", 1.5)],
        "others": [("a1", "time", 1), ("a2", "time", 2)],
    }


def test_a_table_of_mostly_empty_cells_is_refused_before_it_is_made(house):
    own = [{"op": "a", "time": 1, f"m{at}": 1} for at in range(2000)]
    files = {
        "records": [json.dumps(own)],
        "inner": [json.dumps([{"op": "a", "time": 1, "more": record} for record in own])],
        "columns": [json.dumps({name: {at: 1} for at, name in enumerate(["op", "time", *map(str, range(2000))])})],
        "markdown": ["|op|time|" + "m|" * 2000, "|-|-|", *["|a|1|"] * 2000],
    }
    for cause in failures(house, files, key="op", metric="time").values():
        assert "over 2,000,000 cells" in cause


@pytest.mark.slow
def test_names_with_spaces_are_read_whole_from_columns_that_line_up(house):
    pandas, files = pytest.importorskip("pandas"), {}
    names = ["tiled gemm", "conv 3", "very long kernel name"]
    frame = pandas.DataFrame({"op": names, "dtype": ["float16", "f32", "bf16"], "mean time": [-1.5, 123456789.5, 2]})
    rows = [list(frame.columns), *([*map(str, row)] for row in frame.to_numpy())]
    files["printed"], files["bare"] = [frame.to_string()], [frame.to_string(index=False)]
    files["left"] = ["{:21} {:7} {:11}".format(*row) for row in rows]
    files["right"] = ["{:>21} {:>7} {:>11}".format(*row) for row in rows]
    house.ingest([write(name, *lines) for name, lines in files.items()], key="op", metric="mean time")
    expected = sorted((name, "mean time", value) for name, value in zip(names, frame["mean time"], strict=True))
    assert means(house) == dict.fromkeys(files, expected)

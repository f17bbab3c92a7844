import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import warphouse
from support import REAL, one_line, read_table, real_files, write
from warphouse.parsing import source

START = "Database,Pipeline type,Pipeline hash,Executable name,Subgroup size"
SHADERS = REAL / "shaders"


def fossil(name, columns, *rows, path="game.foz"):
    """Each row is a pipeline's number, an executable and its values."""
    lines = (f"{path},GRAPHICS,{number:016x},{executable},64,{values}" for number, executable, values in rows)
    return write(name, f"{START},{columns}", *lines)


def totals(frame):
    return {row["stat"]: (row["base"], row["new"], row["helped"], row["hurt"]) for row in frame.to_dicts()}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    house = warphouse.connect(tmp_path_factory.mktemp("real") / "shaders.duckdb")
    house.ingest([*SHADERS.glob("*.csv"), *SHADERS.glob("*.log")])
    return house


@real_files
def test_real_pairs_give_the_expected_totals(real):
    query = """SELECT matched, lost, gained, base, new, helped, hurt
               FROM shader_diff_coverage JOIN shader_diff_totals USING (base_run, new_run)
               WHERE base_run = $base_run AND new_run = $new_run AND stat = $stat"""
    for row in read_table(SHADERS / "expected" / "totals.tsv", "\t"):
        found = real.sql(query, row).to_dicts()
        assert found == [{name: int(row[name]) for name in found[0]}], row


@real_files
def test_the_styles_reproduce_mesas_scripts(real):
    styles = {"anv-report-fossil": "anv", "report-fossil": "fossil", "report.summary": "shader-db"}
    names = [
        re.fullmatch(rf"(.+)__(.+?)\.({'|'.join(styles)})\.txt", path.name) for path in (SHADERS / "expected").iterdir()
    ]
    assert sum(map(bool, names)) == 7
    for name in filter(None, names):
        ours = real.shaders_diff_text(name[1], name[2], style=styles[name[3]])
        theirs = (SHADERS / "expected" / name[0]).read_text(encoding="utf-8")
        if styles[name[3]] == "anv":  # The script has no order, and prints growth from zero as 0.0%.
            ours, theirs = sorted(ours.replace("+inf%", "0.0%").splitlines()), sorted(theirs.splitlines())
        assert ours == theirs, name[0]


def test_renamed_columns_executables_and_paths_still_match(house):
    old = fossil(
        "old.csv", "Instruction Count,Subgroups per SIMD,Gone", (1, "Vertex Shader", "10,8,1"), path="/a/x.foz"
    )
    new = fossil("new.csv", "subgroups per simd,INSTRUCTIONS,Novel", (1, "vertex", "4,7,2"), path=r"C:\b\x.foz")
    assert totals(house.shaders_diff(old, new)) == {"Instructions": (10, 7, 1, 0), "Subgroups per SIMD": (8, 4, 0, 1)}


def test_a_path_may_hold_commas_and_quotes(house):
    path = fossil("a.csv", "Instructions,Scratch", (1, "vertex", "5,"), path='"Big", bad game.1.foz')
    assert house.shaders_top(path).select("database", "app", "value").rows() == [
        ('"Big", bad game.1.foz', '"Big", bad game', 5)
    ]


def test_apps_keep_the_suffixes_that_tell_them_apart(house):
    rows = (f"{name}.foz,GRAPHICS,{1:016x},vertex,8,1" for name in ("a.x.1", "a.y.1", "b.z.1"))
    assert house.shaders_top(write("a.csv", f"{START},Instructions", *rows))["app"].to_list() == ["a.x", "a.y", "b"]


def test_repeats_are_numbered_across_blocks(cli, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 3200)
    old = fossil("old.csv", "Instructions", *((1, "miss", size) for size in range(200)))
    new = fossil("new.csv", "Instructions", *((1, "miss", size) for size in range(199)))
    assert all(row["occurrence"] == row["value"] + 1 for row in cli.rows("shaders", "top", old, "-n", 200))
    assert "in game, a shader's count of occurrences differs" in cli("shaders", "diff", old, new).err


def test_only_radvs_code_hash_marks_a_shader_affected(house):
    columns = "Driver pipeline hash,Hash,Instructions"
    old = fossil("old.csv", columns, (1, "vertex", "18446744073709551615,255,9"), (2, "vertex", "1,7,9"))
    new = fossil("new.csv", columns, (1, "vertex", "0x12,0x00000000000000ff,9"), (2, "vertex", "0x1,8,9"))
    assert house.shaders_diff(old, new, by="coverage").select("matched", "affected").row(0) == (2, 1)
    assert list(totals(house.shaders_diff(old, new))) == ["Instructions"]


def test_the_registry_sets_the_direction(house):
    old, new = (fossil(f"{value}.csv", "Score,Flag", (1, "vertex", value)) for value in ("1.5,false", "2.25,true"))
    assert totals(house.shaders_diff(old, new)) == {"Score": (1.5, 2.25, 0, 1), "Flag": (0, 1, 0, 1)}
    house.sql("INSERT INTO shader_statistics (name, better) VALUES ('score', 'higher')", write=True)
    assert totals(house.shaders_diff(old, new))["score"] == (1.5, 2.25, 1, 0)


SIDE = st.dictionaries(st.integers(1, 8), st.tuples(st.integers(0, 3), st.none() | st.sampled_from([0, 0.25, 2**33])))


@pytest.mark.slow
@given(SIDE, SIDE)
def test_totals_are_sums_over_what_both_sides_have(old, new):
    sides = [side | {0: (1, 1)} for side in (old, new)]
    paths = [
        fossil(name, "A,B", *((key, "vertex", f"{a},{'' if b is None else b}") for key, (a, b) in side.items()))
        for name, side in zip(("old.csv", "new.csv"), sides, strict=True)
    ]
    expected = {}
    for at, stat in enumerate("AB"):
        pairs = [(sides[0][key][at], sides[1][key][at]) for key in sides[0].keys() & sides[1].keys()]
        pairs = [pair for pair in pairs if None not in pair]
        expected[stat] = (
            *map(sum, zip(*pairs, strict=True)),
            sum(a > b for a, b in pairs),
            sum(a < b for a, b in pairs),
        )
    assert totals(warphouse.connect().shaders_diff(*paths)) == expected


def test_the_summary_calls_out_spills_and_lost_widths(cli, samples):
    text = one_line(cli("shaders", "diff", "before", "after").out)
    for words in (
        "92 shaders matched",
        "1 lost",
        "New spills in 2 shaders",
        "A SIMD width was lost by 1 shader",
        "from 0",
    ):
        assert words in text
    only = cli.rows("shaders", "diff", "before", "after", "--apps", "Harbour", "--by", "coverage")
    assert (only[0]["matched"], only[0]["lost"], only[0]["gained"]) == (9 * 3, 0, 0)


def test_the_fossil_style_splits_and_lists(house):
    old = fossil(
        "old.csv", "Code size,Instructions", (1, "vertex", "800,100"), (2, "compute", "40,10"), (3, "mesh", "8,90")
    )
    new = fossil(
        "new.csv", "Code size,Instructions", (1, "vertex", "800,50"), (2, "compute", "40,11"), (3, "mesh", "8,90")
    )
    lines = house.shaders_diff_text(old, new, style="fossil", rel_small_changes="instrs", hide_table=True).splitlines()
    assert lines[:5] == [
        "Totals:",
        "Instrs: 200 -> 151 (-24.50%); split: -25.00%, +0.50%",
        "",
        "Totals from 2 (66.67% of 3) affected shaders:",
        "Instrs: 110 -> 61 (-44.55%); split: -45.45%, +0.91%",
    ]
    assert lines[7].split() == [f"game/{1:016x}/vs", "100", "50", "-50", "-50.00%"]


def log(name, sizes, loops=0):
    lines = (
        f"shaders/a/{n}.shader_test - FS shader: {size} inst, {loops * (n == 0)} loops" for n, size in enumerate(sizes)
    )
    return write(name, *lines)


def test_the_shader_db_style_has_t_intervals_and_leaves_out_changed_loops(cli):
    old, new = log("old.log", [50, 10, 20, 30, 40]), log("new.log", [5, 9, 17, 28, 35], loops=1)
    result = cli("shaders", "diff", old, new, "--style", "shader-db")
    interval = stats.ttest_1samp([-1, -3, -2, -5], 0).confidence_interval()
    assert "total instructions in shared programs: 100 -> 89 (-11.00%)" in result.out
    assert f"instructions value: {interval.low:.2f} {interval.high:.2f}\n" in result.out
    assert "1 shader whose count of loops changed" in result.err
    assert "150 -> 94" in cli("shaders", "diff", old, new, "--style", "shader-db", "--ignore-loops").out


@pytest.mark.slow
def test_the_shader_db_style_lists_shaders_and_takes_report_pys_flags(cli, house):
    line = "shaders/game/{}.shader_test - {} shader: {} inst, 0 loops, 9 cycles".format
    house.ingest(
        write(
            "a.log", line(1, "FS SIMD8", 100), line(2, "FS SIMD16", 100), line(3, "VS vec4", 10), line(4, "VS vec4", 1)
        ),
        write("b.log", line(1, "FS SIMD8", 50), line(2, "FS SIMD16", 90), line(3, "VS vec4", 12)),
    )
    command = ["shaders", "diff", "a", "b", "--style", "shader-db"]
    assert [one_line(each) for each in cli(*command).out.splitlines()[:6]] == [
        "instructions helped: shaders/game/2.shader_test FS SIMD16: 100 -> 90 (-10.00%)",
        "instructions helped: shaders/game/1.shader_test FS SIMD8: 100 -> 50 (-50.00%)",
        "",
        "instructions HURT: shaders/game/3.shader_test VS vec4: 10 -> 12 (20.00%)",
        "",
        "LOST: shaders/game/4.shader_test VS vec4",
    ]
    assert "total cycles in shared programs: 27 -> 27 (0.00%)" in cli(*command, "-s").out
    short = cli(*command, "-s", "-c", "--stage", "fs").out
    assert short.startswith("total instructions in shared programs: 200 -> 140 (-30.00%)")
    assert "cycles" not in short
    assert [row["new"] for row in cli.rows("shaders", "diff", "a", "b", "--by", "shader", "-n", 2)] == [50, 12]


def test_a_view_has_the_totals_without_shaders_whose_loops_changed(house):
    house.ingest([log("old.log", [50, 10, 20]), log("new.log", [5, 9, 17], loops=1)])
    totals = """SELECT stat, base, new, shaders, left_out FROM shader_diff_totals_same_loops
                WHERE base_run = 'old' AND new_run = 'new' AND stat IN ('Instructions', 'Loops') ORDER BY stat"""
    assert house.sql(totals).rows() == [("Instructions", 10 + 20, 9 + 17, 2, 1), ("Loops", 0, 1, 3, 0)]


@pytest.mark.parametrize(
    ("text", "executable", "expected"),
    [
        (
            "FS SIMD16 shader: 3 inst, 1:2 spills:fills, Promoted 7 constants",
            "FS SIMD16",
            {"Instructions": 3, "Spills": 1, "Fills": 2},
        ),
        (
            "s1 - MESA_SHADER_VERTEX shader: 0.25 cycles, 60 code size, 4 cat0",
            "MESA_SHADER_VERTEX",
            {"Cycles": 0.25, "Code size": 60, "cat0": 4},
        ),
        ("type: 4, gpr: 13, inst: 5", "FS", {"gpr": 13, "Instructions": 5}),
        ("Shader Stats: SGPRS: 108 Max Waves: 16 (PS, W64)", "PS", {"SGPRs": 108, "Max Waves": 16}),
    ],
)
def test_each_drivers_log_is_read(house, text, executable, expected):
    house.ingest(write("a.log", f"/opt/shaders/my - app/1.shader_test - {text}"))
    rows = house.sql("FROM shader_stats")
    assert set(rows.select("app", "pipeline", "executable").rows()) == {("my - app", "1.shader_test", executable)}
    assert dict(rows.select("stat", "value").rows()) == expected


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([f"{START},Instructions"], "only a header"),
        ([f"{START},A,B", f"game.foz,GRAPHICS,{1:016x},vertex,8,1"], "line 2: the row is cut off"),
        ([f"{START},A", f"game.foz,GRAPHICS,{1:016x},vertex,8,many"], "line 2: 'many'"),
        ([f"{START},A", "game.foz,GRAPHICS,1.23E+15,vertex,8,1"], "not a pipeline hash"),
        ([f"{START},Instructions", f"other.foz,GRAPHICS,{1:016x},vertex,8,1"], "no shader in common"),
        ([f"{START},A", f"game.foz,GRAPHICS,{1:016x},vertex,8,1"], "no statistic in common"),
        (["Thread 0 took 1.00 seconds and compiled 0 shaders"], "no shader statistics"),
        (
            ["a.shader_test - FS shader: 1 inst, 0 loops", "b.shader_test - FS shader: 1 inst"],
            "line 2: the row is cut off",
        ),
    ],
)
def test_bad_input_never_reads_as_no_change(cli, lines, cause):
    good = fossil("good.csv", "Instructions", (1, "vertex", 1))
    assert cause in cli.refused("shaders", "diff", good, write("bad.txt", *lines), "--style", "anv")


def test_mistyped_names_and_clashes_are_errors(cli, samples):
    assert "Did you mean 'canyon'" in cli.refused("shaders", "diff", "before", "after", "--apps", "canyn")
    assert "Did you mean 'Cycles'" in cli.refused("shaders", "diff", "before", "after", "--rel-changes", "cycels")
    one, two = (fossil(f"{size}.csv", "Instructions", (1, "vertex", size)) for size in (1, 2))
    assert "separate runs" in cli.refused("ingest", one, two, "--run", "both")

import math
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import warphouse
from support import REAL, close, real_files, write


def token(length, rest="single_ip_batch_10"):
    return f"complex_forward_len_{length}_{rest}"


def timings(name, cases, *head):
    return write(name, *head, *("\t".join(map(str, [key, len(times), *times])) for key, times in cases.items()))


def written(case):
    """The token that a row of fft_cases stands for."""
    words = [case["domain"], case["direction"], "len", *case["lengths"], case["precision"], case["placement"]]
    words += ["batch", case["batch"]]
    for side in "io":
        if case[f"{side}stride"]:
            words += [f"{side}stride", *case[f"{side}stride"], case[f"{side}type"]]
        field = 0
        for brick in case[f"{side}field"] or []:
            words += [f"{side}field"] * (brick["field"] != field)
            field = brick["field"]
            words += ["brick", "lower", *brick["lower"], "upper", *brick["upper"], "stride", *brick["stride"]]
            words += ["rank", brick["rank"]] * (brick["rank"] is not None) + ["dev", brick["dev"]]
    for name in ("idist", "odist", "ioffset", "ooffset"):
        if case[name] is not None:
            words += [name, *(case[name] if "offset" in name else [case[name]])]
    words += (
        ["CB"] * case["callbacks"]
        + ["scale"] * case["scaled"]
        + ["multigpu", case["multigpu"]] * bool(case["multigpu"])
    )
    words += {None: [], True: ["autoallocation", "on"], False: ["autoallocation", "off"]}[case["autoallocation"]]
    return "_".join(map(str, words + [case["extra"]] * bool(case["extra"])))


NUMBERS = r"(_[1-9][0-9]{0,4}){1,3}"
BRICK = f"_brick_lower{NUMBERS}_upper{NUMBERS}_stride{NUMBERS}(_rank_[0-2])?_dev_[0-3]"
SIDES = "".join(f"(_{side}stride{NUMBERS}_(CI|CP|R|HI|HP|UN)|(_{side}field({BRICK}){{1,2}}){{1,2}})" for side in "io")
TOKENS = st.from_regex(
    f"(complex|real)_(forward|inverse)_len{NUMBERS}_(half|single|double)_(ip|op)_batch_[1-9]{{1,11}}{SIDES}"
    f"(_idist_[1-9]{{1,11}})?(_odist_[0-9])?(_ioffset{NUMBERS})?(_ooffset{NUMBERS})?(_CB)?(_scale)?(_multigpu_[1-8])?"
    "(_autoallocation_(on|off))?(_novel_7)?",
    fullmatch=True,
)


@pytest.mark.slow
@settings(max_examples=12)
@given(st.sets(TOKENS, min_size=1, max_size=20))
def test_tokens_round_trip(tokens):
    cases = warphouse.connect().fft_cases(timings("a.dat", dict.fromkeys(tokens, (1,)))).to_dicts()
    assert {written(case) for case in cases} == tokens
    for case in cases:
        places = {(brick["rank"] or 0, brick["dev"]) for side in ("ifield", "ofield") for brick in case[side] or []}
        assert case["devices"] == (len(places) or case["multigpu"] or 1)
        assert case["elements"] == math.prod(case["lengths"])


@real_files
def test_real_tokens_and_results(house):
    tokens = (REAL / "fft" / "tokens.txt").read_text().split()
    assert sorted(map(written, house.fft_cases(timings("a.dat", dict.fromkeys(tokens, (1,)))).to_dicts())) == sorted(
        tokens
    )
    changed = house.fft_speedup(REAL / "fft" / "before", REAL / "fft" / "after").drop_nulls("verdict")
    assert changed.select("elements", "verdict").rows() == [(1024, "slower"), (16384, "faster")]


def test_intervals_and_p_values_agree_with_scipy(house):
    rng, sizes = random.Random(1), [6, 7, 9, 10, 17, 20, 101, 1200]
    old, new = (
        {token(n): [round(rng.gauss(mean, 0.2), 1) for _ in range(n + more)] for n in sizes}
        for mean, more in ((5, 0), (4.9, 3))
    )
    rows = house.fft_speedup(timings("old.dat", old), timings("new.dat", new)).to_dicts()
    assert len(rows) == len(sizes)
    for row in rows:
        before, after = old[row["token"]], new[row["token"]]
        first, second = (stats.quantile_test(times).confidence_interval(0.95) for times in (before, after))
        assert (row["low"], row["high"]) == (close(first.low / second.high), close(first.high / second.low))
        assert row["p"] == close(stats.mannwhitneyu(before, after, method="asymptotic").pvalue)


def test_throughput_and_too_few_samples(house):
    path = timings("a.dat", {"real_forward_len_64_16_single_op_batch_3": [4, 1, 2, 3, 9]})
    case = house.fft_cases(path).row(0, named=True)
    assert (case["median_s"], case["low_s"], case["suite"]) == (0.003, None, "a")
    assert case["gflops"] == close(3 * 2.5 * 1024 * 10 / 0.003 / 1e9)


@pytest.mark.slow
def test_medians_stand_in_and_the_last_row_wins(cli):
    write(
        "old/s.mdat", "token\tmedian_sample\tmedian_low\tmedian_high", f"{token(8)}\t4\t3\t5", f"{token(16)}\t9\t8\t10"
    )
    write("old/s.dat", f"{token(16)}\t1\t100", f"{token(16)}\t1\t16")
    write("old/specs.txt", "Device info:", "    device: Test GPU", "    memory clock: None")
    timings("new/s.dat", {token(8): [2] * 6, token(16): [2]})
    assert "last row of a token wins" in cli("ingest", "old", "new").err
    rows = cli.rows("fft", "speedup", "old", "new")
    assert [(row["speedup"], row["low"], row["p"]) for row in rows] == [(2, 1.5, None), (8, None, 1)]
    assert cli.rows("fft", "speedup", "old", "new", "--by", "suite")[0]["geometric_mean"] == close(4.0)
    assert cli.rows("runs")[0]["labels"] == {"device": "Test GPU"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{token(8)}\t3\t1\t2", "count is '3', but it has 2"),
        (f"{token(8)}\t2\t1\t0", "not a positive number"),
        (f"{token(8)}\t2\t1\tnan", "not a positive number"),
        (f"{token(8)}\t2\t1\tslow", "'slow'"),
        ("complex_forward_single_ip\t1\t1", "no lengths"),
    ],
)
def test_a_bad_line_is_refused(cli, line, cause):
    message = cli.refused("fft", "cases", write("a.dat", "# title: t", f"{token(4)}\t1\t1", line))
    assert "line 3" in message
    assert cause in message


@pytest.mark.slow
def test_a_tuning_table_is_not_timings(cli):
    table = write("gfx90a_solution_map.dat", '{"Version":3,', '"Data":[', f'{{"Problem":{{"token":"{token(8)}"}}}}]}}')
    assert "gfx90a_solution_map.dat" in cli.refused("ingest", table)


@pytest.mark.parametrize("x", ["lengths", "batch", "placeness", "ndev"])
def test_figures_keep_unlike_cases_apart(house, x):
    cases = {
        token(size, f"{precision}_ip_batch_1"): [1, 2]
        for size in ("8_8", "64_32")
        for precision in ("single", "double")
    }
    house.plot("fft-time", timings("a.dat", cases), x=x, output="a.svg")
    drawing = Path("a.svg").read_text(encoding="utf-8")
    assert "64×32" in drawing
    assert drawing.count('aria-roledescription="line mark"') == {"lengths": 2, "placeness": 0}.get(x, 4)


def test_suite_means_are_over_the_transforms_that_pass_the_filters(house):
    times = {token(8): 2, token(16, "single_op_batch_10"): 8, token("8_8", "double_op_batch_10"): 32}
    timings("old/s.dat", {key: [time] for key, time in times.items()})
    timings("new/s.dat", {key: [1] for key in times})
    house.ingest(["old", "new"])
    for filters, cases, mean in [
        ({}, 3, 8.0),
        ({"suite": "s", "precision": "single"}, 2, 4.0),
        ({"placement": "out-of-place"}, 2, 16.0),
        ({"dimension": 2}, 1, 32.0),
    ]:
        means = house.fft_speedup("old", "new", by="suite", **filters)
        assert means.select("cases", "geometric_mean").rows() == [(cases, close(mean))], filters
    assert house.sql("FROM fft_filtered_suite_speedups(suites := ['other'])").is_empty()


def test_groups_of_builds_and_a_stopped_run_share_a_directory(house):
    token = "real_forward_len_{}_double_op_batch_4".format
    header = "token\tspeedup\tspeedup_low\tspeedup_high\tspeedup_pval"
    for group, speedup in enumerate((2, 3)):
        write(f"doc/group_{group}-odd-sizes.sdat", header, f"{token(9)}\t{speedup}\t1\t4\t0.5")
    write("doc/failed.dat", "# title: failed")
    write("doc/stopped.dat").write_text(f"{token(9)}\t2\t1\t3\nAborted (core dumped)\n{token(27)}\t2\t5")
    house.ingest("doc")
    assert house.fft_speedup("doc").select("new_name", "base_name", "suite", "speedup").rows() == [
        ("group_0 new", "group_0 base", "odd-sizes", 2),
        ("group_1 new", "group_1 base", "odd-sizes", 3),
    ]
    assert house.fft_cases("doc").select("token", "median_s").rows() == [(token(9), 0.002)]
    assert set(house.sql("SELECT line FROM notices")["line"]) == {None, 2, 3}

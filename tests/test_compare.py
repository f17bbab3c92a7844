import math
import pickle

import numpy as np
import pytest
from scipy import stats

from support import REAL, close, real_files, write


def table(path, cases, better="lower"):
    metric = "time" if better else "reading"
    rows = (f"{subject},{metric},{float(value)!r},,{better}" for subject, values in cases.items() for value in values)
    return write(path, "subject,metric,value,unit,better", *rows)


def verdicts(cli, *arguments):
    return {row["subject"]: row["verdict"] for row in cli.rows("compare", *arguments)}


def test_every_statistic_agrees_with_scipy(cli):
    rng = np.random.default_rng(7)
    sizes = {f"case {index}": rng.integers(2, 30, 2) for index in range(60)}
    base = {name: rng.lognormal(0, 0.02, size[0]) for name, size in sizes.items()}
    new = {name: rng.lognormal(rng.normal(0, 0.04), 0.03, size[1]) for name, size in sizes.items()}
    found = {
        row["subject"]: row for row in cli.rows("compare", table("a.csv", base), table("b.csv", new), "--no-drift")
    }

    def yuen(first, second):
        """SciPy trims both sides by one share, so each side's moments are taken apart."""
        moments = []
        for values in (first, second):
            cut, n = max(1, len(values) // 10), len(values)
            spread = stats.mstats.winsorize(values, (cut + 0.5) / n).var(ddof=1) * (n - 1) / (n - 2 * cut - 1)
            moments += [stats.trim_mean(values, (cut + 0.5) / n), math.sqrt(spread), n - 2 * cut]
        return stats.ttest_ind_from_stats(*moments, equal_var=False, alternative="greater").pvalue

    def p(first, second):
        first, second = np.log(first) - math.log(1.02), np.log(second)
        welch = stats.ttest_ind(first, second, equal_var=False, alternative="greater").pvalue
        return welch if min(len(first), len(second)) < 5 else min(1, 2 * welch, 2 * yuen(first, second))

    first, second = rng.normal(size=(2, 20))
    trimmed = stats.ttest_ind(first, second, equal_var=False, trim=0.1, alternative="greater")
    assert yuen(first, second) == close(float(trimmed.pvalue))
    worse = stats.false_discovery_control([p(new[name], base[name]) for name in sizes])
    better = stats.false_discovery_control([p(base[name], new[name]) for name in sizes])
    for name, q_worse, q_better in zip(sizes, worse, better, strict=True):
        row = found[name]
        assert row["q"] == pytest.approx(min(q_worse, q_better), rel=1e-7)
        test = stats.ttest_ind(np.log(new[name]), np.log(base[name]), equal_var=False)
        low, high = np.exp(test.confidence_interval(0.9))
        if not row["trimmed"]:
            expected = (stats.gmean(new[name]) / stats.gmean(base[name]), low, high)
            assert (row["ratio"], row["ratio_low"], row["ratio_high"]) == pytest.approx(expected, rel=1e-8)
            rest = "same" if low > 1 / 1.02 and high < 1.02 else "undecided"
            assert row["verdict"] == ("worse" if q_worse <= 0.05 else "better" if q_better <= 0.05 else rest)
    assert {row["verdict"] for row in found.values()} == {"worse", "better", "same", "undecided"}
    assert sum(row["trimmed"] for row in found.values()) < 5


def test_summaries_take_part_through_mean_deviation_and_count(cli):
    header = "Benchmark,Device,Skipped,Samples,GPU Time (sec),Noise"
    (row,) = cli.rows(
        "compare", write("a.csv", header, "k,0,No,8,1.0,0.02"), write("b.csv", header, "k,0,No,12,1.05,0.03")
    )
    test = stats.ttest_ind_from_stats(
        math.log(1.05 / 1.02), 0.03, 12, 0, 0.02, 8, equal_var=False, alternative="greater"
    )
    assert (row["verdict"], row["ratio"], row["q"]) == ("worse", close(1.05), close(float(test.pvalue)))


@pytest.mark.slow
def test_flat_lone_zero_and_unmatched_cases(cli):
    noisy = [1, 1.001, 0.999]
    pairs = {
        "flat": ([5, 5], [5.2, 5.2], "worse"),
        "at the margin": ([100, 100], [102, 102], "same"),
        "once": ([1], [3], "undecided"),
        "zero": ([0, 0], [0, 0], "same"),
        "from zero": ([0, 0, 0], noisy, "worse"),
        "negative": ([-value for value in noisy], [-2 * value for value in noisy], "better"),
        "warm-up": (noisy * 3 + [1], noisy * 3 + [3], "same"),
        "gone": ([1], [], "removed"),
        "fresh": ([], [1], "added"),
    }
    files = [table(f"{side}.csv", {name: pair[side] for name, pair in pairs.items()}) for side in (0, 1)]
    assert verdicts(cli, *files) == {name: pair[2] for name, pair in pairs.items()}
    (once,) = cli.rows("compare", *files, "--subject", "once")
    assert (once["ratio"], once["reason"], once["samples_needed"]) == (close(3.0), "one sample", 5)


@pytest.mark.parametrize(
    ("new", "better", "options", "code"),
    [
        ({"a": [1, 1], "b": [1, 1]}, "lower", [], 0),
        ({"a": [1, 1], "b": [2, 2]}, "lower", [], 1),
        ({"a": [1, 1], "b": [2, 2]}, "lower", ["--margin", "150%"], 0),
        ({"a": [1, 1], "b": [2, 2]}, "higher", [], 0),
        ({"a": [1, 1], "b": [0.5, 0.5]}, "higher", [], 1),
        ({"a": [1, 1], "b": [2, 2]}, "", [], 0),
        ({"a": [1], "b": [1]}, "lower", [], 3),
        ({"a": [1, 1], "b": [1.11]}, "lower", [], 3),
        ({"a": [1, 1], "b": [1.09]}, "lower", [], 0),
        ({"a": [1, 1], "b": [1.09]}, "lower", ["--strict"], 3),
        ({"a": [1, 1]}, "lower", [], 3),
        ({"a": [1, 1], "b": [1, 1], "c": [1, 1]}, "lower", ["--strict"], 0),
        ({"c": [1, 1]}, "lower", [], 2),
        ({"a": [1, 1]}, "lower", ["--margin", "2"], 2),
    ],
)
def test_the_gate(cli, new, better, options, code):
    files = table("a.csv", {"a": [1, 1], "b": [1, 1]}, better), table("b.csv", new, better)
    cli("compare", *files, "--gate", *options, code=code)


def test_the_summary_in_sql_has_the_gates_outcome(house):
    runs = {"base": [1, 1], "single": [1.09], "same": [1, 1], "slower": [2, 2]}
    house.ingest([table(f"{run}.csv", {"a": [1, 1], "b": values}) for run, values in runs.items()])
    asked = ("'same'", "'slower'", "'single', strict := true", "'absent'")
    assert [house.sql(f"SELECT gate, gate_reason FROM compare_summary('base', {new})").row(0) for new in asked] == [
        (0, "no case got worse"),
        (1, "1 case got worse"),
        (3, "1 undecided and 0 removed, under --strict"),
        (2, "the sides have no case in common"),
    ]


def test_alpha_sets_how_sure_a_verdict_must_be(cli):
    base, new = [1, 1.02, 0.98, 1.01], [1.05, 1.08, 1.04, 1.07]
    shifted = np.log(new) - math.log(1.02)
    p = stats.ttest_ind(shifted, np.log(base), equal_var=False, alternative="greater").pvalue
    files = table("a.csv", {"k": base}), table("b.csv", {"k": new})
    assert verdicts(cli, *files, "--alpha", p * 1.01) == {"k": "worse"}
    assert verdicts(cli, *files, "--alpha", p * 0.99) == {"k": "undecided"}
    assert "--alpha must be" in cli.refused("compare", *files, "--alpha", 0.7)


def test_python_has_the_gate_as_a_value_that_outlives_the_file(house):
    house.ingest(table("a.csv", {"j": [1, 1], "k": [1, 1]}), table("b.csv", {"j": [1, 1], "k": [4, 4]}))
    result = house.gate("a", "b")
    frame, summary = house.compare("a", "b"), house.sql("FROM compare_summary('a', 'b')")
    house.path.unlink()
    assert (result.code, result.passed, result.reason, result.counts["worse"]) == (1, False, "1 case got worse", 1)
    assert result.summary["geometric_mean"] == summary["geometric_mean"].item() == close(math.sqrt(1 * 4))
    assert result.frame().equals(frame)
    assert pickle.loads(pickle.dumps(result)) == result


def test_renamed_subjects_match(cli):
    files = (
        table("a.csv", {"gemm n=1": [1, 1], "add_v1": [1, 1]}),
        table("b.csv", {"gemm2 n=1": [1, 1], "add_v2": [2, 2]}),
    )
    assert verdicts(cli, *files, "--rename", r"gemm( n\=)=gemm2\1", "--rename", r"_v\d=") == {
        "gemm2 n=1": "same",
        "add": "worse",
    }
    assert "cannot be used" in cli.refused("compare", *files, "--rename", "(=x")


def test_labels_choose_several_runs_a_side_and_warn_of_another_machine(cli, house):
    for index, value in enumerate((1, 1.001, 1.5, 1.501)):
        house.ingest(table(f"{index}.csv", {"k": [value]}), labels={"commit": index // 2, "machine": f"m{index // 2}"})
    result = cli("compare", "--base-label", "commit=0", "--new-label", "commit=1", "--format", "markdown")
    assert result.out.startswith("**Regression: 1 worse.**")
    assert "differ in the label machine: m0 → m1" in result.out
    assert "no run has commit=7" in cli.refused("compare", "0", "--new-label", "commit=7")


def test_a_slower_kernel_comes_with_its_causes_and_shaders_are_exact(cli, samples):
    assert "registers 32 → 72, occupancy" in cli("compare", "before", "after").out
    worse = "SELECT family, metric FROM compare_runs('before', 'after') WHERE verdict = 'worse' ORDER BY ALL"
    assert samples.sql(worse).rows() == [("kernels", "duration"), ("shaders", "Fills"), ("shaders", "Spills")]


@real_files
def test_real_pairs(cli):
    assert {row["verdict"] for row in cli.rows("compare", REAL / "nvbench/ref.json", REAL / "nvbench/cmp.json")} == {
        "same",
        "undecided",
    }
    llama = REAL / "ncu/llama_before.csv", REAL / "ncu/llama_after.csv"
    shapes = cli.rows("compare", *llama, "--subject", "grid=")
    by_grid = {row["subject"].split("grid=(")[1].split(",")[0]: row["verdict"] for row in shapes}
    assert by_grid == {"1792": "same", "512": "worse", "128": "removed"}
    assert shapes[0]["time_lost_s"] == pytest.approx(0.002378, abs=1e-6)
    printed = cli("compare", *llama).out
    assert "launch mix differs" in printed
    assert "14 of 43 launches rose" in printed

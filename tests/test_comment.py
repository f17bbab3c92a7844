"""The comment on a pull request. Every value is synthetic."""

import re

import pytest

import warphouse
from support import write
from test_drift import MAIN, store, times, values


def comment(cli, *arguments, code=1):
    return cli("compare", *arguments, "--gate", "--format", "markdown", code=code).out


def sampled(name, means):
    rows = (f'"{case}",time,{mean * (1 + step / 1000)},ms' for case, mean in means.items() for step in range(-3, 4))
    return write(name, "subject,metric,value,unit", *rows)


def test_it_leads_with_the_worst_and_its_cause_and_then_the_next_step(cli, samples):
    headline, worst, step, *_ = comment(cli, "before", "after", "--family", "kernels").split("\n\n")
    assert headline == "**Regression: 1 worse, 1 better, 2 same.**"
    assert re.match(r"The worst is softmax.*Lower occupancy: registers 32 → 72", worst)
    assert step.startswith("Next, ")


def test_a_trace_leads_with_the_largest_part_of_its_diff(cli, samples):
    worst = comment(cli, "train-before", "train-after").split("\n\n")[1]
    largest = samples.timeline_diff("train-before", "train-after").row(0, named=True)["part"]
    assert largest in worst.replace("\\", "")


def test_a_large_change_comes_before_a_small_one_of_a_long_benchmark(cli):
    files = sampled("a.csv", {"long": 1000, "short": 1}), sampled("b.csv", {"long": 1040, "short": 3})
    assert "The worst is short" in comment(cli, *files)


def test_a_case_that_stands_out_comes_before_the_shift(cli, house):
    *history, new = values(2, 21, 20, drift=0.004)
    store(house, history, pr=times(new * 1.15, 7, 2))
    text = comment(cli, "pr", *MAIN)
    assert text.index("| k7 · time") < text.index("are part of a shift")


@pytest.mark.slow
def test_the_counts_are_those_of_the_rows_and_the_rest_is_folded(cli):
    factors = [1.3] * 13 + [0.7] * 3 + [1] * 9
    base = sampled("a.csv", {f"k{case}": 1 for case in range(len(factors) + 1)})
    text = comment(cli, base, sampled("b.csv", {f"k{at}": each for at, each in enumerate(factors)}), "--no-drift")
    in_the_open, _, folded = text.partition("<details>")
    assert in_the_open.startswith("**Regression: 13 worse, 3 better, 1 removed, 9 same.**")
    shown, others = (re.findall(r"^\| (k\d+) ", part, re.M) for part in (in_the_open, folded))
    assert sorted(shown + others) == sorted(f"k{case}" for case in range(26))
    assert (f"({len(shown) - 1} of 13)" in in_the_open, f"{len(others)} other cases" in folded) == (True, True)


def test_no_limit_of_sight_stands_above_a_smaller_regression(cli, house):
    series = values(3, 21, 5, drift=0.004)
    series[:, 1:] = values(4, 21, 4, drift=0.1)
    store(house, series[:-1], same=series[-2], pr=times(series[-2], 0, 1.3))
    assert "shows changes over" in comment(cli, "same", *MAIN, code=0)
    assert "shows changes over" not in comment(cli, "pr", *MAIN)


@pytest.mark.slow
def test_the_entry_at_its_end_accepts_this_regression_and_no_larger_one(cli):
    names = ["f<T*>(a\\b)", "g", "h"]
    base, new, worse = (
        sampled(f"{at}.csv", dict(zip(names, means, strict=True)))
        for at, means in enumerate([(1, 1, 1), (3, 1.2, 1), (3, 1.6, 1)])
    )
    text = comment(cli, base, new)
    write("warphouse.toml", re.search(r"```toml\n(.*?)```\s*$", text, re.S)[1])
    assert [warphouse.connect().gate(base, each).code for each in (new, worse)] == [0, 1]

"""warphouse.toml: finding it, reading it, and what its rules say of a case."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import pytest

from support import ROOT, write
from warphouse.errors import InputError
from warphouse.settings import Settings
from warphouse.settings_file import load
from warphouse.store import scripts


def settings_of(*lines):
    return load(write("warphouse.toml", *lines))


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        connection.execute(scripts.statements()["_among"])
        connection.execute(scripts.text(scripts.SQL / "compare" / "0_rules.sql"))
        yield connection


@pytest.fixture
def rule(connection):
    def of(settings, subject, metric="real_time", label=None, machine=""):
        query = "SELECT _case_rule(?, 'benchmarks', ?, ?, ?, ?)"
        (found,) = connection.execute(query, [settings.rules, subject, label, metric, machine]).fetchone()
        return {name: value for name, value in (found or {}).items() if value is not None}

    return of


def test_the_documented_example_says_what_it_seems_to(rule):
    (example,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "settings.md").read_text(), re.S)
    settings = settings_of(example)
    assert (settings.margin, settings.renames, settings.notices) == (0.03, ("^BM_sgemm=BM_gemm<float>",), ())
    assert rule(settings, "BM_fill/8") == {"margin": 0.1, "gates": True}
    assert rule(settings, "BM_warmup", "hit_rate") == {"better": "higher", "gates": False, "ignored": True}
    assert rule(settings, "BM_gemm<float>/8", "cpu_time") == {"gates": False}
    assert rule(settings, "BM_softmax/8")["accepted_up_to"] == 0.25


@pytest.mark.parametrize(
    ("pattern", "fitting", "other"),
    [
        ("k<float>(int[3])*", "k<float>(int[3]) grid 2", "k<float>(int3)"),
        ("a_b", "A_B", "axb"),
        ("9%", "9%", "99"),
        (r"a\*", r"a\b", "a*"),
        ("?s", "µs", "s"),
        ("gemm", "gemm", "gemm/2"),
    ],
)
def test_only_stars_and_question_marks_are_special(rule, pattern, fitting, other):
    settings = settings_of(f"ignore = '{pattern}'")
    assert rule(settings, fitting) == rule(settings, "long name", label=fitting) == {"ignored": True}
    assert rule(settings, other) == {}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (['commit = "abc"', 'kind = "bug"'], "needs the key 'link'"),
        (['commit = "abc"', 'kind = "expected"'], "needs the key 'reason'"),
        (['kind = "expected"', 'reason = "x"'], "needs the key 'commit'"),
        (['commit = "abc"', 'kind = "fine"'], '"expected" or "machine" or "bug"'),
        (['commit = "abc"', 'kind = "bug"', 'link = "javascript:alert(1)"'], "starts with https://"),
        (['commit = "abc"', 'kind = "bug"', 'link = "https://me:secret@example.org/7"'], "no credentials"),
    ],
)
def test_a_triage_says_what_it_lacks(lines, cause):
    with pytest.raises(InputError, match=cause):
        settings_of("[[triage]]", *lines)


def test_the_last_entry_wins_for_each_key(rule):
    settings = settings_of(
        "cases = [{family = 'benchmarks', margin = '5%', better = 'higher'}, {subject = 'a', margin = '0%'},",
        "         {family = 'kernels', better = 'lower'}]",
    )
    assert rule(settings, "a") == {"margin": 0, "better": "higher"}
    assert rule(settings, "b") == {"margin": 0.05, "better": "higher"}
    assert rule(Settings(), "a") == {}


def test_an_acceptance_holds_through_its_last_day(rule):
    today = datetime.now(UTC).date()
    yesterday = today - timedelta(days=1)
    settings = settings_of(
        f"accept = [{{subject = 'a', reason = 'safer', until = {today}}},",
        f"          {{subject = 'b', reason = 'exact', until = '{yesterday}'}}]",
    )
    assert (rule(settings, "a"), rule(settings, "b")) == ({"accepted": "safer"}, {})
    assert settings.notices == (f"In warphouse.toml, the acceptance of b (exact) expired after {yesterday}.",)


def test_a_rename_may_hold_equals_signs(connection):
    renames = list(settings_of("[renames]", r"'n=(\d+)' = 'size=\1'").renames)
    assert connection.execute("SELECT _renamed('a n=12', ?)", [renames]).fetchone() == ("a size=12",)


def test_options_win_over_the_file():
    settings = settings_of("margin = '5%'", "alpha = 0.1", "renames = {a = 'b'}")
    assert settings.overridden() == settings
    assert settings.overridden("0%", 0.2, ["c=d"]) == Settings(settings.path, 0, 0.2, ("a=b", "c=d"))


def test_parents_are_searched_only_within_a_repository(monkeypatch):
    write("warphouse.toml", "margin = '9%'")
    Path("project/build").mkdir(parents=True)
    monkeypatch.chdir("project/build")
    assert load(None) == Settings()
    Path("../.git").mkdir()
    assert load(None) == Settings()
    write("../warphouse.toml", "margin = '5%'", encoding="utf-8-sig")
    assert load(None) == Settings(Path("../warphouse.toml"), 0.05)
    assert load(False) == Settings()
    with pytest.raises(InputError, match=r"absent\.toml: the settings cannot be read"):
        load("absent.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("margn = '2%'", "no key named 'margn'. Did you mean 'margin'?"),
        ("[[cases]]\nsubject = 'a'\nmargn = '2%'", "cases: entry 1: no key named 'margn'. Did you mean 'margin'?"),
        ("[[cases]]\nsubject = 'a'\nalpha = 0.1", "'alpha' belongs at the top"),
        ("[[cases]]\nsubject = 'a'", "it needs the key 'margin' or"),
        ("[[cases]]\nfamily = 'kernel'\ngate = false", "Did you mean 'kernels'?"),
        ("[[cases]]\nsubject = 'a'\nignore = 'yes'", "ignore: expected true or false"),
        ("[cases]\nsubject = 'a'", "[[double brackets]]"),
        ("\nmargin = 2%", "line 2"),
        ("margin = 0.5", "margin: expected a percentage"),
        ("alpha = 5", "alpha: expected a number"),
        ("gate = []", "gate: expected at least one pattern"),
        ("ignore = ['']", "ignore: expected some text"),
        ("[directions]\nhits = 'up'", 'directions: hits: expected "lower" or "higher"'),
        ("[renames]\n'k(' = 'b'", "renames: k(: this regular expression cannot be used"),
        ("[renames]\na = 'b'\nmargin = '2%'", "'margin' belongs at the top"),
        ("[[accept]]\nsubject = 'a'\nuntil = 2099-01-01", "accept: entry 1: it needs the key 'reason'"),
        ("[[accept]]\nsubject = 'a'\nreason = 'b'", "it needs the key 'until'"),
        ("[[accept]]\nreason = 'b'\nuntil = 2099-01-01", "it needs the key 'subject' or"),
        ("[[accept]]\nsubject = 'a'\nreason = 'b'\nuntil = 'soon'", "until: expected a date"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(InputError, match=f"^warphouse.toml: .*{re.escape(message)}"):
        settings_of(text)


def test_any_of_several_subjects_chooses_a_case(cli):
    write("t.csv", "name,seconds", "alpha,1", "beta,2", "gamma,3")
    rows = cli.rows("cases", "t.csv", "--key", "name", "--metric", "seconds", "--subject", "ALP", "--subject", "gam")
    assert [row["mean"] for row in rows] == [1, 3]


def test_an_option_of_one_value_refuses_two(cli, samples):
    assert "--margin takes one value, but was given '2%' and '5%'" in cli.refused(
        "compare", "before", "after", "--margin", "2%", "--margin=5%"
    )
    assert "--output takes one value" in cli.refused("runs", "-o", "a.csv", "--output", "b.csv")
    assert cli("runs", "--format", "csv", "--format", "csv").out == cli("runs", "--format", "csv").out

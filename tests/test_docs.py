"""The manual's examples, run on the samples. Blocks marked `shell` or `text` need what only the reader has."""

import glob
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import references
import warphouse
from support import REAL, ROOT, SAMPLES, TOOLS, close, needs, real_files, write
from warphouse import readers

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(language, pages=PAGES):
    return [block for page in pages for block in re.findall(rf"^```{language}\n(.*?)^```", text(page), re.M | re.S)]


def run(*command, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path} | variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(samples):
    shutil.copytree(ROOT / "warehouse" / "formats", "warehouse/formats")
    shutil.copytree(SAMPLES, "warehouse/samples")
    return samples


def run_script(cli, monkeypatch, script):
    """Run a block's commands in this process, as `sh -e` would, and give its exit code."""
    monkeypatch.delenv("WARPHOUSE_DB", raising=False)
    for line in re.findall(r".*<<'?END(?s:.*?)\nEND|.+", script.replace("\\\n", " ")):
        typed = shlex.split(os.path.expandvars(line), comments=True)
        program, *words = (word for each in typed for word in sorted(glob.glob(each)) or [each])  # noqa: PTH207
        if program == "export":
            monkeypatch.setenv(*words[0].split("=", 1))
        elif program != "warphouse":
            run("bash", "-euc", line)
        elif (result := cli(*words, code=None)).code:
            print(result.err)
            return result.code
    return 0


@pytest.fixture(autouse=True)
def ci_variables(monkeypatch):
    for name, value in {"JOB": "job", "BASE": "abc", "HEAD": "def"}.items():
        monkeypatch.setenv(name, value)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks("sh", [page])], ids=lambda page: page.name)
def test_a_pages_commands_succeed_in_order(cli, monkeypatch, checkout, page):
    shutil.copy(SAMPLES / "after" / "gbench.json", "base.json")
    shutil.copy(SAMPLES / "after" / "gbench.json", "head.json")
    for block in blocks("sh", [page]):
        assert run_script(cli, monkeypatch, block) == 0
        assert all(Path(name).stat().st_size for name in re.findall(r" -o (\S+)", block))


@pytest.mark.slow
def test_the_ci_recipe_fails_a_regression_and_still_leaves_its_comment(cli, monkeypatch):
    (recipe,) = (block for block in blocks("sh") if "--gate" in block and "$JOB" in block)
    for name, mean in (("base.json", 10), ("head.json", 12)):
        write(name, "subject,metric,value,unit", *(f"copy,time,{mean + step / 100},ms" for step in range(10)))
    assert run_script(cli, monkeypatch, recipe) == 1
    assert "1 worse" in Path("comment.md").read_text(encoding="utf-8")
    assert Path("report.html").exists()


def typed_into_one_shell(commands):
    """What each command prints, on both streams."""
    # The separator keeps the exit code, for `echo $?`.
    script = 'exec 2>&1; separate() { code=$?; printf "\\f"; return $code; }\n' + "\nseparate\n".join(commands)
    return run("bash", "-c", script, COLUMNS="120").split("\f")


def undated(printed):
    """The entry that accepts a regression expires a month from today."""
    return re.sub(r"until = [-\d]+", "until = DATE", printed)


@pytest.mark.slow
def test_the_tutorial_shows_all_that_a_newcomer_sees():
    shutil.copytree(SAMPLES, "warehouse/samples")
    steps = re.findall(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", "".join(blocks("console", [TUTORIAL])), re.M)
    commands = [command for command, _ in steps]
    printed = list(map(undated, typed_into_one_shell(commands)))
    assert list(zip(commands, printed, strict=True)) == [(command, undated(shown)) for command, shown in steps]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != TUTORIAL and blocks("console", [page])], ids=lambda page: page.name
)
def test_a_page_shows_the_start_of_what_its_commands_print(cli, monkeypatch, checkout, page):
    monkeypatch.setenv("COLUMNS", "120")
    for block in blocks("console", [page]):
        command, _, shown = block.partition("\n")
        printed = cli(*shlex.split(command.removeprefix("$ warphouse "))).out
        assert [line.rstrip() for line in printed.splitlines()][: shown.count("\n")] == shown.splitlines()


@pytest.mark.parametrize("query", blocks("sql"), ids=lambda query: query[:40])
def test_a_query_gives_rows(samples_file, query):
    assert warphouse.connect(samples_file).sql(query).height


@pytest.mark.slow
@pytest.mark.parametrize("program", blocks("python"), ids=lambda program: program.split()[1])
def test_a_python_example_finds_the_slower_kernel(checkout, capsys, program):
    exec(program, {})
    assert "softmax" in capsys.readouterr().out


@pytest.mark.slow
def test_the_node_example_prints_the_kernels(samples):
    needs((TOOLS / "node").is_dir(), "the Node client is not installed")
    Path("node_modules").symlink_to(TOOLS / "node" / "node_modules")
    printed = run("node", write("example.mjs", *blocks("js")))
    assert all(name in printed for name in samples.kernels_top("after")["short_name"])


def test_the_example_reader_reads_its_format(house, monkeypatch):
    exec(*blocks("reader"), module := {})
    monkeypatch.setattr(readers, "READERS", (module["PROBES"], *readers.READERS))
    house.ingest(write("probes.csv", "Measured today", "Probe;Latency_us", "l2;1,5", "l2;2,5", "dram;9,0"))
    rows = house.sql("SELECT subject, n, mean FROM case_stats ORDER BY subject").rows()
    assert rows == [("dram", 1, close(9e-6)), ("l2", 2, close(2e-6))]


@pytest.mark.slow
def test_the_spark_recipe_equals_the_warehouse(samples, with_spark):
    from pyspark.sql import SparkSession

    samples.export("results")
    elsewhere = warphouse.connect("elsewhere.duckdb")
    elsewhere.ingest(SAMPLES / "after", run="007")
    elsewhere.export("results")
    samples.merge("elsewhere.duckdb")
    settings = {"spark.ui.enabled": False, "spark.sql.shuffle.partitions": 1}
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate():
        exec(*blocks("pyspark"), recipe := {})
        kernels, shaders = (sorted(map(tuple, recipe[name].collect())) for name in ("kernel_stats", "shader_totals"))
    with_launches = """SELECT run, tool, kernel, section, label, metric, unit, n, mean, min, max, stddev, median
                       FROM kernel_stats SEMI JOIN kernel_metrics USING (run, tool, kernel, metric)"""
    for theirs, query in ((kernels, with_launches), (shaders, "SELECT run, stat, shaders, total FROM shader_totals")):
        assert {"007", "before", "after"} <= {row[0] for row in theirs}
        ours = sorted(samples.sql(query).rows())
        assert theirs == [tuple(map(close, row)) for row in ours]


@pytest.mark.slow
def test_the_references_are_current():
    for name, generated in references.pages().items():
        assert text(ROOT / "docs" / name) == generated, "run `make docs`"


@real_files
def test_the_readme_opens_with_what_real_files_give(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    for block, folder in zip(blocks("text", PAGES[:1]), ("timeline/train", "h100"), strict=True):
        command, _, shown = block.partition("\n")
        words = [REAL / folder / word if word.endswith(".gz") else word for word in command.split()[2:]]
        assert cli(*words).out.startswith(shown)


def test_the_readme_lists_every_page():
    listing = text(ROOT / "README.md").partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in listing] == []


def test_every_reader_is_listed():
    listing = text(ROOT / "docs" / "formats.md")
    assert [reader.name for reader in readers.READERS if f"`{reader.name}`" not in listing] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text(page)):
        assert (page.parent / name).exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", text(page.parent / name), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

import re

import pytest

from support import REAL, close, real_files, write

DASHES = "    ------------------ ----------- ------------"
HEADER = "    Metric Name        Metric Unit Metric Value"
LAUNCH = "  void k<1, 2>(int, float *) (8, 1, 1)x(32, 2, 1), Context 1, Stream 7, Device 0, CC 9.0"


def row(metric, unit, value):
    return f"    {metric:18} {unit:>11} {value:>12}"


def table(*rows):
    return [DASHES, HEADER, DASHES, *(row(*each) for each in rows), DASHES, ""]


DETAILS = [
    "==PROF== Connected to process 5 (/home/someone/app)",
    "hello from someone   us   3",
    "[5] app@127.0.0.1",
    LAUNCH,
    "",
    "    NVTX Push/Pop Stack for Thread 5:",
    "      <default domain>",
    "        <0,outer>",
    "        <1,inner, most>",
    "    Section: Occupancy",
    *table(
        ("Duration", "us", "1,200.50"), ("Waves  Per SM", "", "3"), ("Hit Rate", "%", ""), ("Policy", "", "Any one")
    ),
    "    OPT   Est. Local Speedup: 12.5%",
    "          The difference between two",
    "          things is large.",
    "    ----- -------------------------",
    "    INF   All is well.",
    "",
    "    Table Name : Limits",
    *table(("Duration", "ms", "2")),
    "    Table Name : NUMA Affinity",
    "    ------ -------- ----",
    "    GPU ID GPU Name NUMA",
    "    ------ -------- ----",
    "         0 Some GPU    0",
    "    ------ -------- ----",
]


def stats(cli, *lines, encoding="utf-8"):
    found = cli.rows("kernels", "stats", write("p.txt", *lines, encoding=encoding))
    return {(each["label"], each["metric"], each["unit"]): (each["n"], close(each["mean"])) for each in found}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_details_give_only_the_metrics(cli, encoding):
    assert stats(cli, *DETAILS, *DETAILS, encoding=encoding) == {
        ("", "Duration", "s"): (2, 0.0012005),
        ("", "Waves  Per SM", ""): (2, 3.0),
        ("Limits", "Duration", "s"): (2, 0.002),
    }


@pytest.mark.slow
def test_details_give_the_launch_and_its_rules(cli):
    cli("ingest", write("p.txt", *DETAILS), "--run", "a")
    launches = cli.rows("sql", "SELECT DISTINCT kernel, grid, block, nvtx FROM kernel_metrics")
    assert [tuple(each.values()) for each in launches] == [
        ("void k<1, 2>(int, float *)", "(8, 1, 1)", "(32, 2, 1)", "outer/inner, most")
    ]
    rules = cli.rows("sql", "SELECT severity, scope, speedup_percent, description FROM kernel_advice ORDER BY 1")
    assert [tuple(each.values()) for each in rules] == [
        ("INF", None, None, "All is well."),
        ("OPT", "local", 12.5, "The difference between two things is large."),
    ]


def test_old_layout_has_no_header_and_wraps_long_names(cli):
    rows = [row("Duration", "usecond", "4,50"), row("sm__a_long_name.av", "", "7"), "    g"]
    launch = "  k(int), 2020-Oct-30 17:40:42, Context 1, Stream 7"
    found = stats(cli, launch, "    Section: SOL", DASHES, *rows, DASHES, "    WRN   Too small   by   3")
    assert found == {("", "Duration", "s"): (1, 4.5e-6), ("", "sm__a_long_name.avg", ""): (1, 7.0)}


@pytest.mark.parametrize("dashes", [[DASHES], []])
def test_raw_page_with_and_without_dashes(cli, dashes):
    found = stats(
        cli, LAUNCH, HEADER, *dashes, row("dram__bytes.sum", "Kbyte", "2"), row("sm__x.sum", "", "5"), "", "bye  1"
    )
    assert found == {("", "dram__bytes.sum", "byte"): (1, 2000.0), ("", "sm__x.sum", ""): (1, 5.0)}


@pytest.mark.parametrize(
    "launch",
    ["  k(int) (8, 1, 1)x(32, 1, 1), Invocations 4", "  k(int), Block Size 32, Grid Size 8, Device 0, 4 invocations "],
)
def test_summary(cli, launch):
    header, dashes = (
        "    Metric Name Metric Unit Minimum Maximum Average",
        "    ----------- ----------- ------- ------- -------",
    )
    found = stats(
        cli, launch, "    Section: SOL", header, dashes, "    Duration             us    1.00    5.00    2.00"
    )
    assert found == {("", "Duration", "s"): (4, 2e-6)}


def test_results_after_megabytes_of_progress(cli):
    progress = [f'==PROF== Profiling "{"k" * 1000}": 0%....50%....100% - 1 pass'] * 1100
    assert len(stats(cli, *progress, *DETAILS)) == 3


def test_a_cut_off_row_is_refused(cli):
    path = write("p.txt")
    path.write_text("\n".join([LAUNCH, HEADER, DASHES, row("Duration", "us", "1234")[:-2]]))
    assert "line 4: the row is cut off" in cli.refused("kernels", "stats", path)


def test_text_with_no_table_keeps_the_error(cli):
    path = write("p.txt", "==ERROR== ERR_NVGPUCTRPERM", LAUNCH, "    Section: SOL")
    assert "ERR_NVGPUCTRPERM" in cli.refused("kernels", "stats", path)


@real_files
def test_real_text_agrees_with_its_csv(cli):
    for run, name in (("text", "text.txt"), ("csv", "details.csv"), ("live", "live-text.txt")):
        cli("ingest", REAL / "h100" / f"after.{name}.gz", "--run", run)
    advice = """kernel, rule, severity, scope, launches, round(speedup_percent, 6) AS percent,
                regexp_replace(description, ' +', ' ', 'g') AS words"""
    for query in ("SELECT * EXCLUDE (run) FROM kernel_metrics", f"SELECT {advice} FROM kernel_advice"):
        text, csv, live = (
            cli.rows("sql", f"{query} WHERE run = '{run}' ORDER BY ALL") for run in ("text", "csv", "live")
        )
        assert text == csv
        assert len({each["kernel"] for each in live}) == 7


def test_tabs_give_the_same_values_and_squeezed_spaces_a_refusal(cli):
    lines = [LAUNCH, "    Section: Speed", *table(("Duration", "us", "53.86"), ("Elapsed Cycles", "cycle", "106,393"))]

    def with_tabs(line):
        return "".join(re.sub(" {2,}$", "\t", line[at : at + 8]) for at in range(0, len(line), 8))

    for saved in (map(with_tabs, lines), (re.sub(r"(?<=\S) {2,}", "\t", line) for line in lines)):
        found = cli.rows("kernels", "stats", write("a.txt", *saved))
        assert [(each["metric"], each["mean"]) for each in found] == [
            ("Duration", close(53.86e-6)),
            ("Elapsed Cycles", 106393),
        ]
    squeezed = write("b.txt", *(re.sub(" +", " ", line) for line in lines))
    assert "line 6: the row has lost the spaces" in cli.refused("kernels", "stats", squeezed)

"""What people paste from a console: nsys's tables, and the block of a server's benchmark."""

import json
import re
from pathlib import Path

import pytest

from support import FORMATS, close, one_line, read_cases, write
from warphouse import InputError

NSYS, SERVING = FORMATS / "nsys-stats.txt", FORMATS / "serving.txt"
KERNELS = {
    "void gemm<float>(const T1 *, const T1 *, T1 *, int)": (80, 1520300),
    "softmax(float *, int)": (1200, 61250),
    "ampere_sgemm_128x64_nn": (40, 310500),
}
HEADER = " Time (%)  Total Time (ns)  Instances  Avg (ns)  Min (ns)  Max (ns)  Name"
AS_PASTED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "squeezed": lambda text: re.sub(" +", " ", text).encode(),
    "tabs": lambda text: re.sub("  +", "\t", text).encode(),
    "unbreakable": lambda text: text.replace("  ", "\u00a0 ").encode("cp1252"),
    "trimmed": lambda text: re.sub(r"(?m)^ +| +$", "", text).strip().encode(),
    "double-spaced": lambda text: text.replace("\n", "\n\n").encode(),
    "logged": lambda text: re.sub(r"(?m)^(?=.)", "2026-03-01T10:00:00Z \x1b[32m", text).encode(),
    "fenced": lambda text: f"# Results\n\n```\n{text}```\n\nIt took 3 days.\n".encode(),
    "notebook": lambda text: json.dumps({"text": text.splitlines(keepends=True)}, indent=1).encode(),
}


def times(house, run):
    found = house.sql("SELECT kernel, launches, total_s FROM kernel_times WHERE run = $run", {"run": run})
    return {kernel: (launches, round(total * 1e9)) for kernel, launches, total in found.rows()}


def notices(house):
    return " ".join(house.sql("SELECT message FROM notices")["message"])


@pytest.mark.slow
@pytest.mark.parametrize("sample", [NSYS, SERVING], ids=lambda path: path.name)
def test_a_copy_as_people_paste_it_gives_the_same_values(house, sample):
    for name, pasted in AS_PASTED.items():
        Path(name).write_bytes(pasted(sample.read_text()))
    house.ingest(sample, *AS_PASTED)
    cases = read_cases(house)
    assert len(expected := cases.pop(sample.stem)) >= 3
    assert cases == dict.fromkeys(AS_PASTED, expected)


@pytest.mark.slow
@pytest.mark.parametrize("sample", [NSYS, SERVING], ids=lambda path: path.name)
def test_a_cut_off_copy_gives_whole_results_or_a_refusal(house, sample):
    text = sample.read_text()
    house.ingest(sample)
    whole, outcomes = read_cases(house)[sample.stem], set()
    for length in range(400, len(text), 37):
        Path("cut.txt").write_text(text[:length])
        try:
            found = {(s, m): close(v) for s, m, v in house.cases("cut.txt").select("subject", "metric", "mean").rows()}
        except InputError as error:
            assert error.path == "cut.txt"
            outcomes.add("refused")
        else:
            # A file of two blocks may end between them.
            assert found == {case: whole[case] for case in whole if sample is NSYS or case[0] in dict(found.keys())}
            outcomes.add("read")
    assert outcomes == {"refused", "read"}


def test_each_layout_of_nsys_gives_the_kernels_alone(house):
    rows = ["60.0  6,000  3  2,000.0  1,000  3,000  k(int, int)", "40.0  4,000  1  4,000.0  4,000  4,000  b"]
    copies = "100.0  900  1  900.0  900  900  [CUDA memcpy HtoD]"
    files = {
        "2019": ["Time(%)  Time (ns)  Instances  Avg (ns)  Min (ns)  Max (ns)  Name", *rows],
        "2020": [
            "CUDA Kernel Statistics (nanoseconds)",
            "Time(%)  Total Time  Instances  Average  Minimum  Maximum  Name",
            "-------  ----------  ---------  -------  -------  -------  ----",
            *rows,
            "Time(%)  Total Time  Operations  Average  Minimum  Maximum  Name",
            copies,
        ],
        "boxed": ["| " + re.sub("  +", " | ", line.strip()) + " |" for line in (HEADER, *rows)],
        "german": [HEADER, *(row.translate(str.maketrans(",.", ".,")).replace("int.", "int,") for row in rows)],
        "others": [" ** MPI Event Summary (mpi_sum):", HEADER, "100.0 5 1 5.0 5 5 MPI_Init", "", HEADER, *rows],
        "us": [HEADER.replace("(ns)", "(us)"), "60.0 6.0 3 2.0 1.0 3.0 k(int, int)", "40.0 4.0 1 4.0 4.0 4.0 b"],
    }
    house.ingest(NSYS, [write(name, *lines) for name, lines in files.items()])
    assert times(house, "nsys-stats") == {name: (n, n * mean) for name, (n, mean) in KERNELS.items()}
    assert {name: times(house, name) for name in files} == {
        n: {"k(int, int)": (3, 6000), "b": (1, 4000)} for n in files
    }


def test_a_printed_trace_is_read_by_its_dashes(cli, house):
    lines = [
        " Start (ns)  Duration (ns)  CorrId  GrdX  GrdY  GrdZ  BlkX  BlkY  BlkZ  Bytes (MB)  Device   Strm         Name       ",
        " ----------  -------------  ------  ----  ----  ----  ----  ----  ----  ----------  -------  ----  ------------------",
        "  1,000,000         20,000       1                                           4.000  GPU (0)     7  [CUDA memcpy HtoD]",
        "  1,050,000          3,500       2    64     1     1   256     1     1              GPU (0)     7  add(float *)      ",
    ]
    house.ingest(write("a.txt", *lines))
    assert house.sql("SELECT kernel, grid, duration_s FROM kernel_launches").rows() == [
        ("add(float *)", "(64, 1, 1)", 3.5e-6)
    ]
    assert house.sql("SELECT bytes FROM gpu_activities WHERE kind = 'copy'").item() == 4_000_000
    assert "line 4: the row is cut off" in cli.refused("ingest", write("b.txt", *lines[:3], one_line(lines[3])))


def test_what_nsys_text_lacks_is_said(cli, house):
    first = "60.0  6,000  3  2,000.0  1,000  3,000  k()"
    house.ingest(write("excerpt.txt", HEADER, first, "..."))
    assert "hold 60.0% of its time" in notices(house)
    refusals = {
        "line 2: the file is cut off": [HEADER, first],
        "line 2: the row's average is not": [HEADER, "100.0  6,000  30  2,000.0  1,000  3,000  k"],
        "line 2: the row is cut off, or has not": [HEADER, "100.0  6,000  3  2,000.0  1,000  k"],
        "line 1: the table's lines are wrapped": [HEADER[:40], HEADER[40:], first],
        "has no kernel table": [HEADER.replace("Instances", "Num Calls"), first],
    }
    for cause, lines in refusals.items():
        assert cause in one_line(cli.refused("ingest", write("a.txt", *lines)).replace("a.txt, ", ""))


def test_printed_text_beside_its_export_counts_once(house):
    name = "void long<" + "x" * 120 + ">(int)"
    write("run/a.csv", "Time (%),Total Time (ns),Instances,Name", f"60,6000,3,{name}", "40,4000,1,b")
    write("run/a.txt", HEADER, f"60.0 6000 3 2000.0 1000 3000 {name[:99]}…", "40.0 4000 1 4000.0 4000 4000 b")
    house.ingest("run")
    assert times(house, "run") == {name: (3, 6000), "b": (1, 4000)}
    assert "shortened 1 name" in notices(house)


def block(*more, title="============ Serving Benchmark Result ============"):
    values = {
        "Successful requests": 32,
        "Total input tokens": 32768,
        "Total generated tokens": 4096,
        "Total generated tokens (retokenized)": 4000,
        "Request throughput (req/s)": "2.00",
        "Peak output token throughput (tok/s)": "999.00",
        "Output token throughput (tok/s)": "256.00",
        "Mean TTFT (ms)": "76.00",
        "P99 TTFT (ms)": "114.00",
    }
    return [title, *more, *(f"{label + ':':<40} {value}" for label, value in values.items()), "=" * 50]


def saved(**more):
    result = {"backend": "vllm", "model_id": "demo/m", "num_prompts": 32, "request_rate": 0.125, "max_concurrency": 4}
    result |= {"completed": 32, "total_input_tokens": 32768, "total_output_tokens": 4096, "request_throughput": 2}
    return json.dumps(result | {"output_throughput": 256, "mean_ttft_ms": 76, "p99_ttft_ms": 114} | more)


def test_every_output_of_one_load_gives_the_cases_of_vllms_json(house):
    arguments = "Namespace(backend='vllm', model='demo/m', served_model_name=None, num_prompts=32)"
    limits = ["Maximum request concurrency: 4", "Request rate configured (RPS): 0.12"]
    of_sglang = ["Backend: sglang", "Traffic request rate: 0.125", "Max request concurrency: 4"]
    line = saved(backend="sglang", server_info={"model_path": "demo/m", "api_key": "private"}, errors=[""] * 32)
    house.ingest(
        write("json", saved()),
        write("vllm", arguments, "Traffic request rate: 0.125", *block(*limits)),
        write("sglang", arguments.replace("vllm", "sglang"), *block(*of_sglang)),
        write("lines", line.replace("model_id", "total_output_tokens_retokenized")),
    )
    subject = "demo/m request_rate=0.125 max_concurrency=4 input_tokens=1024 output_tokens=128 num_prompts=32"
    values = {"throughput": 256, "ttft": 0.076, "p99_ttft": 0.114, "failed_requests": 0}
    expected = {(subject, metric): value for metric, value in values.items()}
    assert read_cases(house) == dict.fromkeys(["json", "vllm", "sglang", "lines"], expected)
    assert "private" not in str(house.runs().rows())


def test_a_block_with_no_model_matches_a_result_that_names_one(cli):
    pasted = write("a.txt", *block("Failed requests: 0", "Maximum request concurrency: 4"))
    rows = cli.rows("compare", write("a.json", saved(request_rate="inf", output_throughput=512)), pasted)
    assert {row["metric"]: row["ratio"] for row in rows if row["metric"] != "failed_requests"} == {
        "throughput": close(0.5),
        "ttft": 1,
        "p99_ttft": 1,
    }


def test_headings_tell_blocks_apart_and_a_log_beside_its_json_counts_once(house):
    write("run/a.json", saved())
    write(
        "run/a.log",
        "vllm bench serve --model demo/m",
        *block("Traffic request rate: 0.125", "Max request concurrency: 4"),
    )
    house.ingest("run", write("notes.md", "## Before", *block(), "## After", *block()))
    assert house.cases("run").filter(metric="throughput")["n"].item() == 1
    assert "only the JSON counts" in notices(house)
    assert sorted({subject.rpartition(" ")[2] for subject in house.cases("notes")["subject"]}) == [
        "heading=After",
        "heading=Before",
    ]


def test_a_block_with_a_word_for_a_number_is_refused(cli):
    lines = [line.replace("256.00", "---") for line in block()]
    assert "line 8: '---' after 'Output token throughput (tok/s)'" in one_line(
        cli.refused("ingest", write("a.txt", *lines))
    )

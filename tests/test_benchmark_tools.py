"""pytest-benchmark, hyperfine, llama-bench and vLLM. The inputs are synthetic, laid out as each tool writes them."""

import json
import math
import shutil
from datetime import datetime
from pathlib import Path

import pytest

import warphouse
from support import FORMATS, REAL, close, one_line, real_files, write


def pytest_run(*benchmarks):
    commit = {"id": "abc1234", "branch": "main", "dirty": False}
    described = {"machine_info": {"node": "bench-1"}, "commit_info": commit, "datetime": "2026-03-01T10:00:00+01:00"}
    return json.dumps(described | {"benchmarks": benchmarks}, indent=4)


def pytest_case(ids, params, **stats):
    stats = {"rounds": 3, "mean": 2.0, "median": 2.0, "stddev": 1.0, "iterations": 10} | stats
    return {"fullname": f"test_a.py::test_f[{ids}]", "params": params, "param": ids, "stats": stats}


def command(name, times=(1, 2, 3), codes=(0, 0, 0), **more):
    return {
        "command": name,
        "mean": sum(times) / 3,
        "user": 0,
        "system": 0,
        "times": times,
        "exit_codes": codes,
        **more,
    }


def hyperfine(*results):
    return json.dumps({"results": results}, indent=2)


def llama(**fields):
    return {
        "build_commit": "abc1234",
        "build_number": 7,
        "gpu_info": "Synthetic GPU",
        "backends": "CUDA",
        "model_filename": "/home/private/a.gguf",
        "model_type": "llama 7B Q4_0",
        "n_threads": 8,
        "n_gpu_layers": 99,
        "flash_attn": False,
        "tensor_split": "0.00",
        "n_prompt": 512,
        "n_gen": 0,
        "n_depth": 0,
        "test_time": "2026-03-01T09:00:00Z",
        "avg_ts": 384.0,
        "stddev_ts": 181.02,
    } | fields


LLAMA = [llama(), llama(flash_attn=True, n_gen=128, n_depth=64, tensor_split="3.00/1.00")]
SAMPLED = [test | {"samples_ns": [10**9, 2 * 10**9]} for test in LLAMA]
HEADER = ["| model | size | params | backend | ngl | fa | ts | test | t/s |", "| --- " * 9 + "|"]


def row(test="pp512", rate="384.00 ± 181.02", fa=0, ts="0.00"):
    return f"| llama 7B Q4_0 | 3.56 GiB | 6.74 B | CUDA | 99 | {fa} | {ts} | {test} | {rate} |"


def served(**fields):
    result = {"date": "20260301-090000", "backend": "openai", "model_id": "/home/private/models/m7", "num_prompts": 4}
    result |= {"request_rate": "inf", "max_concurrency": None, "completed": 4, "total_input_tokens": 4092}
    result |= {"total_output_tokens": 12, "request_throughput": 2.0, "output_throughput": 6.0}
    return json.dumps(result | {"mean_ttft_ms": 200, "std_ttft_ms": 30, "p99_ttft_ms": 300} | fields)


INPUTS = {
    "pytest": [
        pytest_run(
            pytest_case("torch.half-256", {"dtype": "UNSERIALIZABLE[torch.half]", "n": 256.0}, data=[1, 2, 6]),
            pytest_case("8-tiled", {"dtype": "UNSERIALIZABLE[<function tiled at 0x7f01>]", "n": 8}),
            pytest_case("cut", {"path": "/Users/private/x"}, data=[9]),
        )
    ],
    "scan": [
        hyperfine(
            *(
                command(typed.format(n=n), parameters={"n": n})
                for n in ("1", "10")
                for typed in ("seq 1 {n}", "/home/private/count -j1 {n}")
            )
        )
    ],
    "failing": [
        hyperfine(
            command("never", codes=[1, 1, 1]),
            command("once", codes=[0, None, 0], times=[1, 50, 3]),
            command("HF_TOKEN=private cat"),
            command("HF_TOKEN=private cat"),
        )
    ],
    "secrets": [
        hyperfine(*(command(f"API_KEY={key} cat", parameters={"key": key}) for key in ("private1", "private2")))
    ],
    "hyperfine2": [
        hyperfine(
            {
                "command": "./sort 5",
                "name": "sort",
                "parameters": {"n": {"value": "5"}},
                "measurements": [{"time_wall_clock": {"value": t, "unit": "second"}, "exit_code": 0} for t in (1, 2)],
                "summary": {"time_wall_clock": {"unit": "second", "count": 2, "mean": 1.5}},
            }
        )
    ],
    "llama-json": [json.dumps(SAMPLED, indent=2)],
    "llama-compact": [json.dumps(SAMPLED)],
    "llama-stopped": [json.dumps(SAMPLED, indent=2).removesuffix("]")],
    "llama-jsonl": ["ggml_cuda_init: found 1 CUDA devices:", *map(json.dumps, SAMPLED)],
    "llama-csv": [
        ",".join(LLAMA[0]),
        *(",".join(f'"{int(cell) if isinstance(cell, bool) else cell}"' for cell in test.values()) for test in LLAMA),
    ],
    "llama-resaved": [
        ";".join(LLAMA[0]),
        *(";".join(map(str, (test | {"n_gpu_layers": "99.0"}).values())).replace(".", ",") for test in LLAMA),
    ],
    "llama-md": [
        "  Device 0: Synthetic GPU, compute capability 9.0, VMM: yes",
        *HEADER,
        row("pp 512"),
        "a message among the rows",
        row("pp512+tg128 @ d64", fa=1, ts="3.00/1.00"),
        "",
        "build: abc1234 (7)",
    ],
    "two-builds": [*HEADER, row(), "build: aaa (1)", *HEADER, row(rate="9.50 Â± 0.25"), "build: bbb (2)"],
    "threads": [json.dumps(llama(n_threads=threads)) for threads in (4, 8)],
    "appended": [served(tp="1", commit="abc"), served(tp="2", commit="abc", completed=3, total_input_tokens=3069)],
    "labelled": [served(label="a"), served(label="b"), served(request_rate=2.0, completed=0)],
    "detailed": [
        served(
            completed=3,
            ttfts=[0.1, 0.2, 0.3, 9],
            itls=[[0.01, 0.03], [0.08], [], [5]],
            output_lens=[3, 3, 1, 2],
            errors=["", "", "", "private"],
            mean_tpot_ms=30,
        )
    ],
}


@pytest.fixture(scope="module")
def read(tmp_path_factory, empty_file):
    """A warehouse with a run for each input and each sample."""
    folder = tmp_path_factory.mktemp("tools")
    house = warphouse.connect(shutil.copy(empty_file, folder / "tools.duckdb"))
    samples = ["pytest-benchmark.json", "hyperfine.json", "llama-bench.jsonl", "vllm.json"]
    house.ingest(
        [write(folder / name, *lines) for name, lines in INPUTS.items()] + [FORMATS / name for name in samples]
    )
    return house


@pytest.fixture(scope="module")
def cases(read):
    """By run, and then by subject and metric."""
    found = {}
    for case in read.sql("SELECT * REPLACE (to_json(parameters) AS parameters) FROM case_stats").to_dicts():
        case["parameters"] = json.loads(case["parameters"])
        found.setdefault(case["run"], {})[case["subject"], case["metric"]] = case
    return found


@pytest.fixture(scope="module")
def notices(read):
    return dict(read.sql("SELECT run, string_agg(message) FROM notices GROUP BY run").rows())


def values(case):
    return case["n"], close(case["mean"]), close(case["stddev"])


def test_pytest_rounds_are_samples_and_a_summary_stands_in_for_missing_ones(cases, notices):
    assert {subject: values(case) for (subject, _), case in cases["pytest"].items()} == {
        # The deviations of 1, 2 and 6 from 3 have the squares 4, 1 and 9.
        "test_a.py::test_f[torch.half-256]": (3, 3.0, math.sqrt(14 / 2)),
        "test_a.py::test_f[8-tiled]": (3, 2.0, 1.0),
        "test_a.py::test_f[cut]": (3, 2.0, 1.0),
    }
    assert "test_f[cut] has 1 of 3" in notices["pytest"]


def test_pytest_params_hold_no_addresses(cases):
    assert [case["parameters"] for _, case in sorted(cases["pytest"].items())] == [
        {"benchmark": "test_f", "dtype": "tiled", "n": "8"},
        {"benchmark": "test_f", "path": "~/x"},
        {"benchmark": "test_f", "dtype": "torch.half", "n": "256"},
    ]


def test_files_date_and_label_their_runs(read):
    query = "SELECT run, measured_at, labels['commit'], labels['gpu'] FROM runs"
    runs = {run: rest for run, *rest in read.sql(query).rows()}
    nine = datetime(2026, 3, 1, 9)
    assert runs["pytest"] == [nine, "abc1234", None]
    assert runs["llama-csv"] == runs["llama-json"] == [nine, "abc1234", "Synthetic GPU"]
    assert runs["llama-md"][1:] == ["abc1234", "Synthetic GPU"]
    assert runs["two-builds"][1:] == [None, None]
    assert runs["appended"] == [nine, "abc", None]


def test_no_table_holds_a_home_directory_or_a_secret(read):
    everything = " UNION ALL ".join(
        f"SELECT stored::VARCHAR AS line FROM {table} AS stored" for table in ("_cases", "_failed_cases", "notices")
    )
    assert "private" not in " ".join(read.sql(everything)["line"])


def test_hyperfine_commands_are_found_again_in_a_scan(cases):
    assert {subject: case["parameters"] for (subject, _), case in cases["scan"].items()} == {
        "seq 1 1": {"command": "seq 1 {n}", "n": "1"},
        "seq 1 10": {"command": "seq 1 {n}", "n": "10"},
        "~/count -j1 1": {"command": "~/count -j1 {n}", "n": "1"},
        "~/count -j1 10": {"command": "~/count -j1 {n}", "n": "10"},
    }


def test_a_scanned_secret_is_no_parameter(cases):
    assert sorted(subject for subject, _ in cases["secrets"]) == ["API_KEY=… cat", "API_KEY=… cat #2"]
    assert "private" not in str(cases["secrets"])


def test_a_failed_command_is_never_a_value(read, cases, notices):
    assert {subject: (case["n"], case["mean"]) for (subject, _), case in cases["failing"].items()} == {
        "once": (2, 2),
        "HF_TOKEN=… cat": (3, 2),
        "HF_TOKEN=… cat #2": (3, 2),
    }
    assert sorted(read.sql("SELECT subject, message FROM case_failures WHERE run = 'failing' AND failed").rows()) == [
        ("never", "exit code 1 in 3 of 3 runs"),
        ("once", "ended by a signal in 1 of 3 runs"),
    ]
    assert "2 benchmarks failed" in notices["failing"]


def test_hyperfine_2(cases):
    case = cases["hyperfine2"]["sort", "time"]
    assert (values(case), case["parameters"]) == ((2, 1.5, math.sqrt(0.5)), {"command": "sort", "n": "5"})


@pytest.mark.parametrize("output", ["json", "compact", "stopped", "jsonl", "csv", "resaved", "md"])
def test_every_llama_output_gives_the_same_subjects(cases, notices, output):
    own, notice = cases[f"llama-{output}"], notices.get(f"llama-{output}", "")
    assert sorted(own) == [
        ("llama 7B Q4_0 pp512", "throughput"),
        ("llama 7B Q4_0 pp512+tg128 fa=1 depth=64 ts=3/1", "throughput"),
    ]
    case = own["llama 7B Q4_0 pp512", "throughput"]
    assert (case["unit"], case["better"], case["parameters"]["fa"]) == ("token/s", "higher", "0")
    # 512 tokens in 1 s and in 2 s.
    has_count = output not in ("csv", "resaved", "md")
    assert values(case) == ((2, 384.0, 128 * math.sqrt(2)) if has_count else (None, 384.0, 181.02))
    assert ("does not count its repetitions" in notice) != has_count
    assert ("not closed" in notice) == (output == "stopped")


def test_what_differs_within_a_file_is_never_pooled(cases):
    assert {subject: case["mean"] for (subject, _), case in cases["two-builds"].items()} == {
        "llama 7B Q4_0 pp512 build=1": 384,
        "llama 7B Q4_0 pp512 build=2": 9.5,
    }
    assert sorted(subject[-9:] for subject, _ in cases["threads"]) == ["threads=4", "threads=8"]
    assert sorted({subject[-7:] for subject, _ in cases["labelled"]}) == ["label=a", "label=b"]


def test_vllm_summaries(cases, notices):
    subject = "m7 tp=1 input_tokens=1024 output_tokens=4 num_prompts=4"
    own = {metric: case for (name, metric), case in cases["appended"].items() if name == subject}
    assert {metric: (case["unit"], case["better"], *values(case)) for metric, case in own.items()} == {
        "throughput": ("token/s", "higher", 1, 6.0, None),
        "ttft": ("s", "lower", 4, 0.2, 0.03 * math.sqrt(4 / 3)),
        "p99_ttft": ("s", "lower", 1, 0.3, None),
        "failed_requests": ("%", "lower", 4, 0, 0),
    }
    assert "1 of 4 in m7 tp=2" in notices["appended"]
    assert "request_rate=2 num_prompts=4 (no request completed)" in notices["labelled"]


def test_vllm_details_give_the_completed_requests_as_samples(read):
    query = "SELECT metric, list_sort(list(value)) FROM case_samples WHERE run = 'detailed' GROUP BY metric"
    samples = dict(read.sql(query).rows())
    assert samples["ttft"] == [0.1, 0.2, 0.3]
    # Two tokens follow the first, in 0.04 s and in 0.08 s.
    assert samples["tpot"] == [close(0.02), close(0.04)]


@pytest.mark.parametrize(
    ("run", "by", "winners"),
    [
        ("pytest-benchmark", "dtype", {"rows=8192": "float16"}),
        ("hyperfine", "command", {"samples=1": "./render --cpu", "samples=64": "./render --gpu"}),
        ("llama-bench", "fa", {"test=pp512": "1"}),
        ("vllm", "kv_cache", {"max_concurrency=64": "fp8"}),
    ],
)
def test_each_sample_has_variants(read, run, by, winners):
    query = f"FROM compare_variants('{run}', '{by}') WHERE is_best AND metric IN ('time', 'throughput')"
    best = {row["setting"]: row["variant"][:14] for row in read.sql(query).to_dicts()}
    assert {setting: best[setting] for setting in winners} == winners


def test_damage_is_refused_with_its_cause(house, cli):
    write("short.md", *HEADER, "| llama | pp512 | 1.00 ± 0.10 |")
    write("word.md", *HEADER, row(rate="fast"))
    write("cut.json", served(), served()[:-20])
    write("bare.json", pytest_run({"fullname": "test_f"}))
    said = one_line(cli("ingest", *sorted(Path().glob("*.*")), "--keep-going", code=2).err)
    for cause in ("the row has 3 cells", "'fast' in the column 't/s'", "cut off or damaged", "'stats' is missing"):
        assert cause in said


def test_key_reads_a_llama_csv_as_a_table(cli):
    path = write("llama.csv", *INPUTS["llama-csv"])
    assert {case["metric"] for case in cli.rows("cases", path, "--key", "n_gen", "--metric", "avg_ts")} == {"avg_ts"}


@real_files
def test_real_pytest_benchmark(cli):
    path = REAL / "h100" / "pytest-benchmark.json"
    stated = {each["fullname"]: each["stats"] for each in json.loads(path.read_text())["benchmarks"]}
    assert len(stated) == 6
    assert {case["subject"]: values(case) for case in cli.rows("cases", path)} == {
        name: (30, stats["mean"], stats["stddev"]) for name, stats in stated.items()
    }
    assert [row["verdict"] for row in cli.rows("variants", path, "--by", "dtype")] == ["baseline", "worse"] * 3

"""The smaller JSON formats, and values of the wrong type in any."""

import copy
import json
import re
from pathlib import Path

import pytest

from support import FORMATS, SAMPLES, close, one_line, read_cases, write
from warphouse import InputError
from warphouse.options import ReadOptions
from warphouse.parsing.source import Source
from warphouse.readers import reader_for

NAMES = ("action-custom", "bencher", "nccl-tests", "vllm-latency", "vllm-throughput")
NEW = [*(FORMATS / f"{name}.json" for name in NAMES), FORMATS / "sglang.jsonl", min(FORMATS.glob("asv/rig/*-*"))]
OLD = [*(FORMATS / f"{name}.json" for name in ("hyperfine", "pytest-benchmark", "vllm")), SAMPLES / "after/gbench.json"]


def measures(house, run):
    found = house.cases(run).select("subject", "metric", "unit", "better", "n", "mean")
    return [(*row[:-1], close(row[-1])) for row in found.rows()]


def test_each_sample_gives_its_values_in_base_units(house):
    house.ingest(NEW[:2], NEW[3:5])
    assert measures(house, "action-custom") == [
        ("copy 1 GiB", "rate", "byte/s", "higher", 1, 1410e9),
        ("gemm 4096", "time", "s", "lower", 1, 1.52e-3),
    ]
    assert measures(house, "bencher") == [
        ("decode", "throughput", "op/s", "higher", 1, 84.5),
        ("gemm/4096", "latency", "s", "lower", 1, 1.52e-3),
    ]
    assert measures(house, "vllm-latency") == [("demo/tiny-8b offline=latency", "latency", "s", "lower", 5, 1.04)]
    subject = "demo/tiny-8b offline=throughput total_tokens=1024 num_prompts=400"
    assert measures(house, "vllm-throughput") == [
        (subject, "request_throughput", "request/s", "higher", 1, 20),
        (subject, "total_throughput", "token/s", "higher", 1, 23040),
    ]


def test_benchers_version_1_has_parameters_and_named_values(house):
    entry = {"parameters": {"size": 16.0, "op": "read"}, "measures": {"latency": {"value": 40, "p99": 90, "rounds": 5}}}
    house.ingest(write("a.json", json.dumps({"io-bencher-ignore": [entry]})))
    assert measures(house, "a") == [
        ("io op=read size=16", "latency", "s", "lower", 1, 40e-9),
        ("io op=read size=16", "latency p99", "s", "lower", 1, 90e-9),
        ("io op=read size=16", "latency rounds", "", "lower", 1, 5),
    ]
    write("run/theme.json", '{"colours": {"text": {"value": "#000"}}}')
    write("run/b.json", '{"k": {"instructions": {"value": 7}}}')
    assert house.ingest("run")["status"].to_list() == ["read", "skipped"]


def test_the_actions_input_matches_its_history_and_a_value_needs_no_unit(cli):
    def history(tool, **bench):
        entry = {"commit": {"id": "a" * 40}, "date": 1e12, "tool": tool, "benches": [bench]}
        return write("data.js", "window.BENCHMARK_DATA = " + json.dumps({"entries": {"S": [entry]}}))

    rows = cli.rows("compare", history("customSmallerIsBetter", name="gemm 4096", value=760, unit="us"), NEW[0])
    assert [row["ratio"] for row in rows if row["subject"] == "gemm 4096"] == [close(2.0)]
    (row,) = cli.rows("cases", history("go", name="x", value=990, unit=""))
    assert (row["metric"], row["unit"], row["mean"]) == ("value", "", 990)


def test_nccls_json_gives_the_cases_of_its_log(house):
    document = json.loads((FORMATS / "nccl-tests.json").read_text())
    house.ingest(FORMATS / "nccl-tests.txt", write("json", json.dumps(document)))
    cases, subject = read_cases(house), "all_reduce ranks=4 type=float redop=sum size=67108864 placement=out-of-place"
    assert (subject, "busbw") in cases["nccl-tests"]
    assert cases["json"][subject, "time"] == 520e-6
    assert cases["json"][subject, "busbw"] == pytest.approx(1.5 * 67108864 / 520e-6)
    document["config"]["devices"] *= 2
    document["results"][0]["in_place"]["nwrong"] = 3.0
    house.ingest(write("two", json.dumps(document)))
    assert house.sql("SELECT subject, message FROM case_failures").rows() == [
        ("all_reduce ranks=8 type=float redop=sum size=1048576 placement=in-place", "wrong results (3)")
    ]


def test_a_failed_setting_of_a_sweep_fails_the_gate(cli):
    result = {"model_id": "m", "num_prompts": 4, "completed": 4, "total_input_tokens": 4096, "request_throughput": 1}
    for path in ("old/8/run=0.json", "old/64/run=0.json", "new/8/run=0.json"):
        write(path, json.dumps(result | {"run_number": 0, "max_num_seqs": int(path.split("/")[1])}))
    failure = {"run_number": 0, "error_type": "OSError", "error": "gone", "serve_overrides": {"max_num_seqs": 64}}
    write("new/64/run=0.failure.json", json.dumps(failure | {"bench_overrides": {}}))
    failed = {row["subject"] for row in cli.rows("compare", "old", "new") if row["reason"] == "failed: OSError: gone"}
    assert failed == {"m max_num_seqs=64 input_tokens=1024 num_prompts=4"}
    cli("compare", "old", "new", "--gate", code=1)


@pytest.mark.slow
@pytest.mark.parametrize("sample", NEW, ids=lambda path: path.name)
def test_a_copy_as_people_save_it_gives_the_same_values_and_a_cut_one_is_refused(house, sample):
    text = sample.read_text(encoding="utf-8")
    copies = [text.encode(), text.replace("\n", "\r\n").encode("utf-16"), f"done\n{text}".encode("utf-8-sig")]
    copies.append(re.sub(r"\n +", "", text).replace(", ", " ,\t").encode())
    found = []
    for data in copies:
        Path("a.json").write_bytes(data)
        found.append(measures(house, "a.json"))
    assert found[0]
    assert found[1:] == [house.cases("a.json").select("subject", "metric", "unit", "better", "n", "mean").rows()] * 3
    for length in (len(text) // 3, len(text) - 3):
        with pytest.raises(InputError):
            house.ingest(write("cut.json", text[:length]))


def places(value, path=()):
    members = value if isinstance(value, dict) else range(min(len(value), 1)) if isinstance(value, list) else ()
    for member in members:
        yield (*path, member)
        yield from places(value[member], (*path, member))


@pytest.mark.slow
@pytest.mark.parametrize("sample", NEW + OLD, ids=lambda path: path.name)
def test_a_value_of_another_type_is_unread_or_refused_with_its_place(sample):
    document, refused = json.JSONDecoder().raw_decode(sample.read_text(encoding="utf-8"))[0], 0
    for *parents, last in places(document):
        for wrong in ("word", [[1]], {"a": 1}, True):
            holder = changed = copy.deepcopy(document)
            for parent in parents:
                holder = holder[parent]
            holder[last] = wrong
            source = Source(write("a.json", json.dumps(changed)), "a.json", ReadOptions(), lambda _: None)
            try:
                list(reader_for(source).read(source))
            except InputError as error:
                assert "out of range" not in error.cause, (parents, last, wrong)
                refused += bool(re.search(rf"\b{re.escape(str(last))}\b.* should be ", error.cause))
    assert refused >= 5


def test_the_place_is_a_path_and_a_line(cli):
    rows = [{"name": "a", "real_time": 1}, {"name": "b", "real_time": {"mean": 1}}]
    said = cli.refused("ingest", write("a.json", "running", json.dumps({"benchmarks": rows})))
    assert one_line(said).endswith(
        "line 2: in the JSON that starts here, benchmarks[1].real_time is an object, and should be a number"
    )

import json
import struct
from pathlib import Path

from support import close, write

HEADER = "Benchmark,Device,N,Skipped,Samples,GPU Time (sec),Noise"


def summary(tag, name="", **values):
    return {"tag": f"nv/{tag}", "name": name, "data": [{"name": key, "value": str(values[key])} for key in values]}


def document(path, states):
    listed = [{"axis_values": [{"name": "N", "value": n}], "summaries": each} for n, each in states.items()]
    return write(path, json.dumps({"devices": [], "benchmarks": [{"name": "b", "states": listed}]}))


def sampled(filename, kind="cold", clock="gpu"):
    return [
        summary(f"{kind}/sample_size", "Samples", value=3),
        summary(f"{kind}/time/{clock}/mean", value=3),
        summary(f"{kind}/time/{clock}/stdev/relative", value=0.5),
        summary(f"json/bin:nv/{kind}/sample_times", filename=filename, size=3),
    ]


def floats(path, *values):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(struct.pack(f"<{len(values)}f", *values))


def test_jsonbin_gives_samples_where_they_are_the_states_own(house):
    for path in ("run/out.json-bin/0.bin", "run/out.json-bin/1.bin", "run/out.json-freqs-bin/0.bin", "4.bin"):
        floats(path, 1, 2, 6)
    floats("run/out.json-bin/2.bin", 3, 3)
    floats("run/out.json-bin/3.bin", 1, 2, 9)
    states = {
        "moved": sampled("/build/out.json-bin/0.bin"),
        "on_cpu": sampled("out.json-bin\\1.bin", "cpu_only", "cpu"),
        "short": sampled("out.json-bin/2.bin"),
        "stale": sampled("out.json-bin/3.bin"),
        "outside": sampled("../4.bin"),
        "missing": sampled("out.json-bin/5.bin"),
    }
    document("run/out.json", states)
    assert house.ingest("run")["status"].to_list() == ["read"]
    found = house.sql("SELECT subject, n, mean, median, stddev FROM case_stats ORDER BY subject").rows()
    assert found == [
        (f"b N={name}", 3, 3, *((2, close(7**0.5)) if name in ("moved", "on_cpu") else (None, 1.5)))
        for name in sorted(states)
    ]
    assert "the summary stands for 4 states" in house.sql("SELECT message FROM notices").item()


def test_axes_in_step_commas_cpu_rates_and_long_errors(house):
    rate = summary("cpu_only/bw/item_rate", "Elem/s", value=1000)
    rows = ["a,0,1,No,9,1,0.1,,,,", "b,0,1,No,9,2,0.1,8,100,91373,50", "b,0,2,No,9,2,0.1,16,200,181777,100"]
    errors = ['"good",20,5,4,s,,', '"bad",,,,,true,"no memory', 'on device 0"']
    house.ingest(
        [
            write("zipped.csv", f"{HEADER},M,Keys,Cycles,Elem/s (elem/sec)", *rows),
            write("comma.csv", HEADER, "c,0,(4,8),No,9,1,0.1"),
            document("cpu.json", {1: [*sampled("", "cpu_only", "cpu")[:3], rate]}),
            write("errors.csv", "name,iterations,real_time,cpu_time,time_unit,error_occurred,error_message", *errors),
        ]
    )
    assert house.sql("SELECT DISTINCT subject FROM case_stats WHERE run <> 'cpu' ORDER BY 1")["subject"].to_list() == [
        "a Device=0 N=1",
        "b Device=0 M=16 N=2",
        "b Device=0 M=8 N=1",
        "c Device=0 N=(4,8)",
        "good",
    ]
    assert house.sql("SELECT n, stddev FROM case_stats WHERE run = 'cpu' AND unit = 'item/s'").rows() == [(3, 500)]
    notices = dict(house.sql("SELECT run, message FROM notices").rows())
    assert "'M' moves in step" in notices["zipped"]
    assert notices["errors"].endswith("failed or skipped: bad")

"""The change in a step's time, on synthetic traces whose answers are plain arithmetic, and on real ones. Times are µs."""

import random

import polars as pl
import pytest

from support import ALL_REDUCE, REAL, close, one_line, real_files
from traces import Trace


def training(name, steps, loading, calls):
    """Each step loads a batch, and then runs these (operator, kernel, duration) back to back."""
    trace, now = Trace(), 0
    for step in range(steps):
        begun = now
        trace.annotation("load_batch", now, now := now + loading)
        for index, (operator, kernel, duration) in enumerate(calls):
            launched = begun + loading + 3 * index
            trace.operator(operator, launched, launched + 2)
            trace.work(kernel, now, now := now + duration, launched)
        trace.annotation(f"ProfilerStep#{step}", begun, now - 1)
    return trace.write(f"{name}.json")


def in_micros(frame, *columns):
    return {
        part: tuple(None if value is None else round(value * 1e6, 3) for value in values)
        for part, *values in frame.select("part", *columns).rows()
    }


@pytest.mark.slow
def test_a_change_is_split_into_more_calls_slower_calls_replacements_and_waits(house, cli):
    before = training("a", 2, 2000, [("aten::mm", "void cutlass::gemm<1>(int)", 100), ("fused", "flash", 500)])
    after = training("b", 3, 5000, [*[("aten::mm", "Cijk_Alik", 150)] * 2, ("aten::bmm", "Cijk_Alik", 900)])
    house.ingest(before, after)
    parts = house.timeline_diff("a", "b")
    assert list(in_micros(parts, "base_s", "new_s", "change_s", "more_calls_s", "slower_calls_s").items()) == [
        ("load_batch", (2000, 5000, 3000, None, None)),
        ("aten::bmm", (0, 900, 900, 900, 0)),
        ("aten::mm", (100, 300, 200, 100, 100)),
        ("fused", (500, 0, -500, -500, 0)),
    ]
    changed = parts.filter(part="aten::mm").select("base_calls", "new_calls", "kernels_gone", "kernels_new")
    assert changed.rows() == [(1, 2, ["gemm"], ["Cijk_Alik"])]
    # Two steps of 2,600 and three of 6,200.
    assert house.sql("SELECT sum(base_s) FROM timeline_diff(['a', 'b'], 'b')").item() == close(4760e-6)
    text = one_line(cli("timeline", "diff", "a", "b", "-n", "2").out)
    assert text.startswith("A step went from 2.6 ms to 6.2 ms (+3.6 ms, +138.46%). The largest part is load_batch")
    assert "In place of fused (500 µs), it runs aten::bmm (900 µs)." in text
    assert "2 other parts 600 µs 300 µs -300 µs" in text


def test_parts_add_up_where_streams_overlap_and_work_crosses_steps(house):
    rng = random.Random(2)
    kinds = [("gemm", "kernel"), (ALL_REDUCE, "kernel"), ("ncclSend", "kernel"), ("Memcpy HtoD", "gpu_memcpy")]
    for run, devices in (("a", 1), ("b", 2)):
        trace = Trace()
        for step in range(4):
            trace.annotation(f"ProfilerStep#{step}", 50 * step, 50 * step + 49)
            for launch in range(16):
                (name, category), start = rng.choice(kinds), 200 + 180 * step + rng.randrange(250)
                where = {"category": category, "stream": launch, "device": launch % devices}
                trace.work(name, start, start + rng.randrange(1, 60), 50 * step + 2 * launch, **where)
        house.ingest(trace.write(f"{run}.json"))
    parts = house.timeline_diff("a", "b")
    columns = {"operator": "compute_s", "communication": "exposed_communication_s", "copy": "exposed_copy_s"}
    for run, side in (("a", "base_s"), ("b", "new_s")):
        steps = house.timeline_steps(run).filter(pl.col("flaw").is_null())
        for kind, column in (columns | {"idle": "idle_s"}).items():
            assert parts.filter(kind=kind)[side].sum() == close(steps[column].mean())


def test_hidden_communication_costs_nothing_and_unlike_sides_are_noticed(cli):
    trace = Trace()
    trace.work("ncclHidden", 10, 50, 0, stream=1)
    trace.work("gemm", 11, 100, 2)
    trace.work("ncclExposed", 90, 130, 4, stream=1)
    trace.work("gemm", 10, 20, 6, device=1)
    sides = training("a", 1, 10, [("aten::mm", "gemm", 100)]), trace.write("b.json")
    exposed = {row["part"]: row["new_s"] for row in cli.rows("timeline", "diff", *sides)}
    # Of 1 and 30, each of the two GPUs gets half.
    assert (exposed["ncclHidden"], exposed["ncclExposed"]) == (close(0.5e-6), close(15e-6))
    notices = cli("timeline", "diff", *sides).err
    assert all(each in notices for each in ("has 1 GPU and 'b' has 2", "'b' has no steps", "'b' has no operators"))


@real_files
def test_real_changes_lead_with_their_known_causes(house):
    names = ("base", "slow-loader", "naive-attention", "bert_h100", "bert_mi300")
    for name in names:
        house.ingest(next((REAL / "timeline").rglob(f"{name}.*")), run=name)
    loader = house.timeline_diff("base", "slow-loader")
    assert loader.select("part", "change_s").row(0) == ("load_batch", pytest.approx(0.012, abs=0.0005))
    assert loader["new_s"].sum() == close(house.timeline_steps("slow-loader")["duration_s"].mean())
    attention = house.timeline_diff("base", "naive-attention")["part"]
    assert (attention[0], attention[-1]) == ("aten::bmm", "aten::_cudnn_attention_backward")
    vendors = house.timeline_diff("bert_h100", "bert_mi300").filter(part="aten::addmm")
    assert vendors.select("base_calls", "new_calls").row(0) == (26, 26)

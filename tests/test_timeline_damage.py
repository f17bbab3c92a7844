"""Traces that the profiler did not record whole or right. Times are in µs."""

import pytest

from support import micros, one_line
from traces import Trace


def steady(recorded=lambda launch: True, pause=0):
    """Five steps of ten kernels of 1 ms. After the fifth kernel of each, the host pauses."""
    trace, length = Trace(), 10_000 + pause
    for step in range(5):
        trace.annotation(f"ProfilerStep#{step}", 1e6 + length * step, 1e6 + length * (step + 1))
        for place in range(10):
            at = 1e6 + length * step + 1000 * place + pause * (place >= 5)
            if recorded(10 * step + place):
                trace.work("gemm", at + 5, at + 1000, at + 1)
            else:
                trace.call("cudaLaunchKernel", at + 1, at + 2)
    return trace


def kernels(trace):
    return [event for event in trace.events if event["cat"] == "kernel"]


def damage(house):
    return house.sql("SELECT damage, events, out_of, duration_s FROM timeline_damage").rows()


@pytest.mark.slow
def test_a_kernel_that_was_not_timed_is_left_out(cli, house):
    trace = steady()
    kernels(trace)[23].update(ts=0, dur=0)
    house.ingest(trace.write("t.json"))
    assert damage(house) == [("untimed", 1, None, None)]
    assert micros(house.timeline_summary("t"), "span_s", "compute_s") == [(49_995, 49 * 995)]
    result = cli("timeline", "summary", "t")
    assert result.out.startswith("The program is GPU-bound.")
    assert "could not time 1 of the kernels" in one_line(result.err)


@pytest.mark.slow
def test_a_duration_that_overruns_its_stream_is_cut(cli, house):
    trace = steady()
    kernels(trace)[23]["dur"] = 1_601_000
    house.ingest(trace.write("t.json"))
    assert damage(house) == [("overrun", 1, None, 1.6)]
    summary = house.timeline_summary("t")
    assert (micros(summary, "span_s"), summary["limited_by"].item()) == ([(49_995,)], "compute")
    assert "times include 1.6 s by which 1 launch overran" in one_line(cli("kernels", "top", "./t.json").err)


@pytest.mark.slow
def test_many_dropped_kernels_withhold_the_limit_the_diff_and_the_verdict(cli, house):
    house.ingest(steady().write("clean.json"), steady(lambda launch: launch % 2).write("dropped.json"))
    assert damage(house) == [("dropped", 25, 50, None)]
    assert house.timeline_summary("dropped")["limited_by"].to_list() == [None]
    result = cli("timeline", "summary", "dropped")
    assert one_line(result.out).startswith(
        "The trace is too damaged to say what limits the program. Some launches have no"
    )
    assert "25 of 50 launches have no kernel" in one_line(result.err)
    assert cli("timeline", "diff", "clean", "dropped").out.startswith("The traces are too damaged")
    for sides in (("clean", "dropped"), ("dropped", "clean")):
        assert set(house.compare(*sides)["verdict"]) == {"undecided"}
        assert "25 of 50 launches have no kernel" in one_line(cli("compare", *sides, "--gate", code=3).out)


@pytest.mark.slow
def test_one_dropped_kernel_costs_only_its_step(house):
    house.ingest(steady().write("clean.json"), steady(lambda launch: launch != 23).write("t.json"))
    assert house.timeline_steps("t")["flaw"].to_list() == [None, None, "damaged", None, None]
    assert house.timeline_summary("t")["limited_by"].to_list() == ["compute"]
    assert house.timeline_gaps("t")["cause"][0] == "missing work"
    assert house.gate("clean", "t").passed


def test_what_is_launched_while_a_graph_is_captured_is_not_dropped(house):
    trace = steady()
    trace.call("cudaStreamBeginCapture", 2e6, 2e6 + 1)
    for at in range(10, 400, 10):
        trace.call("cudaLaunchKernel", 2e6 + at, 2e6 + at + 1)
    trace.call("cudaStreamEndCapture", 2e6 + 500, 2e6 + 501)
    trace.call("cudaLaunchKernel", 2e6 + 600, 2e6 + 601)
    house.ingest(trace.write("t.json"))
    assert damage(house) == [("dropped", 1, 51, None)]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "limit"), [("Buffer Flush", None), ("Lazy Function Loading", "host work")])
def test_only_the_profilers_own_overhead_withholds_the_limit(house, name, limit):
    trace = steady(pause=10_000)
    for step in range(5):
        trace.event("overhead", name, 1e6 + 20_000 * step + 5000, 1e6 + 20_000 * step + 15_000, (-1, 0))
    house.ingest(trace.write("t.json"))
    assert house.timeline_summary("t")["limited_by"].to_list() == [limit]
    assert damage(house) == ([] if limit else [("overhead", 5, None, 0.05)])


def test_launches_with_no_gpu_records_are_called_that(cli):
    refusal = one_line(cli.refused("ingest", steady(lambda launch: False).write("t.json")))
    assert "has 50 launches, but no GPU records" in refusal
    assert "ProfilerActivity" not in refusal

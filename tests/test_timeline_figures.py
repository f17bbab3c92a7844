import json

import polars as pl
import pytest

from support import close
from traces import Trace


def drawn(chart):
    """The rows of all of a figure's layers."""
    datasets = chart.to_dict(validate=False)["datasets"].values()
    return pl.DataFrame([row for rows in datasets for row in json.loads(rows)], infer_schema_length=None)


def stepping(path, durations, rank=None):
    """Each step idles for 100 µs, and then computes for the rest."""
    trace, start = Trace(rank), 0
    for step, duration in enumerate(durations):
        trace.annotation(f"ProfilerStep#{step}", start, start + duration - 1)
        trace.work("gemm", start + 100, start + duration, start + 90)
        start += duration
    return trace.write(path)


@pytest.mark.slow
def test_the_timeline_draws_the_median_step_unless_told_another(cli, house):
    stepping("job/0.json", [900, 300, 500], rank=0)
    stepping("job/1.json", [900, 300, 700], rank=1)
    house.ingest("job")
    typical = house.plot("timeline", "job")
    assert typical.title["text"] == "Step 2 on rank 0"
    assert drawn(typical).filter(series="compute").select("start", "time").unique().rows() == [(close(100), "400 µs")]
    assert house.plot("timeline", "job", gpu=1, step_number=0).title["text"] == "Step 0 on rank 1"
    assert "Its steps are 0, 1, 2." in cli.refused("plot", "timeline", "job", "--step-number", 7, "-o", "a.json")
    assert "It has rank 0, rank 1." in cli.refused("plot", "timeline", "job", "--rank", 2, "-o", "a.json")
    assert "no --step-number" in cli.refused("plot", "timeline-steps", "job", "--step-number", 0, "-o", "a.json")


def test_slivers_merge_into_bars_as_long_as_they_are_together(house):
    trace = Trace()
    for launch in range(4000):
        trace.work("tiny", 2 * launch, 2 * launch + 1)
    trace.work("long", 8000, 16000, stream=9)
    house.ingest(trace.write("tiny.json"))
    bars = drawn(house.plot("timeline", "tiny")).filter(series="compute").drop_nulls("end")
    # The first half of the figure has 100 cells of 80 µs, and 4,000 kernels of 1 µs. The axis is in ms.
    merged = bars.filter(pl.col("name") != "long")
    assert merged.height == 100
    assert (merged["end"] - merged["start"]).sum() == pytest.approx(4, rel=1e-4)
    assert bars["lane"].n_unique() == 2


def test_nested_ranges_get_a_lane_each_and_a_host_that_is_ahead_starts_before_zero(house):
    trace = Trace()
    for step, start in enumerate((0, 600)):
        trace.annotation(f"ProfilerStep#{step}", start, start + 600)
        trace.annotation("forward", start, start + 300)
        trace.annotation("backward", start + 300, start + 600)
        trace.work("gemm", 1000 * step + 20, 1000 * step + 1000, start + 10)
    house.ingest(trace.write("ahead.json"))
    ranges = drawn(house.plot("timeline", "ahead", step_number=1)).filter(series="annotation").drop_nulls("end")
    assert ranges.select("lane", "name", "start").unique(maintain_order=True).rows() == [
        ("host annotations", "ProfilerStep#1", close(-0.4)),
        (" ", "forward", close(-0.4)),
        (" ", "backward", close(-0.1)),
    ]


def test_a_spike_among_many_steps_is_kept(house):
    house.ingest(stepping("long.json", [9000 if step == 301 else 1000 for step in range(400)]))
    bars = drawn(house.plot("timeline-steps", "long"))
    assert bars["step"].n_unique() == 200
    assert bars.filter(step=301).select("series", "start", "end").rows() == [
        ("compute", 0, close(8.9)),
        ("idle", close(8.9), close(9)),
    ]


def test_the_waterfall_leads_from_one_step_time_to_the_other(house):
    for run, times in {"base": [100] * 20, "new": [400, 50, *[101] * 18]}.items():
        trace = Trace()
        for number in range(len(times)):
            trace.work(f"kernel_{number}", sum(times[:number]), sum(times[: number + 1]))
        house.ingest(trace.write(f"{run}.json"))
    bars = drawn(house.plot("timeline-diff", "base", "new")).drop_nulls("change")
    assert bars.select("name", "start", "end").rows() == [
        ("kernel_0", close(2), close(2.3)),
        ("kernel_1", close(2.3), close(2.25)),
        ("18 other parts", close(2.25), close(2.268)),
    ]


@pytest.mark.slow
def test_the_report_names_the_late_rank_and_draws_the_diff(samples):
    page = samples.report("train-after", base="train-before")
    for text in ("wait for rank 1", "A step went from 16.85 ms", "What changed in a step", "load_batch"):
        assert text in page

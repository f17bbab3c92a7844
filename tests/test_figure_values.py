"""What figures draw, read from their data and specifications."""

import json
import math
import re
from datetime import datetime, timedelta
from itertools import pairwise

import polars as pl
import pytest
import vl_convert

import warphouse
from support import SAMPLES, panels, write
from warphouse.errors import UsageError
from warphouse.figures.scales import labels

PAIR = ["before", "after"]


def layers(spec, **inherited):
    """Each mark of a specification from bottom to top, with its encoding and rows."""
    inherited |= {key: spec[key] for key in ("data", "datasets") if key in spec}
    if "mark" in spec:
        rows = json.loads(inherited["datasets"][inherited["data"]["name"]])
        yield spec | {"kind": spec["mark"]["type"], "rows": rows}
    for key in ("layer", "concat"):
        for part in spec.get(key, ()):
            yield from layers(part, **inherited)


def drawn(house, figure, *runs, **options):
    return house.plot(figure, *runs, **options).to_dict(validate=False)


def rows_of(spec, kind):
    return [row for layer in layers(spec) if layer["kind"] == kind for row in layer["rows"]]


def notes(spec):
    return " ".join(spec["title"]["subtitle"])


def table(name, **samples):
    lines = (f"{subject},time,{value},ms" for subject, values in samples.items() for value in values)
    return write(name, "subject,metric,value,unit", *lines)


def runs_file(name, **times):
    """A file that holds a run for each keyword."""
    return write(name, "run,subject,metric,value,unit", *(f"{run},sort,time,{time},ms" for run, time in times.items()))


def test_each_file_is_one_side_of_a_comparison(house):
    base, new = runs_file("base.csv", a=10, b=10, c=10), runs_file("new.csv", d=20, e=20)
    (point,) = rows_of(drawn(house, "compare", base, new), "point")
    assert point["ratio"] == 20 / 10


@pytest.mark.parametrize(("figure", "others"), [("shader-totals", ["after"]), ("kernel-time", [])])
def test_a_figure_of_single_runs_refuses_a_file_of_several(samples, figure, others):
    with pytest.raises(UsageError, match="holds the runs a, b"):
        samples.plot(figure, runs_file("two.csv", a=1, b=2), *others)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("figure", "runs", "options"),
    [
        *((name, PAIR, {}) for name in ("compare", "cases", "fft-time", "fft-speedup", "fft-histogram")),
        *((name, PAIR, {}) for name in ("shader-totals", "shader-changes", "shader-apps", "kernel-stalls")),
        *((name, ["after"], {}) for name in ("scaling", "kernel-time", "kernel-metric")),
        ("fft-throughput", PAIR, {"x": "placeness"}),
        ("variant-ratios", ["after"], {"by": "name", "metric": "real_time"}),
        ("telemetry", ["traces"], {}),
        ("history", [], {}),
    ],
)
def test_the_top_layer_of_each_panel_says_what_it_is(samples_file, figure, runs, options):
    spec = drawn(warphouse.connect(samples_file), figure, *runs, **options)
    for panel in panels(spec):
        assert panel["width"] > 0
        assert panel["title"]["text"]
        marks = list(layers(panel, **{key: spec[key] for key in ("data", "datasets") if key in spec}))
        top = marks[-1]
        assert top["kind"] == "point" or all(mark["kind"] != "point" for mark in marks)
        fields = {*top["rows"][0], *(step.get("as") for step in top.get("transform", ()))}
        assert len(tips := top["encoding"]["tooltip"]) > 1
        assert all(tip["field"] in fields and tip["title"] != tip["field"] for tip in tips)


def test_a_comparison_marks_what_lies_beyond_its_axis(house):
    base = table("base.csv", born=[0, 0], gone=[3, 3], idle=[0, 0], wild=[10, 10], steady=[10, 10])
    new = table("new.csv", born=[5, 5], gone=[0, 0], idle=[0, 0], wild=[8, 18], steady=[11, 11])
    spec = drawn(house, "compare", base, new)
    points = list(layers(spec))[-1]
    least, most = spec["encoding"]["x"]["scale"]["domain"]
    rows = {row["name"].split()[0]: row for row in points["rows"]}
    places = {"born": most, "gone": least, "idle": 1, "wild": math.sqrt(8 * 18) / 10, "steady": 11 / 10}
    assert {name: row["at"] for name, row in rows.items()} == pytest.approx(places)
    assert rows["born"]["cut_high"] == "0 s → 5 ms, off the scale"
    assert rows["gone"]["cut_low"] == "3 ms → 0 s, off the scale"
    # With one degree of freedom, t is tan(0.45π). The standard error of two logarithms is half their distance.
    high = 1.2 * math.exp(math.tan(0.45 * math.pi) * math.log(18 / 8) / 2)
    assert rows["wild"]["high"] == pytest.approx(most)
    assert float(re.sub("[,%]", "", rows["wild"]["cut_high"])) == pytest.approx((high - 1) * 100, rel=0.01)
    assert rows["steady"]["cut_high"] is None
    assert "An arrow marks" in notes(spec)
    assert "stands at the edge" in notes(spec)


def history_of(house, values):
    return drawn(house, "history", runs_file("runs.csv", **{f"r{at:03}": value for at, value in enumerate(values)}))


def test_a_run_beyond_the_axis_of_a_history_is_labelled(house):
    spec = history_of(house, [30, 31, 30.5] * 4 + [49.6] + [30, 31, 30.5] * 4)
    (label,) = rows_of(spec, "text")
    assert (label["at"], label["text"]) == (13, "49.6 ms")
    assert label["shown"] == pytest.approx(panels(spec)[0]["encoding"]["y"]["scale"]["domain"][1])
    assert "beyond the axis" in notes(spec)


def test_levels_reach_over_all_runs(house):
    # The first change, of 1%, is within the margin, and so is no step.
    levels = next(layers(history_of(house, [100] * 10 + [101] * 10 + [200] * 10)))["rows"]
    assert [(row["at"], row["until"], row["shown"]) for row in levels] == [(1, 11, 100), (11, 21, 101), (21, 30, 200)]


@pytest.mark.slow
def test_steps_are_labelled_where_there_is_room(house):
    spec = history_of(house, [10] * 40 + [20] * 10 + [24] * 20 + [12.5] * 30)
    shown = {}
    for width in (280, 640):
        panels(spec)[0]["width"] = width
        found = re.findall(r"translate\(([\d.]+),[^>]*>([-+][\d.]+%)<", vl_convert.vegalite_to_svg(spec))
        shown[width] = {text for _, text in found}
        # The widest label, +100.0%, takes 44 pixels.
        assert all(right - left > 44 for left, right in pairwise(sorted(float(x) for x, _ in found)))
    assert shown == {280: {"+100.0%", "-47.9%"}, 640: {"+100.0%", "+20.0%", "-47.9%"}}


def test_thinned_telemetry_keeps_its_peak_and_trough(house):
    watts = {1234: 690, 2345: 40}
    moments = (datetime(2026, 1, 1) + timedelta(seconds=second) for second in range(3000))
    lines = (f"{moment:%Y/%m/%d %H:%M:%S}.000, 0, {watts.get(at, 300)} W" for at, moment in enumerate(moments))
    spec = drawn(house, "telemetry", write("log.csv", "timestamp, index, power.draw [W]", *lines))
    assert len(rows_of(spec, "line")) <= 300
    for kind in ("line", "point"):
        assert {round(row["time"] * 60): row["value"] for row in rows_of(spec, kind) if row["value"] != 300} == watts


def test_a_shader_s_bar_lies_between_the_edges_that_it_names(house):
    header = (
        "Database,Pipeline type,Pipeline hash,PSO wall duration (ns),PSO duration (ns),Executable name,Instructions"
    )
    base, new = (
        write(name, header, *(f"app.foz,GRAPHICS,{at:016x},1,1,Vertex Shader,{n}" for at, n in enumerate(counts)))
        for name, counts in {"base.csv": [100] * 3, "new.csv": [97, 103, 300]}.items()
    )
    (bars,) = layers(drawn(house, "shader-changes", base, new))
    # The edges 0, 1, 2, 5, 10, 20, 50 and 100 lie at 0 to 7.
    places = {"−2% to −5%": -2.5, "+2% to +5%": 2.5, "beyond +100%": 7.5}
    assert {row["range"]: (row["low"] + row["high"]) / 2 for row in bars["rows"]} == pytest.approx(places)


def test_one_huge_change_in_a_shader_total_is_cut_and_marked(house):
    header = "Database,Pipeline type,Pipeline hash,PSO wall duration (ns),PSO duration (ns),Executable name"
    base, new = (
        write(
            name,
            f"{header},Instructions,Code size,VOPD",
            f"app.foz,GRAPHICS,00000000000000aa,1,1,Vertex Shader,{cells}",
        )
        for name, cells in {"base.csv": "100,100,1", "new.csv": "110,150,700"}.items()
    )
    spec = drawn(house, "shader-totals", base, new)
    bars = {row["stat"]: (round(row["percent"]), row["is_cut"]) for row in rows_of(spec, "bar")}
    assert bars == {"Instructions": (10, False), "Code size": (50, False), "VOPD": (55, True)}
    assert "cut off" in notes(spec)


@pytest.mark.slow
def test_the_compare_figure_of_a_path_learns_drift_as_compare_does(house):
    house.ingest(SAMPLES / "nightly.csv")
    new = write("pr.csv", "subject,metric,value,unit", "train_step,time,300,ms", "decode,time,31,ms")
    verdicts = {row["series"] for row in rows_of(drawn(house, "compare", "nightly-24", new), "point")}
    assert verdicts == set(house.compare("nightly-24", new)["verdict"]) == {"worse", "same"}


def test_a_range_that_reaches_below_zero_keeps_its_true_end(house):
    spec = drawn(house, "cases", table("t.csv", wild=[1, 1, 1, 9]))
    # The mean is 3, and the deviation √((3 × 2² + 6²) / 3) = 4.
    (row,) = rows_of(spec, "rule")
    assert [row["low"], row["start"], row["high"]] == pytest.approx([-1, 0, 7])
    assert "below zero" in notes(spec)


def test_short_labels_keep_whole_the_numbers_that_tell_names_apart():
    sizes = [("1792", "14336"), ("1792", "4096"), ("17920", "4096")]
    names = [f"matrix_vector_product_quantised m={m} k={k} with a fused bias and activation" for m, k in sizes]
    short = labels(pl.Series(names), 30)
    assert [tuple(re.findall(r"\d+", label)) for label in short] == sizes
    assert max(map(len, short)) <= 30

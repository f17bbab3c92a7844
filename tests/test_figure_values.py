"""What figures draw, read from their data and specifications."""

import json

import pytest

from support import write
from warphouse.errors import UsageError


def layers(spec, **inherited):
    """Each mark of a specification from bottom to top, with its encoding and rows."""
    inherited |= {key: spec[key] for key in ("data", "datasets") if key in spec}
    if "mark" in spec:
        rows = json.loads(inherited["datasets"][inherited["data"]["name"]])
        yield spec | {"kind": spec["mark"]["type"], "rows": rows}
    for key in ("layer", "concat", "vconcat", "hconcat"):
        for part in spec.get(key, ()):
            yield from layers(part, **inherited)


def drawn(house, figure, *runs, **options):
    return house.plot(figure, *runs, **options).to_dict(validate=False)


def rows_of(spec, kind):
    return [row for layer in layers(spec) if layer["kind"] == kind for row in layer["rows"]]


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

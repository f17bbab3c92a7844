"""The manual's recipe for many ranks, against `timeline summary`."""

import importlib.util
import re
import shutil
import sys

import pytest

from support import ROOT, close, needs
from traces import Trace


@pytest.mark.slow
def test_spark_gives_the_table_of_ranks(house, monkeypatch):
    needs(shutil.which("java") and importlib.util.find_spec("pyspark"), "Spark is not installed")
    from pyspark.sql import SparkSession

    for rank, arrivals in enumerate(((100, 420, 100), (400, 300, 350), (150, 150, 150))):
        trace = Trace(rank)
        for start, arrival in zip((0, 1000, 2000), arrivals, strict=True):
            trace.work("gemm", start, start + arrival)
            trace.work("ncclDevKernel_AllReduce_Sum_f32_RING_LL", start + arrival, start + 450)
            trace.work("Memcpy DtoH", start + 440, start + 470, category="gpu_memcpy", stream=8)
        trace.write(f"job/rank-{rank}.json")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    page = (ROOT / "docs" / "team.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"^```pyspark ranks\n(.*?)^```", page, re.M | re.S)
    settings = {"spark.ui.enabled": False, "spark.sql.shuffle.partitions": 1}
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate():
        exec(code, recipe := {})
        columns, theirs = recipe["ranks"].columns, [tuple(row) for row in recipe["ranks"].collect()]
    house.ingest("job")
    ours = house.timeline_summary("job").sort("rank")
    assert ours["came_last"].to_list() == [1, 2, 0]
    assert theirs == [tuple(map(close, row)) for row in ours.select(columns).rows()]

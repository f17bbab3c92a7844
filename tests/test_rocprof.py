"""rocprof's tables as its converters, older versions and interrupted runs leave them."""

from pathlib import Path

import pytest

import warphouse
from support import close, write

STATS = "Name,Calls,TotalDurationNs,AverageNs,Percentage"
TRACE = "Index,KernelName,gpu-id,BeginNs,EndNs"


def test_each_layout_gives_its_launches_and_only_its_counters(house):
    write("empty/kernel_stats.csv", STATS)
    write("empty/kernel_trace.csv", TRACE, "0,scan,0,100,700")
    Path("stopped.csv").write_text(f"{TRACE}\n0,scan,0,100,900\nMemory access fault by GPU node-2\n1,scan,0,1000")
    house.ingest(
        write(
            "converted.csv",
            "Guid,Agent_Id,Graph_Exec_Id,Graph_Node_Id,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp,Duration",
            "0000c0de-0001,Agent 2,5,6,1,scan,4000,4500,500",
        ),
        write(
            "joined.csv",
            "Dispatch_ID,Kernel_Name,GPU_ID,obj,TCC_HIT_0,wave_size_2,obj_2,Start_Timestamp,End_Timestamp",
            "0,scan,1,0x10,12,64,0x20,100,400",
        ),
        write("summary.csv", STATS, "void gemm<8, 4>(int, int) const,4,900,225,90", "scan(int),1,100,100,10"),
        write("unquoted.csv", TRACE, "0,pair<int, int>(int) [clone .kd],0,100,300"),
        "empty",
        "stopped.csv",
    )
    times = house.sql("SELECT run, sum(launches), sum(total_s) FROM kernel_times GROUP BY 1").rows()
    expected = {"converted": (1, 500), "joined": (1, 300), "summary": (5, 1000), "unquoted": (1, 200)}
    expected |= {"empty": (1, 600), "stopped": (1, 800)}
    assert {run: (n, s) for run, n, s in times} == {run: (n, close(ns / 1e9)) for run, (n, ns) in expected.items()}
    counters = "SELECT run, metric FROM kernel_metrics WHERE metric <> 'Duration' OR unit <> 's'"
    assert house.sql(counters).rows() == [("joined", "TCC_HIT_0")]
    said = house.sql("SELECT run, line, message FROM notices ORDER BY ALL").rows()
    assert [(run, line) for run, line, _ in said] == [("empty", None), ("stopped", 3), ("stopped", 4)]
    assert "no rows" in said[0][2]


def test_a_number_too_many_is_not_taken_into_the_name(house):
    with pytest.raises(warphouse.InputError, match="line 2: the row has more cells"):
        house.ingest(write("stats.csv", STATS, "gemm<8, 4>(int),4,900,225,90,5"))


def test_averaged_timestamps_give_a_duration(house):
    header = "Dispatch_ID,GPU_ID,Kernel_Name,SQ_WAVES,Start_Timestamp,End_Timestamp"
    house.ingest(
        write("pmc_perf.csv", header, "0,0,a,16.0,1000.5,3000.5", "1,0,b,4,9007199254740993.25,9007199254741000.75")
    )
    assert house.sql("SELECT duration_s FROM kernel_launches ORDER BY kernel")["duration_s"].to_list() == [
        close(2e-6),
        close(7e-9),
    ]

"""Timelines from Nsight Systems and rocprof: synthetic databases with the documented columns, and CSV traces."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import duckdb
import pytest

import warphouse
from support import REAL, close, one_line, real_files, write

WORK = "start, end, deviceId, streamId, correlationId, globalPid"
ACTIVITIES = """SELECT device, stream, kind, name, round(duration_s * 1e9), bytes, operator, annotation
                FROM gpu_activities ORDER BY start_s, device"""
TRACE = "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Bytes (MB),Device,Strm,Name"


def database(path, tables):
    """`tables` maps `name(columns)` to rows."""
    Path(path).parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as made, made:
        made.execute("PRAGMA synchronous = OFF")
        for table, rows in tables.items():
            made.execute(f"CREATE TABLE {table}")
            for row in rows:
                made.execute(f"INSERT INTO {table.partition('(')[0]} VALUES ({', '.join('?' * len(row))})", row)
    return Path(path)


def global_id(process, thread=0):
    return 1 << 48 | process << 24 | thread


def nsys(path="report.sqlite", more=()):
    """One kernel of 100 ns, in a database with little else."""
    strings = {"StringIds(id, value)": [(1, "gemm(float*)"), (2, "cudaLaunchKernel_v7000"), (3, "forward")]}
    kernels = {f"CUPTI_ACTIVITY_KIND_KERNEL({WORK}, demangledName)": [(100, 200, 0, 7, 1, global_id(10), 1)]}
    return database(path, strings | kernels | dict(more))


def test_an_nsys_database_keeps_its_processes_apart(house):
    """Both processes call their GPU 0 and their launch 1."""
    first, second = global_id(10, 11), global_id(20, 21)
    operator = "aten::mm, seq = 4, op_id = 9, sizes = [[2, 3], []], input_op_ids = [(0,0)]"
    tables = {
        "StringIds(id, value)": [(1, "gemm(float*)"), (2, "cudaLaunchKernel_v7000"), (3, "forward")],
        f"CUPTI_ACTIVITY_KIND_KERNEL({WORK}, demangledName, gridX, gridY, gridZ, registersPerThread)": [
            (100, 200, 0, 7, 1, global_id(10), 1, 8, 2, 1, 40),
            (100, 400, 0, 7, 1, global_id(20), 1, 8, 2, 1, 40),
        ],
        f"CUPTI_ACTIVITY_KIND_MEMCPY({WORK}, bytes, copyKind)": [(200, 250, 0, 8, 2, global_id(10), 64, 2)],
        f"CUPTI_ACTIVITY_KIND_MEMSET({WORK}, bytes)": [(250, 260, 0, 7, 3, global_id(10), 4)],
        f"CUPTI_ACTIVITY_KIND_GRAPH_TRACE({WORK})": [(300, 900, 0, 7, 4, global_id(10))],
        "CUPTI_ACTIVITY_KIND_RUNTIME(start, end, globalTid, correlationId, nameId)": [
            (20, 30, first, 1, 2),
            (20, 30, second, 1, 2),
        ],
        "NVTX_EVENTS(start, end, eventType, text, textId, globalTid)": [
            (0, 90, 59, None, 3, first),
            (10, 40, 59, operator, None, first),
            (10, 40, 59, b"ncclSend\xff", None, second),
            (15, None, 34, "a mark", None, second),
        ],
        "TARGET_INFO_GPU(id, name)": [(2, "Synthetic A"), (3, "Synthetic B"), (4, "Unused")],
        "TARGET_INFO_CUDA_DEVICE(gpuId, cudaId, pid)": [(2, 0, 10), (3, 0, 20)],
        "MPI_RANKS(globalTid, rank)": [(first, 4), (second, 5)],
        "TARGET_INFO_SESSION_START_TIME(utcEpochNs)": [(86_400 * 10**9,)],
    }
    with closing(sqlite3.connect(database("report.sqlite", tables))) as made, made:
        made.execute("UPDATE NVTX_EVENTS SET text = CAST(text AS TEXT)")
    house.ingest("report.sqlite")
    assert house.sql(ACTIVITIES).rows() == [
        (2, 7, "compute", "gemm(float*)", 100, None, "aten::mm", "forward"),
        (3, 7, "compute", "gemm(float*)", 300, None, None, "ncclSend\ufffd"),
        (2, 8, "copy", "Memcpy DtoH", 50, 64, None, None),
        (2, 7, "memset", "Memset", 10, 4, None, None),
        (2, 7, "compute", "CUDA graph", 600, None, None, None),
    ]
    assert house.sql("SELECT name, shapes FROM host_ranges WHERE process = 10 ORDER BY start_s").rows() == [
        ("forward", None),
        ("aten::mm", "[[2,3],[]]"),
        ("cudaLaunchKernel", None),
    ]
    assert house.sql("SELECT rank, model FROM timeline_devices ORDER BY 1").rows() == [
        (4, "Synthetic A"),
        (5, "Synthetic B"),
    ]
    described = house.sql("SELECT measured_at, labels['gpu'] FROM runs").row(0)
    assert described == (datetime(1970, 1, 2), "Synthetic A, Synthetic B")
    assert house.sql("SELECT DISTINCT grid FROM kernel_launches").item() == "(8, 2, 1)"
    assert house.sql("SELECT sum(total_s) FROM kernel_times").item() == close(400e-9)
    assert "--cuda-graph-trace=node" in house.sql("SELECT string_agg(message) FROM notices").item()


def test_an_nsys_database_tells_pinning_its_own_overhead_and_the_world_size(house):
    copies = [(300, 400, 0, 7, 2, global_id(10), 64, 1, 0, 2), (400, 450, 0, 7, 3, global_id(10), 64, 2, 2, 1)]
    more = {
        f"CUPTI_ACTIVITY_KIND_MEMCPY({WORK}, bytes, copyKind, srcKind, dstKind)": copies,
        "PROFILER_OVERHEAD(start, end, globalTid, nameId)": [(210, 290, global_id(10, 11), 3)],
        "TARGET_INFO_SYSTEM_ENV(name, value)": [("DeviceEnvironment", "LOCAL_WORLD_SIZE=8;RANK=3;WORLD_SIZE=16")],
    }
    house.ingest(nsys(more=more))
    found = house.sql("SELECT direction, host_memory, bytes_per_s FROM timeline_copies ORDER BY 1").rows()
    assert found == [("DtoH", "pinned", close(64 / 50e-9)), ("HtoD", "pageable", close(64 / 100e-9))]
    assert house.sql("SELECT damage, duration_s FROM timeline_damage").rows() == [("overhead", close(80e-9))]
    assert house.sql("SELECT rank, world_size FROM timeline_devices").rows() == [(3, 16)]


def test_a_rocpd_database_gives_kernels_copies_and_markers(cli, house):
    kernels = "name, pid, agent_type_index, stream_id, start, end, grid_x, workgroup_x, vgpr_count, stack_id"
    agents = "src_agent_type, src_agent_type_index, dst_agent_type, dst_agent_type_index"
    start = 2**60
    tables = {
        "rocpd_info_agent(type, type_index, product_name)": [("GPU", 1, "Synthetic GPU"), ("CPU", 1, "A CPU")],
        "rocpd_info_process(pid, environment)": [(10, json.dumps({"LOCAL_RANK": "1", "RANK": "9"}))],
        f"kernels_0a1b({kernels})": [("axpy.kd", 10, 1, 2, start + 100, start + 201, 4096, 256, 24, 5)],
        f"memory_copies(name, pid, start, end, size, stream_id, {agents}, stack_id)": [
            ("MEMORY_COPY_HOST_TO_DEVICE", 10, start + 50, start + 90, 64, 3, "CPU", 0, "GPU", 1, 0),
            ("MEMORY_COPY_DEVICE_TO_HOST", 10, start + 210, start + 230, 8, 3, "GPU", 1, "CPU", 0, 0),
        ],
        "regions(category, name, pid, tid, start, end, stack_id, extdata)": [
            ("HIP_RUNTIME_API_EXT", "hipLaunchKernel", 10, 11, start + 20, start + 30, 5, "{}"),
            ("MARKER_CORE_RANGE_API", "roctxThreadRangeA", 10, 11, start, start + 40, 4, '{"message": "forward"}'),
            ("MARKER_CORE_API", "roctxMarkA", 10, 11, start + 20, start + 20, 6, '{"message": "a mark"}'),
        ],
    }
    with closing(sqlite3.connect(database("1_results.db", tables))) as made:
        made.execute("CREATE VIEW kernels AS SELECT * FROM kernels_0a1b")
    house.ingest("1_results.db", run="r")
    assert house.sql(ACTIVITIES).rows() == [
        (1, 3, "copy", "Memcpy HtoD", 40, 64, None, None),
        (1, 2, "compute", "axpy", 101, None, None, "forward"),
        (1, 3, "copy", "Memcpy DtoH", 20, 8, None, None),
    ]
    assert house.sql("SELECT rank, model, idle_s FROM timeline_devices").rows() == [(9, "Synthetic GPU", close(19e-9))]
    (row,) = cli.rows("kernels", "top", "r")
    assert (row["kernel"], row["total_s"], row["registers"]) == ("axpy", close(101e-9), 24)


def test_a_rocpd_database_of_the_newer_schema_keeps_its_resources(house):
    columns = "name, agent_type_index, start, end, arch_vgpr_count, accum_vgpr_count, sgpr_count, lds_block_size"
    tables = {"rocpd_info_agent(type)": [], f"kernels({columns})": [("k", 0, 5, 9, 32, 4, 16, 512.0)]}
    house.ingest(database("a.db", tables))
    found = dict(house.kernels_stats("a").select("metric", "mean").rows())
    assert (found["VGPRs"], found["LDS Per Workgroup"]) == (32, 512)
    assert house.sql("SELECT message FROM notices").item().endswith("known to give Scratch Per Work-Item")


@pytest.mark.parametrize("state", ["closed", "open", "gzipped"])
def test_reading_a_database_changes_nothing(house, state):
    environment = {"TARGET_INFO_SYSTEM_ENV(name, value)": [("DeviceEnvironment", "LOCAL_RANK=1;RANK=3;A=b")]}
    path = nsys("in/what? #1%20.sqlite", environment)
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET end = 300")
        if state != "open":
            writer.close()
        if state == "gzipped":
            path.write_bytes(gzip.compress(path.read_bytes()))
        before = {file: file.read_bytes() for file in path.parent.iterdir()}
        house.ingest(path, run="r")
        assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
    assert house.sql("SELECT rank, span_s FROM timeline_devices").rows() == [(3, close(200e-9))]


def test_what_cannot_be_read_is_refused_by_cause(cli, house):
    whole = nsys().read_bytes()
    Path("cut.sqlite").write_bytes(whole[:-4096])
    Path("short.sqlite").write_bytes(whole[:-10])
    Path("my report.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report\0")
    timeless = {"CUPTI_ACTIVITY_KIND_MEMCPY(start, deviceId)": [(1, 0)]}
    for path, cause in {
        "cut.sqlite": "cut off or damaged",
        "short.sqlite": "cut off or damaged",
        "my report.nsys-rep": "nsys export --type sqlite 'my report.nsys-rep'",
        database("other.db", {"orders(id)": []}): "neither Nsight Systems' nor rocprofv3's. Its tables are orders",
        database("cpu.sqlite", {"StringIds(id, value)": []}): "no GPU work",
        database("cpu.db", {"rocpd_info_agent(type)": []}): "no GPU work",
        nsys("part.sqlite", {f"CUPTI_ACTIVITY_KIND_MEMSET({WORK})": [(1, 2.5, 0, 0, 0, 0)]}): "end is 2.5",
        nsys("gpu.sqlite", {"TARGET_INFO_GPU(id, name)": [("one", "A")]}): "TARGET_INFO_GPU, id is 'one'",
        nsys("odd.sqlite", timeless): "lacks the column 'end'",
        nsys(
            "word.sqlite", {f"CUPTI_ACTIVITY_KIND_MEMSET({WORK})": [("soon", 2, 0, 0, 0, 0)]}
        ): "in row 1 of the table CUPTI_ACTIVITY_KIND_MEMSET, start is 'soon'",
    }.items():
        assert cause in one_line(cli.refused("ingest", path))


def test_a_database_beside_its_csv_counts_once(cli, house):
    nsys("run/report.sqlite")
    write("run/trace.csv", TRACE, "100,100,1,8,1,1,32,1,1,,GPU (0),7,gemm(float*)")
    assert [row["launches"] for row in cli.rows("kernels", "top", "run")] == [1]
    assert {row["path"] for row in cli.rows("timeline", "summary", "run")} == {"run/report.sqlite"}


def nsys_trace():
    return write(
        "trace.csv",
        TRACE,
        "0,300,1,,,,,,,2.000,Synthetic GPU (1),8,[CUDA memcpy Host-to-Device]",
        "100,400,2,8,1,1,32,1,1,,Synthetic GPU (1),7,gemm",
        "600,50,3,,,,,,,0.000,Synthetic GPU (1),7,[CUDA memset]",
    )


def test_csv_traces_keep_their_streams_and_copies(house):
    house.ingest(nsys_trace())
    write("roc/1_kernel_trace.csv", "Agent_Id,Queue_Id,Kernel_Name,Start_Timestamp,End_Timestamp", "Agent 2,4,k.kd,5,9")
    copies = "Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Start_Timestamp,End_Timestamp"
    write("roc/1_memory_copy_trace.csv", copies, "MEMORY_COPY,MEMORY_COPY_HOST_TO_DEVICE,3,Agent 0,Agent 2,1,4")
    house.ingest("roc")
    assert {row[:6] for row in house.sql(ACTIVITIES).rows()} == {
        (1, 8, "copy", "Memcpy HtoD", 300, 2_000_000),
        (1, 7, "compute", "gemm", 400, None),
        (1, 7, "memset", "Memset", 50, None),
        (2, 4, "compute", "k", 4, None),
        (2, 3, "copy", "Memcpy HtoD", 3, None),
    }
    split = house.timeline_summary("trace").select("model", "compute_s", "exposed_copy_s", "idle_s").row(0)
    assert split == ("Synthetic GPU", close(450e-9), close(100e-9), close(100e-9))
    assert house.sql("SELECT count(*) FROM case_stats WHERE subject = 'step'").item() == 0


@pytest.mark.slow
def test_a_csv_trace_from_format_1_is_still_the_same_file(house):
    house.ingest(nsys_trace())
    old = warphouse.connect("old.duckdb")
    old.ingest("trace.csv")
    with duckdb.connect("old.duckdb") as file:
        file.execute("UPDATE _files SET options = NULL, more_families = NULL")
        for table in ("_timeline_files", "_timeline_gpus", "_gpu_activities"):
            file.execute(f"DELETE FROM {table}")
    assert old.ingest("trace.csv")["status"].to_list() == ["unchanged"]
    house.merge("old.duckdb")
    assert house.sql("SELECT count(*) FROM runs").item() == 1


@real_files
def test_a_real_database_feeds_the_kernel_views(house):
    house.ingest(REAL / "timeline" / "public" / "two_gpus_after.sqlite.gz")
    # The sums of both GPUs in expected/devices.tsv.
    totals = house.sql("SELECT sum(launches), sum(total_s) FROM kernel_times").row(0)
    assert totals == (1793 + 1794, close(0.237473368 + 0.251362038))

"""An export as a team's store, in a directory and in a bucket of a real S3 server."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

import s3
import warphouse
from support import PROGRAM, ROOT, SAMPLES, contents, write
from warphouse.errors import UsageError
from warphouse.store.exports.bucket import Bucket
from warphouse.store.exports.places import Directory

pytestmark = pytest.mark.slow


@pytest.fixture(params=["directory", "bucket"])
def store(request):
    return "lake" if request.param == "directory" else request.getfixturevalue("bucket")


def nightly(house, runs, name="r", **options):
    rows = (f"{name}{run},2026-01-01T00:{run:02}:00,k{case},time,{run + case},s" for run in runs for case in range(3))
    house.ingest(write(f"{name}.csv", "run,measured_at,subject,metric,value,unit", *rows), **options)
    return house


def single(value):
    return write("t.csv", "subject,metric,value", f"k,time,{value}")


def merged(store, **options):
    Path("merged.duckdb").unlink(missing_ok=True)
    (house := warphouse.connect("merged.duckdb")).merge(store, **options)
    return house


def test_export_and_merge_give_back_every_view(samples, store):
    formats = sorted((ROOT / "warehouse" / "formats").iterdir())
    samples.ingest([path for path in formats if path.stem == "table"], key=["kernel", "size"], run="tables")
    samples.ingest(
        [path for path in formats if path.stem not in ("README", "table", "asv")],
        labels={"commit": "c0ffee", "note": "a/b =é'"},
    )
    samples.ingest([path for path in formats if path.stem == "asv"])
    samples.ingest(SAMPLES / "after" / "gbench.json", repeats="before")
    samples.ingest(shutil.copy(SAMPLES / "power" / "mfu_aggregated_per_config_A100.csv", "gpu.csv"), hardware="X1")
    samples.hardware("A100", note="edited")
    samples.export(store)
    assert contents(merged(store).path) == contents(samples.path)


def test_merge_takes_the_latest_runs_with_a_label(house, store, cli):
    nightly(house, range(0, 10, 2), "main", labels={"branch": "main"})
    nightly(house, range(1, 11, 2), "topic", labels={"branch": "topic"})
    house.ingest(write("again.csv", "subject,metric,value,unit", "k0,time,8,s"), repeats="main8")
    house.label("main0", {"commit": "old"})
    house.ingest(single(2), run="rerun", labels={"branch": "main", "commit": "old"})
    house.export(store)
    for source in (store, house.path):
        own = merged(source, labels={"branch": "main"}, last=2)
        assert own.sql("SELECT stored_as FROM run_measurements ORDER BY 1")[:, 0].to_list() == [
            "main6",
            "main8",
            "main8#2",
        ]
        assert merged(source, labels={"branch": "main"}, last=5).runs()["run"][:2].to_list() == ["rerun", "main2"]
        assert "has branch=none" in cli.refused("merge", source, "--label", "branch=none", "--db", "none.duckdb")
    assert not Path("none.duckdb").exists()


def test_only_new_runs_move(house, monkeypatch):
    nightly(house, range(3)).ingest(write("again.csv", "subject,metric,value,unit", "k0,time,8,s"), repeats="r0")
    house.export("lake")
    copy, moved = merged("lake"), []
    for method in ("put", "put_first", "fetch"):
        real = getattr(Directory, method)
        monkeypatch.setattr(Directory, method, lambda *given, real=real: moved.append(given[1]) or real(*given))
    nightly(house, [3], "new").export("lake")
    assert {key.split("/")[1] for key in moved if "run=" in key} == {"run=new3"}
    assert sum(key.endswith(".zip") for key in moved) == 1
    moved.clear()
    assert copy.merge("lake")["status"].to_list() == ["unchanged"] * 3 + ["merged"]
    copy.export("lake")
    assert [Path(key).suffix for key in moved] == [".zip", ".md"]


def test_edits_and_swaps_follow_a_run_and_what_goes_is_named(house, store, cli):
    house.ingest(single(1), run="a", labels={"os": "x"})
    house.ingest(single(2), repeats="a")
    house.hardware("A100", note="first")
    house.export(store)
    house.label("a", {"os": "y"})
    for note in ("second", "first"):
        house.hardware("A100", note=note)
        said = cli("export", store).err
        assert ("no longer has os=x" in said) == (note == "second")
    assert contents(merged(store).path) == contents(house.path)

    house.ingest(single(3), run="a", replace=True)
    assert "--replace" in cli.refused("export", store)
    assert merged(store).sql("SELECT sum(value) FROM case_samples").item() == 3
    assert "removed a further measurement" in cli("export", store, "--replace").err
    assert merged(store).sql("SELECT run, value FROM case_samples").rows() == [("a", 3)]


def test_a_different_run_that_takes_the_name_meanwhile_is_not_overwritten(house, store, monkeypatch):
    from warphouse.store.exports.publishing import Publishing

    (other := warphouse.connect("other.duckdb")).ingest(single(1), run="a")
    house.ingest(single(2), run="a")
    publish = Publishing._publish

    def after_the_other(*arguments):
        monkeypatch.setattr(Publishing, "_publish", publish)
        other.export(store)
        publish(*arguments)

    monkeypatch.setattr(Publishing, "_publish", after_the_other)
    with pytest.raises(UsageError, match="a different run"):
        house.export(store)
    assert merged(store).sql("SELECT value FROM case_samples").item() == 1


def test_an_export_that_stops_at_any_file_leaves_each_run_whole_and_can_be_repeated(house, monkeypatch):
    house.ingest(single(1), run="a")
    house.export("start")
    house.ingest(single(2), run="a", replace=True)
    house.ingest(single(5), run="b")
    put = Directory.put
    for failing in ("_stored", "files", "case_samples", "runs"):

        def until_full(place, key, path, failing=failing):
            if key.startswith(failing):
                raise OSError(28, "No space left on device")
            put(place, key, path)

        store = shutil.copytree("start", failing)
        with monkeypatch.context() as patched, pytest.raises(UsageError, match="No space left"):
            patched.setattr(Directory, "put", until_full)
            house.export(store, replace=True)
        values = dict(merged(store).sql("SELECT run, value FROM case_samples").rows())
        assert (values["a"] in (1, 2), values.get("b", 5)) == (True, 5)
        house.export(store, replace=True)
        assert merged(store).sql("SELECT run, value FROM case_samples ORDER BY 1").rows() == [("a", 2), ("b", 5)]


def test_an_export_is_no_input_but_each_of_its_files_is(house, cli):
    nightly(house, range(2)).export("results/lake")
    for command in (["ingest", "results/lake"], ["ingest", "results/lake/case_samples"], ["history", "results/lake"]):
        assert "warphouse merge results/lake" in cli.refused(*command, "--db", "other.duckdb")
    single(1).rename("results/t.csv")
    assert "warphouse merge results/lake" in cli("ingest", "results", "--db", "other.duckdb").err
    cli("ingest", "results/lake/case_samples/run=r1/data_0.parquet", "--db", "one.duckdb")
    assert [row["run"] for row in cli.rows("runs", "--db", "one.duckdb")] == ["r1"]


def test_an_export_of_a_release_keeps_its_columns_and_its_runs_are_named(samples, cli):
    """That release wrote no bundles, and its gaps lacked three columns."""
    samples.export("lake", "train-before")
    shutil.rmtree("lake/_stored")
    (gaps,) = Path("lake/timeline_gaps").glob("*/*.parquet")
    pl.read_parquet(gaps).drop("before", "after", "host_s").write_parquet(gaps)
    lines = Path("lake/README.md").read_text(encoding="utf-8").splitlines()
    write("lake/README.md", *(line for line in lines if not line.startswith(("| before ", "| after ", "| host_s "))))
    assert "train-before. Export them again" in cli.refused("merge", "lake", "--db", "new.duckdb")

    samples.export("lake", "train-after")
    assert set(pl.read_parquet("lake/timeline_gaps/*/*.parquet")["run"]) == {"train-before", "train-after"}
    said = cli("merge", "lake", "--db", "new.duckdb")
    assert ("train-after" in said.out, "train-before. Export them again" in said.err) == (True, True)
    samples.export("lake", "train-before")
    assert len(merged("lake").runs()) == 2


def test_what_is_no_export_or_is_damaged_is_refused(house, cli, next_format):
    Path("empty").mkdir()
    assert "holds no exported run" in cli.refused("merge", "empty")
    assert "not at gs://" in cli.refused("merge", "gs://results/x")
    nightly(house, [1]).export("lake")
    (bundle,) = Path("lake").rglob("*.zip")
    whole = bundle.read_bytes()
    bundle.write_bytes(whole[:-100])
    assert f"{bundle.name} is damaged" in cli.refused("merge", "lake", "--db", "new.duckdb")
    bundle.write_bytes(whole)
    next_format()
    assert len(merged("lake").runs()) == 1


def test_a_bucket_needs_its_extra(house, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    monkeypatch.delitem(sys.modules, "warphouse.store.exports.bucket", raising=False)
    assert "[s3]" in cli.refused("merge", "s3://results/x")


def test_wrong_credentials_and_a_missing_bucket_are_named(house, bucket, cli, monkeypatch):
    nightly(house, [1])
    for command in ("export", "merge"):
        assert "Create the bucket" in cli.refused(command, "s3://missing/x")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    for command in ("export", "merge"):
        assert "Check AWS_ACCESS_KEY_ID" in cli.refused(command, bucket)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "no AWS credentials" in cli.refused("export", bucket)


def exporting(name, runs, store):
    house = nightly(warphouse.connect(f"{name}.duckdb"), range(runs), f"{name}-")
    return [*PROGRAM, "export", store, "--db", house.path]


def keys(server, address):
    pages = server.client().get_paginator("list_objects_v2").paginate(Bucket=s3.BUCKET, Prefix=address.split("/", 3)[3])
    return [each["Key"] for page in pages for each in page.get("Contents", ())]


def test_eight_processes_export_at_once_while_some_are_killed(bucket, s3_server):
    commands = {name: exporting(name, 40, bucket) for name in "abcdefgh"}
    processes = {name: subprocess.Popen(command, stdout=subprocess.DEVNULL) for name, command in commands.items()}
    doomed = set("aceg")
    while doomed:
        started = {key.split("run=")[1][0] for key in keys(s3_server, f"{bucket}/runs/")}
        for name in [name for name in doomed if name in started or processes[name].poll() is not None]:
            processes[name].kill()
            doomed.remove(name)
        time.sleep(0.05)
    codes = {name: process.wait() for name, process in processes.items()}
    assert ({codes[name] for name in "bdfh"}, -signal.SIGKILL in codes.values()) == ({0}, True)

    sums = dict(merged(bucket).sql("SELECT run, sum(value) FROM case_samples GROUP BY run").rows())
    assert all(total == 3 * int(run[2:]) + 3 for run, total in sums.items())
    assert 4 * 40 < len(sums) < 8 * 40
    stored = keys(s3_server, f"{bucket}/")
    by_view = {
        view: {key.split("run=")[1].partition("/")[0] for key in stored if f"/{view}/run=" in key}
        for view in ("runs", "files", "case_samples", "case_stats")
    }
    assert by_view["runs"] == sums.keys() == set.intersection(*by_view.values())
    for name in "aceg":
        warphouse.connect(f"{name}.duckdb").export(bucket)
    assert len(merged(bucket).runs()) == 8 * 40


def test_a_server_that_goes_away_gives_an_error_and_loses_nothing(bucket, house, cli, monkeypatch, tmp_path_factory):
    before, put = nightly(house, range(3)).path.read_bytes(), Bucket.put
    with s3.serving(tmp_path_factory.mktemp("doomed")) as server:

        def put_and_stop_the_server(place, key, path):
            put(place, key, path)
            server.process.kill()
            server.process.wait()

        monkeypatch.setenv("AWS_ENDPOINT_URL", server.variables["AWS_ENDPOINT_URL"])
        monkeypatch.setattr(Bucket, "put", put_and_stop_the_server)
        said = cli.refused("export", bucket)
        assert server.process.poll() == -signal.SIGKILL
    assert said.startswith(f"error: cannot write to {bucket}: ")
    assert said.count("\n") == 1
    assert f"cannot read {bucket}: Could not connect" in cli.refused("merge", bucket)
    assert house.path.read_bytes() == before

"""Real traces, against a separate reader's results and the raw events, and small ones that each stand for a fault."""

import ast
import json
import shutil
from pathlib import Path

import pytest

import warphouse
from support import PARTS, REAL, one_line, read_table, real_files

TRACES, FAULTS = REAL / "timeline", REAL / "faults" / "traces"
PARTS_IN_STEPS = ("steps_compute_s", "steps_communication_s", "steps_copy_s", "steps_idle_s")
OUTSIDE = "outside the steps"
REAL_TRACES = [path for path in sorted(TRACES.glob("*/*")) if path.suffix != ".tsv" and "cpu_only" not in path.name]


@pytest.fixture(scope="module")
def real(tmp_path_factory, empty_file):
    house = warphouse.connect(shutil.copy(empty_file, tmp_path_factory.mktemp("real") / "real.duckdb"))
    house.ingest(REAL_TRACES, [path for path in sorted(FAULTS.iterdir()) if path.suffix != ".md"])
    return house


def expected(name):
    return read_table(TRACES / "expected" / f"{name}.tsv", "\t")


def ms(milliseconds, within=0.005):
    return pytest.approx(milliseconds / 1e3, rel=within)


def exactly(seconds):
    return pytest.approx(seconds, abs=1e-8)


@real_files
def test_real_traces_match_a_separate_reader(real):
    devices = {(Path(row["path"]).name, row["device"]): row for row in real.sql("FROM timeline_devices").to_dicts()}
    for row in expected("devices"):
        ours = devices.pop((row["file"], int(row["device"])))
        for column in ("kernels", "span_s", *PARTS):
            assert ours[column] == pytest.approx(float(row[column]), abs=2e-9), (row["file"], column)
    covered = {path.name for folder in ("public", "train") for path in (TRACES / folder).rglob("*")}
    assert not covered & {file for file, _ in devices}
    totals = real.sql(
        "SELECT parse_filename(path), operator, count(*), sum(duration_s) FROM gpu_activities GROUP BY ALL"
    )
    operators = {(file, operator): rest for file, operator, *rest in totals.rows()}
    for row in expected("operators"):
        wanted = [int(row["launches"]), pytest.approx(float(row["gpu_s"]), abs=2e-9)]
        assert operators[row["file"], row["operator"]] == wanted, row


@real_files
def test_collectives_match_a_separate_reader(real):
    ours = real.sql(
        """SELECT collective, sum(bytes) AS collective_bytes,
                  sum(bus_bytes_per_s * duration_s) / sum(duration_s) AS bus_bytes_per_s
           FROM collective_times WHERE run = 'resnet_rank0_of_8' GROUP BY collective"""
    )
    facts = [row for row in expected("depth") if row["fact"] in ours.columns]
    assert len(facts) == 4
    for row in facts:
        assert float(ours.filter(collective=row["of"])[row["fact"]].item()) == pytest.approx(float(row["value"]))


@real_files
@pytest.mark.parametrize("run", [path.name.partition(".")[0] for path in REAL_TRACES])
def test_the_commands_totals_agree(real, run):
    summary, steps, gaps = real.timeline_summary(run), real.timeline_steps(run), real.timeline_gaps(run)
    kinds, diff = real.timeline_operators(run, by="kind"), real.sql("FROM timeline_diff($run, $run)", {"run": run})
    for part, in_steps in zip(PARTS, PARTS_IN_STEPS, strict=True):
        assert steps[part].sum() == exactly(summary[in_steps].sum()), part
    assert sum(steps[part].sum() for part in PARTS) == exactly(summary["steps_s"].sum())
    assert gaps.remove(cause=OUTSIDE)["idle_s"].sum() == exactly(steps["idle_s"].sum())

    # Operators count work that overlaps in full, so they are held against the same activities, kind by kind.
    work = real.sql("SELECT kind, duration_s FROM gpu_activities WHERE run = $run", {"run": run})
    assert kinds["gpu_s"].sum() == exactly(work["duration_s"].sum())
    assert real.timeline_operators(run, by="kernel")["gpu_s"].sum() == exactly(kinds["gpu_s"].sum())
    outside = kinds.filter(kind=OUTSIDE)["gpu_s"].sum()
    assert bool(outside) == bool(summary["outside_s"].sum())
    for kind, exposed in (("communication", "steps_communication_s"), ("copy", "steps_copy_s")):
        in_steps, in_all = kinds.filter(kind=kind)["gpu_s"].sum(), work.filter(kind=kind)["duration_s"].sum()
        assert max(summary[exposed].sum(), in_all - outside) - 1e-9 <= in_steps <= in_all + 1e-9, kind

    counted = steps.filter(steps["flaw"].is_null()) if steps["flaw"].has_nulls() else steps
    for kind, part in zip(("operator", "communication", "copy", "idle"), PARTS, strict=True):
        assert diff.filter(kind=kind)["base_s"].sum() == exactly(counted[part].mean()), kind
    if "communication" in work["kind"]:
        collectives = real.timeline_collectives(run)
        assert collectives["exposed_s"].sum() == exactly(summary["exposed_communication_s"].sum())
        assert collectives["duration_s"].sum() == exactly(work.filter(kind="communication")["duration_s"].sum())


@real_files
def test_real_programs_get_their_known_verdicts(real):
    limits = dict(real.sql("SELECT run, limited_by FROM timeline_summary").rows())
    assert [limits[run] for run in ("tiny-batch", "graph", "slow-loader")] == ["launching", "compute", "host work"]
    assert [real.gate("base", run).code for run in ("base-again", "slow-loader", "naive-attention")] == [0, 1, 1]


@real_files
@pytest.mark.parametrize(
    ("run", "opening", "saying"),
    [
        ("sglang_decode", "The program is bound by dependencies.", "its next activity has been launched"),
        ("timesformer_h100", "The program is host-bound.", "preprocess, for 217.5 ms"),
        ("resnet_loader", "The program is host-bound.", "DataLoaderIter.__next__, for 283.7 ms"),
        ("mi250", "The program is host-bound.", "most during hipLaunchKernel, for 6.5"),
        ("two_ranks", "On 2 of 128 ranks,", "The other 126 ranks are missing"),
        ("resnet_rank0_of_8", "On 1 of 8 ranks,", "outside the steps 30.05 ms"),
        ("zero_ts", "The program is GPU-bound.", "5 50.01 ms"),
        ("overrun", "The program is GPU-bound.", "5 50.01 ms"),
        ("dropped_half", "The trace is too damaged", "25 of 50 launches have no kernel"),
        ("job3of4", "On 3 of 4 ranks,", "Rank 3 is missing, and may be the late one"),
        ("window", "The program", "rank 1: it is 2 ms late in all, to 1 of 4"),
        ("pipeline", "The program", "No GPU holds up the others."),
        ("two_pairs", "The program", "cannot say who waits for whom"),
        ("blit", "The program is copy-bound.", "20.02 ms 2 ms 0 s 18 ms"),
    ],
)
def test_the_summary_says_what_the_raw_events_do(cli, real, run, opening, saying):
    result = cli("timeline", "summary", run, "--db", real.path)
    assert result.out.startswith(opening)
    assert saying in one_line(result.out + result.err)


@real_files
def test_servers_and_replays_go_by_their_kernels(real):
    gap = real.timeline_gaps("sglang_decode", by="gap", limit=1).row(0, named=True)
    assert (gap["duration_s"], gap["cause"], gap["host_s"] < 1e-4) == (ms(463), "dependency", True)
    assert real.timeline_steps("resnet_rank0_of_8")["duration_s"].to_list() == [ms(18.98), ms(18.98), ms(18.55)]

    kinds = real.timeline_operators("vllm_b200", by="kind")
    assert kinds.filter(kind="communication")["gpu_s"].item() == ms(2.14)
    assert real.timeline_summary("vllm_b200")["exposed_communication_s"].item() == ms(2.14)
    assert kinds.select("kind", "share").row(0) == ("mixture of experts", pytest.approx(0.5, abs=0.05))

    replayed = real.sql("FROM operator_times WHERE run = 'flux_graph' AND operator IS NULL")
    assert replayed["launches"].sum() >= 6264
    assert replayed.filter(kind="matrix product")["gpu_s"].sum() == ms(118.7)
    assert replayed.filter(replayed["kernel"].str.starts_with("triton_"))["gpu_s"].sum() == ms(38.8)
    assert replayed.filter(kernel="sage_fwd").select("kind", "gpu_s").row(0) == ("attention", ms(10.0))

    # Eager and replayed, the same kernels run, so no operator's time comes or goes whole.
    parts = real.timeline_diff("tiny-batch", "graph").filter(kind="operator")
    assert parts["change_s"].abs().sum() < 0.2 * parts["base_s"].sum()


@real_files
def test_a_rate_is_given_only_where_it_is_true(real):
    rates = real.sql("SELECT run, max(flop_per_s), round(max(peak_share), 2) FROM timeline_step_rates GROUP BY run")
    found = {run: rest for run, *rest in rates.rows()}
    assert [found[run] for run in ("vllm_mixed", "partial_flop", "sparse", "fa_quantized")] == [[None, None]] * 4
    assert [found[run][1] for run in ("xf32", "cpx", "mi250_name")] == [0.48, 0.56, 0.64]
    assert real.timeline_operators("fa_right").select("calls", "flop").row(0) == (2, pytest.approx(2 * 1.0995e12, 1e-4))
    kinds = dict(real.timeline_operators("inductor", by="kind").select("kind", "gpu_s").rows())
    assert (kinds["convolution"], set(kinds)) == (ms(0.2), {"convolution", "elementwise", "reduction"})
    assert real.timeline_operators("xpu")["operator"].to_list() == ["aten::mm"]
    assert real.timeline_summary("xpu")["steps"].item() == 2


@real_files
def test_traces_are_counted_as_gpus_and_samples(real):
    assert real.timeline_summary("cycles_ranks").select("gpu", "traces").rows() == [("rank 0", 3), ("rank 1", 3)]
    assert real.timeline_summary("nodes")["gpu"].n_unique() == 2
    times = real.compare("cycles_base", "cycles_new").filter(family="timeline", metric="time")
    assert times.select("base_n", "new_n").rows() == [(5, 5)]
    assert [real.gate(*sides).code for sides in (("len3", "len20"), ("clean", "dropped_half"))] == [0, 3]


@real_files
def test_modules_and_peaks_match_a_separate_reader(real):
    facts = real.sql(
        """SELECT parse_filename(path), 'module_s', module, sum(duration_s) FROM gpu_activities
           WHERE pass = 'forward' GROUP BY ALL
           UNION ALL
           SELECT parse_filename(path), 'peak_bytes', unnest(['allocated', 'reserved']),
                  unnest([allocated_bytes, reserved_bytes]) FROM memory_peaks"""
    )
    ours = {(file, fact, of): value for file, fact, of, value in facts.rows()}
    wanted = [row for row in expected("depth") if row["fact"] in ("module_s", "peak_bytes")]
    assert wanted
    for row in wanted:
        assert ours[row["file"], row["fact"], row["of"]] == exactly(float(row["value"])), row
    held = "SELECT run, sum(bytes)::BIGINT FROM memory_at_peak GROUP BY run ORDER BY run"
    assert real.sql(held).rows() == real.sql("SELECT run, allocated_bytes FROM memory_peaks ORDER BY run").rows()


@real_files
def test_bytes_match_the_published_reports(real):
    rows = real.sql("SELECT run, operator, shapes, calls, bytes FROM operator_times").rows()
    ours = {(run, operator, shapes): (calls, size) for run, operator, shapes, calls, size in rows}
    for row in expected("bytes"):
        shapes = json.dumps(ast.literal_eval(row["shapes"]), separators=(",", ":"))
        calls = int(row["calls"])
        key = row["file"].removesuffix(".json.gz"), row["operator"], shapes
        assert ours[key] == (calls, calls * int(row["bytes_per_call"])), row


@real_files
def test_real_servers_have_their_phase_and_tokens(real):
    assert real.sql("SELECT run, phase, tokens FROM timeline_steps WHERE phase IS NOT NULL ORDER BY run").rows() == [
        ("sglang_decode", "decode", 32),
        ("vllm_b200", "prefill", 888),
        ("vllm_graph", "decode", 32),
        ("vllm_mixed", "mixed", 8192),
    ]


@real_files
def test_advice_is_near_what_the_real_fixes_saved(real):
    fixes = {
        "slow-loader": ("host work", 12.15),
        "naive-attention": ("unfused attention", 9.71),
        "tiny-batch": ("launching", 6.80),
    }
    for run, (kind, saved) in fixes.items():
        assert real.timeline_advise(run).select("kind", "gain_s").row(0) == (kind, ms(saved, within=0.1)), run
    assert real.timeline_advise("base")["share"].max() < 0.05
    # Its step is no longer than that of base, although a part of its copy is exposed.
    assert "copies" not in real.timeline_advise("overlap")["kind"]

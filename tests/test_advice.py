"""Advice on simulated programs. The truth is how much shorter the same program's step is without the fault."""

import shutil
from pathlib import Path

import pytest

import warphouse
from programs import Program
from support import ALL_REDUCE, MODEL_TRACE, one_line

SIDE_STREAM, ACTIVATIONS = 20, [8192, 4096]


def layers(program, count=4):
    for _ in range(count):
        program.product(8192, 4096, 4096)


def loading(program, faulty):
    with program.within("user_annotation", "load_batch"):
        program.host += 5 + 1500 * faulty
    layers(program)


def launching(program, faulty):
    for _ in range(40):
        program.host += 90 * faulty
        program.product(2048, 2048, 2048)


def synchronising(program, faulty):
    for _ in range(5):
        layers(program, 1)
        if faulty:
            with program.within("cpu_op", "aten::item"):
                program.wait("cudaStreamSynchronize")
        # These are slower to launch than to run, which shows only when the queue is empty.
        for _ in range(4):
            program.host += 40
            program.product(256, 2048, 2048)


def attention(program, faulty):
    heads, scores = [128, 1024, 64], [8, 16, 1024, 1024]
    layers(program)
    if faulty:
        program.run("aten::copy_", 60, heads, heads)
        program.run("aten::bmm", 120, heads, [128, 64, 1024], kernel="gemm")
        program.run("aten::masked_fill_", 180, scores, [1024, 1024])
        program.run("aten::_softmax", 230, scores)
        program.run("aten::bmm", 110, [128, 1024, 1024], heads, kernel="gemm")
    else:
        program.run("aten::_flash_attention_forward", 150, kernel="flash_fwd")


def aligning(program, faulty):
    layers(program)
    size, teraflops = (5001, 150) if faulty else (5056, 600)
    for m, k, n in ((8192, 1024, size), (8192, size, 1024), (size, 8192, 1024)):
        program.product(m, k, n, teraflops)


def precision(program, faulty):
    for _ in range(3):
        program.product(4096, 4096, 4096, 50 if faulty else 370, kind="float", kernel="sgemm" if faulty else "tf32gemm")


def fusing(program, faulty):
    layers(program, 2)
    for operator in ("pow", "mul", "add", "tanh", "add", "mul") if faulty else ("gelu",):
        program.run(f"aten::{operator}", 100, ACTIVATIONS)


def copying(program, faulty):
    name = "Memcpy HtoD (Pinned -> Device)"
    program.run("aten::copy_", 900, kernel=name, category="gpu_memcpy", stream=7 if faulty else SIDE_STREAM)
    layers(program)


def communicating(program, faulty):
    layers(program, 2)
    program.run("record_param_comms", 700, kernel=ALL_REDUCE, stream=7 if faulty else SIDE_STREAM)
    layers(program, 2)


FAULTS = {
    "host work": (loading, "load_batch"),
    "launching": (launching, "kernel launches"),
    "synchronisation": (synchronising, "cudaStreamSynchronize in aten::item"),
    "unfused attention": (attention, "products and a softmax"),
    "alignment": (aligning, "size 5001"),
    "precision": (precision, "FP32 products"),
    "fusion": (fusing, "runs of four or more"),
    "copies": (copying, "Memcpy HtoD (Pinned -> Device)"),
    "communication": (communicating, "ncclDevKernel_AllReduce_Sum_f32_RING_LL"),
}


def simulated(body, faulty, *, waits=True, steps=3):
    """The program, and its step's time in seconds."""
    program = Program()
    for _ in range(steps):
        with program.step():
            body(program, faulty)
            if waits:
                program.wait()
    return program, (max(program.host, *program.streams.values()) - 1000) / steps / 1e6


def advice(house, body, **options):
    return house.timeline_advise(simulated(body, True, **options)[0].trace.write("trace.json")).to_dicts()


def real_gain(body, **options):
    return simulated(body, True, **options)[1] - simulated(body, False, **options)[1]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory, empty_file):
    folder = tmp_path_factory.mktemp("faulty")
    house = warphouse.connect(shutil.copy(empty_file, folder / "faulty.duckdb"))
    house.ingest([simulated(body, True)[0].trace.write(folder / f"{kind}.json") for kind, (body, _) in FAULTS.items()])
    return house


@pytest.mark.parametrize("kind", FAULTS)
def test_the_first_advice_is_the_fault_with_what_its_fix_saves(faulty, kind):
    body, part = FAULTS[kind]
    (change,) = faulty.timeline_advise(kind).to_dicts()
    assert (change["position"], change["kind"], change["part"]) == (1, kind, part)
    assert change["gain_s"] == pytest.approx(real_gain(body), rel=0.11)
    assert change["share"] == pytest.approx(change["gain_s"] / simulated(body, True)[1], rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("kind", FAULTS)
def test_the_fixed_program_gets_no_advice(house, kind):
    assert house.timeline_advise(simulated(FAULTS[kind][0], False)[0].trace.write("fixed.json")).is_empty()


@pytest.mark.slow
def test_a_faster_gpu_gains_only_what_the_host_can_keep_up_with(house):
    def with_host_work(time):
        def body(program, faulty):
            aligning(program, faulty)
            program.host += time
            program.product(64, 64, 64)

        return body

    # The GPU needs 3,510 µs, of which padding would save 1,250.
    assert [change["kind"] for change in advice(house, with_host_work(5000))] == ["host work"]
    for options in ({"waits": True}, {"waits": False, "steps": 12}):
        (change,) = advice(house, with_host_work(3000), **options)
        assert change["kind"] == "alignment"
        assert change["gain_s"] == pytest.approx(real_gain(with_host_work(3000), **options), rel=0.15)
        assert change["unbounded_s"] > 2 * change["gain_s"]


@pytest.mark.slow
def test_hidden_work_is_worth_nothing(house):
    def behind_a_collective(program, faulty):
        program.run("record_param_comms", 4000, kernel=ALL_REDUCE, stream=SIDE_STREAM)
        aligning(program, faulty)

    def before_the_first_launch(program, faulty):
        program.run("aten::copy_", 900, kernel="Memcpy HtoD", category="gpu_memcpy", stream=SIDE_STREAM)
        program.host += 600
        layers(program)

    assert real_gain(behind_a_collective) == pytest.approx(0)
    assert [change["kind"] for change in advice(house, behind_a_collective)] == ["communication"]
    assert advice(house, before_the_first_launch) == []


@pytest.mark.slow
def test_a_copy_that_holds_the_host_up_is_worth_its_time(house):
    def body(program, faulty):
        name = f"Memcpy HtoD ({'Pageable' if faulty else 'Pinned'} -> Device)"
        program.run("aten::copy_", 1500, kernel=name, category="gpu_memcpy", stream=7 if faulty else SIDE_STREAM)
        if faulty:  # The call returns once the last of the data is staged.
            call = next(event for event in reversed(program.trace.events) if event["name"] == "cudaMemcpyAsync")
            call["dur"] = 1450
            program.host += 1450
        layers(program)

    (change,) = advice(house, body)
    assert (change["kind"], change["gain_s"]) == ("copies", pytest.approx(real_gain(body), rel=0.02))


@pytest.mark.slow
def test_changes_share_the_time_that_the_host_leaves(house):
    def body(program, faulty):
        aligning(program, faulty)
        fusing(program, faulty)
        program.host += 3400

    first, second = advice(house, body)
    assert (first["kind"], second["kind"]) == ("alignment", "fusion")
    assert first["gain_s"] + second["gain_s"] == pytest.approx(real_gain(body), rel=0.05)
    assert second["gain_s"] < 0.75 * second["unbounded_s"]


@pytest.mark.slow
@pytest.mark.parametrize("steps", [1, 100])
def test_a_long_trace_is_sampled_but_for_rare_work_of_the_host(house, cli, steps):
    program = Program()
    for step in range(steps):
        with program.step():
            for _ in range(4000 // steps):
                fusing(program, True)
            program.wait()
            with program.within("user_annotation", "checkpoint"):
                program.host += 500_000 * (step == 0)
            program.product(64, 64, 64)
    house.ingest(program.trace.write("long.json"))
    gains = dict(house.timeline_advise("long").select("kind", "gain_s").rows())
    # Six operators of 100 µs become one, with a tenth of the other five. A sample of pieces holds more or fewer.
    assert gains["fusion"] * steps == pytest.approx(4000 * 450e-6, rel=0.1 if steps == 1 else 1e-6)
    assert gains["host work"] * steps == pytest.approx(0.5, rel=1e-3)
    assert "from a sample of 6" in one_line(cli("timeline", "advise", "long").out)


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "remedy"), [(1, "warm up before you profile"), (3, "Keep memory allocated")])
def test_allocating_in_every_step_is_no_warm_up(cli, steps, remedy):
    def body(program, _):
        program.trace.call("cudaMalloc", program.host, program.host + 2000)
        program.host += 2000
        layers(program)

    assert remedy in one_line(
        cli("timeline", "advise", simulated(body, True, steps=steps)[0].trace.write("t.json")).out
    )


@pytest.mark.slow
def test_an_odd_number_of_rows_is_no_fault(house):
    def body(program, _):
        layers(program)
        program.product(1001, 4096, 4096, 150)

    assert advice(house, body) == []


@pytest.mark.slow
def test_the_rank_that_the_others_wait_for_gets_the_advice(samples):
    first = samples.timeline_advise("train-after").row(0, named=True)
    assert (first["gpu"], first["part"], first["gain_s"]) == ("rank 1", "load_batch", pytest.approx(9.2e-3, rel=0.01))


@pytest.mark.slow
def test_the_command_the_macro_the_summary_and_the_report_agree(cli, house):
    house.ingest(MODEL_TRACE, run="model")
    rows = cli.rows("timeline", "advise", "model")
    assert rows == house.sql("FROM timeline_advice('model')").to_dicts()
    assert [(row["kind"], row["module"], row["source_line"]) for row in rows] == [
        ("alignment", "Head", "model.py(31): forward"),
        ("unfused attention", "Attention", "model.py(12): forward"),
    ]
    assert "the list has 1 more change." in cli("timeline", "advise", "model", "-n", "1").out
    last_words = one_line(cli("timeline", "summary", "model").out.split("\n\n")[-1])
    assert last_words.startswith("Fix first: products of size 5001")
    cli("report", "model", "-o", "report.html")
    first_screen = Path("report.html").read_text(encoding="utf-8").split('id="summary"')[1].split("</section>")[0]
    assert last_words in first_screen


@pytest.mark.slow
def test_a_sound_program_and_a_gutted_trace_are_told_apart(cli):
    program, _ = simulated(loading, False)
    path = program.trace.write("sound.json")
    told = cli("timeline", "advise", path)
    assert told.out.startswith("Nothing stands out.\n")
    assert "with_stack=True" in told.err
    assert "Nothing stands out" in cli("timeline", "summary", path).out
    program.trace.events = [
        event for event in program.trace.events if event["cat"] != "kernel" or event["ts"] < 2000 or event["ts"] > 5000
    ]
    assert cli("timeline", "advise", program.trace.write("gutted.json")).out.startswith("There is no advice")

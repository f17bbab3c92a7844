"""Modules and lines, from a trace's Python frames."""

import gzip
from pathlib import Path

import pytest

from programs import BACKWARD_THREAD, Program
from support import MODEL_TRACE, ROOT, micros


def places(house, program, columns="module, pass, source_line"):
    house.ingest(program.trace.write("trace.json"))
    return house.sql(f"SELECT {columns} FROM gpu_activities ORDER BY start_s").rows()


LINES = {
    ("train.py(9): step", "torch/nn/functional.py(5): relu", "<built-in method relu>"): "train.py(9): step",
    ("train.py(9): step", "nets/unet.py(3): forward", "timm/layers/mlp.py(4): forward"): "nets/unet.py(3): forward",
    ("contextlib.py(1): inner", "vllm/v1/runner.py(7): execute", "enum.py(2): get"): "vllm/v1/runner.py(7): execute",
    ("/home/someone/a.py(1): f", "/home/someone/.venv/lib/python3.12/site-packages/rare/b.py(2): g"): "a.py(1): f",
    ("/home/someone/env/lib/python3.12/site-packages/rare/b.py(2): g",): "rare/b.py(2): g",
    ("C:\\Users\\someone\\fit.py(3): main", "/tmp/torchinductor_someone/c.py(8): call"): "fit.py(3): main",
    ("home/someone/work/run.py(5): <module>", "/src/pytorch/torch/_ops.py(1): __call__"): "run.py(5): <module>",
    ("train.py(9): step", "datasets.py(4): collate", "datasets/table.py(6): take"): "datasets.py(4): collate",
    ("<frozen runpy>(1): run", "torch/optim/sgd.py(2): step"): None,
}


def test_the_line_is_the_innermost_of_the_programs_own_and_no_home_is_stored(house):
    program = Program()
    for stack in LINES:
        with program.frames(*stack):
            program.host += 1000
            program.run("aten::relu", 5)
    assert places(house, program, "source_line") == [(line,) for line in LINES.values()]
    frames = house.sql("SELECT name FROM _code_frames UNION SELECT name FROM _background_ranges")["name"]
    assert not frames.str.contains("someone").any()


def test_only_the_frames_that_an_answer_needs_are_stored(house):
    program = Program()
    for number in range(50):
        with program.frames(f"tokenize.py({number}): split", f"text.py({number}): clean"):
            program.host += 3
    with program.frames("nn.Module: Block_12", "torch/nn/modules/module.py(1): _call_impl", "model.py(2): forward"):
        program.run("aten::relu", 5)
    assert places(house, program) == [("Block", "forward", "model.py(2): forward")]
    assert house.sql("SELECT count(*) FROM _code_frames").item() == 2


def test_the_backward_pass_counts_with_its_forward_operator(house):
    program = Program()
    nodes = []
    for module, line in (("Linear_0", "a.py(1): forward"), ("Norm_0", "b.py(2): forward")):
        with program.frames(f"nn.Module: {module}", line):
            nodes.append(program.run("aten::mm", 5))
    with program.backward(nodes[1]):
        program.run("aten::mm", 5)
    with program.backward(nodes[0]):
        # A checkpoint runs a module again, on a thread whose own numbers may be the same.
        with program.frames("nn.Module: Inner_0"):
            program.run("aten::mm", 5, [2], inputs={"Sequence number": nodes[0], "Fwd thread id": 0})
        program.run("aten::mm", 5)
    with program.within("user_annotation", "Optimizer.step#SGD.step"):
        program.run("aten::add_", 5)
    assert {event["tid"] for event in program.trace.events if event["name"].endswith("Inner_0")} == {BACKWARD_THREAD}
    assert places(house, program) == [
        ("Linear", "forward", "a.py(1): forward"),
        ("Norm", "forward", "b.py(2): forward"),
        ("Norm", "backward", "b.py(2): forward"),
        ("Inner", "forward", "a.py(1): forward"),
        ("Linear", "backward", "a.py(1): forward"),
        (None, None, None),
    ]


def test_gaps_and_synchronisations_have_their_line(house):
    program = Program()
    with program.frames("train.py(1): main"):
        program.run("aten::mm", 100)
        with program.frames("log.py(7): report"):
            program.wait("cudaStreamSynchronize")
        program.host += 200
        program.run("aten::mm", 5)
        with program.frames("data.py(3): load", "PIL/Image.py(9): resize"):
            program.host += 3000
        program.run("aten::mm", 5)
    gaps = house.timeline_gaps(program.trace.write("trace.json"), by="line").drop_nulls("source_line")
    assert gaps.select("cause", "source_line").rows() == [
        ("host work", "data.py(3): load"),
        ("synchronisation", "log.py(7): report"),
    ]


@pytest.mark.slow
def test_operators_and_diffs_go_by_module(house, cli):
    def traced(name, head_time):
        program = Program()
        with program.step():
            for module, time in (("Body", 100), ("Head", head_time)):
                with program.frames(f"nn.Module: {module}_0"):
                    node = program.run("aten::mm", time)
            with program.backward(node):
                program.run("aten::mm", 2 * head_time)
        return program.trace.write(name)

    base, new = traced("base.json", 100), traced("new.json", 150)
    modules = house.timeline_operators(new, by="module")
    assert (list(modules["module"]), micros(modules, "gpu_s", "backward_s")) == (
        ["Head", "Body"],
        [(450, 300), (100, None)],
    )
    changed = house.timeline_diff(base, new, by="module").head(1)
    assert (changed["part"].item(), micros(changed, "change_s")) == ("Head", [(150,)])
    assert "model.py(31): forward" in cli("timeline", "operators", MODEL_TRACE, "--by", "line").out


@pytest.mark.slow
def test_a_trace_with_no_frames_is_told_the_option_and_an_older_one_to_ingest_again(cli, samples):
    assert "with_stack=True" in cli("timeline", "operators", "train-after", "--by", "module").err
    assert "profile_memory=True" in cli.refused("timeline", "memory", "train-after")
    Path("old.duckdb").write_bytes(gzip.decompress((ROOT / "tests/released/format-2.duckdb.gz").read_bytes()))
    advised = cli("timeline", "advise", "train-after", "--db", "old.duckdb")
    assert "load_batch" in advised.out
    for told in (advised.err, cli.refused("timeline", "memory", "train-after", "--db", "old.duckdb")):
        assert "earlier release" in told
        assert "--replace" in told

"""The peak of a trace's memory."""

import pytest

from programs import Program

MB = 10**6


def traced(name, activations):
    """Two steps, of which the second needs most. A workspace comes and goes before the peak."""
    program = Program(allocated=100 * MB)
    program.memory(-10 * MB, address=1)
    for size in (activations // 2, activations):
        with program.step():
            workspace = program.memory(20 * MB)
            program.host += 1
            program.memory(-20 * MB, workspace)
            with program.frames("nn.Module: Linear_0"), program.within("cpu_op", "aten::linear"):
                program.host += 1
                with program.within("cpu_op", "aten::empty"):
                    weights = program.memory(5 * MB, workspace)
                    program.host += 1
                program.run("aten::mm", 50, keeps=size)
            program.memory(-5 * MB, weights)
            program.free_all()
            program.wait()
    host = {**program.trace.events[0]["args"], "Device Type": 0, "Device Id": -1, "Total Allocated": 10**12}
    program.trace.events.append({**program.trace.events[0], "args": host})
    return program.trace.write(name)


def test_the_holders_add_up_to_the_peak(house):
    house.ingest(traced("trace.json", 400 * MB))
    assert house.sql("SELECT allocated_bytes, reserved_bytes FROM memory_peaks").rows() == [(495 * MB, 2 * 2**28)]
    assert house.timeline_memory("trace").select("operator", "module", "bytes", "is_earlier").rows() == [
        ("aten::mm", "Linear", 400 * MB, False),
        (None, None, 90 * MB, True),
        ("aten::linear", "Linear", 5 * MB, False),
    ]


def test_the_allocators_number_for_a_gpu_need_not_be_the_traces(house):
    program = Program()
    program.run("aten::mm", 5, keeps=MB, device=2)
    assert house.timeline_memory(program.trace.write("trace.json")).select("device", "bytes").rows() == [(2, MB)]


@pytest.mark.slow
def test_the_gate_catches_one_step_that_needs_more(cli):
    base = traced("base.json", 400 * MB)
    for activations, verdict, code in ((404, "same", 0), (450, "worse", 1)):
        arguments = ("compare", base, traced("new.json", activations * MB), "--metric", "peak allocated")
        (case,) = cli.rows(*arguments)
        assert (case["verdict"], case["new"]) == (verdict, pytest.approx((95 + activations) * MB))
        cli(*arguments, "--gate", code=code)

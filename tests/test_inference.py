"""The steps of vLLM and SGLang. The real traces have one step each, so these with several are synthetic."""

import pytest

from programs import Program
from support import micros, one_line

NAMES = {
    "execute_context_1(888_788544)_generation_0(0)": ("prefill", 888),
    "execute_context_2(300)_generation_7(7)": ("mixed", 307),
    "execute_32_context_0(sq0sk0sqsq0sqsk0)_generation_32(sq32sk32785sqsq32sqsk32785)": ("decode", 32),
    "execute_new_1_cached_4": (None, None),
    "step[EXTEND bs=15 toks=15360]": ("prefill", 15360),
    "step[DECODE bs=32 g_sqsq=32 g_sk=900]": ("decode", 32),
    "step[MIXED bs=3 c=1 g=2 c_sq=40 c_sk=40 g_sq=2 g_sk=9]": ("mixed", 42),
    "step[TARGET_VERIFY bs=8]": ("decode", None),
}
PREFILL, DECODE = "execute_context_1(1000)_generation_0(0)", "execute_context_0(0)_generation_10(10)"


def served(name, steps):
    """Each step is a name, the host's pause before it, and its kernels' times. Sampling follows the range."""
    program = Program()
    with program.step():
        for step, pause, times in steps:
            program.host += pause
            with program.step(step):
                for time in times:
                    program.run("aten::mm", time)
            program.run("aten::argmax", 20)
            program.wait()
    return program.trace.write(name)


def traffic(name, decode_time, prefills=5):
    return served(name, [(PREFILL, 0, [500] * 8), *[(DECODE, 0, [decode_time])] * 2] * prefills)


def test_steps_are_found_with_their_phase_and_tokens(house):
    steps = house.timeline_steps(served("trace.json", [(name, 0, [100]) for name in NAMES]))
    assert steps.select("phase", "tokens").rows() == list(NAMES.values())
    assert set(micros(steps, "compute_s")) == {(120,)}


def test_waiting_for_a_request_is_no_part_of_a_step(house):
    house.ingest(served("trace.json", [(DECODE, 0, [100]), (PREFILL, 50_000, [100]), (DECODE, 50_000, [100])]))
    # A step opens with 8 µs, and 1 µs lies between its kernels. The wait before it returns 2 µs late.
    assert micros(house.timeline_steps("trace"), "duration_s") == [(129,), (129,), (50_131,)]
    outside = house.timeline_gaps("trace", by="cause").filter(cause="outside the steps")
    assert micros(outside, "idle_s") == [(50_002,)]


@pytest.mark.slow
def test_summaries_diffs_and_cases_keep_the_phases_apart(house, cli):
    house.ingest(traffic("base.json", 200), traffic("new.json", 300, prefills=6))
    phases = house.sql("FROM timeline_phases WHERE run = 'base' ORDER BY phase")
    assert phases.select("phase", "steps", "tokens").rows() == [("decode", 10, 10), ("prefill", 5, 1000)]
    assert micros(phases, "duration_s", "token_s")[0] == (231, 23.1)
    assert "decode 10 10 231 µs 23.1 µs" in one_line(cli("timeline", "summary", "base").out)

    changes = house.timeline_diff("base", "new").select("phase", "change_s").group_by("phase").sum().sort("phase")
    assert [value for (value,) in micros(changes, "change_s")] == pytest.approx([100, 0], abs=0.1)
    told = one_line(cli("timeline", "diff", "base", "new").out)
    assert told.startswith("A decode step went from 231 µs to 331 µs")
    assert "a token went from 23.1 µs to 33.1 µs" in told

    cases = cli.rows("compare", "base", "new", "--family", "timeline")
    assert {(case["subject"], case["metric"]) for case in cases if case["verdict"] != "same"} == {
        ("decode step", metric) for metric in ("time", "time per token", "compute")
    }
    assert "The largest part is aten::mm, with +100 µs" in one_line(cli("compare", "base", "new").out)


@pytest.mark.slow
def test_a_phase_on_one_side_only_is_left_out_and_named(cli):
    both, decoding = traffic("both.json", 200), served("decoding.json", [(DECODE, 0, [200])] * 3)
    result = cli("timeline", "diff", both, decoding)
    assert "only 'both' has prefill steps" in result.err
    assert "prefill" not in result.out
    prefilling = served("prefilling.json", [(PREFILL, 0, [200])])
    assert "no phase of inference in common" in one_line(cli("timeline", "diff", decoding, prefilling).err)


def test_a_comparison_warns_where_the_steps_have_other_numbers_of_tokens(house):
    house.ingest([served(f"{size}.json", [(f"step[DECODE bs={size}]", 0, [200])]) for size in (8, 16)])
    warnings = house.sql("SELECT message FROM compare_warnings('8', '16')")["message"]
    assert list(warnings) == ["A decode step went from 8 to 16 tokens, so the work differs too."]

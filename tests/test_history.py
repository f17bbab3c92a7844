import numpy as np
import pytest

from support import REAL, real_files, write
from test_compare import table


def test_steps_are_found_but_outliers_and_flipping_are_not(cli):
    rng = np.random.default_rng(1)
    series = {
        "stairs": [1] * 20 + [1.2] * 20 + [0.9] * 20,
        "outlier": [1] * 59 + [3],
        "flipping": rng.choice([1, 2], 60),
        "small": [1] * 30 + [1.04] * 30,
        "short": [1] * 4 + [2] * 4,
    }
    rows = (
        f"r{run},{name},time,{level * rng.normal(1, 0.005)},s"
        for name, levels in series.items()
        for run, level in enumerate(levels)
    )
    write("runs.csv", "run,subject,metric,value,unit", *rows)
    steps = cli.rows("history", "runs.csv", "--margin", "5%")
    assert [(row["subject"], row["run"], row["ratio"], row["verdict"]) for row in steps] == [
        ("short", "r4", pytest.approx(2, abs=0.03), "worse"),
        ("stairs", "r20", pytest.approx(1.2, abs=0.01), "worse"),
        ("stairs", "r40", pytest.approx(0.75, abs=0.01), "better"),
    ]


def test_history_keeps_machines_apart_and_sums_common_shaders(cli, house):
    for run in range(12):
        shaders = [("kept", 100 if run < 3 or run >= 6 else 150), *([("passing", 900)] * (run % 6 > 3))]
        write(f"r{run}/s.log", *(f"shaders/a/{name}.shader_test - FS shader: {size} inst" for name, size in shaders))
        table(f"r{run}/t.csv", {"k": [1 if run < 6 else 2]})
    for machine, runs in {"slow": range(6), "fast": range(6, 12)}.items():
        house.ingest([f"r{run}" for run in runs], labels={"machine": machine})
    assert [row["run"] for row in cli.rows("history", "--family", "tables")] == ["r6"]
    steps = [(row["family"], row["run"], row["before"], row["after"]) for row in cli.rows("history", "--by", "machine")]
    assert steps == [("shaders", "r3", 100, 150)]
    assert "no step" in cli("history", "--label", "machine=fast").err


@real_files
def test_real_histories_have_the_steps_that_perfherder_reports(cli):
    found = {(row["subject"], row["measured_at"][:10]) for row in cli.rows("history", *(REAL / "history").iterdir())}
    assert {("runs2", "2013-01-09"), ("runs2", "2013-01-23"), ("runs2", "2013-04-03")} <= found
    assert {("a11y", "2013-04-17"), ("a11y", "2013-05-06")} <= found
    assert "runs5" not in dict(found)

"""nvidia-smi's two kinds of log, as they are when it is stopped, loses a GPU or is not asked for an index."""

from datetime import datetime
from pathlib import Path

import pytest

import warphouse
from support import REAL, ROOT, close, real_files, write
from warphouse.parsing import source

QUERY = "timestamp, index, temperature.gpu, power.draw [W]"
LOST = "Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error"
DMON = ("#Time        gpu   pwr  temp    fb", "#HH:MM:SS    Idx     W     C    MB")


def poll(second, watts="80.00 W"):
    return f"2026/05/06 07:08:{second:02}.500, 0, 41, {watts}"


def aligned(time, watts=80, gpu=0):
    return f" {time}   {gpu:>5} {watts:>5}    41  2048"


def unended(name, *lines):
    Path(name).write_text("\n".join(lines))
    return name


def energies(house):
    found = {}
    for run, energy in house.sql("SELECT run, energy_j FROM telemetry_energy ORDER BY run, gpu").rows():
        found.setdefault(run, []).append(energy and round(energy, 6))
    return found


def notices(house, words):
    return dict(house.sql("SELECT run, line FROM notices WHERE contains(message, $words)", {"words": words}).rows())


def test_a_query_log_survives_being_stopped_and_interrupted(house):
    start = [QUERY, poll(0), poll(1), poll(2)]
    house.ingest(
        unended("in_time.csv", *start, poll(3)[:9]),
        unended("in_row.csv", *start, poll(3)[:28]),
        unended("in_digits.csv", *start, poll(3, "8")),
        unended("in_decimals.csv", *start, poll(3, "80.0")),
        unended("whole.csv", *start, poll(3)),
        write("terminal.csv", *start, poll(3, "8^C"), "me@box:~$"),
        write("echoed.csv", *start, "^C" + poll(3), "^C"),
        write("appended.csv", *start, poll(3, "8") + QUERY, poll(40), poll(41)),
        write("lost.csv", *start, LOST, "Retrying, please wait", poll(3)),
        write("spike.csv", *start, poll(3, "4294967.29 W"), poll(4)),
    )
    seconds = {"whole": 3, "echoed": 3, "appended": 2 + 1, "lost": 3, "spike": 4}
    cut = ("in_time", "in_row", "in_digits", "in_decimals", "terminal")
    assert energies(house) == {run: [80 * time] for run, time in (seconds | dict.fromkeys(cut, 2)).items()}
    assert notices(house, "Ctrl-C") == dict.fromkeys((*cut, "appended"), 5)
    assert notices(house, "other text") == {"terminal": 6, "echoed": 6, "lost": 5}
    assert notices(house, "1 impossible reading of power.draw") == {"spike": 5}


def test_gpus_with_no_index_are_told_apart_by_their_turn(house):
    def rows(name="", step=9, lost=None):
        return [
            f"2026/05/06 07:08:0{second}.{step * turn:03}, {name}{watts} W"
            for second in range(8)
            for turn, watts in enumerate((200, 70, 30))
            if (second, turn) != lost
        ]

    house.ingest(
        write("three.csv", "timestamp, power.draw [W]", *rows()[:-1]),
        write("named.csv", "timestamp, name, power.draw [W]", *rows("L4, ")),
        write("lost.csv", "timestamp, power.draw [W]", *rows(lost=(3, 0))),
        write("one.csv", "timestamp, power.draw [W]", *rows(step=333)),
    )
    # The one GPU has eight steps from 200 to 70 W, eight from 70 to 30 W and seven from 30 to 200 W.
    one = round(8 * 0.333 * (135 + 50) + 7 * 0.334 * 115, 6)
    whole = [7 * 200, 7 * 70, 7 * 30]
    assert energies(house) == {"three": [*whole[:2], 6 * 30], "named": whole, "lost": whole, "one": [one]}
    assert notices(house, "3 GPUs in turn").keys() == {"three", "named", "lost"}
    assert notices(house, "left out 2 rows") == {"lost": 11}


def test_a_query_of_unusual_columns_or_of_one_is_recognised(house):
    house.ingest(
        write("ecc.csv", "index, ecc.errors.corrected.volatile.total, pcie.link.gen.current", "0, 7, 4"),
        write("lone.csv", "power.draw [W]", "60.00 W", "80.00 W"),
    )
    assert house.sql("SELECT metric, mean FROM telemetry_stats ORDER BY 1").rows() == [
        ("ecc.errors.corrected.volatile.total", 7),
        ("pcie.link.gen.current", 4),
        ("power.draw", 70),
    ]


def test_the_dmon_sample_gives_energy_in_base_units(house):
    house.ingest(ROOT / "warehouse/formats/dmon.txt")
    first = 60 / 2 + 180 + 290 + 300 + 280 + 90 / 2
    assert energies(house) == {"dmon": [first, first - 5 * 25]}
    peaks = dict(house.sql("SELECT metric, max(value) FROM telemetry GROUP BY 1").rows())
    assert (peaks["memory.used"], peaks["clocks.current.sm"], peaks["temperature.gpu"]) == (9 * 2**30, 1.41e9, 65)
    assert "temperature.memory" not in peaks
    assert house.runs()["measured_at"].item() == datetime(2026, 3, 1, 9, 30, 10)


@pytest.mark.parametrize("block_bytes", [64, source.BLOCK_BYTES])
def test_dmon_is_read_over_midnight_and_through_interruptions(house, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    start = [*DMON, aligned("23:59:58"), aligned("23:59:59"), *DMON, aligned("00:00:00")]
    last = aligned("00:00:01")
    house.ingest(
        unended("whole.txt", *start, LOST, last),
        unended("in_row.txt", *start, last[:20]),
        unended("in_cell.txt", *start, last[:-2]),
        write("appended.txt", *start, last[:20] + DMON[0], DMON[1], aligned("00:10:00"), aligned("00:10:01"), "^C"),
    )
    assert energies(house) == {"whole": [3 * 80], "in_row": [2 * 80], "in_cell": [2 * 80], "appended": [3 * 80]}
    assert notices(house, "Ctrl-C") == {"in_row": 8, "in_cell": 8, "appended": 8}
    assert notices(house, "other text") == {"whole": 8, "appended": 12}
    assert house.sql("SELECT max(sampled_at) FROM telemetry").item() == datetime(1970, 1, 2, 0, 10, 1)
    assert house.runs()["measured_at"].min().year > 1970


def test_dmon_as_csv_and_with_other_columns(cli, house):
    rows = [f"20260506, 07:08:0{second}, {gpu}, {100 * (gpu + 1)}, -" for second in (0, 2) for gpu in (0, 1)]
    house.ingest(
        write("csv.txt", "#Date, Time, gpu, pwr, gtemp", "#YYYYMMDD, HH:MM:SS, Idx, W, C, ", *rows),
        write("gpm.txt", "# gpu rxpci pcitx", "# Idx MB/s GPM:MiB/s", "0 3 2", "# gpu sm mem", "0 50 9"),
        write("dated.txt", "#Date\N{NO-BREAK SPACE}gpu pwr", "#YYYYMMDD Idx W", "20260506 0 50", "20260507 0 70"),
    )
    assert energies(house) == {"csv": [200, 400], "dated": [None]}
    assert house.sql("SELECT metric, value, unit FROM telemetry WHERE run = 'gpm' ORDER BY 1").rows() == [
        ("pcitx", 2 * 2**20, "byte/s"),
        ("rxpci", 3e6, "byte/s"),
        ("utilization.gpu", 50, "%"),
        ("utilization.memory", 9, "%"),
    ]
    assert notices(house, "no time column, so it gives no energy").keys() == {"gpm", "dated"}
    shown = cli("telemetry", "dated")
    assert ("no energy for GPU 0" in shown.err, "60 W" in shown.out) == (True, True)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([*DMON, aligned("10:00:00")[:22], aligned("10:00:01")], "line 3: the header has 5 cells, but this row has 3"),
        ([*DMON, aligned("10:00:00", "lots")], "line 3: 'lots' in the column 'pwr'"),
        (["# gpu pid type sm mem command", "0 71 C 9 1 python"], "pmon"),
        ([QUERY, poll(0)[:28], poll(1)], "line 2: the row is cut off"),
        ([QUERY, poll(0), "2026/timestamp, index, fan.speed [%], power.draw [W]"], "line 3: another header"),
    ],
)
def test_other_damage_is_refused(house, lines, cause):
    with pytest.raises(warphouse.InputError, match=cause):
        house.ingest(write("log.txt", *lines))


@real_files
def test_dmon_agrees_with_a_query_that_ran_beside_it(house):
    house.ingest(REAL / "h100/dmon.txt", REAL / "h100/nvidia-smi.csv")
    found = energies(house)
    assert found["dmon"] == pytest.approx(found["nvidia-smi"], rel=0.02)
    peaks = "SELECT max FROM telemetry_stats WHERE metric = 'clocks.current.sm'"
    assert house.sql(peaks)["max"].to_list() == [close(1.98e9)] * 2


def test_logs_that_overlap_in_time_are_of_different_gpus(house):
    def log(path, watts, first, milliseconds=0, uuid=None):
        more = [", uuid", f", GPU-{uuid}"] if uuid else ["", ""]
        rows = (
            f"2026/01/01 10:00:{second:02}.{milliseconds:03}, 0, {watts} W{more[1]}"
            for second in range(first, first + 11)
        )
        write(path, f"timestamp, index, power.draw [W]{more[0]}", *rows)

    log("two/a/smi.csv", 100, 0)
    log("two/b/smi.csv", 300, 0, 7)
    log("later/1.csv", 100, 0)
    log("later/2.csv", 100, 11)
    log("same/1.csv", 100, 0, uuid="a")
    log("same/2.csv", 100, 0, 7, uuid="a")
    house.ingest("two", "later", "same")
    assert house.sql("SELECT run, gpu, round(energy_j) FROM telemetry_energy ORDER BY ALL").rows() == [
        ("later", "0", 21 * 100),
        ("same", "0", 1001),
        ("two", "0 (two/a/smi.csv)", 10 * 100),
        ("two", "0 (two/b/smi.csv)", 10 * 300),
    ]
    assert house.sql("SELECT run FROM notices WHERE message LIKE '2 logs overlap%'")["run"].to_list() == ["two"]

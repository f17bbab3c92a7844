"""What a file means does not depend on where its blocks end."""

from datetime import datetime

import pytest

from support import close, write
from warphouse.errors import InputError
from warphouse.parsing import source

LONG = "subject;metric;value"
WHOLE_NUMBERS = ["filler;time;7"] * 30
FOSSILIZE = "Database,Pipeline type,Pipeline hash,Executable name,Subgroup size,Instructions"


@pytest.fixture(autouse=True, params=[256, source.BLOCK_BYTES], ids=["small blocks", "one block"])
def block_size(request, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", request.param)


def means(house, *lines, **options):
    house.ingest(write("t.csv", *lines), **options)
    return {
        (subject, metric): mean
        for subject, metric, mean in house.sql(
            "SELECT subject, metric, avg(value) FROM case_samples GROUP BY ALL"
        ).rows()
    }


def notices(house):
    return house.sql("SELECT line, message FROM notices").rows()


def test_an_ambiguous_number_after_whole_numbers_is_refused(house):
    with pytest.raises(InputError, match=r"line 32: '1,234' has either"):
        means(house, LONG, *WHOLE_NUMBERS, "k;time;1,234")


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1], ids=["later", "earlier"])
@pytest.mark.parametrize(
    ("separator", "cell", "deciding", "value"),
    [
        (";", "1,234", "2,5", 1.234),
        (";", "1,234", "2.5", 1234.0),
        ("\t", "1.234", "2,5", 1234.0),
        (",", "1.234", '"2,5"', 1234.0),
    ],
)
def test_a_cell_in_another_block_settles_the_decimal_mark(house, order, separator, cell, deciding, value):
    lines = [LONG, *[f"k;time;{cell}", *WHOLE_NUMBERS, f"other;time;{deciding}"][::order]]
    assert means(house, *(line.replace(";", separator) for line in lines))["k", "time"] == close(value)
    assert notices(house) == []


def test_a_columns_own_cell_outweighs_nearer_ones_of_other_columns(house):
    lines = ["kernel;a;b;c", "k;1,234;0.5;1", *["filler;7;7;7"] * 30, "other;2,5;1;1"]
    found = means(house, *lines, key="kernel")
    assert (found["k", "a"], found["k", "b"]) == (close(1.234), 0.5)


def test_a_profiles_decimal_comma_may_show_late(house):
    header = "ID;Kernel Name;Section Name;Metric Name;Metric Unit;Metric Value"
    rows = [f"{launch};k;Speed;Rate;%;{value}" for launch, value in enumerate(["1,234", *["7"] * 20, "2,5"])]
    house.ingest(write("p.csv", header, *rows))
    assert house.sql("SELECT min(value) FROM kernel_metrics").item() == close(1.234)


def dated(*dates):
    filler = ["filler,2026-01-01,k,time,1"] * 20
    rows = (line for run, date in enumerate(dates) for line in (f"{run},{date},k,time,1", *filler))
    return write("t.csv", "run,measured_at,subject,metric,value", *rows)


@pytest.mark.parametrize("order", [1, -1], ids=["later", "earlier"])
@pytest.mark.parametrize(
    ("deciding", "meant"), [("25/04/2026", datetime(2026, 4, 3)), ("04/25/2026", datetime(2026, 3, 4))]
)
def test_a_date_in_another_block_tells_the_day_from_the_month(house, order, deciding, meant):
    house.ingest(dated(*["03/04/2026", deciding][::order]))
    assert meant in house.runs()["measured_at"].to_list()


def test_dates_in_both_orders_are_refused(house):
    with pytest.raises(InputError, match="line 2: in '25/04/2026' the day cannot be told"):
        house.ingest(dated("25/04/2026", "04/25/2026"))


def test_a_column_whose_first_number_comes_late_is_a_metric(house):
    found = means(house, "kernel,time,spills,note", *["filler,7,,fine"] * 30, "k,7,3,fine", key="kernel")
    assert found["k", "spills"] == 3
    said = " ".join(message for _, message in notices(house))
    assert all(part in said for part in ("metrics: time, spills.", "not read: note.", "30 cells with no value"))


@pytest.mark.parametrize("cells", [["many"] * 30 + ["3"], ["3"] + ["many"] * 30], ids=["words first", "words last"])
def test_a_counter_of_words_and_numbers_is_refused(house, cells):
    rows = (f"{index},k,0,{cell}" for index, cell in enumerate(cells))
    with pytest.raises(
        InputError, match=f"line {cells.index('many') + 2}: 'many' in the column 'Waves' is not a number"
    ):
        house.ingest(write("r.csv", "Index,KernelName,gpu-id,Waves", *rows))


def test_a_cell_with_line_breaks_may_cross_the_end_of_a_block(house):
    rows = ['"first\nsecond\nthird",time,2'] * 20
    assert means(house, "subject,metric,value", *rows) == {("first\nsecond\nthird", "time"): 2}


def test_launches_with_no_id_are_not_split_at_the_end_of_a_block(house):
    rows = [f"k,Speed,Metric {number},%,1" for _ in range(2) for number in range(15)]
    house.ingest(write("p.csv", "Kernel Name,Section Name,Metric Name,Metric Unit,Metric Value", *rows))
    assert house.sql("SELECT count(*) FROM kernel_metrics GROUP BY launch").to_series().to_list() == [15, 15]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (FOSSILIZE, "game.foz,GRAPHICS,00000000000000a{},vertex,8,100"),
        ("subject,metric,value", "k,time,{}"),
        ("Index,KernelName,gpu-id,Waves", "{},k,0,64"),
        ("index, power.draw [W], pstate", "{}, 70.5 W, P0"),
    ],
    ids=["fossilize", "table", "rocprof", "nvidia-smi"],
)
def test_rows_above_the_first_header_get_a_notice(house, header, row):
    house.ingest(write("t.csv", "Run of 3 March, 2026", row.format(1), row.format(2), header, row.format(3)))
    assert [line for line, message in notices(house) if "above the first header, which is on line 4" in message] == [2]


def test_each_column_of_a_wide_table_keeps_its_own_values(house):
    header = ",".join(["kernel", *(f"m{column}" for column in range(300))])
    rows = (",".join([f"k{row}", *(str(row * 1000 + column) for column in range(300))]) for row in range(3))
    found = means(house, header, *rows, key="kernel")
    assert found == {(f"k{row}", f"m{column}"): row * 1000 + column for row in range(3) for column in range(300)}

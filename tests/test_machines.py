import pytest

from support import SAMPLES, write


def machines(house):
    return dict(house.sql("SELECT run, machine FROM run_machines").rows())


def warnings(house, base, new):
    query = "SELECT message FROM compare_warnings($base, $new) ORDER BY 1"
    return house.sql(query, {"base": base, "new": new})["message"].to_list()


def store(house, run, **labels):
    house.ingest(write(f"{run}.csv", "subject,metric,value,unit", "copy,time,1,ms"), labels=labels)


def test_a_machine_is_the_label_else_the_gpu_and_never_the_host(house):
    log = write("log.csv", "index,name,power.draw [W]", "0,Zeta 2,50", "1,Alpha 1,60", "2,Zeta 2,70")
    house.ingest(log, run="files")
    house.ingest(log, run="gpu", labels={"gpu": "4090"})
    house.ingest(log, run="machine", labels={"gpu": "4090", "machine": "rack"})
    house.ingest(SAMPLES / "before" / "specs.txt", run="specs")
    store(house, "host", host="runner-7", device="cuda")
    specs_gpu = (SAMPLES / "before" / "specs.txt").read_text().split("device: ")[1].splitlines()[0]
    assert machines(house) == {
        "files": "Alpha 1, Zeta 2",
        "gpu": "4090",
        "machine": "rack",
        "specs": specs_gpu,
        "host": "",
    }


@pytest.mark.parametrize("label", ["host", "hostname", "host_name", "runner"])
def test_another_host_name_is_no_warning(house, label):
    store(house, "a", **{label: "runner-1"})
    store(house, "b", **{label: "runner-2"})
    assert warnings(house, "a", "b") == []


def test_a_side_that_mixes_machines_is_a_warning(house):
    for run, gpu in (("a", "A100"), ("b", "H100"), ("c", "H100")):
        store(house, run, gpu=gpu)
    assert warnings(house, ["a", "b"], ["c"]) == [
        "The base mixes 2 machines: A100; H100. Pass --by machine to judge each on its own.",
        "The runs differ in the label gpu: A100, H100 → H100.",
    ]
    assert warnings(house, "b", "c") == []

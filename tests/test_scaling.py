from pathlib import Path

from support import write

ROWS = (
    "parallel,hip,Whip Card, rev 2,8,50",
    "sequential,cpp,12th Gen Intel(R) Core(TM) i9-12900K,8,20",
    "parallel,cuda,NVIDIA A100-PCIE-40GB,8,90",
    "parallel,cuda,NVIDIA A100-PCIE-40GB,-1,9000",
    "parallel,cuda,NVIDIA A100-PCIE-40GB,8,110",
)


def test_points_are_means_ranked_and_labelled(house):
    for head in ([], ["My results", "", "Code_Path,Backend,Device,Grid_Size,Compute_FPS"]):
        points = house.scaling(write("a.csv", *head, *ROWS))
        assert points.select("label", "vendor", "n", "fps", "speedup").rows() == [
            ("SYCL, CUDA, NVIDIA A100", "nvidia", 2, 100, 5),
            ("SYCL, HIP, Whip Card, rev 2", "other", 1, 50, 2.5),
            ("sequential C++, Intel Core i9-12900K", "intel-cpu", 1, 20, 1),
        ]


def test_users_name_their_devices(house):
    house.sql("INSERT INTO device_names VALUES ('Whip Card, rev 2', 'Whip', 'amd-gpu')", write=True)
    assert house.scaling(write("a.csv", ROWS[0]), by="series").select("label", "vendor").row(0) == (
        "SYCL, HIP, Whip",
        "amd-gpu",
    )


def test_bad_input_names_its_cause(cli):
    assert "below 4" in cli.refused("plot", "scaling", write("a.csv", ROWS[3]), "-o", "a.png")
    assert "line 2: 'fast'" in cli.refused("scaling", write("b.csv", ROWS[2], "parallel,cuda,X,8,fast"))
    assert "line 2: the row is cut off" in cli.refused("scaling", write("c.csv", ROWS[2], "parallel,cuda,X"))
    assert "decimal comma" in cli.refused("scaling", write("d.csv", "parallel,cuda,X,8,100,25"))


def test_code_paths_of_one_device_stay_apart_in_a_log_that_was_stopped(house):
    rows = ("sequential,cpp,Chip,16,4", "Segmentation fault", "parallel,cpp,Chip,16,60", "parallel,hip,Card,16,80")
    Path("a.csv").write_text("\n".join([*rows, "parallel,hip,Ca"]))
    house.ingest("a.csv")
    assert house.scaling("a").select("fps", "speedup").rows() == [(80, 20), (60, 15), (4, 1)]
    assert dict(house.cases("a").select("subject", "mean").rows()) == {
        "hip Card grid_size=16": 80,
        "parallel cpp Chip grid_size=16": 60,
        "sequential cpp Chip grid_size=16": 4,
    }
    assert set(house.sql("SELECT line FROM notices")["line"]) == {2, 5}

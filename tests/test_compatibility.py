import gzip
import json
from pathlib import Path

import pytest

import warphouse
from record import RELEASED, surface, view_rows
from support import rounded
from warphouse.store import schema


@pytest.mark.parametrize("version", range(1, schema.current_version() + 1))
def test_each_format_opens_with_the_rows_that_it_had(version):
    path = Path("old.duckdb")
    path.write_bytes(gzip.decompress((RELEASED / f"format-{version}.duckdb.gz").read_bytes()))
    warehouse = warphouse.connect(path)
    # A file of the current format keeps its own views, and today's must give the same rows.
    warehouse._file.write(lambda session: schema.upgrade(session, schema.current_version()))
    assert warehouse.sql("SELECT kept, note FROM mine, hardware WHERE label = 'A100'").row(0) == (
        7,
        "An edit that must survive.",
    )
    found = view_rows(path)
    for view, rows in json.loads(gzip.decompress((RELEASED / f"format-{version}.json.gz").read_bytes())).items():
        now = [{column: row[column] for column in rows[0]} for row in found[view]]
        assert sorted(rounded(now), key=repr) == sorted(rounded(rows), key=repr), view


def test_the_public_surface_is_the_recorded_one(house):
    recorded, offered = set((RELEASED / "surface.txt").read_text().splitlines()), surface(house)
    assert recorded - offered == set(), "something that a release offered is gone"
    assert offered - recorded == set(), "run tools/record.py if these are meant to be public"


def test_an_upgrade_keeps_what_users_added(samples, next_format):
    samples.sql(
        "CREATE VIEW mine AS SELECT count(*) FROM kernel_times; DELETE FROM hardware WHERE label = 'L4'", write=True
    )
    before = view_rows(samples.path)
    next_format()
    assert samples.sql("SELECT version, (FROM _later), (SELECT count(*) FROM hardware) FROM _format").row(0) == (
        schema.current_version(),
        1,
        5,
    )
    assert view_rows(samples.path)["mine"] == before["mine"]

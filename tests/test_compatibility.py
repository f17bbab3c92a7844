import gzip
import json
import shutil
from itertools import filterfalse
from pathlib import Path

import duckdb
import pytest

import warphouse
from record import RELEASED, rows_of_views, surface, view_rows
from support import SAMPLES, rounded, write
from warphouse.store import prebuilt, schema, scripts
from warphouse.store.file import WarehouseFile
from warphouse.store.renaming import Renaming

FORMATS = sorted(path.name.removesuffix(".duckdb.gz") for path in RELEASED.glob("format-*.duckdb.gz"))
# Format 2 gave a whole gap to the range that had most of it, and listed no gap before a GPU's first activity.
CORRECTED_COLUMNS = {("format-2", "timeline_summary"): {"limit_s", "host_range_s"}}
IS_ADDED_ROW = {("format-2", "timeline_gaps"): lambda row: row["before"] is None}


def released(name="format-1"):
    path = Path("old.duckdb")
    path.write_bytes(gzip.decompress((RELEASED / f"{name}.duckdb.gz").read_bytes()))
    return path


def plain_client(path, sql):
    with duckdb.connect(path) as connection:
        return connection.execute(sql).fetchall()


def assert_recorded_rows(name, rows_of, stored_as=lambda view: view):
    recorded = json.loads(gzip.decompress((RELEASED / f"{name}.json.gz").read_bytes()))
    found = rows_of([stored_as(view) for view in recorded])
    for view, rows in recorded.items():
        columns = rows[0].keys() - CORRECTED_COLUMNS.get((name, view), set()) if rows else ()
        kept = filterfalse(IS_ADDED_ROW.get((name, view), lambda _: False), found[stored_as(view)])
        now, then = ([{column: row[column] for column in columns} for row in side] for side in (kept, rows))
        assert sorted(rounded(now), key=repr) == sorted(rounded(then), key=repr), view


def as_read_by_us(path):
    def rows_of(views):
        with WarehouseFile(path).reading() as session:
            return rows_of_views(session.connection, views)

    return rows_of


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_read_unchanged_and_upgraded_whole_by_its_first_write(name):
    path = released(name)
    warehouse, before = warphouse.connect(path), path.read_bytes()
    edits = "SELECT kept, note FROM mine, hardware WHERE label = 'A100'"
    assert warehouse.sql(edits).row(0) == (7, "An edit that must survive.")
    assert_recorded_rows(name, as_read_by_us(path))
    assert (path.read_bytes(), list(Path().iterdir())) == (before, [path])

    warehouse.sql("SELECT 1", write=True)
    assert plain_client(path, "FROM _format") == [(schema.current_version(), scripts.views_digest())]
    assert plain_client(path, edits) == [(7, "An edit that must survive.")]
    assert_recorded_rows(name, lambda _: view_rows(path))


@pytest.mark.slow
def test_the_corrected_columns_lose_only_what_the_host_spent_elsewhere():
    """Each of a GPU's four gaps between steps holds 50 µs outside load_batch, of which 7 follow the launch."""
    recorded = json.loads(gzip.decompress((RELEASED / "format-2.json.gz").read_bytes()))["timeline_summary"]
    found = as_read_by_us(released("format-2"))(["timeline_summary"])["timeline_summary"]
    now = {(row["run"], row["path"], row["device"]): row for row in found}
    for then in recorded:
        row = now[then["run"], then["path"], then["device"]]
        lost = {
            "host_range_s": 4 * 50e-6 * bool(then["host_range"]),
            "limit_s": 4 * 7e-6 * (then["limited_by"] == "host work"),
        }
        for column in CORRECTED_COLUMNS["format-2", "timeline_summary"]:
            assert row[column] == (then[column] and pytest.approx(then[column] - lost[column], abs=1e-8)), column


@pytest.mark.slow
def test_commands_answer_from_an_older_file_as_from_its_upgrade(cli):
    path = released()
    before, upgraded = path.read_bytes(), shutil.copy(path, "upgraded.duckdb")
    cli("sql", "--write", "SELECT 1", "--db", upgraded)
    for command in (
        ["schema"],
        ["schema", "hardware"],
        ["shaders", "diff", "before", "after"],
        ["compare", "before", SAMPLES / "after"],
        ["export", "lake"],
    ):
        old, new = (rounded(json.loads(cli(*command, "--format", "json", "--db", db).out)) for db in (path, upgraded))
        assert old == new, command
    assert "--write" in cli.refused("sql", "DELETE FROM hardware", "--db", path)
    assert path.read_bytes() == before


def test_the_public_surface_is_the_recorded_one(house):
    recorded, offered = set((RELEASED / "surface.txt").read_text().splitlines()), surface(house)
    assert recorded - offered == set(), "something that a release offered is gone"
    assert offered - recorded == set(), "run tools/record.py if these are meant to be public"


@pytest.mark.slow
def test_an_upgrade_keeps_what_users_added(samples, next_format):
    samples.sql(
        "CREATE VIEW mine AS SELECT count(*) FROM kernel_times; DELETE FROM hardware WHERE label = 'L4'", write=True
    )
    before = plain_client(samples.path, "FROM mine")
    next_format()
    query = "SELECT (FROM _later), (SELECT count(*) FROM hardware WHERE label IN ('L4', 'L40')), (FROM mine)"
    assert samples.sql(query).rows() == samples.sql(query, write=True).rows() == [(1, 1, *before[0])]
    assert plain_client(samples.path, "SELECT version FROM _format") == [(schema.current_version(),)]


@pytest.mark.slow
def test_stale_views_are_passed_over_by_readers_and_refreshed_by_writers(samples):
    right = samples.sql("SELECT count(*) FROM files").item()
    plain_client(
        samples.path,
        """CREATE OR REPLACE VIEW files AS SELECT 'wrong' AS run; CREATE VIEW mine AS SELECT count(*) FROM files;
           CREATE VIEW retired AS SELECT 1; CREATE MACRO retired_rows() AS TABLE SELECT 1;
           INSERT INTO _own_objects VALUES ('view', 'retired', 'retired'), ('macro', 'retired_rows', 'retired_rows');
           UPDATE _format SET views_digest = 'earlier'""",
    )
    before = samples.path.read_bytes()
    assert samples.sql("FROM mine").item() == right > 1
    listed = samples.schema()
    assert ("mine" in listed["name"], "retired" in listed["name"]) == (True, False)
    assert samples.path.read_bytes() == before
    samples.sql("SELECT 1", write=True)
    assert plain_client(samples.path, "FROM mine") == [(right,)]
    assert samples.schema().equals(listed)


@pytest.mark.slow
def test_every_view_and_macro_can_give_way_to_a_users_own():
    path = released()
    public = {name: kind for name, kind in scripts.created_by(scripts.definitions()).items() if name[0] != "_"}
    notices = []
    warehouse = warphouse.Warehouse(path, notify=notices.append)
    answer = rounded(warehouse.compare("before", "after").rows())
    warehouse.sql("SELECT 1", write=True)
    # As if an earlier version had had none of them, and a user had taken each name.
    theirs = (
        f"CREATE OR REPLACE {kind} {name}{'()' * (kind == 'macro')} AS (SELECT 'theirs' AS own)"
        for name, kind in public.items()
    )
    plain_client(
        path,
        f"""{"; ".join(theirs)}; DELETE FROM _own_objects WHERE kind <> 'table' AND name[1] <> '_';
            UPDATE _format SET views_digest = 'earlier'""",
    )
    for is_write in (False, True):
        notices.clear()
        assert warehouse.sql("SELECT own, t_cdf() FROM runs", write=is_write).row(0) == ("theirs", "theirs")
        assert len(notices) == len(public)
        assert "your view runs keeps its name, so warphouse's own is warphouse_runs" in notices
        assert rounded(warehouse.compare("before", "after").rows()) == answer
    assert_recorded_rows("format-1", as_read_by_us(path), lambda view: f"warphouse_{view}")


def test_renaming_changes_objects_but_no_column_or_text():
    query = "SELECT a, {0}, {1}.a, {1}(a), '{0}' FROM (SELECT a, {0} FROM {1}) x, {1} WHERE a IS DISTINCT FROM {0}"
    assert Renaming({"runs": "ours"}).apply(query.format("runs", "runs")) == query.format("runs", "ours")


@pytest.mark.slow
def test_a_new_registry_gives_way_to_a_users_table(house, monkeypatch):
    house.sql("CREATE TABLE Colours AS SELECT 'theirs' AS name", write=True)
    later = write(
        Path("later.sql").resolve(),
        "CREATE TABLE colours (name VARCHAR PRIMARY KEY);",
        "INSERT INTO colours VALUES ('ours');",
        "INSERT INTO hardware (label, name) VALUES ('X1', 'A later GPU');",
    )
    migrations = [*scripts.migrations(), later]
    monkeypatch.setattr(scripts, "migrations", lambda: migrations)
    monkeypatch.setattr(prebuilt, "FOLDER", Path("prebuilt").resolve())
    query = "SELECT (FROM colours), (FROM warphouse_colours), name FROM hardware WHERE label = 'X1'"
    for is_write in (False, True):
        assert house.sql(query, write=is_write).row(0) == ("theirs", "ours", "A later GPU")
    with WarehouseFile(house.path).reading() as session:
        assert session.value("FROM colours") == "ours"
        assert schema.registry_table(session, "warehouse", "colours") == "warphouse_colours"
        assert schema.registry_table(session, "warehouse", "hardware") == "hardware"

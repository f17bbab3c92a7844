"""A trace and a table of a million rows, against DuckDB's own loading; a wide table; and asv's files."""

from pathlib import Path

import inputs
from measure import WARPHOUSE, best, python, show

BARE = """import duckdb; duckdb.connect('{}').execute("CREATE TABLE loaded AS FROM read_csv('{}')").close()"""


def main(folder: Path) -> None:
    database = folder / "tables.duckdb"
    for what, path in (
        ("an nsys trace", inputs.trace(folder / "trace.csv", 1_000_000)),
        ("an own table", inputs.table(folder / "table.csv", 10_000, 100)),
    ):
        ours, theirs = best(
            [WARPHOUSE, "ingest", path, "--db", database],
            python(BARE.format(database, path)),
            rounds=5,
            fresh=database,
        )
        show(f"`ingest`, {what} of 1 million rows", ours, "DuckDB's `read_csv`", theirs)
    wide, long = inputs.wide_and_long(folder, 500, 2_000)
    ours, theirs = best(
        [WARPHOUSE, "ingest", wide, "--key", "kernel", "--db", database],
        [WARPHOUSE, "ingest", long, "--db", database],
        fresh=database,
    )
    show("`ingest`, an own table of 2,000 metric columns and 500 rows", ours, "The same values as a long table", theirs)
    results, table = inputs.asv_and_table(folder, 2_000, 100)
    ours, theirs = best(*([WARPHOUSE, "ingest", path, "--db", database] for path in (results, table)), fresh=database)
    show("`ingest`, 2,000 result files of asv with 100 benchmarks each", ours, "The same values as one table", theirs)

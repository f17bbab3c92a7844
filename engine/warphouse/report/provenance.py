"""The end of the report: where its numbers come from, and what was left out of them."""

from warphouse.analyses.catalog import RUNS
from warphouse.errors import counted
from warphouse.report.page import Page
from warphouse.results import Column, Query


def add_section(page: Page) -> None:
    runs = {"runs": page.all_runs}
    page.section("sources", "Sources")
    page.table(
        "Runs",
        Query(
            """SELECT run, measured_at, labels, families, files FROM runs
               WHERE list_contains($runs, run) ORDER BY sequence DESC""",
            runs,
            RUNS.shown,
        ),
    )
    page.table(
        "Files",
        Query(
            """SELECT path, CASE WHEN count(*) > 1 THEN count(*) || ' runs' ELSE min(run) END AS run,
                      reader, sum(rows) AS rows, bytes, sha256
               FROM files WHERE list_contains($runs, run) GROUP BY path, reader, bytes, sha256 ORDER BY run, path""",
            runs,
            [
                *map(Column, ("path", "run", "reader", "rows")),
                Column("bytes", "size", "byte"),
                Column("sha256", "SHA-256"),
            ],
        ),
    )
    page.table(
        "Exclusions",
        Query(
            """SELECT hardware, concat_ws('; ',
                          CASE WHEN NOT utilization_usable THEN 'utilisation from all fits and figures' END,
                          CASE WHEN NOT meter_validated THEN 'meter readings, as no meter was validated' END) AS excluded,
                      note
               FROM power_gpus WHERE list_contains($runs, run) AND excluded <> ''
               GROUP BY ALL ORDER BY min(position), hardware""",
            runs,
            [Column("hardware", "GPU"), Column("excluded"), Column("note", optional=True)],
        ),
        "From the hardware registry. Baseline rows count as idle power only.",
    )
    notices = page.table(
        "Notices",
        Query(
            "SELECT * FROM notices WHERE list_contains($runs, run) ORDER BY ALL",
            runs,
            [Column("run"), Column("path", optional=True), Column("line", optional=True), Column("message")],
        ),
    )
    if not notices:
        page.paragraph("Nothing was skipped or assumed in reading these files.")
    if not page.answer.headline:
        files = page.session.value(
            "SELECT count(DISTINCT (path, sha256)) FROM files WHERE list_contains($runs, run)", **runs
        )
        page.answer.headline = f"{counted(len(page.runs), 'run')} from {counted(files, 'file')}"

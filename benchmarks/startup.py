"""How soon a command answers, against the imports that it cannot avoid."""

from pathlib import Path

from measure import WARPHOUSE, best, once, python, show


def main(folder: Path) -> None:
    database = ["--db", folder / "small.duckdb"]
    once([WARPHOUSE, "sql", "--write", "SELECT 1", *database])
    for what, ours, imports in (
        ("`--help`", [WARPHOUSE, "--help"], "import typer"),
        ("A small `sql`", [WARPHOUSE, "sql", "FROM runs", *database], "import duckdb, typer, rich.table"),
    ):
        mine, theirs = best(ours, python(imports), rounds=15)
        show(what, mine, f"`{imports}`", theirs)

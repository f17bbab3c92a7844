"""How soon a command answers on the samples, against a script that only opens the warehouse and lists its runs."""

from pathlib import Path

from measure import WARPHOUSE, best, once, python, show

SAMPLES = Path(__file__).resolve().parents[1] / "warehouse" / "samples"
LISTING = "import duckdb, typer, rich.table; duckdb.connect({!r}, read_only=True).sql('FROM runs').fetchall()"


def main(folder: Path) -> None:
    ours, theirs = best([WARPHOUSE, "--help"], python("import typer"), rounds=15)
    show("`--help`", ours, "`import typer`", theirs)

    stored, new, profile = folder / "samples.duckdb", folder / "new.duckdb", SAMPLES / "before" / "ncu.csv"
    once([WARPHOUSE, "ingest", *(SAMPLES / name for name in ("before", "after", "nightly.csv")), "--db", stored])
    commands = {
        "A small `sql`": ["sql", "FROM runs", "--db", stored],
        "`compare before after`": ["compare", "before", "after", "--db", stored],
        "`history`": ["history", "--db", stored],
        "`kernels top` of a path": ["kernels", "top", profile, "--db", new],
        "A first `ingest` of one profile": ["ingest", profile, "--db", new],
        "`report after --base before`": [
            "report",
            "after",
            "--base",
            "before",
            "-o",
            folder / "a.html",
            "--db",
            stored,
        ],
    }
    every = ([WARPHOUSE, *arguments] for arguments in commands.values())
    listing, *costs = best(python(LISTING.format(str(stored))), *every, rounds=10, fresh=new)
    for what, cost in zip(commands, costs, strict=True):
        show(what, cost, "the listing script", listing)

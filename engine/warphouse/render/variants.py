"""Variants side by side: a column for each, a row for each setting, and who wins where."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warphouse.analyses.variants import Variants
from warphouse.errors import counted, listed
from warphouse.results import Column, Document, Heading, Rows
from warphouse.units import number, quantity

Cell = Mapping[str, Any]
# Each setting's cells, by variant.
Grid = dict[str, dict[str, Cell]]

_MOST_ROWS, _MOST_METRICS, _MOST_CHANGES = 40, 3, 8


def variants_document(answer: Variants, most: int | None, *, every_metric: bool = False) -> Document:
    metrics = grids(answer)
    # A benchmark tool's further metrics mostly repeat its first.
    is_tool = next(iter(metrics))[0] == "benchmarks"
    shown = list(metrics)[: None if every_metric else 1 if is_tool else _MOST_METRICS]
    document: Document = [
        part for key in shown for part in _section(answer, key, metrics[key], _MOST_ROWS if most is None else most)
    ]
    if others := [metric for _, metric, _ in list(metrics)[len(shown) :]]:
        document.append(f"--metric shows {listed(others, 8)}.")
    return document


def grids(answer: Variants) -> dict[tuple[str, str, str], Grid]:
    """By family, metric and unit."""
    found: dict[tuple[str, str, str], Grid] = defaultdict(lambda: defaultdict(dict))
    for cell in answer.rows.records():
        found[cell["family"], cell["metric"], cell["unit"]][cell["setting"]][cell["variant"]] = cell
    return found


def _section(answer: Variants, key: tuple[str, str, str], grid: Grid, most: int) -> Iterator[Heading | str | Rows]:
    yield Heading(title(answer, key, grid))
    yield table(answer, key, dict(list(grid.items())[:most]), is_single=len(grid) == 1)
    lines = [f"The first {most:,} of {counted(len(grid), 'setting')}; -n shows more."] * (len(grid) > most)
    yield "\n".join([*lines, legend(grid), *findings(answer, key, grid)])


def title(answer: Variants, key: tuple[str, str, str], grid: Grid) -> str:
    direction = f"{better} is better" if (better := _cells(grid)[0]["better"]) else "no known direction"
    return f"{key[1]} by {answer.parameter} ({direction}), with ratios to {answer.baseline}"


def table(answer: Variants, key: tuple[str, str, str], grid: Grid, *, is_single: bool) -> Rows:
    if is_single:
        return _listing(next(iter(grid.values()), {}), answer)
    return _table(grid, variant_names(answer, key), answer.baseline)


def variant_names(answer: Variants, key: tuple[str, str, str]) -> list[str]:
    return [row["variant"] for row in _means(answer, key)]


def _cells(grid: Grid) -> list[Cell]:
    return [cell for row in grid.values() for cell in row.values()]


def _listing(row: Mapping[str, Cell], answer: Variants) -> Rows:
    """With one setting, the variants read better down the page."""
    winners = sum(bool(cell["is_best"]) for cell in row.values())
    values = [(variant, *_cell(cell, winners, variant == answer.baseline)) for variant, cell in row.items()]
    shown = [Column("variant", answer.parameter), Column("value", unit_column="unit"), Column("mark", "")]
    return Rows(["variant", "value", "unit", "mark"], values, shown)


def _table(grid: Grid, variants: Sequence[str], baseline: str) -> Rows:
    names, shown = ["setting"], [Column("setting", optional=True)]
    for variant in variants:
        names += (own := [f"{variant}_{part}" for part in ("value", "unit", "mark")])
        shown += [Column(own[0], variant, unit_column=own[1]), Column(own[2], "", optional=True)]
    values = []
    for setting, row in grid.items():
        winners = sum(bool(cell["is_best"]) for cell in row.values())
        cells = (_cell(row.get(variant), winners, variant == baseline) for variant in variants)
        values.append((setting, *(part for cell in cells for part in cell)))
    return Rows(names, values, shown)


def _cell(cell: Cell | None, winners: int, is_baseline: bool) -> tuple[float | None, str, str]:
    if cell is None:
        return None, "", ""
    words = [("*" if winners == 1 else "=") if cell["is_best"] else " "]
    if cell["ratio"] is not None and not is_baseline:
        words.append(f"{cell['ratio']:,.2f}×" if cell["ratio"] >= 0.1 else f"{cell['ratio']:.2g}×")
    if cell["ratio"] and cell["ratio_low"] is not None:
        words.append(f"±{(cell['ratio_high'] - cell['ratio_low']) / 2 / cell['ratio']:.1%}")
    return cell["value"], cell["unit"], " ".join(words).rstrip()


def legend(grid: Grid) -> str:
    cells = _cells(grid)
    if not cells[0]["better"]:
        return "No winner is named. Give the metric a direction, as in --metric NAME:UNIT:lower or in warphouse.toml."
    verdicts = Counter(cell["verdict"] for cell in cells)
    if not any(verdicts[each] for each in ("better", "worse", "same", "undecided")):
        return "* marks the best. These are single values, so they are ranked but untested."
    untested = f" {counted(verdicts['untested'], 'ratio')} with no ± are of single values, and untested."
    return "* wins, and = is a tie for the best. ± is the 90% interval." + untested * bool(verdicts["untested"])


def _means(answer: Variants, key: tuple[str, str, str]) -> list[Cell]:
    return [row for row in answer.means if (row["family"], row["metric"], row["unit"]) == key]


def findings(answer: Variants, key: tuple[str, str, str], grid: Grid) -> Iterator[str]:
    """The geometric means, the wins, and the places where the winner changes."""
    means = _means(answer, key)
    if len(grid) == 1:
        if best := [row["variant"] for row in means if row["wins"]]:
            yield f"{'Best' if len(best) == 1 else 'Tied for the best'}: {listed(best, 12)}."
        return
    fullest = max(row["settings"] for row in means)
    if ratios := [
        f"{row['variant']} {quantity(row['mean'], '×')}" + f" (over {row['settings']:,})" * (row["settings"] < fullest)
        for row in means
        if row["mean"] and row["variant"] != answer.baseline
    ]:
        yield f"Geometric mean of the ratios over {counted(fullest, 'setting')}: {listed(ratios, 12)}."
    if wins := [
        f"{row['variant']} at {row['wins']:,}" for row in sorted(means, key=lambda row: -row["wins"]) if row["wins"]
    ]:
        yield f"Best or tied, of {counted(len(grid), 'setting')}: {listed(wins, 12)}."
        changes = list(_changes(grid, answer.margin))
        yield from changes[:_MOST_CHANGES]
        if len(changes) > _MOST_CHANGES:
            yield f"The winner changes in {len(changes) - _MOST_CHANGES:,} more places."


def _changes(grid: Grid, margin: float) -> Iterator[str]:
    """Along each series' numeric parameter. A leader keeps its place while it ties, or is untested but within the margin."""
    last: dict[str, tuple[set[str], float]] = {}
    for row in grid.values():
        best = next((cell for cell in row.values() if cell["is_best"]), None)
        if best is None or best["x"] is None:
            continue
        near = {
            variant
            for variant, cell in row.items()
            if cell["is_best"] or abs(cell["value"] - best["value"]) <= margin * abs(best["value"])
        }
        leaders, before = last.get(best["series"], (near, best["x"]))
        if not leaders & near and leaders & row.keys():
            where = f"Between {best['x_name']}={_x(before)} and {_x(best['x'])}" + f" at {best['series']}" * bool(
                best["series"]
            )
            yield f"{where}, the winner changes from {' and '.join(sorted(leaders))} to {' and '.join(sorted(near))}."
        last[best["series"]] = (leaders & near or near, best["x"])


def _x(value: float) -> str:
    return f"{value:.0f}" if value.is_integer() else number(value)

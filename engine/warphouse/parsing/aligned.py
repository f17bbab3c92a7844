"""Tables whose cells are set apart by spaces, as `printf`, `column -t` and pandas print them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import polars as pl

from warphouse.parsing import limits
from warphouse.parsing.grids import Grid, index_name
from warphouse.parsing.headers import marker_pattern
from warphouse.parsing.messages import COLOUR, NUMBER, VALUE, count_values, is_message, is_prose
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW

# A word, with the unit that follows it.
_NAME = re.compile(r"\S+(?: (?:\([^()]*\)|\[[^\[\]]*\])(?!\S))?")
_RULE = r"^[\s=+─-]*$"
_WORDS = RAW.str.count_matches(r"\S+")
_JOINING_WORD = r" (in|with|of|to|for|at|on|is|the|after|took) "
_SAMPLED_ROWS = 200
_MOST_GUESSES = 5
# A longer line is no header.
_WIDEST = 4000
_SHORTENED = "pandas left out rows or columns here, or wrapped them. Print the frame with to_string()."


def aligned_grids(source: Source, lines: pl.DataFrame, markers: Sequence[str]) -> Iterator[Grid]:
    """The table under each line that names one of `markers`. With none, the first lines that may be headers count."""
    lines = lines.with_columns(RAW.str.replace_all(COLOUR, ""))
    # The last line has no line end, or else is empty.
    lines = lines.with_columns(is_last=pl.col("line") == pl.len(), is_padded=RAW.str.ends_with("   "))
    lines = lines.filter(~RAW.str.contains(_RULE))
    lines = lines.with_columns(RAW.str.strip_chars_end(), values=count_values(RAW))
    lines, index_ends = _with_index_names(lines)
    has_names = (pl.col("values") * 2 < _WORDS) & (_WORDS > 1) & ~is_prose(RAW)
    is_guess = has_names & (pl.col("values").shift(-1) > pl.col("values"))
    is_header = _is_header(lines, markers) if markers else is_guess
    starts = lines.select(is_header.fill_null(False).arg_true()).to_series().to_list()
    for start, end in pairwise([*(starts if markers else starts[:_MOST_GUESSES]), lines.height]):
        line, header = lines.select("line", "raw").row(start)
        body = lines[start + 1 : end].filter(~RAW.str.starts_with("#"))
        # As gnuplot and NumPy write a header.
        header = re.sub(r"^#", " ", header)
        if len(header) < _WIDEST and body["values"].sum():
            yield _with_index_filled(_grid(source, line, header, body), index_ends.get(line, 0))


def _is_header(lines: pl.DataFrame, markers: Sequence[str]) -> pl.Expr:
    """A title or a message may mention the columns too, so the line that is most like a header sets the pattern."""
    text = RAW.str.strip_prefix("#")
    words = text.str.extract_all(r"\S+")
    mentions = pl.sum_horizontal(
        text.str.contains(rf"(^|\s)({marker_pattern((each,))})($|[\s(\[])") for each in markers
    )
    has_row_under = pl.col("values").shift(-1) > 0
    names = text.str.count_matches(r"\S+( \([^()]*\)| \[[^\[\]]*\])?").cast(pl.Int64)
    # The row may have an index too.
    has_a_name_per_cell = has_row_under & (_WORDS.shift(-1) - names).is_between(0, 1)
    ranks = {
        "mentions": mentions,
        "per_cell": has_a_name_per_cell,
        "row": has_row_under,
        "set": text.str.contains("  "),
    }
    candidates = lines.with_columns(**ranks, words=words).filter(pl.col("mentions") > 0, _WORDS > 1, ~is_prose(text))
    if candidates.is_empty():
        return pl.lit(False)
    best: list[str] = candidates.sort(list(ranks), descending=True, nulls_last=True, maintain_order=True)["words"][
        0
    ].to_list()
    is_repeat: pl.Expr = words.list.join(" ") == " ".join(best)
    is_another: pl.Expr = (
        (words.list.first() == best[0]) & (pl.col("values") == 0) & has_a_name_per_cell & ~is_prose(RAW)
    )
    return is_repeat | is_another


def _with_index_names(lines: pl.DataFrame) -> tuple[pl.DataFrame, dict[int, int]]:
    """pandas names its index on a line under the header. Move it up, and say how many names each header gained."""
    indent = RAW.str.len_chars() - RAW.str.strip_chars_start().str.len_chars()
    under = RAW.shift(-1)
    is_split = (under.str.len_chars() < indent) & (pl.col("values").shift(-1) == 0) & under.str.contains(r"^\w")
    is_split = (is_split & (pl.col("values") * 2 < RAW.str.count_matches(r"\S+"))).fill_null(False)
    lines = lines.with_columns(is_split=is_split, gained=under.str.count_matches(r"\S+"))
    joined = pl.when("is_split").then(under + RAW.str.slice(under.str.len_chars())).otherwise(RAW)
    gained = dict(lines.filter("is_split").select("line", "gained").rows())
    lines = lines.with_columns(raw=joined).filter(~pl.col("is_split").shift(1, fill_value=False))
    return lines.drop("is_split", "gained"), gained


def _with_index_filled(grid: Grid, levels: int) -> Grid:
    """pandas leaves out an outer label of its index where it repeats."""
    outer = [str(at) for at in range(min(levels, len(grid.names)) - 1)]
    return replace(grid, rows=grid.rows.with_columns(pl.col(outer).replace("", None).forward_fill())) if outer else grid


def _grid(source: Source, line: int, header: str, body: pl.DataFrame) -> Grid:
    likely = body.filter(pl.col("values") > 0)
    usual = likely.filter(~is_prose(RAW) | is_prose(RAW).all())["values"].quantile(0.5, "higher") or 1
    is_sentence = (pl.col("values") < usual) & RAW.str.contains(_JOINING_WORD) & ~RAW.str.contains("  ")
    is_unlikely = is_sentence | (is_prose(RAW) & (pl.col("values") < max(2, usual)))
    likely = likely.filter(~is_unlikely | is_unlikely.all())
    sample = likely["raw"].gather_every(likely.height // _SAMPLED_ROWS + 1).to_list()
    cuts = _cuts(header, sample)
    names = [header[start:end].strip() for start, end in pairwise([0, *cuts, None])] if cuts else _NAME.findall(header)
    rows = _with_cells(body, cuts, len(names))
    is_whole = pl.col("cells").is_not_null()
    sound = rows.filter(is_whole)["cells"].list.first()
    is_shortened = RAW.str.contains(r"(^|\s)\.\.\.?\s+\.\.\.(\s|$)") | ("..." in names or header.endswith("\\"))
    is_said = ~is_whole & ~is_shortened & is_message(RAW, RAW.str.extract(r"(\S+)"), sound)
    # A long name may have pushed a row out of line, so one with all of a row's numbers is never taken for a message.
    has_few_values = pl.col("values") < max(2, usual)
    is_said &= is_prose(RAW) | (has_few_values & ~pl.col("is_like_row"))
    rows = rows.with_columns(is_said=is_said | (is_sentence & is_message(RAW, RAW, sound)))
    damage = (
        pl.when(is_shortened)
        .then(pl.lit(_SHORTENED))
        .when(~is_whole)
        .then(pl.lit(f"the row is cut off, or its cells do not line up with the header's {len(names)}"))
    )
    cells = (pl.col("cells").list.get(at, null_on_oob=True).alias(str(at)) for at in range(len(names)))
    own = rows.filter(~pl.col("is_said")).select("line", "raw", *cells, damage=damage)
    return Grid(
        [names[0] or index_name(source, own["0"]), *names[1:]], own, line, rows.filter("is_said")["line"].to_list()
    )


def _with_cells(body: pl.DataFrame, cuts: list[int], width: int) -> pl.DataFrame:
    """`cells` go by position where a line keeps to the columns, else by its gaps if that gives a cell to each.

    They are null for any other line. `is_like_row` says whether it has a value in its own column, or a word for each.
    """
    by_word = RAW.str.extract_all(r"\S+")
    by_gap = RAW.str.strip_chars().str.replace_all(r"\s{2,}", "\n").str.split("\n")
    # A sentence may have as many words as a row by chance.
    may_be_row = (pl.col("values") > 0) | (not cuts)
    gaps_fit = ~is_prose(RAW) & (by_gap.list.len() == width)
    words_fit = ~is_prose(RAW) & (by_word.list.len() == width) & may_be_row
    # The second word of a name must not make up for an empty cell.
    is_spaced = RAW.str.contains("  ")
    sound_rows = body.filter(gaps_fit).head(_SAMPLED_ROWS).select(by_gap).to_series()
    is_shifted = _has_text_among_numbers(by_word, sound_rows, width)
    words_are_cells = words_fit & ~(is_spaced & is_shifted)
    if not cuts:
        loose = pl.when(gaps_fit).then(by_gap).when(words_are_cells).then(by_word)
        return body.with_columns(cells=loose, is_like_row=words_fit)
    placed = body.select(
        RAW.str.slice(start, end - start).str.strip_chars().alias(str(start))
        for start, end in pairwise([0, *cuts, limits.LINE_BYTES])
    )
    keeps_gaps = pl.all_horizontal(RAW.str.slice(cut, 1).is_in(["", " "]) for cut in cuts)
    fits = keeps_gaps & ~pl.any_horizontal(cells.str.contains(rf"^{NUMBER}\s+{NUMBER}$") for cells in placed)
    values = [cells.str.contains(f"^{VALUE}$") for cells in placed]
    is_in_line, is_full = fits & pl.any_horizontal(values), pl.all_horizontal(cells != "" for cells in placed)
    # Empty cells at the end look like a cut, which they are taken for unless they are of columns of words.
    last_numeric = max((at for at, is_value in enumerate(values) if is_value.any()), default=0)
    is_long_enough = pl.any_horizontal(cells != "" for cells in placed.get_columns()[last_numeric:]) & ~pl.col(
        "is_last"
    )
    by_place = pl.concat_list(placed.get_columns())
    cells = pl.coalesce(
        pl.when(is_full & (is_in_line | (fits & ~is_prose(RAW)))).then(by_place),
        pl.when(gaps_fit).then(by_gap),
        pl.when(words_are_cells & ~(is_in_line & is_spaced)).then(by_word),
        pl.when(is_in_line & (pl.col("is_padded") | is_long_enough | (placed.to_series(width - 1) != ""))).then(
            by_place
        ),
    )
    return body.with_columns(cells=cells, is_like_row=is_in_line | words_fit)


def _has_text_among_numbers(cells: pl.Expr, sound_rows: pl.Series, width: int) -> pl.Expr:
    """Whether `cells` has text in a column where all the sound rows have values."""
    value = f"^{VALUE}$"
    numeric = [at for at in range(width) if len(sound_rows) and sound_rows.list.get(at).str.contains(value).all()]
    return pl.any_horizontal(False, *(~cells.list.get(at, null_on_oob=True).str.contains(value) for at in numeric))


def _cuts(header: str, rows: list[str]) -> list[int]:
    """The positions at which columns part: blank in the header and in most rows. There are none where rows do not line up."""
    if not any("  " in text for text in (header.strip(), *rows)):
        return []
    spans = [match.span() for match in _NAME.finditer(header)]
    gaps = [_gap(rows, end, start) for (_, end), (start, _) in pairwise([(0, 0), *spans])]
    first, cuts = gaps[0], []
    if first and (labels := [row[: first.start].strip() for row in rows]) and sum(map(bool, labels)) * 2 > len(rows):
        cuts += [first.start] * (len(first) > 1 or all(map(str.isdigit, labels)))
    cuts += [gap.start for gap in gaps[1:] if gap]
    cuts = _without_empty_columns(header, rows, cuts)
    cells = [row[start:end].strip() for row in rows for start, end in pairwise([0, *cuts, None])]
    merged = sum(
        bool(re.search(rf"\S\s{{2,}}{NUMBER}$|^{NUMBER}\s+{NUMBER}$", cell)) for cell in cells if len(cell) < 200
    )
    # Two names that are far apart are two columns, so the rows must have a gap there.
    is_torn = any(
        not gap and start - end > 1 for gap, ((_, end), (start, _)) in zip(gaps[1:], pairwise(spans), strict=True)
    )
    return [] if is_torn or merged * 2 >= len(rows) else cuts


def _gap(rows: list[str], start: int, end: int) -> range | None:
    """The longest stretch of these positions that the fewest rows run through, if most rows do not."""
    crossing = {at: sum(row[at : at + 1] not in ("", " ") for row in rows) for at in range(start, end)}
    if not crossing or (fewest := min(crossing.values())) * 2 > len(rows):
        return None
    clear = [list(run) for count, run in groupby(crossing, crossing.__getitem__) if count == fewest]
    # Of equal stretches, the one that ends at a number leaves the spaces of a name to that name.
    longest = max(clear, key=lambda run: (len(run), sum(row[run[-1] :].lstrip()[:1].isdigit() for row in rows)))
    return range(longest[0], longest[-1] + 1)


def _without_empty_columns(header: str, rows: list[str], cuts: list[int]) -> list[int]:
    """A word with nothing under it belongs to the name that is one space away, as in `mean time`."""
    kept = list(cuts)
    for start, end in pairwise([0, *cuts, None]):
        if not any(row[start:end].strip() for row in rows):
            inside = [cut for cut in (end, start) if cut and re.fullmatch(r"\S \S", header[cut - 1 : cut + 2])]
            kept = [cut for cut in kept if cut not in inside[:1]]
    return kept

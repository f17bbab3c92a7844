"""The one place where every reader's rows lose home directories and credentials."""

import polars as pl

from warphouse import masking

# The columns in which people's own words arrive.
_TEXTS = {
    "_cases": ("subject",),
    "_failed_cases": ("subject", "message"),
    "_benchmark_settings": ("subject",),
    "_host_ranges": ("name",),
    "_background_ranges": ("name",),
    "_kernel_shapes": ("nvtx",),
    "_kernel_rules": ("description",),
    "_line_values": ("file", "text"),
}
# The lists of what a subject consists of.
_OF_SUBJECTS = ("parameter_values", "settings")


def masked_rows(table: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Only the few texts that may need it pass through Python."""
    for column in (name for name in _OF_SUBJECTS if name in rows):
        rows = rows.with_columns(_masked_lists(rows["subject"], rows[column]))
    for column in (name for name in _TEXTS.get(table, ()) if name in rows):
        texts = rows[column].cast(pl.String)
        if len(doubtful := texts.filter(_is_doubtful(texts)).unique()):
            rows = rows.with_columns(texts.replace(doubtful, list(map(masking.masked, doubtful))))
    return rows


def _is_doubtful(texts: pl.Series) -> pl.Series:
    home = masking.own_home()
    return texts.str.contains(f"{masking.HINT}|{pl.escape_regex(home)}" if home else masking.HINT)


def _masked_lists(subjects: pl.Series, lists: pl.Series) -> pl.Series:
    is_doubtful = _is_doubtful(subjects + " " + lists.list.join(" ")).fill_null(False)
    if not is_doubtful.any():
        return lists
    own = zip(subjects.filter(is_doubtful), lists.filter(is_doubtful).to_list(), strict=True)
    changed = pl.Series([masking.masked_values(subject, values) for subject, values in own], dtype=lists.dtype)
    place = (is_doubtful.cum_sum().cast(pl.Int64) - 1).clip(0)
    return changed.gather(place).zip_with(is_doubtful, lists).alias(lists.name)

"""Telling GPUs apart in a log that does not name them. Each poll reads them in the same order, in a quick burst."""

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.source import Source

_MOST_GPUS = 16
# Rows further apart than this are never of one poll.
_LONGEST_STEP_US = 500_000
_FEWEST_POLLS = 3
_REGULAR_SHARE = 0.75


def turns(source: Source, rows: pl.DataFrame) -> pl.DataFrame | None:
    """The `line` and `turn`, from 0, of rows that come in bursts of one size; None where they do not."""
    rows = rows.select("line", "sampled_at").drop_nulls().sort("sampled_at", "line")
    steps = rows["sampled_at"].diff().dt.total_microseconds()
    for gpus in range(2, min(_MOST_GPUS, rows.height // _FEWEST_POLLS) + 1):
        # With this many GPUs, one step in so many is the wait for the next poll.
        wait = steps.quantile(1 - 0.5 / gpus, "lower") or 0
        polls = rows.with_columns(poll=(steps > min(wait / 2, _LONGEST_STEP_US)).fill_null(False).cum_sum())
        sizes = polls["poll"].rle().struct["len"]
        if (sizes == gpus).sum() >= max(_FEWEST_POLLS, _REGULAR_SHARE * len(sizes)):
            return _numbered(source, polls, gpus)
    return None


def _numbered(source: Source, polls: pl.DataFrame, gpus: int) -> pl.DataFrame:
    source.notice(
        f"no column tells GPUs apart, but the rows come {gpus} at a time, so they are taken as {gpus} GPUs in turn. "
        "Query index too to be sure."
    )
    size, is_last = pl.len().over("poll"), pl.col("poll") == pl.col("poll").max()
    # A slow poll runs into the next one, and the last may be cut short. Any other odd one may lack any GPU.
    is_clear = (size % gpus == 0) | (is_last & (size < gpus))
    if (unclear := polls.filter(~is_clear)).height:
        rows = counted(unclear.height, "row")
        source.notice(f"left out {rows} of polls that did not read {gpus} GPUs", unclear["line"][0])
    return polls.filter(is_clear).select("line", turn=pl.int_range(pl.len()).over("poll") % gpus)

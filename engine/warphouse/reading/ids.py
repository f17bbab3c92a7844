"""Small integers for rows that repeat, so that long names are stored once."""

import polars as pl


class Ids:
    """Numbers distinct keys from 0 in the order of their first appearance, across any number of frames."""

    def __init__(self) -> None:
        self._known = pl.DataFrame(schema={"hash": pl.UInt64, "id": pl.Int32})

    def __len__(self) -> int:
        return self._known.height

    def assign(self, keys: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        """The id of each row, and the positions at which new keys first appear."""
        hashes = keys.hash_rows()
        first = hashes.arg_unique()
        distinct = hashes.gather(first)
        seen = self._known.filter(pl.col("hash").is_in(distinct.implode()))
        is_new = ~distinct.is_in(seen["hash"].implode())
        if is_new.any():
            new = pl.DataFrame({"hash": distinct.filter(is_new)})
            new = new.with_columns(id=pl.int_range(pl.len(), dtype=pl.Int32) + len(self))
            self._known, seen = pl.concat([self._known, new]), pl.concat([seen, new])
        ids = hashes.replace_strict(seen["hash"], seen["id"], return_dtype=pl.Int32)
        return ids.cast(pl.Int32), first.filter(is_new)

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
        hashes = keys.hash_rows().rechunk()
        # Equal keys mostly come in runs, and then only each run's first needs looking up.
        starts = hashes.ne_missing(hashes.shift())
        if starts.sum() > len(hashes) // 4:
            return self._lookup(hashes)
        positions = starts.arg_true()
        ids, first = self._lookup(hashes.gather(positions))
        return ids.gather(starts.cum_sum() - 1), positions.gather(first)

    def _lookup(self, hashes: pl.Series) -> tuple[pl.Series, pl.Series]:
        places = self._places(hashes)
        unknown = (
            self._known["hash"].gather(places).ne_missing(hashes) if len(self) else hashes.is_not_null()
        ).arg_true()
        first = unknown
        if len(unknown):
            first = unknown.gather(hashes.gather(unknown).arg_unique())
            ids = pl.int_range(len(self), len(self) + len(first), dtype=pl.Int32, eager=True)
            self._known = pl.concat([self._known, pl.DataFrame({"hash": hashes.gather(first), "id": ids})]).sort("hash")
            places = self._places(hashes)
        return self._known["id"].gather(places), first

    def _places(self, hashes: pl.Series) -> pl.Series:
        return self._known["hash"].head(-1).search_sorted(hashes, side="left")

"""What both shader readers store: each shader's identity, its numbers, and their sums."""

import zlib
from collections.abc import Sequence

import polars as pl

from warphouse.parsing.ids import Ids
from warphouse.readers.reader import Batches

_SOURCE = ("path", "executable", "layout")
_ATTRIBUTES = ("subgroup_size", "code_hash")


class ShaderRows:
    """`database` turns the column `path` into the name by which shaders match."""

    def __init__(self, database: pl.Expr) -> None:
        self._database = database
        self._layouts: dict[tuple[str, ...], int] = {}
        self._source_ids = Ids()
        self.sources = pl.DataFrame()
        # The hashes of the shaders so far, by database: a repeat is nearly always near its first.
        self._seen: dict[str, list[pl.Series]] = {}

    def layout(self, names: Sequence[str]) -> int:
        return self._layouts.setdefault(tuple(names), len(self._layouts))

    def shaders(self, rows: pl.DataFrame) -> Batches:
        """Store rows, in the file's order, that have `path`, `executable`, `layout`, `pipeline` and `value 1` onwards.

        They may have `subgroup_size`, `code_hash`, `wall_ns` and `pso_ns`.
        """
        values = [name for name in rows.columns if name.startswith("value ")]
        attributes = [name for name in _ATTRIBUTES if name in rows]
        ids, first = self._source_ids.assign(rows[list(_SOURCE)])
        if len(first):
            self._add_sources(rows[list(_SOURCE)][first].with_columns(source=ids.gather(first)))
        rows = rows.with_columns(source=ids)
        digest = rows[[*values, *attributes]].hash_rows() ^ self.sources["signature"].gather(ids)
        yield (
            "_shaders",
            rows.select(
                "source",
                "pipeline",
                *attributes,
                pl.col("^.*_ns$"),
                occurrence=self._occurrences(rows),
                digest=digest,
                numbers=pl.concat_arr(values).arr.to_list(),
            ),
        )
        sums = rows.group_by("source").agg(
            position=pl.lit(list(range(len(values) + 1))),
            n=pl.concat_arr(pl.len(), *(pl.col(name).count() for name in values)).arr.to_list(),
            total=pl.concat_arr(pl.len().cast(pl.Float64), *(pl.col(name).sum() for name in values)).arr.to_list(),
        )
        yield "_shader_sums", sums.explode("position", "n", "total", empty_as_null=False).filter(pl.col("n") > 0)

    def finish(self) -> Batches:
        if self.sources.height:
            yield "_shader_sources", self.sources.drop("signature", "identity")
            named = [(layout, at, name) for names, layout in self._layouts.items() for at, name in enumerate(names, 1)]
            yield "_shader_layouts", pl.DataFrame(named, ["layout", "position", "name"], orient="row")

    def _add_sources(self, new: pl.DataFrame) -> None:
        signatures = {layout: zlib.crc32("\n".join(names).encode()) for names, layout in self._layouts.items()}
        written = pl.col("executable").str.strip_chars()
        # RADV once wrote `Vertex Shader` for `vertex`.
        renamed = written.str.replace(r"(?i) shaders?$", "").str.to_lowercase()
        new = new.with_columns(pl.col("path").str.strip_chars()).with_columns(
            database=self._database,
            executable=pl.when(written.str.contains(r"(?i) shaders?$")).then(renamed).otherwise(written),
            signature=pl.col("layout").replace_strict(signatures, return_dtype=pl.UInt64),
        )
        new = new.with_columns(identity=new["database", "executable"].hash_rows())
        self.sources = pl.concat([self.sources, new]) if self.sources.height else new

    def _occurrences(self, rows: pl.DataFrame) -> pl.Series:
        hashes = rows["pipeline"].hash() ^ self.sources["identity"].gather(rows["source"])
        databases = self.sources["database"].gather(rows["source"].unique()).unique()
        # Blocks are shared by the databases in them, so each is taken once.
        earlier = {id(block): block for name in databases for block in self._seen.get(name, [])}
        for name in databases:
            self._seen.setdefault(name, []).append(hashes)
        repeated = pl.concat([hashes.clear(), *earlier.values()])
        together = pl.concat([repeated.filter(repeated.is_in(hashes.implode())), hashes])
        if together.n_unique() == len(together):
            return pl.repeat(1, len(hashes), dtype=pl.Int32, eager=True)
        turn = pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("hash")
        return together.to_frame("hash").select(turn).to_series().tail(len(hashes))

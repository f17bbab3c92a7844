"""The CSV of `fossilize-replay --enable-pipeline-stats`."""

import polars as pl

from warphouse.errors import listed
from warphouse.parsing.headers import Header, escaped, head_headers
from warphouse.parsing.numbers import Numbers, whole
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, Table, find_tables
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.shaders import ShaderRows

_MARKERS = ("Pipeline hash", "Executable name")
_REQUIRED = ("Database", "Pipeline hash", "Executable name")
_ATTRIBUTES = {"subgroup_size": "Subgroup size", "wall_ns": "PSO wall duration (ns)", "pso_ns": "PSO duration (ns)"}
_NOT_STATISTICS = ("", "database", "pipeline type", "executable name", "subgroup size")


def _with_quoted_paths(header: Header, lines: pl.DataFrame) -> pl.DataFrame:
    """Fossilize quotes nothing, so the path is all that precedes the pipeline's type and hash."""
    if header.keys[:3] != ("database", "pipeline type", "pipeline hash"):
        return lines
    mark = escaped(header.separator)
    after_path = rf"{mark}[A-Za-z_]+{mark}[0-9a-fA-F]{{16}}{mark}"
    is_regular = lines["raw"].str.contains(rf'^(?:[^"{mark}]*|"(?:[^"]|"")*"){mark}[A-Za-z_]+{mark}[0-9a-fA-F]')
    if not lines["raw"].filter(~is_regular).str.contains(after_path).any():
        return lines
    parts = RAW.str.extract_groups(rf"^(.*)({after_path}.*)$").struct
    quoted = pl.format('"{}"{}', parts[0].str.replace_all('"', '""', literal=True), parts[1])
    return lines.with_columns(raw=pl.when(is_regular).then(RAW).otherwise(pl.coalesce(quoted, RAW)))


def _statistics(table: Table) -> list[int]:
    header = table.header
    positions = [
        position
        for position, key in enumerate(header.keys)
        if key not in _NOT_STATISTICS and not key.endswith("(ns)") and key.split()[-1] != "hash"
    ]
    if not positions:
        raise table.source.error("the table has no statistics. The driver reported none.", table.header_line)
    table.require(*(header.names[position] for position in positions))
    return positions


def _numbers(table: Table, numbers: Numbers, positions: dict[str, int]) -> pl.DataFrame:
    """Plain integers are cast at once. Only the columns with anything else go the long way."""
    plain = table.select(**{name: pl.col(str(at)).cast(pl.Int64, strict=False) for name, at in positions.items()})
    others = {name: at for name, at in positions.items() if plain[name].count() < table.frame[str(at)].count()}
    if others:
        flags = {"true": "1", "false": "0", "wahr": "1", "falsch": "0", "vrai": "1", "faux": "0"}
        flagged = {
            name: table.text_at(at).str.to_lowercase().replace_strict(flags, default=table.text_at(at))
            for name, at in others.items()
        }
        names = {name: table.header.names[at] for name, at in others.items()}
        parsed = numbers.strict(table.select(**flagged), names, table.header.separator)
        plain = plain.with_columns(whole(table.source, parsed, {n: names[n] for n in names if n in _ATTRIBUTES}))
    return plain.with_columns(pl.col("^value .*$").cast(pl.Float64))


def _pipelines(table: Table) -> pl.Series:
    hashes = table.frame.select(table.cell("Pipeline hash")).to_series()
    if hashes.has_nulls() or not hashes.str.contains("^[0-9a-f]+$").all():
        text = table.text("Pipeline hash").fill_null("")
        cause = pl.format(
            "'{}' is not a pipeline hash. The row is damaged, or a spreadsheet took it for a number.", text
        )
        table.source.refuse(table.frame, ~text.str.contains("^(0x)?[0-9a-fA-F]+$"), cause)
        hashes = table.frame.select(text.str.to_lowercase().str.strip_prefix("0x")).to_series()
    return hashes


def _code_hash(text: pl.Expr) -> pl.Expr:
    """In decimal, as Fossilize wrote it before it changed to hexadecimal."""
    decimal = text.str.slice(2).str.to_integer(base=16, dtype=pl.UInt64, strict=False).cast(pl.String)
    return pl.when(text.str.starts_with("0x")).then(decimal).otherwise(text)


def _read(source: Source) -> Batches:
    shaders, numbers = ShaderRows(pl.col("path").str.replace(r"^.*[/\\]", "")), Numbers(source)
    unused = ("Pipeline type", "Stage duration (ns)", "Driver pipeline hash", "Source hash")
    for table in find_tables(source, _MARKERS, repair=_with_quoted_paths, unused=unused):
        table.require(*_REQUIRED)
        statistics = _statistics(table)
        table.whole_rows()
        for name in ("Database", "Executable name"):
            source.refuse(table.frame, table.cell(name).is_null(), f"'{name}' is empty")
        pipelines = _pipelines(table)
        positions = {
            name: at for name, column in _ATTRIBUTES.items() if (at := table.header.position(column)) is not None
        }
        positions |= {f"value {turn}": position for turn, position in enumerate(statistics, 1)}
        named = table.frame.select(
            *([_code_hash(table.text("Hash")).alias("code_hash")] if table.header.has("Hash") else []),
            path=table.cell("Database"),
            executable=table.cell("Executable name"),
            pipeline=pipelines,
            layout=pl.lit(shaders.layout([table.header.names[position] for position in statistics]), pl.Int32),
        )
        yield from shaders.shaders(named.hstack(_numbers(table, numbers, positions)))
    if not source.rows:
        raise source.error("the file has only a header, and no shaders. The replay compiled nothing.")
    paths = shaders.sources.unique(["path", "database"], maintain_order=True)
    if namesakes := paths.filter(pl.col("database").is_duplicated())["path"].to_list():
        source.notice(f"fossils match by file name alone, so namesakes count as one application: {listed(namesakes)}")
    yield from shaders.finish()


def _recognises(source: Source) -> bool:
    return any(sum(map(header.has, (*_REQUIRED, "Pipeline type"))) >= 3 for header in head_headers(source, *_MARKERS))


FOSSILIZE = Reader("fossilize", "shaders", _recognises, _read, ends_lines=True)

"""The log of shader-db's `run`. Lines that differ only in their numbers share a template, which is parsed once."""

import re
from dataclasses import dataclass

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.blocks import ahead
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.shaders import ShaderRows

_STATISTICS = r"(?:(?<stage>[\w +]+?) shader: *|Shader Stats: *|type: (?<type>\d+),? *)(?<body>.*?)"
_WAVE = r"(?: *\((?<wave_stage>[\w +]+), W(?<wave>\d+)\))?\s*$"
# Some drivers put a label of their own between the file and the stage.
_LINE = rf"^\s*(?:(?<test>.*?\.shader_test)(?: - .*)?|(?<file>.+)) - {_STATISTICS}{_WAVE}"
_THREAD = r"^\s*Thread \d+ took (\d+(?:[.,]\d+)?) seconds"
_NUMBER = r"-?\b\d+(?:\.\d+)?(?:e[-+]?\d+)?\b"
_SLOT = "\0"
_NOUVEAU_STAGES = {"0": "VS", "1": "TCS", "2": "TES", "3": "GS", "4": "FS", "5": "CS"}
_CUT_OFF = "the row is cut off: it lacks statistics that the others have"


@dataclass(frozen=True)
class _Template:
    """The names of a line's statistics, and which of its numbers each is."""

    names: list[str]
    slots: list[int]


def _parse(template: str) -> _Template:
    found: dict[str, int] = {}
    for item in re.finditer(r"[^,]+", template):
        first, text = template.count(_SLOT, 0, item.start()), item[0].strip().rstrip(".")
        if counts := re.fullmatch(rf"({_SLOT}(?::{_SLOT})*) +([^{_SLOT}]+)", text):
            names = counts[2].split(":") if ":" in counts[1] else [counts[2]]
            names = names if len(names) == counts[1].count(_SLOT) else []
        elif re.fullmatch(rf"(?:[^{_SLOT}:]+: *{_SLOT})+", text):
            names = re.findall(rf"([^{_SLOT}:]+):", text)
        else:
            continue  # Prose, such as `compacted 80 to 48 bytes`.
        for offset, name in enumerate(names):
            found.setdefault(name.strip(), first + offset)
    return _Template(list(found), list(found.values()))


def _statistic_lines(lines: pl.DataFrame) -> pl.DataFrame:
    parts = lines.with_columns(RAW.str.extract_groups(_LINE).struct.unnest()).filter(pl.col("body").is_not_null())
    file = pl.coalesce("test", "file").str.replace_all("\\", "/", literal=True)
    # Under a locale with decimal commas, drivers print 0,25 cycles.
    body = pl.col("body").str.replace_all(r"(\d),(\d)", "$1.$2")
    return parts.select(
        "line",
        "raw",
        path=file.str.replace(r"/?[^/]*$", ""),
        pipeline=file.str.replace(r"^.*/", ""),
        executable=pl.coalesce("stage", "wave_stage", pl.col("type").replace(_NOUVEAU_STAGES), pl.lit("shader")),
        subgroup_size=pl.coalesce("wave", pl.col("stage").str.extract(r"SIMD(\d+)")).cast(pl.Int32, strict=False),
        template=body.str.replace_all(_NUMBER, _SLOT),
        numbers=body.str.extract_all(_NUMBER).cast(pl.List(pl.Float64)),
    )


def _with_values(source: Source, rows: pl.DataFrame, shaders: ShaderRows) -> pl.DataFrame:
    parts = []
    for (text,), own in rows.partition_by("template", as_dict=True).items():
        template = _parse(str(text))
        if not template.names or re.search(rf"(:|, *[{_SLOT}:]*) *$", str(text)):
            raise source.error("the row is cut off, or has no statistics", own["line"][0])
        values = {f"value {turn}": pl.col("numbers").list.get(slot) for turn, slot in enumerate(template.slots, 1)}
        parts.append(own.with_columns(**values, layout=pl.lit(shaders.layout(template.names), pl.Int32)))
    return pl.concat(parts, how="diagonal").sort("line")


def _refuse_short_rows(source: Source, uses: pl.DataFrame) -> None:
    """A row is cut where its text is the start of a longer, and at least as common, form."""
    forms = uses.group_by("executable", "template", "layout").agg(pl.col("line").min(), pl.col("len").sum())
    for short in forms.filter(pl.col("len") <= 3).sort("line").head(1000).iter_rows(named=True):
        # radeonsi names the stage last, so a cut row has none.
        peers = forms if short["executable"] == "shader" else forms.filter(executable=short["executable"])
        longer = pl.col("template").str.starts_with(short["template"].rstrip()) & (pl.col("len") >= short["len"])
        differs = (pl.col("layout") != short["layout"]) | (pl.col("executable") != short["executable"])
        if peers.filter(longer, differs).height:
            raise source.error(_CUT_OFF, short["line"])


def _read(source: Source) -> Batches:
    database = pl.col("path").str.replace(r"^(\./|(.*?/)??shaders(/|$))", "").replace("", ".")
    shaders, uses, others = ShaderRows(database), [], []
    for block in ahead(source.text.blocks()):
        lines = block.lines.filter(RAW.str.contains(r"\S"))
        threads = lines["raw"].str.extract(_THREAD)
        seconds = threads.drop_nulls().str.replace(",", ".").cast(pl.Float64)
        yield "_shader_threads", seconds.to_frame("seconds")
        rows = _statistic_lines(lines)
        others.append(lines.filter(threads.is_null()).join(rows, on="line", how="anti"))
        if rows.height:
            source.text.refuse_undecodable(rows)
            rows = _with_values(source, rows, shaders)
            source.rows += rows.height
            uses.append(rows.group_by("executable", "template", "layout").agg(pl.col("line").min(), pl.len()))
            yield from shaders.shaders(rows)
    if not uses:
        raise source.error("the log has no shader statistics. No shader compiled, or the driver does not report them.")
    _refuse_short_rows(source, pl.concat(uses))
    unread = pl.concat(others).filter(~RAW.str.starts_with("#"))
    source.refuse(unread, (pl.col("line") == (source.unterminated_line or 0)) & RAW.str.contains("/"), _CUT_OFF)
    if unread.height:
        line, text = unread.sort("line").select("line", "raw").row(0)
        source.notice(f"passed over {counted(unread.height, 'line')} with no statistics, such as '{text[:100]}'", line)
    yield from shaders.finish()


def _recognises(source: Source) -> bool:
    return source.text.head_has(rf"{_THREAD}|^\S.* - (?:[\w +]+ shader: *\d|Shader Stats: SGPRS|type: \d+, \w+: \d)")


SHADER_DB = Reader("shader-db", "shaders", _recognises, _read, ends_lines=True)

"""The fields of rocFFT's tokens. A token may stop early, or end in words that no field knows."""

import polars as pl

from warphouse.parsing.source import Source

START = r"(?:complex|real)_(?:forward|inverse)"
_N = r"_\d{1,18}"
_NS = f"(?:{_N})+"
_TYPE = "CI|CP|HI|HP|UN|R"
_BRICK = f"_brick_lower({_NS})_upper({_NS})_stride({_NS})(?:_rank({_N}))?_dev({_N})"
_END = "(?:_|$)"


def _side(side: str) -> str:
    return f"_{side}stride{_NS}(?:_(?:{_TYPE}))?|(?:_{side}field(?:{_BRICK})+)+"


_PARTS = (
    *("_(?:half|single|double)", "_(?:ip|op)", f"_batch{_N}", _side("i"), _side("o"), f"_idist{_N}", f"_odist{_N}"),
    *(f"_ioffset{_NS}", f"_ooffset{_NS}", "_CB", "_scale", f"_multigpu{_N}", "_autoallocation_(?:on|off)"),
)
_KNOWN = f"^{START}_len{_NS}" + "".join(f"(?:{part})?" for part in _PARTS) + _END


def _numbers(text: pl.Expr) -> pl.Expr:
    return text.str.slice(1).str.split("_").cast(pl.List(pl.Int64))


def _number(text: pl.Expr) -> pl.Expr:
    return text.str.slice(1).cast(pl.Int64)


def _bricks(tokens: pl.Series, side: str) -> pl.Series:
    fields = (
        tokens.to_frame("token")
        .with_row_index("row")
        .select("row", text=pl.col("token").str.extract_all(f"_{side}field(?:{_BRICK})+"))
        .filter(pl.col("text").list.len() > 0)
        .explode("text", empty_as_null=False)
        .with_columns(
            pl.col("text").str.extract_all(_BRICK), field=pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("row")
        )
        .explode("text", empty_as_null=False)
    )
    group = pl.col("text").str.extract_groups(_BRICK).struct
    spans = [_numbers(group[at]).alias(name) for at, name in enumerate(("lower", "upper", "stride"))]
    bricks = fields.select("row", brick=pl.struct("field", *spans, rank=_number(group[3]), dev=_number(group[4])))
    rows = tokens.to_frame("token").with_row_index("row")
    return rows.join(bricks.group_by("row").agg("brick"), on="row", how="left", maintain_order="left")["brick"]


def with_transforms(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` with the fields of `token` as the struct `transform`."""
    token = pl.col("token")

    def after(word: str, pattern: str) -> pl.Expr:
        return token.str.extract(f"_{word}({pattern}){_END}")

    lengths = _numbers(token.str.extract(f"^{START}_len({_NS}){_END}"))
    source.refuse(rows, lengths.is_null(), pl.format("the token '{}' has no lengths", token))
    size = lengths.list.agg(pl.element().cast(pl.Float64).product())
    source.refuse(rows, ~size.is_between(1, 2**62), pl.format("the token '{}' has impossible lengths", token))
    ifield, ofield = (pl.lit(_bricks(rows["token"], side)) for side in "io")
    multigpu = _number(after("multigpu", _N))
    places = token.str.extract_all(r"(?:_rank_\d+)?_dev_\d+").list.eval(
        pl.element().str.replace("^_dev", "_rank_0_dev")
    )
    transform = pl.struct(
        domain=token.str.extract("^(complex|real)"),
        direction=token.str.extract("_(forward|inverse)"),
        lengths=lengths,
        elements=lengths.list.agg(pl.element().product()),
        dimension=lengths.list.len(),
        precision=after("", "half|single|double"),
        placement=after("", "ip|op"),
        batch=_number(after("batch", _N)),
        devices=pl.coalesce(places.list.n_unique().replace(0, None), multigpu.clip(1, 2**31 - 1), 1),
        istride=_numbers(after("istride", _NS)),
        itype=after(f"istride{_NS}_", _TYPE),
        ostride=_numbers(after("ostride", _NS)),
        otype=after(f"ostride{_NS}_", _TYPE),
        ifield=ifield,
        ofield=ofield,
        idist=_number(after("idist", _N)),
        odist=_number(after("odist", _N)),
        ioffset=_numbers(after("ioffset", _NS)),
        ooffset=_numbers(after("ooffset", _NS)),
        callbacks=token.str.contains(f"_CB{_END}"),
        scaled=token.str.contains(f"_scale{_END}"),
        multigpu=multigpu,
        autoallocation=after("autoallocation_", "on|off") == "on",
        extra=token.str.replace(_KNOWN, "").replace("", None),
    )
    return rows.with_columns(transform=transform)

"""Figures of FFT timings, with a panel per suite."""

import json
import math
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from warphouse.analyses import fft
from warphouse.analyses.filters import matching
from warphouse.errors import choose
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.scales import axis_title, fitting_axis, scaled, spans_a_decade
from warphouse.figures.theme import BLUE, GREY, panel_title, series

_X = {"lengths": "Transform length", "batch": "Batch size", "placeness": "Placement", "ndev": "Devices"}
_X_ALIASES = {"length": "lengths", "placement": "placeness", "devices": "ndev"}
_MOST_SUITES, _MOST_CASES = 24, 500
_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [12, 4], [1, 4]]
# Each field in words. Outer strides and distances follow from the lengths, so only the innermost stride is a field.
_FIELDS = """
    array_to_string(lengths, '×') AS size, dimension || 'D' AS dimensions, domain, direction, precision,
    CASE placement WHEN 'ip' THEN 'in-place' WHEN 'op' THEN 'out-of-place' END AS place, 'batch ' || batch AS batches,
    devices || CASE devices WHEN 1 THEN ' device' ELSE ' devices' END AS spread,
    concat_ws(' ', CASE WHEN contains(concat(itype, otype), 'P') THEN itype || '→' || otype END,
              CASE WHEN greatest(istride[-1], ostride[-1]) > 1 THEN concat('stride ', istride[-1], '→', ostride[-1]) END,
              CASE WHEN ioffset[1] + ooffset[1] > 0 THEN concat('offset ', ioffset[1], '→', ooffset[1]) END,
              CASE WHEN callbacks THEN 'callbacks' END, CASE WHEN scaled THEN 'scaled' END,
              'autoallocation ' || autoallocation, extra) AS rest,
    suite, token, elements, batch, devices, caption, figtype, ivariable"""
_WORDS = ("size", "dimensions", "domain", "direction", "precision", "place", "batches", "spread", "rest")
# For each x variable: its number, its label, and the words that it replaces.
_AXES = {
    "lengths": (pl.col("elements"), pl.col("size"), "size"),
    "batch": (pl.col("batch"), pl.col("batch").cast(pl.String), "batches"),
    "ndev": (pl.col("devices"), pl.col("devices").cast(pl.String), "spread"),
    "placeness": ((pl.col("place") == "out-of-place").cast(pl.Int64), pl.col("place"), "place"),
}


@dataclass(frozen=True)
class _Measure:
    title: str
    unit: str = ""
    # The value that means no change, which a line marks.
    neutral: float | None = None


def _of_runs(data: Data, values: str) -> pl.DataFrame:
    rows = data.rows(
        f"SELECT run, {values}, {_FIELDS} FROM fft_cases WHERE list_contains($runs, run) ORDER BY {fft.ORDER}, run",
        "there are no FFT timings",
    )
    if missing := [run for run in data.runs if run not in rows["run"]]:
        raise data.nothing(f"'{missing[0]}' has no FFT timings")
    return rows.with_columns(series=pl.col("run").replace_strict(data.legend()))


def fft_time(data: Data) -> Chart:
    rows = _of_runs(data, "median_s AS y, low_s AS low, high_s AS high")
    title = heading("FFT time", "Medians, with 95% intervals.")
    return _panels(data, rows, list(data.legend().values()), _Measure("Time", "s"), title)


def fft_throughput(data: Data) -> Chart:
    rows = _of_runs(data, "gflops AS y, gflops * median_s / high_s AS low, gflops * median_s / low_s AS high")
    title = heading("FFT throughput", "At the median time, with 95% intervals.")
    return _panels(data, rows, list(data.legend().values()), _Measure("Throughput", "GFLOP/s"), title)


def _speedups(data: Data, columns: str) -> tuple[pl.DataFrame, list[str], str]:
    """Of each later run over the first; or else as the runs' .sdat files report them."""
    computed = len(data.runs) > 1 and data.session.value(
        "SELECT count(*) FROM fft_cases WHERE run = $run", run=data.runs[0]
    )
    if computed:
        names = data.legend()
        frames = [
            data.rows(
                f"SELECT {columns} FROM fft_speedups WHERE {fft.PAIR} ORDER BY {fft.ORDER}",
                f"'{run}' has no FFT case in common with the first run",
                new=run,
            ).with_columns(series=pl.lit(f"{names[run]} over {names[data.runs[0]]}"))
            for run in data.runs[1:]
        ]
        rows = pl.concat(frames)
        return rows, in_order(rows, "series"), "Base median over new median, with bounds from their 95% intervals."
    rows = data.rows(
        f"""SELECT {columns}, run, coalesce(new_name || ' over ' || base_name, run) AS series FROM fft_reported_speedups
            WHERE list_contains($runs, run) ORDER BY {fft.ORDER}, series""",
        "speed-ups take two runs with timings, or .sdat files",
    )
    if data.options.legend:
        rows = rows.with_columns(series=pl.col("run").replace_strict(data.legend()))
    return rows, sorted(in_order(rows, "series")), "As rocFFT reported them; its bounds are a spread of single samples."


def fft_speedup(data: Data) -> Chart:
    rows, names, note = _speedups(data, f"speedup AS y, low, high, {_FIELDS}")
    return _panels(data, rows, names, _Measure("Speed-up", "×", 1), heading("FFT speed-up", note))


def fft_histogram(data: Data) -> Chart:
    rows, names, _ = _speedups(data, "suite, speedup")
    suites, note = _suites(data, rows)
    panels = []
    for suite, own in suites:
        for name, cases in own.partition_by("series", as_dict=True).items():
            # Bins are even in the logarithm, so that half and double lie equally far from 1.
            logs = cases["speedup"].log()
            step = max(logs.abs().sort()[-1], 0.01) / 12
            bins = (logs / step).round().alias("bin").value_counts(name="cases").sort("bin")
            bins = bins.with_columns(
                start=((pl.col("bin") - 0.47) * step).exp(), end=((pl.col("bin") + 0.47) * step).exp()
            )
            scale = alt.Scale(type="log", domain=[math.exp(-13 * step), math.exp(13 * step)], nice=False)
            ticks = sorted(
                {float(f"{math.exp(tick * step):.{4 if step < 0.005 else 3}g}") for tick in range(-12, 13, 4)}
            )
            x = alt.X(
                "start:Q", title="Speed-up (×)", scale=scale, axis=alt.Axis(values=ticks, format="~r", grid=False)
            )
            y = alt.Y(
                "cases:Q",
                title="Cases",
                axis=alt.Axis(tickMinStep=1, format=",d", tickCount=min(5, bins["cases"].sort()[-1])),
            )
            bars = (
                chart(bins)
                .mark_bar(color=BLUE)
                .encode(x=x, x2="end:Q", y=y, y2=alt.datum(0), tooltip=["start:Q", "end:Q", "cases:Q"])
            )
            line = chart(pl.DataFrame({"start": [1.0]})).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=x)
            caption = f"{suite}, {name[0]}" if len(names) > 1 else suite
            title = panel_title(
                caption, f"Geometric mean {math.exp(logs.sum() / len(logs)):.3f}× of {len(logs):,} cases."
            )
            panels.append(alt.layer(bars, line).properties(width=520, height=190, title=title))
    return alt.vconcat(*panels, title=heading("Distribution of FFT speed-ups", f"{', '.join(names)}. {note}"))


def _suites(data: Data, rows: pl.DataFrame) -> tuple[list[tuple[str, pl.DataFrame]], str]:
    if data.options.subject:
        rows = rows.filter(
            pl.col("suite").is_in(matching("suite", data.options.subject, [(s, s) for s in set(rows["suite"])]))
        )
    suites = [(str(suite), own) for (suite,), own in rows.partition_by("suite", as_dict=True).items()]
    note = (
        f"The first {_MOST_SUITES} of {len(suites)} suites; --suite picks others." if len(suites) > _MOST_SUITES else ""
    )
    return suites[:_MOST_SUITES], note


def _panels(data: Data, rows: pl.DataFrame, names: list[str], measure: _Measure, title: alt.TitleParams) -> Chart:
    asked = data.options.x and choose("x variable", _X_ALIASES.get(data.options.x.lower(), data.options.x), _X)
    suites, note = _suites(data, rows.drop_nulls("y"))
    panels = []
    for suite, own in suites:
        hint = (own["ivariable"][0] or "").lower()
        x = asked or _X_ALIASES.get(hint, hint if hint in _X else "lengths")
        if (own := own.filter(_AXES[x][0].is_not_null())).height:
            panels.append(_panel(suite, own, x, names, measure))
    if not panels:
        raise data.nothing("its tokens lack the fields that this takes")
    if note:
        title["subtitle"] = [*title["subtitle"], note]
    return alt.vconcat(*panels, title=title).resolve_scale(
        color="independent", shape="independent", strokeDash="independent"
    )


def _grouped(rows: pl.DataFrame, x: str) -> pl.DataFrame:
    """With `x`, `tick`, and `group`: in words, whatever else tells a case from others in the panel."""
    number, tick, replaced = _AXES[x]
    skipped = (replaced,) if x == "lengths" else (replaced, "dimensions")
    varying = [name for name in _WORDS if name not in skipped and rows[name].n_unique() > 1]
    words = pl.concat_str(
        [pl.col(name).replace("", None) for name in varying] or [pl.lit("")], separator=", ", ignore_nulls=True
    )
    rows = rows.with_columns(x=number, tick=tick, group=words)
    # Tokens that differ only in outer strides or bricks are still different cases.
    variant = pl.col("token").rank("dense").over("group", "tick")
    numbered = pl.format("{} #{}", "group", variant).str.strip_chars()
    return rows.with_columns(group=pl.when(variant > 1).then(numbered).otherwise("group").replace("", "plain"))


def _panel(suite: str, rows: pl.DataFrame, x: str, names: list[str], measure: _Measure) -> Chart:
    notes, tokens = [rows["caption"][0] or ""], rows["token"].unique(maintain_order=True)
    as_bars = x == "placeness" or (rows["figtype"][0] or "").lower() == "bargraph"
    if (every := math.ceil(len(tokens) / (60 if as_bars else _MOST_CASES))) > 1:
        rows = rows.filter(pl.col("token").is_in(tokens.gather_every(every).implode()))
        notes.append(f"One in {every} of {len(tokens):,} cases.")
    rows, unit = scaled(_grouped(rows, x), measure.unit, y="y", low="low", high="high")
    groups = in_order(rows, "group")
    heights = [value for name in ("y", "low", "high") for value in rows[name].drop_nulls()]
    axis = fitting_axis([*heights, *filter(None, [measure.neutral])], zero=as_bars and not measure.neutral)
    y_title = axis_title(measure.title, unit)
    marks = series(names)
    tips: list[Any] = [
        "series:N",
        alt.Tooltip("tick:N", title=_X[x].lower()),
        alt.Tooltip("y:Q", title=y_title),
        "low:Q",
        "high:Q",
    ]
    tips += ["group:N"] * (len(groups) > 1)
    rows = rows.select("series", "group", "x", "tick", "y", "low", "high")
    y = alt.Y("y:Q", title=y_title, **axis)
    if as_bars:
        rows = pl.concat([own.sort("x") for own in rows.partition_by("group")])
        rows = rows.with_columns(name=pl.format("{}, {}", "group", "tick") if len(groups) > 1 else pl.col("tick"))
        place = alt.X(
            "name:N",
            sort=in_order(rows, "name"),
            title=_X[x],
            axis=alt.Axis(labelAngle=-30 * (rows.height > 4), labelLimit=260),
        )
        base = chart(rows).encode(x=place, xOffset=alt.XOffset("series:N", sort=names))
        floor = measure.neutral or (min(heights) / 1.25 if spans_a_decade(heights) else 0)
        layers = [base.mark_bar().encode(y=y, y2=alt.datum(floor), color=marks["color"], tooltip=tips)]
        errors = base.mark_rule(color=GREY, strokeWidth=1.6)
    else:
        base = chart(rows).encode(x=_x_axis(rows, x), color=marks["color"])
        lines = base.mark_line(strokeWidth=1.6).encode(y=y, detail="group:N")
        if 1 < len(groups) <= len(_DASHES):
            dashes = alt.StrokeDash("group:N", title=None, scale=alt.Scale(domain=groups, range=_DASHES))
            lines = lines.encode(strokeDash=dashes.legend(symbolType="stroke", symbolSize=700, symbolStrokeColor=GREY))
        elif len(groups) > 1:
            notes.append("A line joins only cases that are otherwise alike.")
        layers = [
            lines,
            base.mark_point(filled=True, size=42, opacity=1).encode(y=y, shape=marks["shape"], tooltip=tips),
        ]
        errors = base.mark_rule(strokeWidth=1.4)
    layers.append(
        errors.transform_filter("isValid(datum.low)").encode(y=alt.Y("low:Q", title=y_title, **axis), y2="high:Q")
    )
    if measure.neutral:
        layers.insert(
            0, chart(pl.DataFrame({"y": [measure.neutral]})).mark_rule(color=GREY, strokeWidth=1.2).encode(y=y)
        )
    return alt.layer(*layers).properties(width=520, height=260, title=panel_title(suite, " ".join(filter(None, notes))))


def _x_axis(rows: pl.DataFrame, x: str) -> alt.X:
    ticks = rows.select("x", "tick").unique().sort("x", "tick")
    is_flat = not ticks["tick"].str.contains("×").any()
    angle = 0 if is_flat else -50
    if ticks["x"].is_duplicated().any():  # 64×32 and 32×64 have one size, so they get a place each.
        return alt.X(
            "tick:O", sort=ticks["tick"].to_list(), title=_X[x], axis=alt.Axis(labelAngle=angle, labelOverlap="greedy")
        )
    channel = fitting_axis(ticks["x"])
    if ticks.height <= 16 or not is_flat:
        labels = json.dumps(dict(ticks.rows()))
        channel["axis"] = alt.Axis(
            values=ticks["x"].to_list(),
            labelExpr=f"{labels}[datum.value]",
            labelAngle=angle,
            labelOverlap="greedy" if is_flat or ticks.height > 12 else False,
            labelSeparation=4,
        )
    return alt.X("x:Q", title=_X[x], **channel)

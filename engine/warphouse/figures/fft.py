"""Figures of FFT timings, with a panel per suite."""

import math

import altair as alt
import polars as pl

from warphouse.analyses import fft
from warphouse.analyses.filters import matching
from warphouse.errors import choose
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, Grid, Plot, Title, titled
from warphouse.figures.fft_panel import AXES, X_TITLES, Measure, suite_panel
from warphouse.figures.theme import (
    BLUE,
    GREY,
)
from warphouse.figures.tooltips import tooltips

_X_ALIASES = {"length": "lengths", "placement": "placeness", "devices": "ndev"}
_MOST_SUITES = 24


def _of_runs(data: Data, measure: str) -> pl.DataFrame:
    rows = data.rows(fft.drawn_cases(data.runs, measure), "there are no FFT timings")
    if missing := [run for run in data.runs if run not in rows["run"]]:
        raise data.nothing(f"'{missing[0]}' has no FFT timings")
    return rows.with_columns(series=pl.col("run").replace_strict(data.legend()))


def fft_time(data: Data) -> Design:
    rows = _of_runs(data, "time")
    title = titled("FFT time", "Medians, with 95% intervals.")
    return _panels(data, rows, list(data.legend().values()), Measure("Time", "s"), title)


def fft_throughput(data: Data) -> Design:
    rows = _of_runs(data, "throughput")
    title = titled("FFT throughput", "At the median time, with 95% intervals.")
    return _panels(data, rows, list(data.legend().values()), Measure("Throughput", "GFLOP/s"), title)


def _speedups(data: Data) -> tuple[pl.DataFrame, list[str], str]:
    """Of each later run over the first; or else as the runs' .sdat files report them."""
    if len(data.runs) > 1 and data.runs[0] in fft.timed_runs(data.session):
        names = data.legend()
        frames = [
            data.rows(
                fft.drawn_speedups(data.runs[0], run),
                f"'{run}' has no FFT case in common with the first run",
            ).with_columns(series=pl.lit(f"{names[run]} over {names[data.runs[0]]}"))
            for run in data.runs[1:]
        ]
        rows = pl.concat(frames)
        return rows, in_order(rows, "series"), "Base median over new median, with bounds from their 95% intervals."
    rows = data.rows(fft.drawn_reported(data.runs), "speed-ups take two runs with timings, or .sdat files")
    if data.options.legend:
        rows = rows.with_columns(series=pl.col("run").replace_strict(data.legend()))
    return rows, sorted(in_order(rows, "series")), "As rocFFT reported them; its bounds are a spread of single samples."


def fft_speedup(data: Data) -> Design:
    rows, names, note = _speedups(data)
    return _panels(data, rows, names, Measure("Speed-up", "×", 1), titled("FFT speed-up", note))


def fft_histogram(data: Data) -> Design:
    rows, names, _ = _speedups(data)
    known = rows.filter(pl.col("y") > 0, pl.col("y").is_finite())
    if known.is_empty():
        raise data.nothing("no case has a speed-up")
    suites, note = _suites(data, known)
    panels = [
        _histogram(cases["y"], f"{suite}, {name}" if len(names) > 1 else suite)
        for suite, own in suites
        for (name,), cases in own.partition_by("series", as_dict=True).items()
    ]
    left_out = "Cases with a time of 0 are left out." if known.height < rows.height else ""
    return Design.of(titled("Distribution of FFT speed-ups", f"{', '.join(names)}. {note}", left_out), *panels)


def _histogram(speedups: pl.Series, caption: str) -> Plot:
    # Bins are even in the logarithm, so that half and double lie equally far from 1, which is the middle of a bin.
    logs = speedups.log()
    step = max(logs.abs().sort()[-1], 0.01) / 12
    bins = (logs / step).round().alias("bin").value_counts(name="cases").sort("bin")
    digits = 5 if step < 0.005 else 4
    ranges = [" to ".join(f"{math.exp((at + half) * step):.{digits}g}×" for half in (-0.5, 0.5)) for at in bins["bin"]]
    bins = bins.with_columns(
        start=((pl.col("bin") - 0.47) * step).exp(), end=((pl.col("bin") + 0.47) * step).exp(), range=pl.Series(ranges)
    )
    scale = alt.Scale(type="log", domain=[math.exp(-13 * step), math.exp(13 * step)], nice=False)
    ticks = sorted({float(f"{math.exp(tick * step):.{digits - 1}g}") for tick in range(-12, 13, 4)})
    x = Axis("Speed-up (×)", scale, alt.Axis(values=ticks, format="~r", grid=False))
    counts = alt.Axis(tickMinStep=1, format=",d", tickCount=min(5, bins["cases"].sort()[-1]))
    tips = tooltips(bins, range="Speed-up", cases="Cases")
    bars = (
        chart(bins).mark_bar(color=BLUE).encode(x="start:Q", x2="end:Q", y="cases:Q", y2=alt.Y2Datum(0), tooltip=tips)
    )
    line = chart(pl.DataFrame({"start": [1.0]})).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x="start:Q")
    title = titled(caption, f"Geometric mean {math.exp(logs.sum() / len(logs)):.3f}× of {len(logs):,} cases.")
    return Plot(marks=[line, bars], x=x, y=Axis("Cases", ticks=counts), width=520, height=190, title=title)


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


def _panels(data: Data, rows: pl.DataFrame, names: list[str], measure: Measure, title: Title) -> Design:
    asked = data.options.x and choose("x variable", _X_ALIASES.get(data.options.x.lower(), data.options.x), X_TITLES)
    suites, note = _suites(data, rows.drop_nulls("y"))
    panels = []
    for suite, own in suites:
        hint = (own["ivariable"][0] or "").lower()
        x = asked or _X_ALIASES.get(hint, hint if hint in X_TITLES else "lengths")
        if (own := own.filter(AXES[x][0].is_not_null())).height:
            panels.append(suite_panel(suite, own, x, names, measure))
    if not panels:
        raise data.nothing("its tokens lack the fields that this takes")
    return Design(titled(title.text, *title.notes, note), [Grid(panels)], own_legends=True)

"""The five figures of the power study."""

import altair as alt
import polars as pl

from warphouse.analyses.power_figures import drawn
from warphouse.errors import choose
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, Legend, Plot, Ramp, Title, titled
from warphouse.figures.theme import (
    GREY,
    SHAPES,
    series,
)
from warphouse.figures.tooltips import tooltips
from warphouse.render.text import visible

PREDICTORS = {"mfu": "MFU", "gpu_utilization": "GPU utilisation"}
_MODELS = {"pooled": "one fit per GPU", "cell": "a fit per data type and batch size"}
_MODEL_NOTE = " ".join(f"{model.capitalize()}: {meaning}." for model, meaning in _MODELS.items())
# From small batches to large. Each can be seen on white and on the dark theme's background.
_BATCH_COLOURS = ["#8a63d2", "#1f9fae", "#62b53f", "#e69f00"]
_NO_POINTS = "it has no power configurations with a predictor"


def _by_gpu(rows: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    return [(visible(part["hardware"][0]), part) for part in rows.partition_by("hardware", maintain_order=True)]


def _padded(*columns: pl.Series) -> list[float]:
    values = pl.concat(columns).sort()
    low, high = values[0], values[-1]
    margin = (high - low) * 0.05 or 1
    return [low - margin, high + margin]


def _axis(title: str, domain: list[float]) -> Axis:
    return Axis(title, alt.Scale(domain=domain, nice=False))


def _identity(domain: list[float]) -> alt.Chart:
    return (
        chart(pl.DataFrame({"end": domain}))
        .mark_line(color=GREY, strokeDash=[5, 4], strokeWidth=1.2)
        .encode(x="end:Q", y="end:Q")
    )


def _fit_lines(points: pl.DataFrame, fits: pl.DataFrame, x: str) -> alt.Chart:
    """Each series' fit, over the range of its points."""
    ends = points.group_by("series", maintain_order=True).agg(pl.col(x).min().append(pl.col(x).max())).explode(x)
    lines = ends.join(fits, on="series", maintain_order="left")
    lines = lines.select("series", x, fit=pl.col("intercept") + pl.col("slope") * pl.col(x))
    return chart(lines).mark_line(strokeWidth=1.5, clip=True).encode(x=f"{x}:Q", y="fit:Q", color="series:N")


def _points(rows: pl.DataFrame, size: int, opacity: float, **titles: str) -> alt.Chart:
    """A mark for each configuration, whose tooltip names it. `titles` are those of the columns on x and y."""
    tips = tooltips(rows, model_name="Model", dtype="Data type", batch_size="Batch size", **titles)
    shown = rows.select("series", "model_name", "dtype", "batch_size", *titles)
    x, y = (f"{name}:Q" for name in titles)
    dots = chart(shown).mark_point(filled=True, size=size, opacity=opacity)
    return dots.encode(x=x, y=y, color="series:N", shape="series:N", tooltip=tips)


def _fixed(column: str, decimals: int) -> pl.Expr:
    return pl.col(column).round(decimals).cast(pl.Decimal(18, decimals), strict=False).cast(pl.String).fill_null("n/a")


def power_meter(data: Data) -> Design:
    points = data.rows(
        drawn("meter points", data.run),
        "no GPU in it has a validated meter with readings. `warphouse hardware` lists the validated ones",
    )
    fits = data.rows(drawn("meter fits", data.run))
    look = series(sorted(in_order(points, "series")), "Model")
    panels = []
    for gpu, own in _by_gpu(points):
        own_fits = fits.filter(pl.col("hardware") == own["hardware"][0])
        domain = _padded(own["watts"], own["meter_watts"])
        x, y = _axis("Power reported by the GPU (W)", domain), _axis("Power at the external meter (W)", domain)
        dots = _points(own, 22, 0.55, watts="Reported power (W)", meter_watts="Metered power (W)")
        marks = _identity(domain), _fit_lines(own, own_fits, "watts"), dots
        label = pl.format(
            "{}: slope {}, R² {}", pl.col("series").str.replace(".*/", ""), _fixed("slope", 2), _fixed("r2", 3)
        )
        title = titled(gpu, *own_fits.select(label).to_series())
        panels.append(Plot(marks=marks, x=x, y=y, width=300, height=300, title=title, legends=look))
    title = titled("Metered against reported power", "Solid: a least-squares fit per model. Dashed: equal readings.")
    return Design.of(title, *panels, columns=2)


def power_predictors(data: Data) -> Design:
    points = data.rows(drawn("points", data.run), _NO_POINTS)
    fits = data.rows(drawn("fits", data.run))
    excluded = dict(data.rows(drawn("excluded", data.run)).rows())
    look = series(sorted(in_order(points, "series")), "Data type")
    panels = []
    for gpu, own in _by_gpu(points):
        name = own["hardware"][0]
        y = _axis("Power (W)", _padded(own["watts"]))
        for predictor, label in PREDICTORS.items():
            shown = own.filter(predictor=predictor).drop("hardware", "predictor")
            if shown.is_empty():
                barred = predictor == "gpu_utilization" and name in excluded
                reason = (
                    (excluded[name] or "The hardware registry excludes it.") if barred else "The file has no values."
                )
                marks, note = [chart(pl.DataFrame({"row": [0]})).mark_text(text="Not available", color=GREY)], reason
            else:
                own_fits = fits.filter(hardware=name, predictor=predictor)
                dots = _points(shown, 16, 0.45, percent=f"{label} (%)", watts="Power (W)")
                marks = [_fit_lines(shown, own_fits, "percent"), dots]
                fitted = own_fits.select(pl.format("{}\N{NO-BREAK SPACE}{}", "series", _fixed("r2", 2))).to_series()
                note = f"R²: {', '.join(fitted)}" if len(fitted) else ""
            x, title = Axis(f"{label} (%)", alt.Scale(zero=predictor == "mfu")), titled(f"{gpu}: {label}", note)
            panels.append(Plot(marks=marks, x=x, y=y, width=320, height=150, title=title, legends=look))
    title = titled("Power against each predictor", "A point is a configuration; a line is a data type's fit.")
    return Design.of(title, *panels, columns=2)


def power_predicted(data: Data) -> Design:
    predictor = choose("predictor", data.options.x or "mfu", PREDICTORS)
    points = data.rows(
        drawn("predictions", data.run, predictor),
        f"it has too few configurations with {predictor}. --x chooses mfu or gpu_utilization",
    )
    errors = data.rows(drawn("errors", data.run, predictor))
    batches = sorted(size for size in in_order(points, "batch_size") if size > 0) or [1]
    colours = alt.Scale(type="log", base=2, range=_BATCH_COLOURS, domain=[batches[0], batches[-1]], clamp=True)
    legends: dict[str, Legend | Ramp] = {
        "color": Ramp("Batch size", colours, {"values": batches, "format": "d"}),
        "shape": Legend(sorted(in_order(points, "series")), SHAPES, "Data type"),
    }
    panels = []
    for gpu, own in _by_gpu(points):
        domain = _padded(own["watts"], own["predicted_watts"])
        x, y = _axis("Measured power (W)", domain), _axis("Predicted power (W)", domain)
        for model in _MODELS:
            shown = own.filter(model=model).drop("hardware", "model")
            note = errors.filter(hardware=own["hardware"][0], model=model).select(
                label=pl.format(
                    "MAPE {}%, held out {}%", _fixed("mape_percent", 1), _fixed("holdout_mape_percent", 1)
                ).str.replace("n/a%", "n/a")
            )
            dots = _points(shown, 24, 0.75, watts="Measured power (W)", predicted_watts="Predicted power (W)")
            marks, title = (
                [_identity(domain), dots.encode(color="batch_size:Q")],
                titled(f"{gpu}: {model}", *note["label"]),
            )
            panels.append(Plot(marks=marks, x=x, y=y, width=290, height=190, title=title, legends=legends))
    title = titled(f"Power predicted from {PREDICTORS[predictor]}", _MODEL_NOTE, "Dashed: a perfect prediction.")
    return Design.of(title, *panels, columns=2)


def power_error(data: Data) -> Design:
    bins = data.rows(drawn("error bins", data.run), _NO_POINTS)
    violin = ("hardware", "predictor", "model")
    smooth = pl.col("n").cast(pl.Float64)
    for _ in range(4):
        smooth = (smooth.shift(1, fill_value=0) + 2 * smooth + smooth.shift(-1, fill_value=0)) / 4
    centre = pl.when(predictor="mfu").then(-0.5).otherwise(0.5)
    shapes = bins.with_columns(half=(0.46 * smooth / smooth.max()).over(violin), centre=centre).select(
        "hardware",
        "model",
        "median",
        "error_percent",
        "centre",
        series=pl.col("predictor").replace_strict(PREDICTORS),
        left=pl.col("centre") - pl.col("half"),
        right=pl.col("centre") + pl.col("half"),
    )
    panels = []
    for model in _MODELS:
        own = shapes.filter(model=model)
        y = _axis("Relative error (%)", _padded(own["error_percent"]))
        panels += [_violins(violins, y, titled(gpu, model)) for gpu, violins in _by_gpu(own)]
    sources = {source: in_order(part, "hardware") for (source,), part in bins.group_by("source", maintain_order=True)}
    origin = "; ".join(f"{name} ({', '.join(gpus)})" if len(sources) > 1 else name for name, gpus in sources.items())
    note = f"From {origin}. A violin spans the central 99% of the errors; its tick is the median."
    title = titled("Error of predicted power", _MODEL_NOTE, note)
    return Design.of(title, *panels, columns=min(shapes["hardware"].n_unique(), 6))


def _violins(rows: pl.DataFrame, y: Axis, title: Title) -> Plot:
    names = alt.Axis(values=[-0.5, 0.5], labelExpr="datum.value < 0 ? 'MFU' : 'Util.'", grid=False)
    tips = tooltips(rows, hardware="GPU", model="Fit", series="Predictor", median="Median error (%)")
    body = chart(rows).mark_area(orient="horizontal", interpolate="monotone", opacity=0.85)
    middles = rows.unique("series", maintain_order=True).with_columns(error_percent="median")
    median = chart(middles).mark_tick(orient="horizontal", size=14, thickness=2, color="#1f2328", opacity=1)
    marks = body.encode(x=alt.X("left:Q", stack=None), x2="right:Q", color="series:N"), median.encode(x="centre:Q")
    return Plot(
        marks=[mark.encode(y="error_percent:Q", tooltip=tips) for mark in marks],
        x=Axis(None, alt.Scale(domain=[-1.05, 1.05], nice=False), names),
        y=y,
        width=96,
        height=130,
        title=title,
        legends={"color": series(list(PREDICTORS.values()), "Predictor")["color"]},
    )


def power_batch(data: Data) -> Design:
    rows = data.rows(drawn("batches", data.run), _NO_POINTS)
    look = series(in_order(rows, "series"), "GPU")
    ticks = alt.Axis(values=sorted(in_order(rows, "batch_size")), format="d")
    x = Axis("Batch size (sequences)", alt.Scale(type="log", base=2, nice=False, padding=10), ticks)
    panels = []
    for predictor, label in PREDICTORS.items():
        if (own := rows.filter(predictor=predictor)).height:
            base, title = chart(own).encode(x="batch_size:Q", color="series:N"), f"{label} (%)"
            tips = tooltips(own, series="GPU", batch_size="Batch size", mean=title, sem="Standard error (%)")
            marks = (
                base.mark_area(opacity=0.2).encode(y="low:Q", y2="high:Q"),
                base.mark_line(strokeWidth=1.6).encode(y="mean:Q"),
                base.mark_point(filled=True, size=44, opacity=1).encode(y="mean:Q", shape="series:N", tooltip=tips),
            )
            panels.append(
                Plot(marks=marks, x=x, y=Axis(title), width=300, height=260, title=titled(label), legends=look)
            )
    left_out = set(in_order(rows, "series")) - set(in_order(rows.filter(predictor="gpu_utilization"), "series"))
    note = f"No usable utilisation: {', '.join(sorted(left_out))}." if left_out else ""
    return Design.of(titled("Predictors by batch size", f"Mean and its standard error. {note}"), *panels, columns=2)

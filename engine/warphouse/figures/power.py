"""The five figures of the power study."""

import altair as alt
import polars as pl

from warphouse.analyses.power_figures import drawn
from warphouse.errors import choose
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.theme import GREY, SHAPES, panel_title, series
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


def _identity(domain: list[float], x: alt.X, y: alt.Y, columns: tuple[str, str]) -> alt.Chart:
    ends = pl.DataFrame(dict.fromkeys(columns, domain))
    return chart(ends).mark_line(color=GREY, strokeDash=[5, 4], strokeWidth=1.2).encode(x=x, y=y)


def _fit_lines(points: pl.DataFrame, fits: pl.DataFrame, x: str, y: str) -> pl.DataFrame:
    """The two ends of each series' fit, over the range of its points."""
    ends = points.group_by("series", maintain_order=True).agg(pl.col(x).min().append(pl.col(x).max())).explode(x)
    lines = ends.join(fits, on="series", maintain_order="left")
    return lines.select("series", x, (pl.col("intercept") + pl.col("slope") * pl.col(x)).alias(y))


def _points(rows: pl.DataFrame, size: int, opacity: float, **titles: str) -> alt.Chart:
    """A mark for each configuration, whose tooltip names it and gives these columns."""
    tips = tooltips(rows, model_name="Model", dtype="Data type", batch_size="Batch size", **titles)
    shown = rows.select("series", "model_name", "dtype", "batch_size", *titles)
    dots: alt.Chart = chart(shown).mark_point(filled=True, size=size, opacity=opacity).encode(tooltip=tips)
    return dots


def _fixed(column: str, decimals: int) -> pl.Expr:
    return pl.col(column).round(decimals).cast(pl.Decimal(18, decimals), strict=False).cast(pl.String).fill_null("n/a")


def power_meter(data: Data) -> Chart:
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
        x = alt.X("watts:Q", title="Power reported by the GPU (W)", scale=alt.Scale(domain=domain, nice=False))
        y = alt.Y("meter_watts:Q", title="Power at the external meter (W)", scale=alt.Scale(domain=domain, nice=False))
        dots = _points(own, 22, 0.55, watts="Reported power (W)", meter_watts="Metered power (W)")
        lines = chart(_fit_lines(own, own_fits, "watts", "meter_watts")).mark_line(strokeWidth=1.4, clip=True)
        label = pl.format(
            "{}: slope {}, R² {}", pl.col("series").str.replace(".*/", ""), _fixed("slope", 2), _fixed("r2", 3)
        )
        panel = alt.layer(
            _identity(domain, x, y, ("watts", "meter_watts")),
            lines.encode(x=x, y=y, color=look["color"]),
            dots.encode(x=x, y=y, **look),
        )
        title = panel_title(gpu, *own_fits.select(label).to_series())
        panels.append(panel.properties(title=title, width=300, height=300))
    title = heading("Metered against reported power", "Solid: a least-squares fit per model. Dashed: equal readings.")
    return alt.concat(*panels, columns=2, title=title)


def power_predictors(data: Data) -> Chart:
    points = data.rows(
        drawn("points", data.run),
        _NO_POINTS,
    )
    fits = data.rows(drawn("fits", data.run))
    excluded = dict(data.rows(drawn("excluded", data.run)).rows())
    look = series(sorted(in_order(points, "series")), "Data type")
    panels: list[Chart] = []
    for gpu, own in _by_gpu(points):
        name = own["hardware"][0]
        y = alt.Y("watts:Q", title="Power (W)", scale=alt.Scale(domain=_padded(own["watts"]), nice=False))
        for predictor, label in PREDICTORS.items():
            shown = own.filter(predictor=predictor).drop("hardware", "predictor")
            panel: Chart
            if shown.is_empty():
                barred = predictor == "gpu_utilization" and name in excluded
                reason = (
                    (excluded[name] or "The hardware registry excludes it.") if barred else "The file has no values."
                )
                panel, note = _not_available(), reason
            else:
                own_fits = fits.filter(hardware=name, predictor=predictor)
                x = alt.X("percent:Q", title=f"{label} (%)", scale=alt.Scale(zero=predictor == "mfu", nice=True))
                lines = chart(_fit_lines(shown, own_fits, "percent", "watts")).mark_line(strokeWidth=1.6, clip=True)
                dots = _points(shown, 16, 0.45, percent=f"{label} (%)", watts="Power (W)")
                panel = alt.layer(lines.encode(x=x, y=y, color=look["color"]), dots.encode(x=x, y=y, **look))
                fitted = own_fits.select(pl.format("{}\N{NO-BREAK SPACE}{}", "series", _fixed("r2", 2))).to_series()
                note = f"R²: {', '.join(fitted)}" if len(fitted) else ""
            panels.append(panel.properties(title=panel_title(f"{gpu}: {label}", note), width=320, height=150))
    title = heading("Power against each predictor", "A point is a configuration; a line is a data type's fit.")
    return alt.concat(*panels, columns=2, title=title)


def _not_available() -> alt.Chart:
    words: alt.Chart = chart(pl.DataFrame({"row": [0]})).mark_text(text="Not available", color=GREY)
    return words


def power_predicted(data: Data) -> Chart:
    predictor = choose("predictor", data.options.x or "mfu", PREDICTORS)
    points = data.rows(
        drawn("predictions", data.run, predictor),
        f"it has too few configurations with {predictor}. --x chooses mfu or gpu_utilization",
    )
    errors = data.rows(drawn("errors", data.run, predictor))
    batches = sorted(size for size in in_order(points, "batch_size") if size > 0) or [1]
    colour = alt.Color(
        "batch_size:Q",
        title="Batch size",
        scale=alt.Scale(type="log", base=2, range=_BATCH_COLOURS, domain=[batches[0], batches[-1]], clamp=True),
        legend=alt.Legend(values=batches, format="d"),
    )
    dtypes = sorted(in_order(points, "series"))
    shape = alt.Shape("series:N", title="Data type", scale=alt.Scale(domain=dtypes, range=list(SHAPES)))
    shape = shape.legend(symbolFillColor=GREY)
    panels = []
    for gpu, own in _by_gpu(points):
        domain = _padded(own["watts"], own["predicted_watts"])
        x = alt.X("watts:Q", title="Measured power (W)", scale=alt.Scale(domain=domain, nice=False))
        y = alt.Y("predicted_watts:Q", title="Predicted power (W)", scale=alt.Scale(domain=domain, nice=False))
        for model in _MODELS:
            shown = own.filter(model=model).drop("hardware", "model")
            note = errors.filter(hardware=own["hardware"][0], model=model).select(
                label=pl.format(
                    "MAPE {}%, held out {}%", _fixed("mape_percent", 1), _fixed("holdout_mape_percent", 1)
                ).str.replace("n/a%", "n/a")
            )
            dots = _points(shown, 24, 0.75, watts="Measured power (W)", predicted_watts="Predicted power (W)")
            panel = alt.layer(
                _identity(domain, x, y, ("watts", "predicted_watts")),
                dots.encode(x=x, y=y, color=colour, shape=shape),
            )
            panels.append(panel.properties(title=panel_title(f"{gpu}: {model}", *note["label"]), width=290, height=190))
    title = heading(f"Power predicted from {PREDICTORS[predictor]}", _MODEL_NOTE, "Dashed: a perfect prediction.")
    return alt.concat(*panels, columns=2, title=title)


def power_error(data: Data) -> Chart:
    bins = data.rows(
        drawn("error bins", data.run),
        _NO_POINTS,
    )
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
        for gpu, violins in _by_gpu(own):
            title = panel_title(gpu, model)
            panels.append(
                _violins(violins, _padded(own["error_percent"])).properties(width=104, height=130, title=title)
            )
    sources = {source: in_order(part, "hardware") for (source,), part in bins.group_by("source", maintain_order=True)}
    origin = "; ".join(f"{name} ({', '.join(gpus)})" if len(sources) > 1 else name for name, gpus in sources.items())
    note = f"From {origin}. A violin spans the central 99% of the errors; its tick is the median."
    title = heading("Error of predicted power", _MODEL_NOTE, note)
    return alt.concat(*panels, columns=min(shapes["hardware"].n_unique(), 6), spacing=6, title=title)


def _violins(rows: pl.DataFrame, domain: list[float]) -> alt.LayerChart | alt.FacetChart:
    side = alt.Scale(domain=[-1.05, 1.05], nice=False)
    names = alt.Axis(values=[-0.5, 0.5], labelExpr="datum.value < 0 ? 'MFU' : 'Util.'", grid=False, title=None)
    y = alt.Y("error_percent:Q", title="Relative error (%)", scale=alt.Scale(domain=domain, nice=False))
    tips = tooltips(rows, hardware="GPU", model="Fit", series="Predictor", median="Median error (%)")
    colour = series(list(PREDICTORS.values()), "Predictor")["color"]
    body = chart(rows).mark_area(orient="horizontal", interpolate="monotone", opacity=0.85)
    middles = rows.unique("series", maintain_order=True).with_columns(error_percent="median")
    median = chart(middles).mark_tick(orient="horizontal", size=14, thickness=2, color="#1f2328", opacity=1)
    return alt.layer(
        body.encode(
            x=alt.X("left:Q", scale=side, axis=names, stack=None), x2=alt.X2("right:Q"), y=y, color=colour, tooltip=tips
        ),
        median.encode(x=alt.X("centre:Q", scale=side, axis=names), y=y, tooltip=tips),
    )


def power_batch(data: Data) -> Chart:
    rows = data.rows(
        drawn("batches", data.run),
        _NO_POINTS,
    )
    look = series(in_order(rows, "series"), "GPU")
    x = alt.X(
        "batch_size:Q",
        title="Batch size (sequences)",
        scale=alt.Scale(type="log", base=2, nice=False, padding=10),
        axis=alt.Axis(values=sorted(in_order(rows, "batch_size")), format="d"),
    )
    panels = []
    for predictor, label in PREDICTORS.items():
        if (own := rows.filter(predictor=predictor)).height:
            base, title = chart(own).encode(x=x), f"{label} (%)"
            tips = tooltips(own, series="GPU", batch_size="Batch size", mean=title, sem="Standard error (%)")
            panel = alt.layer(
                base.mark_area(opacity=0.2).encode(
                    y=alt.Y("low:Q", title=title), y2=alt.Y2("high:Q"), color=look["color"]
                ),
                base.mark_line(strokeWidth=1.6).encode(y=alt.Y("mean:Q", title=title), color=look["color"]),
                base.mark_point(filled=True, size=44, opacity=1).encode(
                    y=alt.Y("mean:Q", title=title), tooltip=tips, **look
                ),
            )
            panels.append(panel.properties(title=panel_title(label), width=300, height=260))
    left_out = set(in_order(rows, "series")) - set(in_order(rows.filter(predictor="gpu_utilization"), "series"))
    note = f"No usable utilisation: {', '.join(sorted(left_out))}." if left_out else ""
    return alt.hconcat(*panels, title=heading("Predictors by batch size", f"Mean and its standard error. {note}"))

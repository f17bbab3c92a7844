"""The five figures of the power study."""

from textwrap import wrap

import altair as alt
import polars as pl

from warphouse.errors import choose
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.theme import GREY, SHAPES, panel_title, series
from warphouse.render.text import visible

PREDICTORS = {"mfu": "MFU", "gpu_utilization": "GPU utilisation"}
_MODELS = {"pooled": "one fit per GPU", "cell": "a fit per data type and batch size"}
_IN_GPU_ORDER = "JOIN power_gpus g USING (run, hardware) WHERE run = $run"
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


def _r2_labels(fits: pl.DataFrame, colour: alt.Color, text: pl.Expr, left: int, bottom: int) -> alt.Chart:
    labels = fits.select("series", label=text, row=bottom - 13 * (pl.len() - 1 - pl.int_range(pl.len())))
    encoding = {"text": "label:N", "y": alt.Y("row:Q", scale=None, axis=None), "color": colour}
    return chart(labels).mark_text(align="right", x=left, fontSize=10.5, fontWeight="bold").encode(**encoding)


def _fixed(column: str, decimals: int) -> pl.Expr:
    return pl.col(column).round(decimals).cast(pl.Decimal(18, decimals), strict=False).cast(pl.String).fill_null("n/a")


def power_meter(data: Data) -> Chart:
    points = data.rows(
        f"""SELECT hardware, model_name AS series, watts, meter_watts
            FROM power_meter_points {_IN_GPU_ORDER} ORDER BY g.position, hardware, series, watts""",
        "no GPU in it has a validated meter with readings. `warphouse hardware` lists the validated ones",
    )
    fits = data.rows(
        "SELECT hardware, model_name AS series, slope, intercept, r2 FROM power_meter_fits WHERE run = $run ORDER BY ALL"
    )
    look = series(sorted(in_order(points, "series")), "Model")
    panels = []
    for gpu, own in _by_gpu(points):
        own_fits = fits.filter(pl.col("hardware") == own["hardware"][0])
        domain = _padded(own["watts"], own["meter_watts"])
        x = alt.X("watts:Q", title="Power reported by the GPU (W)", scale=alt.Scale(domain=domain, nice=False))
        y = alt.Y("meter_watts:Q", title="Power at the external meter (W)", scale=alt.Scale(domain=domain, nice=False))
        dots = chart(own.drop("hardware")).mark_point(filled=True, size=22, opacity=0.55, tooltip=True)
        lines = chart(_fit_lines(own, own_fits, "watts", "meter_watts")).mark_line(strokeWidth=1.4, clip=True)
        label = pl.format(
            "{}: slope {}, R² {}", pl.col("series").str.replace(".*/", ""), _fixed("slope", 2), _fixed("r2", 3)
        )
        panel = alt.layer(
            _identity(domain, x, y, ("watts", "meter_watts")),
            dots.encode(x=x, y=y, **look),
            lines.encode(x=x, y=y, color=look["color"]),
            _r2_labels(own_fits, look["color"], label, 294, 290),
        )
        panels.append(panel.properties(title=panel_title(gpu), width=300, height=300))
    title = heading("Metered against reported power", "Solid: a least-squares fit per model. Dashed: equal readings.")
    return alt.concat(*panels, columns=2, title=title)


def power_predictors(data: Data) -> Chart:
    points = data.rows(
        f"""SELECT hardware, predictor, coalesce(dtype, 'unknown') AS series, percent, watts
            FROM power_points {_IN_GPU_ORDER} AND watts IS NOT NULL
            ORDER BY g.position, hardware, predictor, series, percent""",
        _NO_POINTS,
    )
    fits = data.rows("""SELECT hardware, predictor, coalesce(dtype, 'unknown') AS series, slope, intercept, r2
                        FROM power_dtype_fits WHERE run = $run ORDER BY ALL""")
    excluded = dict(
        data.rows("SELECT hardware, note FROM power_gpus WHERE run = $run AND NOT utilization_usable").rows()
    )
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
                panel = _not_available(reason)
            else:
                own_fits = fits.filter(hardware=name, predictor=predictor)
                x = alt.X("percent:Q", title=f"{label} (%)", scale=alt.Scale(zero=predictor == "mfu", nice=True))
                lines = chart(_fit_lines(shown, own_fits, "percent", "watts")).mark_line(strokeWidth=1.6, clip=True)
                panel = alt.layer(
                    chart(shown).mark_point(filled=True, size=16, opacity=0.45, tooltip=True).encode(x=x, y=y, **look),
                    lines.encode(x=x, y=y, color=look["color"]),
                    _r2_labels(own_fits, look["color"], pl.format("{} R² {}", "series", _fixed("r2", 2)), 316, 142),
                )
            panels.append(panel.properties(title=panel_title(f"{gpu}: {label}"), width=320, height=150))
    title = heading("Power against each predictor", "A point is a configuration; a line is a data type's fit.")
    return alt.concat(*panels, columns=2, title=title)


def _not_available(reason: str) -> alt.Chart:
    lines = ["Not available", *wrap(visible(reason), 50)]
    return chart(pl.DataFrame({"row": [0]})).mark_text(text=lines, x=160, y=60, fontSize=12, lineHeight=18, color=GREY)


def power_predicted(data: Data) -> Chart:
    predictor = choose("predictor", data.options.x or "mfu", PREDICTORS)
    points = data.rows(
        f"""SELECT hardware, model, coalesce(dtype, 'unknown') AS series, batch_size, watts, predicted_watts
            FROM power_predictions {_IN_GPU_ORDER} AND predictor = $predictor
            ORDER BY g.position, hardware, model, batch_size, series, watts""",
        f"it has too few configurations with {predictor}. --x chooses mfu or gpu_utilization",
        predictor=predictor,
    )
    errors = data.rows(
        """SELECT hardware, model, mape_percent, holdout_mape_percent FROM power_model_errors
           WHERE run = $run AND predictor = $predictor ORDER BY ALL""",
        predictor=predictor,
    )
    batches = sorted(size for size in in_order(points, "batch_size") if size > 0) or [1]
    colour = alt.Color(
        "batch_size:Q",
        title="Batch size",
        scale=alt.Scale(type="log", base=2, scheme="viridis", domain=[batches[0], batches[-1]], clamp=True),
        legend=alt.Legend(values=batches, format="d"),
    )
    dtypes = sorted(in_order(points, "series"))
    shape = alt.Shape("series:N", title="Data type", scale=alt.Scale(domain=dtypes, range=list(SHAPES)))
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
            dots = chart(shown).mark_point(filled=True, size=24, opacity=0.75, tooltip=True)
            panel = alt.layer(
                _identity(domain, x, y, ("watts", "predicted_watts")),
                dots.encode(x=x, y=y, color=colour, shape=shape),
                chart(note).mark_text(align="right", x=286, y=182).encode(text="label:N"),
            )
            panels.append(panel.properties(title=panel_title(f"{gpu}: {model}"), width=290, height=190))
    models = " ".join(f"{model.capitalize()}: {meaning}." for model, meaning in _MODELS.items())
    title = heading(f"Power predicted from {PREDICTORS[predictor]}", models, "Dashed: a perfect prediction.")
    return alt.concat(*panels, columns=2, title=title)


def power_error(data: Data) -> Chart:
    bins = data.rows(
        f"""WITH spans AS (
                SELECT hardware, g.position, predictor, model, source, list(error_percent) AS errors,
                       quantile_cont(error_percent, 0.005) - 0.01 AS low, quantile_cont(error_percent, 0.995) + 0.01 AS high,
                       median(error_percent) AS median
                FROM power_relative_errors {_IN_GPU_ORDER} GROUP BY ALL
            )
            SELECT hardware, predictor, model, source, median, low + bin * (high - low) / 48 AS error_percent,
                   len(list_filter(errors, lambda error: round(48 * (error - low) / (high - low)) = bin)) AS n
            FROM spans, range(49) AS bins (bin) ORDER BY position, hardware, predictor DESC, model DESC, bin""",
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
    look = series(list(PREDICTORS.values()), "Predictor")
    side = alt.Scale(domain=[-1.05, 1.05], nice=False)
    names = alt.Axis(values=[-0.5, 0.5], labelExpr="datum.value < 0 ? 'MFU' : 'Util.'", grid=False, title=None)
    tooltip = [alt.Tooltip("hardware:N"), alt.Tooltip("series:N"), alt.Tooltip("median:Q", format=".2f")]
    rows = []
    for model, meaning in _MODELS.items():
        base = chart(shapes.filter(model=model))
        body = base.mark_area(orient="horizontal", interpolate="monotone", opacity=0.85).encode(
            x=alt.X("left:Q", scale=side, axis=names, stack=None),
            x2="right:Q",
            y=alt.Y("error_percent:Q", title="Relative error (%)"),
            color=look["color"],
            tooltip=tooltip,
        )
        median = base.mark_tick(orient="horizontal", size=14, thickness=2, color="#1f2328", opacity=1).encode(
            x=alt.X("mean(centre):Q", scale=side, axis=names), y="mean(median):Q", detail="series:N"
        )
        column = alt.Column(
            "hardware:N", sort=in_order(bins, "hardware"), title=None, header=alt.Header(labelFontSize=10)
        )
        panels = alt.layer(body, median).properties(width=124, height=200).facet(column=column, spacing=6)
        rows.append(panels.properties(title=alt.TitleParams(f"{model.capitalize()}: {meaning}", fontSize=12)))
    sources = {source: in_order(part, "hardware") for (source,), part in bins.group_by("source", maintain_order=True)}
    origin = "; ".join(f"{name} ({', '.join(gpus)})" if len(sources) > 1 else name for name, gpus in sources.items())
    notes = wrap(f"From {origin}. A violin spans the central 99% of the errors; its tick is the median.", 130)
    return alt.vconcat(*rows, title=heading("Error of predicted power", *notes))


def power_batch(data: Data) -> Chart:
    rows = data.rows(
        f"""SELECT hardware AS series, predictor, batch_size, mean, mean - sem AS low, mean + sem AS high
            FROM power_by_batch {_IN_GPU_ORDER} AND batch_size > 0 ORDER BY g.position, hardware, predictor, batch_size""",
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
            panel = alt.layer(
                base.mark_area(opacity=0.2).encode(y=alt.Y("low:Q", title=title), y2="high:Q", color=look["color"]),
                base.mark_line(strokeWidth=1.6).encode(y=alt.Y("mean:Q", title=title), color=look["color"]),
                base.mark_point(filled=True, size=44, opacity=1, tooltip=True).encode(
                    y=alt.Y("mean:Q", title=title), **look
                ),
            )
            panels.append(panel.properties(title=panel_title(label), width=300, height=260))
    left_out = set(in_order(rows, "series")) - set(in_order(rows.filter(predictor="gpu_utilization"), "series"))
    note = f"No usable utilisation: {', '.join(sorted(left_out))}." if left_out else ""
    return alt.hconcat(*panels, title=heading("Predictors by batch size", f"Mean and its standard error. {note}"))

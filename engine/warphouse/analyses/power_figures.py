"""The rows behind the figures of the power study."""

from warphouse.results import Query

_IN_GPU_ORDER = "JOIN power_gpus g USING (run, hardware) WHERE run = $run"
_QUERIES = {
    "meter points": f"""SELECT hardware, model_name AS series, model_name, dtype, batch_size, watts, meter_watts
        FROM power_meter_points {_IN_GPU_ORDER} ORDER BY g.position, hardware, series, watts""",
    "meter fits": """SELECT hardware, model_name AS series, slope, intercept, r2
        FROM power_meter_fits WHERE run = $run ORDER BY ALL""",
    "points": f"""SELECT hardware, predictor, coalesce(dtype, 'unknown') AS series, model_name, dtype, batch_size, percent, watts
        FROM power_points {_IN_GPU_ORDER} AND watts IS NOT NULL
        ORDER BY g.position, hardware, predictor, series, percent""",
    "fits": """SELECT hardware, predictor, coalesce(dtype, 'unknown') AS series, slope, intercept, r2
        FROM power_dtype_fits WHERE run = $run ORDER BY ALL""",
    "excluded": "SELECT hardware, note FROM power_gpus WHERE run = $run AND NOT utilization_usable",
    "predictions": f"""SELECT hardware, model, coalesce(dtype, 'unknown') AS series, model_name, dtype, batch_size, watts,
               predicted_watts
        FROM power_predictions {_IN_GPU_ORDER} AND predictor = $predictor
        ORDER BY g.position, hardware, model, batch_size, series, watts""",
    "errors": """SELECT hardware, model, mape_percent, holdout_mape_percent FROM power_model_errors
        WHERE run = $run AND predictor = $predictor ORDER BY ALL""",
    "error bins": f"""WITH spans AS (
            SELECT hardware, g.position, predictor, model, source, list(error_percent) AS errors,
                   quantile_cont(error_percent, 0.005) - 0.01 AS low, quantile_cont(error_percent, 0.995) + 0.01 AS high,
                   median(error_percent) AS median
            FROM power_relative_errors {_IN_GPU_ORDER} GROUP BY ALL
        )
        SELECT hardware, predictor, model, source, median, low + bin * (high - low) / 48 AS error_percent,
               len(list_filter(errors, lambda error: round(48 * (error - low) / (high - low)) = bin)) AS n
        FROM spans, range(49) AS bins (bin) ORDER BY position, hardware, predictor DESC, model DESC, bin""",
    "batches": f"""SELECT hardware AS series, predictor, batch_size, mean, sem, mean - sem AS low, mean + sem AS high
        FROM power_by_batch {_IN_GPU_ORDER} AND batch_size > 0 ORDER BY g.position, hardware, predictor, batch_size""",
}


def drawn(name: str, run: str, predictor: str | None = None) -> Query:
    return Query(_QUERIES[name], {"run": run, "predictor": predictor})

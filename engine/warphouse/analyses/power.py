"""The tables of the power study, and the hardware registry."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import duckdb

from warphouse.errors import UsageError, choose
from warphouse.results import Column, Query
from warphouse.store.session import Session

_GPU = Column("hardware", "GPU")
_MODEL = Column("model_name", "model")
_BATCH = Column("batch_size", "batch")
_PREDICTOR = Column("predictor")
_FIT = [Column("n"), Column("slope"), Column("intercept", unit="W"), Column("r2", "R²")]
_THROUGHPUT, _POWER = Column("tokens_per_second_mean", "token/s"), Column("power_draw_watts_mean", "power", "W")
_SETTINGS = [
    _MODEL,
    Column("dtype"),
    _BATCH,
    Column("context_window", "context"),
    Column("warmup_iterations", "warm-up"),
    Column("cooldown_seconds", "cool-down"),
]
_BY_SETTINGS = ", ".join(column.name for column in _SETTINGS)

_NO_METER = "no GPU in it has a validated meter and readings to fit. `warphouse hardware` lists the validated ones"
_NO_SAMPLES = "this needs raw samples (mfu_benchmark_results_*.csv) in which power and a predictor vary"


@dataclass(frozen=True)
class PowerTable:
    title: str
    view: str
    order: str
    shown: list[Column]
    why_empty: str = "it has too few configurations with power and a predictor"
    condition: str = ""

    def query(self, run: str) -> Query:
        by_gpu = _GPU in self.shown
        source = f"{self.view} v" + (" JOIN power_gpus g USING (run, hardware)" if by_gpu else "")
        order = f"g.position, v.hardware, {self.order}" if by_gpu else self.order
        sql = f"SELECT v.* FROM {source}\nWHERE run = $run{self.condition}\nORDER BY {order}"
        return Query(sql, {"run": run}, self.shown)


TABLES = {
    "configs": PowerTable(
        "Configurations",
        "power_configs",
        f"{_BY_SETTINGS}, v",
        [_GPU, *_SETTINGS, _THROUGHPUT, Column("mfu_percentage_calflops_mean", "MFU", "%"), _POWER],
    ),
    "idle": PowerTable("Idle power", "power_idle", "watts", [_GPU, Column("watts", "idle", "W")], "it has no baseline"),
    "meter-fits": PowerTable(
        "Metered against reported power", "power_meter_fits", "model_name", [_GPU, _MODEL, *_FIT], _NO_METER
    ),
    "meter-summary": PowerTable(
        "Meter fits per GPU",
        "power_meter_summary",
        "models",
        [
            _GPU,
            Column("models"),
            Column("slope_mean", "slope"),
            Column("slope_stddev", "± sd"),
            *(Column(f"r2_{which}", f"{which} R²") for which in ("mean", "min", "max")),
        ],
        _NO_METER,
    ),
    "dtype-fits": PowerTable(
        "Power against each predictor",
        "power_dtype_fits",
        "predictor DESC, dtype",
        [_GPU, _PREDICTOR, Column("dtype"), *_FIT],
    ),
    "by-batch": PowerTable(
        "Predictors by batch size",
        "power_by_batch",
        "predictor DESC, batch_size",
        [_GPU, _PREDICTOR, _BATCH, Column("n"), Column("mean", unit="%"), Column("sem", "± s.e.", "%")],
    ),
    "model-errors": PowerTable(
        "Error of the power models",
        "power_model_errors",
        "predictor DESC, model DESC",
        [
            _GPU,
            _PREDICTOR,
            Column("model"),
            Column("n"),
            Column("mape_percent", "MAPE", "%"),
            Column("holdout_mape_percent", "held-out MAPE", "%"),
        ],
    ),
    "efficiency": PowerTable(
        "The most efficient configuration of each GPU and model",
        "power_efficiency",
        _BY_SETTINGS,
        [_GPU, *_SETTINGS[:4], _THROUGHPUT, _POWER, Column("joules_per_token", "per token", "J")],
        "it has no throughput",
        " AND most_efficient",
    ),
    "energy": PowerTable(
        "Energy per token",
        "power_efficiency",
        f"{_BY_SETTINGS}, v",
        [_GPU, *_SETTINGS, Column("joules_per_token", "per token", "J")],
        "it has no throughput",
    ),
    "sample-fits": PowerTable(
        "Each predictor over all raw samples",
        "power_sample_fits",
        "predictor DESC",
        [_GPU, _PREDICTOR, *_FIT],
        _NO_SAMPLES,
    ),
    "config-fits": PowerTable(
        "Each predictor within a configuration",
        "power_config_fits",
        f"predictor DESC, {_BY_SETTINGS}",
        [_GPU, _PREDICTOR, *_SETTINGS, Column("n"), Column("r2", "R²")],
        _NO_SAMPLES,
    ),
    "r2-by-factor": PowerTable(
        "R² within configurations, by factor",
        "power_r2_by_factor",
        "factor, try_cast(level AS DOUBLE), level, predictor DESC",
        [*map(Column, ("factor", "level", "predictor", "n")), Column("r2_mean", "R²"), Column("r2_stddev", "± sd")],
        _NO_SAMPLES,
    ),
}

_PEAKS = {**{name: f"{name}_tflops" for name in ("fp64", "fp32", "tf32", "fp16", "fp8")}, "memory": "memory_gb_per_s"}
HARDWARE = Query(
    "SELECT * FROM hardware ORDER BY rowid",
    shown=[
        Column("label"),
        Column("name"),
        Column("utilization_usable"),
        Column("meter_validated"),
        Column("fp16_tflops", "fp16 TFLOP/s"),
        Column("memory_gb_per_s", "GB/s"),
        Column("note", below=True),
    ],
)


def named_table(name: str) -> PowerTable:
    """A table by its name or by its view's."""
    return TABLES[choose("power table", name.replace("_", "-").removeprefix("power-"), TABLES)]


def table(session: Session, run: str, wanted: PowerTable) -> Query:
    query = wanted.query(run)
    if not session.rows(query.limited(1)).values:
        raise UsageError(f"that table has no rows for the run '{run}': {wanted.why_empty}.")
    return query


def overview(session: Session, run: str) -> tuple[int, int]:
    """How many configurations the run has, and on how many GPUs."""
    return session.all("SELECT count(*), count(DISTINCT hardware) FROM power_configs WHERE run = $run", run=run)[0]


def exclusions(runs: list[str]) -> Query:
    return Query(
        """SELECT hardware, concat_ws('; ',
                      CASE WHEN NOT utilization_usable THEN 'utilisation from all fits and figures' END,
                      CASE WHEN NOT meter_validated THEN 'meter readings, as no meter was validated' END) AS excluded,
                  note
           FROM power_gpus WHERE list_contains($runs, run) AND excluded <> ''
           GROUP BY ALL ORDER BY min(position), hardware""",
        {"runs": runs},
        [_GPU, Column("excluded"), Column("note", optional=True)],
    )


def peak_columns(peaks: Mapping[str, float | str]) -> dict[str, float]:
    columns = {}
    for precision, given in peaks.items():
        known = choose("precision", precision.lower().replace("bf16", "fp16"), _PEAKS)
        try:
            peak = float(given)
        except ValueError:
            peak = math.nan
        if not 0 < peak < 1e6:
            wanted = "GB/s, such as 1555" if known == "memory" else "TFLOP/s, such as 312"
            raise UsageError(f"the peak for {precision} must be a number of {wanted}, not '{given}'.")
        columns[_PEAKS[known]] = peak
    return columns


def edit_hardware(session: Session, label: str, changes: Mapping[str, object]) -> None:
    if pattern := changes.get("model_pattern"):
        try:
            session.value("SELECT regexp_matches('', $pattern)", pattern=pattern)
        except duckdb.InvalidInputException as error:
            raise UsageError(f"'{pattern}' is no regular expression: {str(error).partition(': ')[2]}") from error
    known = session.value("SELECT label FROM hardware WHERE lower(label) = lower($label)", label=label)
    if known is None:
        if "name" not in changes:
            labels = session.column("SELECT label FROM hardware")
            raise UsageError(f"no GPU is labelled '{label}'; known are {', '.join(labels)}. To add it, give a --name.")
        session.run("INSERT INTO hardware (label, name) VALUES ($label, $label)", label=label)
    assignments = ", ".join(f"{column} = ${column}" for column in changes)
    session.run(f"UPDATE hardware SET {assignments} WHERE label = $label", label=known or label, **changes)

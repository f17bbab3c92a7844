"""The section on the power study."""

from typing import Any

from warphouse.analyses import power
from warphouse.errors import counted
from warphouse.report.page import Page


def add_section(page: Page, family: str) -> None:
    for run in page.each_run(family):
        configs, gpus = power.overview(page.session, run)
        errors = _table(
            page, run, "model-errors", "Held out: each language model is predicted from the others' rows alone."
        )
        page.finding(f"{counted(configs, 'configuration')} on {counted(gpus, 'GPU')}.{_accuracy(errors)}", run)
        for figure in ("power-predictors", "power-predicted", "power-error", "power-batch", "power-meter"):
            page.figure(figure, run)
        for name in ("meter-summary", "dtype-fits", "efficiency", "idle", "sample-fits", "r2-by-factor"):
            _table(page, run, name)


def _table(page: Page, run: str, name: str, note: str = "") -> list[dict[str, Any]]:
    return page.table(power.TABLES[name].title, power.TABLES[name].query(run), note)


def _accuracy(errors: list[dict[str, Any]]) -> str:
    by_cell = [row for row in errors if (row["predictor"], row["model"]) == ("mfu", "cell")]
    fitted, held_out = (
        [row[name] for row in by_cell if row[name] is not None] for name in ("mape_percent", "holdout_mape_percent")
    )
    if not (fitted and held_out):
        return ""
    return (
        f" MFU, fitted per data type and batch size, predicts power within {_range(fitted)},"
        f" and within {_range(held_out)} for a language model that the fit has not seen."
    )


def _range(percentages: list[float]) -> str:
    return "–".join(dict.fromkeys(f"{end(percentages):.1f}" for end in (min, max))) + "%"

"""A section for each family that the runs hold."""

from collections.abc import Callable

from warphouse.analyses import power
from warphouse.errors import counted
from warphouse.render.report.page import Page


def _power(page: Page) -> None:
    for run in page.each_run("power"):

        def table(name: str, note: str = "", run: str = run) -> None:
            page.table(power.TABLES[name].title, power.TABLES[name].query(run), note)

        configs, gpus = page.session.all(
            "SELECT count(*), count(DISTINCT hardware) FROM power_configs WHERE run = $run", run=run
        )[0]
        finding = f"{counted(configs, 'configuration')} on {counted(gpus, 'GPU')}."
        errors = page.session.all(
            """SELECT min(mape_percent), max(mape_percent), min(holdout_mape_percent), max(holdout_mape_percent)
               FROM power_model_errors WHERE run = $run AND predictor = 'mfu' AND model = 'cell'""",
            run=run,
        )[0]
        if None not in errors:
            finding += (
                " MFU, fitted per data type and batch size, predicts power within {:.1f}–{:.1f}%,"
                " and within {:.1f}–{:.1f}% for a language model that the fit has not seen."
            ).format(*errors)
        page.finding(finding, run)
        table("model-errors", "Held out: each language model is predicted from the others' rows alone.")
        for figure in ("power-predictors", "power-predicted", "power-error", "power-batch", "power-meter"):
            page.figure(figure, run)
        for name in ("meter-summary", "dtype-fits", "efficiency", "idle", "sample-fits", "r2-by-factor"):
            table(name)


# The section's name, its title, the families that it shows, and what fills it.
_SECTIONS: list[tuple[str, str, tuple[str, ...], Callable[[Page], None]]] = [
    ("power", "Power", ("power",), _power),
]


def add_sections(page: Page) -> None:
    for name, title, families, fill in _SECTIONS:
        if page.holding(*families):
            page.section(name, title)
            fill(page)

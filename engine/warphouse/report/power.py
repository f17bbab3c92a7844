"""The section on the power study."""

from warphouse.analyses import power
from warphouse.errors import counted
from warphouse.report.page import Page


def add_section(page: Page, family: str) -> None:
    for run in page.each_run(family):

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

"""A section for each family that the runs hold."""

from collections.abc import Callable

from warphouse.analyses import kernels, power
from warphouse.errors import counted
from warphouse.render.report.page import Page
from warphouse.units import quantity


def _kernels(page: Page) -> None:
    for run in page.each_run("kernels"):
        page.figure("kernel-time", run)
        note = "SM and mem: compute and memory throughput. occ: occupancy. L1, L2: hit rates. All weighted by time."
        times = page.table("Kernels by time", kernels.top(page.session, run), note, note_needs="memory_percent")
        for first in {row["tool"]: row for row in reversed(times)}.values():
            if first["share"] is None:
                page.finding(f"The {first['tool']} profile has no durations.", run)
                continue
            limit = f" It is {first['bound']}-bound." if first["bound"] else ""
            page.finding(
                f"{first['short_name']} takes {quantity(first['share'], 'fraction')} of the kernel time under {first['tool']}: "
                f"{quantity(first['total_s'], 's')} in {counted(first['launches'], 'launch', 'launches')}.{limit}",
                run,
            )
        if kernels.has_roofline(page.session, run):
            page.figure("kernel-roofline", run)
        if kernels.has_advice(page.session, run):
            note = "ncu's own estimates. They overlap, so never add them; a local one is not of the kernel's time."
            page.table("Advice", kernels.advice(page.session, run), note, most=15)
        page.table("Metrics of the longest kernels", kernels.stats_by_time(run), most=300)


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
    ("kernels", "Kernels", ("kernels",), _kernels),
    ("power", "Power", ("power",), _power),
]


def add_sections(page: Page) -> None:
    for name, title, families, fill in _SECTIONS:
        if page.holding(*families):
            page.section(name, title)
            fill(page)

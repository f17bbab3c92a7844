"""A section for each family that the runs hold."""

from collections.abc import Callable
from functools import partial

from warphouse.analyses import cases, fft, kernels, power, scaling, shaders, telemetry
from warphouse.errors import UsageError, counted
from warphouse.render.text import shortened
from warphouse.report.page import Page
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


def _shaders(page: Page) -> None:
    bases = page.holding("shaders", among=page.base_runs)
    for run in page.each_run("shaders"):
        if bases:
            _shader_diff(page, bases[-1], run)
            continue
        totals = page.table("Totals", shaders.run_totals(run))
        stat = shaders.main_statistic(page.session, [run])
        page.table(f"The worst shaders by {stat}", shaders.top(page.session, run), most=20)
        count, apps = page.session.all("SELECT sum(shaders), count(*) FROM _shader_counts WHERE run = $run", run=run)[0]
        notable = [row for row in totals if row["stat"] == stat or ("spill" in row["stat"].lower() and row["total"])]
        sums = ", ".join(f"{row['stat']} {quantity(row['total'])}" for row in notable)
        page.finding(f"{counted(count, 'shader')} in {counted(apps, 'application')}. Totals: {sums}.", run)


def _shader_diff(page: Page, base: str, run: str) -> None:
    with shaders.diff(page.session, base, run) as diff:
        try:
            notices = list(diff.notices())
        except shaders.NothingInCommonError as error:
            page.paragraph(str(error))
            page.finding(str(error), run)
            return
        summary = " ".join([f"Against {base}: {diff.coverage_text()}.", *diff.call_outs()])
        page.finding(summary, run)
        page.paragraph(summary)
        for notice in notices:
            page.paragraph(f"Note: {notice}")
        page.figure("shader-totals", base, run)
        page.table("Changed totals", diff.table("stat", only_changed=True), "Over the shaders that both runs have.")
        page.figure("shader-changes", base, run)
        page.figure("shader-apps", base, run)
        page.table("By stage", diff.table("stage", only_changed=True), most=40)
        if stat := diff.leading_statistic():
            for verdict in ("hurt", "helped"):
                page.table(f"Most {verdict} in {stat}", diff.movers(stat, verdict, "relative"), most=10)
        if diff.coverage["lost"] or diff.coverage["gained"]:
            page.table("Lost and gained", diff.table("unmatched"), most=30)
        page.table("Compile time", diff.table("compile-time"))


def _fft(page: Page) -> None:
    session, every = page.session, fft.Filter()
    timed = set(
        session.column("SELECT DISTINCT run FROM _files JOIN _fft_rows USING (file_id) WHERE kind <> 'reported'")
    )
    base = next((run for run in reversed(page.base_runs) if run in timed), None)
    latest = page.latest("fft")
    if runs := [run for run in (base, *latest) if run and run in timed]:
        page.figure("fft-time", *runs)
        page.figure("fft-throughput", *runs)
    for run in latest:
        if base and run in timed:
            _fft_speedups(page, base, run)
        elif run in timed:
            page.table(f"Cases of {run}", fft.cases(session, run, every), "low to high is the median's 95% interval.")
            count, best = session.all("SELECT count(*), max(gflops) FROM fft_cases WHERE run = $run", run=run)[0]
            page.finding(
                counted(count, "transform") + (f", at up to {quantity(best * 1e9, 'FLOP/s')}." if best else "."), run
            )
        if page.table(
            f"Speed-ups that {run} reports", fft.reported(session, run, every), "Bounds are of single samples."
        ):
            page.figure("fft-speedup", run)


def _fft_speedups(page: Page, base: str, run: str) -> None:
    try:
        notice = fft.unmatched_notice(page.session, base, run)
    except UsageError as error:
        page.paragraph(str(error))
        return
    page.figure("fft-speedup", base, run)
    suites = page.table(
        f"Speed-up of {run} by suite", fft.suite_speedups(page.session, base, run, fft.Filter()), notice or ""
    )
    cases, faster, slower = (sum(row[name] for row in suites) for name in ("cases", "faster", "slower"))
    page.finding(f"Of {counted(cases, 'transform')}, {faster:,} got faster and {slower:,} slower than in {base}.", run)
    if cases >= 20:
        page.figure("fft-histogram", base, run)
    page.table(f"Speed-up of {run} by case", fft.speedups(page.session, base, run, fft.Filter()))


def _scaling(page: Page) -> None:
    for run in page.each_run("scaling"):
        page.figure("scaling", run)
        if points := page.table("Frames per second", scaling.table(run, "point")):
            best = max((row["speedup"] or 0 for row in points if row["rank"] == 1), default=0)
            lead = f", at up to {quantity(best, '×')} the sequential code" if best > 1 else ""
            page.finding(f"{points[0]['label']} is fastest{lead}.", run)
        else:
            page.paragraph(f"No points: {scaling.NO_POINTS}.")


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


def _cases(page: Page, family: str) -> None:
    runs = page.latest(family)
    page.figure("cases", *page.holding(family, among=page.base_runs)[-1:], *runs, family=[family])
    stats = cases.stats(runs[-1], cases.Filter([family]))
    page.table(f"Cases of {runs[-1]}", stats, "What a source's summary does not give is empty.")
    count, subjects, single, noisiest, noise = page.session.all(
        f"""SELECT count(*), count(DISTINCT subject), count(*) FILTER (n = 1),
                   arg_max(label, stddev / nullif(abs(mean), 0)), max(stddev / nullif(abs(mean), 0)) FROM ({stats.sql})""",
        **stats.params,
    )[0]
    text = f"{counted(count, 'case')} of {counted(subjects, 'subject')}."
    text += f" The noisiest is {shortened(noisiest, 70)}, at ± {quantity(noise, 'fraction')}." if noise else ""
    page.finding(text + f" With one sample, too few to judge a change: {single:,}." * bool(single), runs[-1])


def _telemetry(page: Page) -> None:
    for run in page.each_run("telemetry"):
        page.figure("telemetry", run)
        if gpus := page.table("Energy and power", telemetry.energy(run), "Gaps in the log are left out.", most=1000):
            energy = sum(gpu["energy_j"] or 0 for gpu in gpus)
            used = f"used {quantity(energy, 'J')} and " if energy else ""
            peak = quantity(max(gpu["peak_w"] for gpu in gpus), "W")
            page.finding(f"{counted(len(gpus), 'GPU')} {used}peaked at {peak}.", run)
        page.table("Readings", telemetry.readings(run))


# The family, its section's title, and what fills it.
_SECTIONS: list[tuple[str, str, Callable[[Page], None]]] = [
    ("kernels", "Kernels", _kernels),
    ("shaders", "Shaders", _shaders),
    ("fft", "FFT", _fft),
    ("scaling", "Scaling", _scaling),
    ("power", "Power", _power),
    ("benchmarks", "Benchmarks", partial(_cases, family="benchmarks")),
    ("tables", "Tables", partial(_cases, family="tables")),
    ("telemetry", "Telemetry", _telemetry),
]


def add_sections(page: Page) -> None:
    for name, title, fill in _SECTIONS:
        if page.holding(name):
            page.section(name, title)
            fill(page)

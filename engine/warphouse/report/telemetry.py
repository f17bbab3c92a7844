"""The section on nvidia-smi logs."""

from warphouse.analyses import telemetry
from warphouse.errors import counted
from warphouse.report.page import Page
from warphouse.units import quantity


def add_section(page: Page, family: str) -> None:
    for run in page.each_run(family):
        page.figure("telemetry", run)
        if gpus := page.table("Energy and power", telemetry.energy(run), "Gaps in the log are left out."):
            energy = sum(gpu["energy_j"] or 0 for gpu in gpus)
            used = f"used {quantity(energy, 'J')} and " if energy else ""
            peak = quantity(max(gpu["peak_w"] for gpu in gpus), "W")
            gaps = sum(gpu["gaps"] or 0 for gpu in gpus)
            missed = f" The energy leaves out {counted(gaps, 'gap')} in the log." if gaps and energy else ""
            page.finding(f"{counted(len(gpus), 'GPU')} {used}peaked at {peak}.{missed}", run)
        else:
            page.paragraph("To see energy and power, log power.draw and timestamp with nvidia-smi --query-gpu.")
        page.table("Readings", telemetry.readings(run))

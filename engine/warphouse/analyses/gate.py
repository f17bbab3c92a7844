"""The gate. It passes only where it looked at what the base had, and found nothing worse."""

from collections.abc import Mapping
from typing import Any

from warphouse.analyses.comparison import FAILED, PASSED, UNDECIDED
from warphouse.errors import counted


def outcome(
    summary: Mapping[str, Any], unseen: Mapping[str, int], *, knows_drift: bool, is_mixed: bool, strict: bool
) -> tuple[int, str]:
    """The exit code and its reason. `unseen` counts the cases that could not be looked at, by verdict."""
    if worse := summary["worse"] - summary["excused"]:
        return FAILED, f"{counted(worse, 'case')} got worse"
    if not summary["gating"]:
        return UNDECIDED, "the settings let no compared metric gate"
    if is_mixed:
        return UNDECIDED, "the base mixes in machines that the new side did not run on"
    if suspects := summary["suspects"]:
        return UNDECIDED, f"{counted(suspects, 'undecided case')} may be much worse"
    if single := unseen.get("undecided"):
        return UNDECIDED, f"single values with no history cannot be judged, in {counted(single, 'case')}"
    if summary["undecided"] == summary["matched"] and not knows_drift:
        return UNDECIDED, "no case could be decided"
    if gone := unseen.get("removed"):
        return UNDECIDED, f"the new side lacks {counted(gone, 'case')} of the base"
    if strict and (summary["undecided"] or summary["removed"]):
        return UNDECIDED, f"{summary['undecided']:,} undecided and {summary['removed']:,} removed, under --strict"
    return PASSED, "no case got worse" + (", but for those that the settings excuse" if summary["excused"] else "")

"""The findings of ncu's rules in its plain text, which prints their words but not their names."""

import polars as pl

RULE_START = r"^\s*(OPT|INF|WRN|ERR|OK) {3,4}\S"
_ESTIMATE = r"^Est\. (Local )?Speedup: ([-\d.,e+]+)% *"
_WRAP_WIDTH = 110
# A rule is known by its section and a phrase. The first that fits counts.
_NAMES = (
    ("SOLFPRoofline", "Roofline", ""),
    ("SOLBottleneck", "Speed Of Light", ""),
    ("SlowPipeLimiter", "Compute Workload", "slow pipe"),
    ("HighPipeUtilization", "Compute Workload", ""),
    ("MemoryL2Compression", "Memory Workload", "L2 Compression"),
    ("SharedMemoryConflicts", "Memory Workload", "bank conflict"),
    ("MemoryCacheAccessPattern", "Memory Workload", "access pattern"),
    ("MemoryApertureUsage", "Memory Workload", "aperture"),
    ("LocalMemoryUsage", "", "local memory accounts|register spilling|spills"),
    ("IssueSlotUtilization", "Scheduler", ""),
    ("ThreadDivergence", "Warp State", "groups of 32 threads"),
    ("CPIStall", "Warp State", ""),
    ("FPInstructions", "Instruction Statistics", "fused"),
    ("LaunchConfiguration", "Launch Statistics", ""),
    ("AchievedOccupancy", "Occupancy", "^The difference between"),
    ("TheoreticalOccupancy", "Occupancy", ""),
    ("WorkloadImbalance", "Workload Distribution", ""),
    ("UncoalescedGlobalAccess", "Source Counters", "(?i)uncoalesced global"),
    ("UncoalescedSharedAccess", "Source Counters", "(?i)uncoalesced shared"),
)


def findings(lines: pl.DataFrame) -> pl.DataFrame:
    """A row per finding, with its `percent` still as text. A rule with no known name is named after its section."""
    raw, text, description = pl.col("raw"), pl.col("text"), pl.col("description")
    # A finding goes on for as long as the lines are indented past its type.
    starts = pl.col("kind") == "rule"
    indent = raw.str.len_bytes() - raw.str.strip_chars_start().str.len_bytes()
    goes_on = (pl.col("kind") == "other") & (indent >= pl.when(starts).then(indent + 5).forward_fill())
    rows = lines.with_columns(finding=(~goes_on.fill_null(False)).cum_sum()).filter(starts.first().over("finding"))
    # A word that is longer than a line, such as a link, is broken with no space.
    is_broken = (text.str.len_chars() >= _WRAP_WIDTH - 1) & ~text.str.contains(" ", literal=True)
    rows = rows.group_by("finding", maintain_order=True).agg(
        pl.col("line", "launch_line", "section").first(),
        severity=raw.first().str.extract(RULE_START).replace("OK", "INF"),
        description=pl.when(is_broken).then(text).otherwise(text + " ").str.join(""),
    )
    rows = rows.with_columns(description.str.replace(r"^\w+ +", "").str.strip_chars())
    names = (
        pl.when(pl.col("section").str.contains(section) & description.str.contains(phrase)).then(pl.lit(name))
        for name, section, phrase in _NAMES
    )
    percent, is_local = description.str.extract(_ESTIMATE, 2), description.str.starts_with("Est. Local")
    return rows.with_columns(
        description.str.replace(_ESTIMATE, ""),
        percent=percent,
        scope=pl.when(is_local).then(pl.lit("local")).when(percent.is_not_null()).then(pl.lit("global")),
    ).with_columns(rule=pl.coalesce(*names, "section", pl.lit("Rule")))

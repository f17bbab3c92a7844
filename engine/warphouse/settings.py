"""Every default, stated once. The SQL takes its own from here too."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from warphouse.errors import UsageError

WAREHOUSE = "warehouse/results.duckdb"
FILE_NAME = "warphouse.toml"
# What an export's README.md starts with, and is known by.
EXPORT_HEADING = "# Results exported by warphouse\n"
# How long to wait for a locked warehouse.
WAIT_SECONDS = 30.0
# Changes within this fraction are the same.
MARGIN = 0.02
# The false discovery rate.
ALPHA = 0.05
# How many earlier runs a backtest judges each run against, and how many --base-ref takes.
BASE_RUNS = 20
# How often --confirm measures again at most, and how often `measure` runs each command.
CONFIRM_ROUNDS = 2
MEASURE_ROUNDS = 10
# The columns of text that goes to no terminal.
TEXT_WIDTH = 80
# The rows of a list of shaders, as in Mesa's scripts.
SHADER_ROWS = 40


@dataclass(frozen=True)
class Settings:
    """How cases are judged: the defaults, or what the file at `path` says."""

    path: Path | None = None
    margin: float = MARGIN
    alpha: float = ALPHA
    # Each is REGEX=REPLACEMENT.
    renames: Sequence[str] = ()
    # JSON for the macro _case_rule.
    rules: str | None = None
    # The address on the web that commits link to.
    repository: str | None = None
    # Where the report is published, for cases to link to.
    site: str | None = None
    # What whoever applies the settings should tell the user, such as that an acceptance has expired.
    notices: Sequence[str] = ()

    def overridden(
        self, margin: str | float | None = None, alpha: float | None = None, renames: Sequence[str] = ()
    ) -> "Settings":
        """With a command's options, which win over the file. Their renames apply after the file's."""
        return replace(
            self,
            margin=self.margin if margin is None else margin_fraction(margin),
            alpha=self.alpha if alpha is None else alpha,
            renames=(*self.renames, *renames),
        )


def margin_fraction(margin: str | float) -> float:
    """Text needs its % sign, as 0.5 could mean either; a number is a fraction."""
    if isinstance(margin, str):
        if not (match := re.fullmatch(r"(\d*[.,]?\d+) *%|0", margin.strip())):
            raise UsageError(f"write the margin as a percentage, such as 2%, not '{margin}'.")
        return float((match[1] or "0").replace(",", ".")) / 100
    if not 0 <= margin < 1:
        raise UsageError(f"a margin given as a number is a fraction from 0 to 1, not {margin}. Write 0.02 or '2%'.")
    return margin


def margin_text(margin: float) -> str:
    return f"{margin * 100:.6g}%"

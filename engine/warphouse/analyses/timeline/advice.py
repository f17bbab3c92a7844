"""The changes that would shorten a step."""

from dataclasses import dataclass
from typing import Any

from warphouse.results import Column, Query, Rows
from warphouse.store.session import Session

_SHOWN = (
    Column("position", unit="id"),
    Column("kind"),
    Column("part", is_name=True),
    Column("gain_s", "gain", "s"),
    Column("share", unit="fraction"),
)


@dataclass(frozen=True)
class Advice:
    changes: Rows
    # The row of `_advice_basis`.
    basis: dict[str, Any]


def changes(run: str, step: str | None) -> Query:
    return Query(f"FROM timeline_advice($run{', step := $step' * bool(step)})", {"run": run, "step": step}, _SHOWN)


def advise(session: Session, run: str, step: str | None) -> Advice:
    (basis,) = session.records("FROM _advice_basis($run, $step::VARCHAR)", run=run, step=step)
    return Advice(session.rows(changes(run, step)), basis)

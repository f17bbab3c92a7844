"""Each collective by size: its time, its waiting and its bandwidth."""

from warphouse.errors import UsageError
from warphouse.results import Column, Query
from warphouse.store.session import Session

_ORDER = """ORDER BY round(sum(duration_s) OVER (PARTITION BY collective, group_size, call_bytes), 9) DESC,
            collective, call_bytes, group_size, rank, gpu"""
_IS_TESTED = "SELECT EXISTS (FROM _tested_bandwidths([$run]))"
_SHOWN = (
    Column("collective", is_name=True),
    Column("call_bytes", "size", "byte", optional=True),
    Column("group_size", "ranks", optional=True),
    Column("gpu", "GPU", only_if_varied=True),
    Column("calls"),
    Column("duration_s", "time", "s"),
    Column("exposed_s", "exposed", "s"),
    Column("waiting_s", "waiting", "s", optional=True),
    Column("transfer_s", "transfer", "s", optional=True),
    Column("bus_bytes_per_s", "bus bandwidth", "byte/s", optional=True),
    Column("tested_bytes_per_s", "nccl-tests", "byte/s", optional=True),
)


def by_size(session: Session, run: str, tested_run: str | None) -> Query:
    """The longest first. Without `tested_run`, nccl-tests' results in the run itself count."""
    if tested_run and not session.value(_IS_TESTED, run=tested_run):
        raise UsageError(f"the run '{tested_run}' holds no bus bandwidths from nccl-tests.")
    return Query(
        f"FROM _tested_collectives([$run], [$tested]) {_ORDER}", {"run": run, "tested": tested_run or run}, _SHOWN
    )

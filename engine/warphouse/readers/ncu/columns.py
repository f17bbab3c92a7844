"""Which of a page's columns describe the launch, and which are metrics."""

from collections.abc import Iterator

import polars as pl

from warphouse.parsing.headers import Header, key
from warphouse.parsing.tables import NO_TEXT, Table, trimmed
from warphouse.readers.ncu.layouts import CURRENT, KERNEL, split_gui_unit

_GUI_ONLY = ("Time", "Process", "Device Name", "Result Type", "API Call ID", "Thread", "Thread ID", "Report", "Name")
_NOT_METRICS = {key(name) for name in (*CURRENT, *KERNEL, "Kernel Time", *_GUI_ONLY)}


def launch_columns(table: Table) -> dict[str, pl.Expr]:
    return {
        "table": pl.col("header_line"),
        "launch_id": table.cell("ID"),
        "process": table.cell("Process ID"),
        "kernel": table.cell(*KERNEL),
        "grid": _column(table, "Grid Size"),
        "block": _column(table, "Block Size"),
        "device": table.cell("Device Name", "Device"),
        "capability": table.cell("CC"),
        "nvtx": _ranges(table),
    }


def _column(table: Table, name: str) -> pl.Expr:
    """The column of this name, whatever unit follows it."""
    return table.cell(name, *(full for full in table.header.names if key(split_gui_unit(full)[0]) == key(name)))


def _is_range(name: str) -> bool:
    return "push/pop" in name.lower() or "start/stop" in name.lower()


def metric_positions(header: Header) -> list[int]:
    return [
        position
        for position, name in enumerate(header.names)
        if name and not _is_range(name) and key(split_gui_unit(name)[0]) not in _NOT_METRICS
    ]


def _ranges(table: Table) -> pl.Expr:
    """The NVTX ranges around a launch, outermost first, as `outer/inner`."""

    def names() -> Iterator[pl.Expr]:
        for position, name in enumerate(table.header.names):
            if _is_range(name):
                before = "[^:]*:" * (2 if "start/stop" in name.lower() else 1)
                # A name may hold colons. Six fields follow it, of which the first two are mostly none.
                entry = pl.element()
                own = pl.coalesce(
                    entry.str.extract(f'^"{before}(.*?):none:none:'),
                    entry.str.extract(f'^"{before}(.*)(?::[^:]*){{6}}"$'),
                )
                cells = table.frame[str(position)].unique().to_frame("cell")
                parsed = cells.select(pl.col("cell").str.extract_all('"[^"]*"').list.eval(own).list.join("/"))
                yield trimmed(pl.col(str(position)).replace_strict(cells["cell"], parsed["cell"], default=None))

    found = list(names())
    return pl.concat_str(found, separator="/", ignore_nulls=True) if found else NO_TEXT

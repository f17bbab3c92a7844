"""The logs of nccl-tests and rccl-tests: a table for each collective, among the messages of NCCL and its launcher."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from warphouse.errors import listed
from warphouse.parsing.messages import COLOUR
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW
from warphouse.readers.nccl.results import PROGRAM, Result, Sweep, setting_of, sweep_batches
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.cases import finite, note_labels

_START = r"# +nThread +\d+ +nGpus +\d+"
# What that line says of how the collectives are launched.
_LAUNCHING = {"graph": r"\bgraph: *(\d+)", "agg_iters": r"\bagg iters: *(\d+)"}
_HEADER = r"(?i)#\s*((?:size\s+count|bytes\s+N)\s+type\s.*algbw\s+busbw.*)"
_RANK = re.compile(r"#\s+Rank\s+(\d+)\s+(?:Group\s+(\d+)\s+)?(?:Pid\s+\d+\s+)?on\s+(\S+)\s+device\s+\d+\s+\[\S*\](.*)")
_ROW = re.compile(
    r"(?<![\w.,-])(\d{1,20})\s+\d+\s+((?:u?int|b?float|fp?8|half|double|char|bf)\w*)(?:\s+([a-z]+)\b)?(.*)"
)
_CELL = re.compile(r"-?(\d{1,20}(\.\d+)?(e[-+]?\d+)?|inf|nan)\*?|N/A")
# NCCL's messages begin with the host's name, and land in the middle of a row that is being measured.
_MESSAGE = re.compile(r"(?<!\S)(\S*?)(?::\d+:\d+ \[\d+\] |: (?=Test \w+ failure))")
_CRASH = re.compile(r"Test \w+ failure(?= \S+:\d+ ')")
# Colours, Ctrl-C, and the tags of mpirun, srun, pdsh and of logs with times.
_TAGS = re.compile(COLOUR + r"|\^C|\[[\d,]+\](<std\w+>:)?|^\s*([\w.-]+:|\d{4}-\S+|\[[^\]]*\]|\([^)]*\))(?=\s|$)")
_TIMES = {"time": "time", "cputime": "cpu_time"}
_CHECKS = ("#wrong", "error", "res")


@dataclass
class _Row:
    line: int
    size: int
    type: str
    redop: str | None
    # The cells after those, which may arrive over several lines.
    cells: list[str]


@dataclass
class _Table:
    line: int
    columns: list[str]
    placements: list[str]
    collective: str | None
    # The number of ranks, and of the groups that they are split into.
    job: dict[str, str]
    per_second: float
    launching: dict[str, str]
    rows: list[_Row] = field(default_factory=list)
    # As the last lines say. None where they are missing.
    passed: bool | None = None
    crash: str | None = None

    @property
    def measures(self) -> list[str]:
        return self.columns[next((at for at, name in enumerate(self.columns) if name in _TIMES), 0) :]

    @property
    def width(self) -> int:
        """How many cells the measures have. Those after them, such as a timestamp, are not read."""
        return max(at for at, name in enumerate(self.measures, 1) if name in ("busbw", *_CHECKS))

    def has_root(self, row: _Row) -> bool:
        # Some versions print the root under `redop`. A time this short would have decimals.
        under_redop = "redop" in self.columns and not row.redop and re.fullmatch(r"\d{1,4}", "".join(row.cells[:1]))
        return "root" in self.columns or bool(under_redop)

    def lacks(self, row: _Row) -> int:
        return self.width + self.has_root(row) - len(row.cells)


class _Log:
    """Takes the lines in their order."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.tables: list[_Table] = []
        self.hosts, self.gpus = set[str](), set[str]()
        self.ranks: dict[int, str | None] = {}
        # What the lines since the last table say of the next.
        self.programs, self.placements = set[str](), list[str]()
        self.launching: dict[str, str] = {}
        self.table: _Table | None = None

    def take(self, line: int, raw: str) -> None:
        text = _TAGS.sub(" ", self._without_message(raw))
        if rank := _RANK.search(raw):
            self.ranks[int(rank[1])] = rank[2]
            self.hosts.add(rank[3])
            self.gpus.add(self._without_message(rank[4]).strip())
        elif header := re.search(_HEADER, text):
            self._begin_table(line, header[1].lower().split())
        elif re.search(_START, text):
            self.table, self.ranks = None, {}
            self.launching = {name: found[1] for name, said in _LAUNCHING.items() if (found := re.search(said, text))}
        elif placements := re.findall(r"out-of-place|in-place", text):
            self.placements = placements
        elif "Collective test starting" in text:
            self.table, self.programs = None, set(PROGRAM.findall(text))
        elif "Collective test concluded" in text:
            if self.tables and (program := PROGRAM.search(text)):
                self.tables[-1].collective = program[1]
        elif self.table:
            self._take_in_table(self.table, line, text)
        else:
            self.programs.update(PROGRAM.findall(text))
        if crash := _CRASH.search(raw):
            self.source.notice(f"the program stopped with a {crash[0]}", line)
            if self.table:
                self.table.crash = crash[0]

    def _without_message(self, raw: str) -> str:
        if not (message := _MESSAGE.search(raw)):
            return raw
        # No space parts the last cell from the host's name.
        word = message[1][:300]
        cell = next((word[:at] for at in range(len(word)) if word[at:] in self.hosts), "")
        return raw[: message.start()] + cell

    def _begin_table(self, line: int, columns: list[str]) -> None:
        job = {"ranks": str(max(self.ranks) + 1)} if self.ranks else {}
        if (groups := len(set(self.ranks.values()))) > 1:
            job["groups"] = str(groups)
        collective = self.programs.pop() if len(self.programs) == 1 else None
        # The first version had other names for its columns, and milliseconds.
        per_second = 1e3 if columns[0] == "bytes" else 1e6
        placements = self.placements if len(self.placements) == columns.count("busbw") else ["out-of-place", "in-place"]
        self.table = _Table(line, columns, placements, collective, job, per_second, self.launching)
        if self.table.measures[0] not in _TIMES:
            raise self.source.error("the header has no column 'time'", line)
        self.tables.append(self.table)
        self.programs, self.placements = set(), []

    def _take_in_table(self, table: _Table, line: int, text: str) -> None:
        if start := _ROW.search(text):
            cells = list(takewhile(_CELL.fullmatch, start[4].split()))
            table.rows.append(_Row(line, int(start[1]), start[2], start[3], cells))
        elif "Out of bounds values" in text:
            table.passed, self.table = "FAILED" not in text, None
        elif "(elements)" in text and "(ms)" in text:
            table.per_second = 1e3
        elif (words := text.split()) and _CELL.fullmatch(words[0]):
            cells = list(takewhile(_CELL.fullmatch, words))
            if table.rows and table.lacks(table.rows[-1]) > 0 and (len(cells) > 2 or cells == words):
                table.rows[-1].cells += cells
            elif sum(map(bool, map(_CELL.fullmatch, words))) > 4:
                self.source.notice("lines of numbers that belong to no row were passed over", line)
        else:
            self.programs.update(PROGRAM.findall(text))


def _number(cell: str) -> float | None:
    return None if cell == "N/A" else finite(cell.rstrip("*"))


def _setting(table: _Table, row: _Row) -> dict[str, str]:
    root = row.cells[0] if row.cells and table.has_root(row) else "-1"
    return setting_of(table.job, row.type, row.redop, root, row.size)


def _halves(table: _Table, row: _Row) -> Iterator[Result]:
    halves: list[dict[str, str]] = []
    for name, cell in zip(table.measures[: table.width], row.cells[table.has_root(row) :], strict=False):
        if name in _TIMES:
            halves.append({"time": cell})
        else:
            halves[-1][name] = cell
    for placement, half in zip(table.placements, halves, strict=False):
        time, algbw, busbw = (_number(half.get(name, "N/A")) for name in ("time", "algbw", "busbw"))
        check = next((half[name] for name in _CHECKS if name in half), "N/A")
        result = Result(_setting(table, row) | {"placement": placement}, row.size, None, algbw, busbw, check != "N/A")
        # `error` is the largest difference, which rounding makes too. rccl-tests stars one that is too large.
        if check.endswith("*") or ("#wrong" in half and _number(check)):
            result.error = f"wrong results ({check})"
        elif time is None:
            result.error = "no time"
        else:
            result.time = time / table.per_second
        yield result


def _results(source: Source, table: _Table) -> list[Result]:
    results: list[Result] = []
    cut: list[_Row] = []
    for row in table.rows:
        lacks = table.lacks(row)
        if lacks == 0 or (lacks < 0 and table.width < len(table.measures)):
            results += _halves(table, row)
        elif table.crash and row is table.rows[-1]:
            settings = (_setting(table, row) | {"placement": placement} for placement in table.placements)
            results += [Result(setting, row.size, error=table.crash) for setting in settings]
        else:
            cut.append(row)
    if cut:
        lines = listed(f"{row.line}" for row in cut)
        source.notice(f"rows that are cut off or damaged were left out, on these lines: {lines}", cut[0].line)
    if table.passed is None and not table.crash:
        source.cut_off(f"the table on line {table.line:,} has no last line, so the log may be cut off", table.line)
    return results


def _log(source: Source) -> _Log:
    log = _Log(source)
    for block in source.text.blocks():
        # With NCCL_DEBUG=INFO, nearly all lines are messages alone.
        lines = block.lines.filter(~RAW.str.contains(r"^(\[\d+\] |\s*\d+: )?\S+:\d+:\d+ \[\d+\] NCCL INFO"))
        for line, raw in lines.select("line", RAW.str.head(2000)).iter_rows():
            log.take(line, raw)
    return log


def _read(source: Source) -> Batches:
    log = _log(source)
    tables = [(table, results) for table in log.tables if (results := _results(source, table))]
    if not tables:
        raise source.look_alike("; ".join(["this log of nccl-tests has no results", *source.notices]))
    if not all(table.job for table, _ in tables):
        source.notice("a table has no list of devices above it, so its number of ranks is not known")
    source.rows = sum(len(table.rows) for table, _ in tables)
    note_labels(source, {"gpu": ", ".join(sorted(log.gpus - {""}))})
    sweeps = [
        Sweep(table.collective, table.launching, _TIMES[table.measures[0]], results, has_failed=table.passed is False)
        for table, results in tables
    ]
    yield from sweep_batches(source, sweeps)


NCCL = Reader("nccl-tests", "benchmarks", lambda source: source.text.head_has(f"{_START}|{_HEADER}"), _read)

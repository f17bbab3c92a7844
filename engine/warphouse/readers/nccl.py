"""The logs of nccl-tests and rccl-tests: a table for each collective, among the messages of NCCL and its launcher."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from warphouse.errors import counted, listed
from warphouse.parsing.messages import COLOUR
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import subject_of, telling_apart
from warphouse.readers.rows.cases import Case, Failure, case_batches, failure_batches, finite, note_labels
from warphouse.units import direction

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
_COLLECTIVE = re.compile(
    r"(all_?reduce|all_?gather|reduce_?scatter|alltoallv?|broadcast|reduce|gather|scatter|sendrecv)"
)
_PROGRAM = re.compile(r"\b(\w+?)_perf(?:_mpi)?\b")
_TIMES = {"time": "time", "cputime": "cpu_time"}
_CHECKS = ("#wrong", "error", "res")
_USUAL = {"redop": "sum", "root": "0"}


@dataclass
class _Row:
    line: int
    size: int
    type: str
    redop: str | None
    # The cells after those, which may arrive over several lines.
    cells: list[str]


@dataclass
class _Result:
    """Half of a row. Times are in seconds, and bandwidths in GB/s as printed."""

    setting: dict[str, str]
    size: int
    time: float | None = None
    algbw: float | None = None
    busbw: float | None = None
    is_checked: bool = False
    error: str | None = None

    @property
    def rate(self) -> float:
        return self.size / self.time / 1e9 if self.time else 0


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
            self.table, self.programs = None, set(_PROGRAM.findall(text))
        elif "Collective test concluded" in text:
            if self.tables and (program := _PROGRAM.search(text)):
                self.tables[-1].collective = program[1]
        elif self.table:
            self._take_in_table(self.table, line, text)
        else:
            self.programs.update(_PROGRAM.findall(text))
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
            self.programs.update(_PROGRAM.findall(text))


def _number(cell: str) -> float | None:
    return None if cell == "N/A" else finite(cell.rstrip("*"))


def _setting(table: _Table, row: _Row) -> dict[str, str]:
    """Versions differ in whether they print the operation and the root of a collective that has none."""
    root = row.cells[0] if row.cells and table.has_root(row) else "-1"
    setting = table.job | {"type": row.type, "redop": row.redop or "none", "root": root, "size": str(row.size)}
    return {name: value for name, value in setting.items() if value not in ("none", "-1")}


def _halves(table: _Table, row: _Row) -> Iterator[_Result]:
    halves: list[dict[str, str]] = []
    for name, cell in zip(table.measures[: table.width], row.cells[table.has_root(row) :], strict=False):
        if name in _TIMES:
            halves.append({"time": cell})
        else:
            halves[-1][name] = cell
    for placement, half in zip(table.placements, halves, strict=False):
        time, algbw, busbw = (_number(half.get(name, "N/A")) for name in ("time", "algbw", "busbw"))
        check = next((half[name] for name in _CHECKS if name in half), "N/A")
        result = _Result(_setting(table, row) | {"placement": placement}, row.size, None, algbw, busbw, check != "N/A")
        # `error` is the largest difference, which rounding makes too. rccl-tests stars one that is too large.
        if check.endswith("*") or ("#wrong" in half and _number(check)):
            result.error = f"wrong results ({check})"
        elif time is None:
            result.error = "no time"
        else:
            result.time = time / table.per_second
        yield result


def _results(source: Source, table: _Table) -> list[_Result]:
    results: list[_Result] = []
    cut: list[_Row] = []
    for row in table.rows:
        lacks = table.lacks(row)
        if lacks == 0 or (lacks < 0 and table.width < len(table.measures)):
            results += _halves(table, row)
        elif table.crash and row is table.rows[-1]:
            settings = (_setting(table, row) | {"placement": placement} for placement in table.placements)
            results += [_Result(setting, row.size, error=table.crash) for setting in settings]
        else:
            cut.append(row)
    if cut:
        lines = listed(f"{row.line}" for row in cut)
        source.notice(f"rows that are cut off or damaged were left out, on these lines: {lines}", cut[0].line)
    if table.passed is None and not table.crash:
        source.cut_off(f"the table on line {table.line:,} has no last line, so the log may be cut off", table.line)
    if table.passed is False and not any(result.error for result in results):
        for result in results:
            result.error = "wrong results, at sizes that the log does not name"
    return results


def _factors(results: list[_Result]) -> tuple[float, float]:
    """algbw and busbw over size / time, which are the same in all rows of a table. The fastest has the most digits."""
    best = max(results, key=lambda result: result.rate)
    if not best.rate:
        return 0, 0
    algbw, busbw = (best.algbw or 0) / best.rate, (best.busbw or 0) / best.rate
    # Only older versions leave a rank's own part out of algbw.
    return 1 if abs(algbw - 1) < 0.01 else algbw, busbw


def _likely_collective(results: list[_Result]) -> str:
    reduces, has_root = (any(name in result.setting for result in results) for name in ("redop", "root"))
    # With n ranks, the bus carries (n - 1) / n of what is scattered or gathered, and all or more of anything else.
    is_spread = any(result.busbw and result.busbw + 0.01 < result.rate * 0.998 for result in results)
    if has_root:
        return "reduce" if reduces else "gather_or_scatter" if is_spread else "broadcast"
    # These two cannot work in place, so that half is never checked.
    if len({result.is_checked for result in results if not result.error}) > 1:
        return "sendrecv" if reduces else "alltoall"
    return "all_gather" if not reduces else "reduce_scatter" if is_spread else "all_reduce"


def _unnamed_collective(source: Source, results: list[_Result], is_alone: bool) -> str:
    if is_alone and (named := _COLLECTIVE.search(source.name.lower().replace("-", "_"))):
        name, reason = re.sub(r"^(all|reduce)(?=reduce|gather|scatter)", r"\1_", named[1]), "the file's name"
    else:
        name, reason = _likely_collective(results), "its columns"
    source.notice(
        f"a table does not name its collective, and is taken as {name} by {reason}. "
        "If that is wrong, write the program's name above it, as in alltoall_perf."
    )
    return name


def _values(table: _Table, result: _Result, factors: tuple[float, float]) -> Iterator[tuple[str, str, float]]:
    if result.error or result.time is None:
        return
    yield _TIMES[table.measures[0]], "s", result.time
    for metric, printed, factor in zip(("algbw", "busbw"), (result.algbw, result.busbw), factors, strict=True):
        if printed is not None:
            computed = result.rate * factor
            # With two decimals, a step from 0.01 to 0.02 would pass for twice the bandwidth.
            value = computed if printed < 1 and abs(computed - printed) < 0.0075 else printed
            if value > 0:
                yield metric, "byte/s", value * 1e9


def _log(source: Source) -> _Log:
    log = _Log(source)
    for block in source.text.blocks():
        # With NCCL_DEBUG=INFO, nearly all lines are messages alone.
        lines = block.lines.filter(~RAW.str.contains(r"^(\[\d+\] |\s*\d+: )?\S+:\d+:\d+ \[\d+\] NCCL INFO"))
        for line, raw in lines.select("line", RAW.str.head(2000)).iter_rows():
            log.take(line, raw)
    return log


def _batches(source: Source, tables: list[tuple[_Table, list[_Result]]]) -> Batches:
    cases: dict[tuple[str, str], Case] = {}
    failures: list[Failure] = []
    tables_of = Counter[str]()
    # As parameters, these would keep all_reduce from standing beside all_gather as a variant.
    settings = [result.setting for _, results in tables for result in results]
    usual = [name for name, value in _USUAL.items() if all(each.get(name, value) == value for each in settings)]
    collectives = [own.collective or _unnamed_collective(source, results, len(tables) == 1) for own, results in tables]
    tellings = telling_apart(collectives, [table.launching for table, _ in tables])
    for (table, results), collective, telling in zip(tables, collectives, tellings, strict=True):
        factors, subjects = _factors(results), set[str]()
        for result in results:
            subject = subject_of(collective, result.setting | telling)
            parameters = {"benchmark": collective}
            parameters |= {name: value for name, value in result.setting.items() if name not in usual} | telling
            subjects.add(subject)
            if result.error:
                failures.append(Failure(subject, result.error, True, parameters))
            for metric, unit, value in _values(table, result, factors):
                case = Case(subject, metric, unit, direction(unit), parameters, settings=table.launching)
                cases.setdefault((subject, metric), case).samples.append(value)
        tables_of.update(subjects)
    if (most := max(tables_of.values())) > 1:
        source.notice(f"up to {most:,} tables repeat a measurement, and are taken as its samples")
    if failed := list(dict.fromkeys(failure.subject for failure in failures)):
        source.notice(f"no time for {counted(len(failed), 'measurement')} that failed: {listed(failed, 3)}")
    yield from case_batches(list(cases.values()))
    yield from failure_batches(failures)


def _read(source: Source) -> Batches:
    log = _log(source)
    tables = [(table, results) for table in log.tables if (results := _results(source, table))]
    if not tables:
        raise source.look_alike("; ".join(["this log of nccl-tests has no results", *source.notices]))
    if not all(table.job for table, _ in tables):
        source.notice("a table has no list of devices above it, so its number of ranks is not known")
    source.rows = sum(len(table.rows) for table, _ in tables)
    note_labels(source, {"gpu": ", ".join(sorted(log.gpus - {""}))})
    yield from _batches(source, tables)


NCCL = Reader("nccl-tests", "benchmarks", lambda source: source.text.head_has(f"{_START}|{_HEADER}"), _read)

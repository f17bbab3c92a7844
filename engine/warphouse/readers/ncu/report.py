"""Nsight Compute's own reports, `.ncu-rep` and `.ncu-repz`, read through NVIDIA's optional `ncu-report` package."""

import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from warphouse.parsing.numbers import Numbers
from warphouse.parsing.source import BLOCK_BYTES, Source
from warphouse.readers.ncu.report_blocks import MAGIC, ZSTD_MAGIC, check_zstd_frames, version_and_launches
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.kernels import KernelRows, Precedence

# The package does not check the format's version. Up to this release it knows only this one; later ones may try.
_KNOWN_RELEASE, _KNOWN_VERSION = (2026, 3), 7
_UPGRADE = "pip install --upgrade ncu-report"
_METRIC = pl.Struct({"metric": pl.String, "unit": pl.String, "value": pl.Float64, "text": pl.String})
_RULE = pl.Struct({**dict.fromkeys(("rule", "severity", "description", "scope"), pl.String), "percent": pl.Float64})
_LINE = pl.Struct({**dict.fromkeys(("file", "text", "measure"), pl.String), "line": pl.Int32, "value": pl.Float64})
_LAUNCH = pl.Schema(
    dict.fromkeys(("kernel", "grid", "block", "device", "capability", "nvtx"), pl.String())
    | {"metrics": pl.List(_METRIC), "rules": pl.List(_RULE), "lines": pl.List(_LINE)}
)


def _recognises(source: Source) -> bool:
    return source.head.startswith(MAGIC) or (source.head.startswith(ZSTD_MAGIC) and ".ncu-rep" in source.name.lower())


def _read(source: Source) -> Batches:
    if not source.head.startswith((MAGIC, ZSTD_MAGIC)):
        raise source.error("this is no Nsight Compute report")
    kernels, count = KernelRows("ncu", Numbers(source)), 0
    with TemporaryDirectory(prefix="warphouse-") as folder:
        target = Path(folder, "launches.json")
        with source.unzipped() as report:
            version, promised = _check_framing(source, report)
            _convert(source, report, target, version)
        with target.open("rb") as file:
            while lines := file.readlines(BLOCK_BYTES):
                launches = pl.read_ndjson(b"".join(lines), schema=_LAUNCH)
                if (launches["kernel"].fill_null("") == "").any():
                    raise source.error(_failure(source, version, "a launch has no name"))
                _store(kernels, launches, count)
                count += len(lines)
                yield from kernels.batches()
    if count < promised:
        raise source.error(_failure(source, version, f"it read {count} of {promised} launches"))
    if not count:
        raise source.error("the report holds no launches: it is cut off, or ncu profiled no kernel")
    source.rows += count
    yield from kernels.finish()


def _check_framing(source: Source, report: Path) -> tuple[int, int]:
    with report.open("rb") as file:
        try:
            if source.head.startswith(MAGIC):
                return version_and_launches(file, report.stat().st_size)
            check_zstd_frames(file, report.stat().st_size)
        except EOFError:
            raise source.error("the report is cut off or damaged. Copy or record it again.") from None
    return 0, 0


def _convert(source: Source, report: Path, target: Path, version: int) -> None:
    if not find_spec("ncu_report"):
        raise source.error(
            "reading a report needs NVIDIA's package. Install it with: pip install ncu-report. "
            f"Or export the report with: {_export_command(source)}"
        )
    if version > _KNOWN_VERSION and tuple(map(int, metadata.version("ncu-report").split(".")[:2])) <= _KNOWN_RELEASE:
        raise source.error(_failure(source, version, f"its format has version {version}"))
    # The library goes by the suffix.
    suffix = ".ncu-rep" if source.head.startswith(MAGIC) else ".ncu-repz"
    if report.suffix != suffix:
        report = shutil.copyfile(report, target.with_suffix(suffix))
    command = [sys.executable, "-P", Path(__file__).with_name("report_child.py"), report, target]
    child = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
    if child.returncode:
        said = child.stderr.strip().rpartition("\n")[2][:200]
        raise source.error(_failure(source, version, said if child.returncode == 1 and said else "it crashed"))


def _failure(source: Source, version: int, detail: str) -> str:
    cause = "newer than" if version > _KNOWN_VERSION else "damaged, or newer than"
    return (
        f"the report is {cause} the ncu-report package ({detail}). Upgrade with: {_UPGRADE}. "
        f"Or export the report with: {_export_command(source)}"
    )


def _export_command(source: Source) -> str:
    report = Path(source.shown.removesuffix(".gz"))
    export = f"ncu --import {shlex.quote(str(report))} --csv --page raw > {shlex.quote(f'{report.stem}.csv')}"
    return f"gunzip -k {shlex.quote(source.shown)} && {export}" if source.shown.endswith(".gz") else export


def _store(kernels: KernelRows, launches: pl.DataFrame, first_id: int) -> None:
    ids = pl.int_range(first_id, first_id + launches.height).cast(pl.String)
    launches = kernels.launches(launches.with_columns(launch_id=ids, line=pl.lit(None, pl.Int64)), Precedence.TRACE)
    for column, store in (("metrics", kernels.values), ("rules", kernels.rules), ("lines", kernels.lines)):
        rows = launches.select("launch", "shape", column).explode(column, empty_as_null=False).unnest(column)
        if rows.height:
            store(rows)


NCU_REPORT = Reader("ncu-report", "kernels", _recognises, _read)

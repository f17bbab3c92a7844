"""Reading files on Spark's executors: ingest --spark. The driver only takes over their rows."""

import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from warphouse.errors import InputError, UsageError, listed
from warphouse.ingest import files, handover
from warphouse.ingest.files import ReadElsewhere
from warphouse.ingest.inputs import Argument, InputFile, PathLike
from warphouse.ingest.request import Request
from warphouse.ingest.writer import Writer
from warphouse.store import prebuilt, scripts
from warphouse.store.session import Session

if TYPE_CHECKING:
    from pyspark import SparkContext

_APPLICATION = "warphouse ingest"


@contextmanager
def reading(
    arguments: Sequence[Argument], request: Request, master: str, scratch: PathLike | None
) -> Iterator[tuple[dict[InputFile, ReadElsewhere | InputError], Path]]:
    """Gives what the executors made of each file, and the folder in which those rows wait until the block ends."""
    if scratch is None and not _is_local(master):
        raise UsageError(f"--spark {master} needs --scratch, a directory that the driver and the executors all see.")
    if scratch is not None and not os.access(scratch, os.W_OK | os.X_OK):
        raise UsageError(f"--scratch {os.fspath(scratch)} is no directory that can be written to.")
    inputs = [file for argument in arguments for file in argument.files if not file.skipped_because]
    with tempfile.TemporaryDirectory(prefix="warphouse-", dir=scratch, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        # Executors may run as another user, whom the scratch directory already lets in.
        folder.chmod(folder.parent.stat().st_mode if scratch else 0o700)
        task = partial(_read, request=replace(request, progress=_no_progress), folder=folder, version=_version())
        with _context(master) as context:
            try:
                placed = [replace(file, path=file.path.absolute()) for file in inputs]
                results = context.parallelize(placed, max(len(placed), 1)).map(task).collect()
            except Exception as error:  # Spark raises those of Py4J, and its own.
                raise _failure(error, inputs) from error
        yield dict(zip(inputs, results, strict=True)), folder


def _read(file: InputFile, request: Request, folder: Path, version: str) -> ReadElsewhere | InputError:
    """This runs on an executor. What a local ingest would refuse or skip is for the driver to refuse or skip."""
    if version != _version():
        raise UsageError("it has another version of warphouse than the driver")
    if not (folder.is_dir() and file.path.exists()):
        raise UsageError(f"it cannot see {folder.parent if file.path.exists() else file.path}")
    with Session() as session:
        prebuilt.attach_scratch(session)
        writer = Writer(session)
        try:
            source, form = files.opened(file, request)
            stored = files.store(writer, file, source, form, None if form.names_runs else "")
        except InputError as error:
            return error
        writer.flush()
        # Spark may run a task twice, so each attempt has a folder of its own.
        (own := folder / os.urandom(8).hex()).mkdir()
        own.chmod(folder.stat().st_mode)
        return ReadElsewhere.of(source, form, stored, handover.pack(session, own))


@contextmanager
def _context(master: str) -> Iterator["SparkContext"]:
    """One that the program has already is used, and left running."""
    try:
        from pyspark import SparkConf, SparkContext
    except ImportError:
        raise UsageError("--spark needs PySpark. Install the spark extra, or run: pip install pyspark") from None
    settings = SparkConf(loadDefaults=False).setMaster(master).setAppName(_APPLICATION)
    settings.setAll([("spark.ui.showConsoleProgress", "false"), ("spark.log.level", "OFF")])
    if _is_local(master):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        settings.set("spark.ui.enabled", "false")
    try:
        with warnings.catch_warnings(action="ignore"):  # PySpark warns of pandas, which plays no part here.
            context = SparkContext.getOrCreate(settings)
    except Exception as error:
        advice = "Check that master, and that Java 17 or later is installed."
        raise UsageError(f"Spark did not start on {master}: {_cause(error)}. {advice}") from error
    if context.master != master:
        raise UsageError(f"this program already runs Spark on {context.master}, and can have only one master.")
    try:
        yield context
    finally:
        if context.appName == _APPLICATION:
            context.stop()


def _failure(error: Exception, inputs: Sequence[InputFile]) -> InputError:
    """Each file is a task, and Spark names the task that it gave up on."""
    task = re.search(r"Task (\d+) in stage", str(error))
    failed = [inputs[int(task[1])]] if task else inputs
    return InputError(
        listed((file.shown for file in failed), 3), f"an executor failed: {_cause(error)}. Nothing was stored."
    )


def _cause(error: Exception) -> str:
    """The last exception in a text of Java's and Python's stack traces."""
    named = re.findall(r"^(?:Caused by: |: )?[\w.]+(?:Error|Exception): (.+)", str(error), re.M)
    python = re.findall(r"^[\w.]+Error: (.+)", str(error), re.M)
    return str((python or named or [str(error).partition("\n")[0]])[-1])[:300].rstrip(".")


def _is_local(master: str) -> bool:
    return bool(re.fullmatch(r"local(-cluster)?(\[.*\])?", master))


def _version() -> str:
    return scripts.digest([*scripts.migrations(), *scripts.sources()])


def _no_progress(done: int, total: int) -> None:
    """The caller's own function may not survive the way to an executor."""

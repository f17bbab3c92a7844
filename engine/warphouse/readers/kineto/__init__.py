"""PyTorch's profiler: the JSON that Kineto writes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from warphouse.parsing.events import EventStream, trace_head
from warphouse.parsing.source import Source
from warphouse.readers.kineto.rows import TraceRows
from warphouse.readers.kineto.scan import scan
from warphouse.readers.reader import Batches, Reader


def _read(source: Source) -> Batches:
    stream = EventStream(source)
    rows = TraceRows(source, stream)
    try:
        with TemporaryDirectory(prefix="warphouse-") as folder:
            for events in _once_described(scan(source, stream, Path(folder)), stream, Path(folder)):
                yield from rows.batches(events)
    except OSError as error:
        raise source.error(f"cannot be read without room for temporary files: {error.strerror or error}") from error
    yield from rows.finish()


def _once_described(frames: Iterator[pl.DataFrame], stream: EventStream, folder: Path) -> Iterator[pl.DataFrame]:
    """Rows need the trace's clock and GPUs. Where those may follow the events, the frames wait for them on disk."""
    waiting: list[Path] = []
    for frame in frames:
        if waiting or not {"baseTimeNanoseconds", "deviceProperties"} <= stream.keys.keys():
            waiting.append(folder / f"{len(waiting)}.arrow")
            frame.write_ipc(waiting[-1], compression="lz4")
        else:
            yield frame
    for path in waiting:
        yield pl.read_ipc(path.read_bytes())


def _recognises(source: Source) -> bool:
    head = trace_head(source)
    marks = ([b'"traceEvents"'], [b'"schemaVersion"', b'"deviceProperties"'], [b'"ph"', b'"pid"', b'"ts"'])
    return any(all(key in head for key in keys) for keys in marks)


KINETO = Reader("pytorch", "timeline", _recognises, _read)

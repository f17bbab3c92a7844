"""One module per file format. A new format is registered in `READERS`, and nowhere else."""

import re

from warphouse.errors import choose
from warphouse.parsing.records import is_parquet
from warphouse.parsing.source import Source
from warphouse.readers import (
    action_benchmark,
    fossilize,
    gbench,
    hyperfine,
    kineto,
    llama_bench,
    nccl,
    ncu,
    nsys,
    nsys_sqlite,
    nvbench,
    nvidia_dmon,
    nvidia_smi,
    power,
    pytest_benchmark,
    rocfft,
    rocpd,
    rocprof,
    scaling,
    shader_db,
    table,
    triton,
    vllm,
)
from warphouse.readers.reader import Reader

# The first reader that recognises a file reads it. Readers of binary formats stand first, as one that looks at
# `source.text` refuses a binary file.
READERS: tuple[Reader, ...] = (
    ncu.NCU_REPORT,
    nsys_sqlite.NSYS_SQLITE,
    rocpd.ROCPD,
    kineto.KINETO,
    action_benchmark.ACTION_BENCHMARK,
    pytest_benchmark.PYTEST_BENCHMARK,
    hyperfine.HYPERFINE,
    llama_bench.LLAMA_BENCH,
    vllm.VLLM,
    nccl.NCCL,
    nvbench.NVBENCH,
    gbench.GBENCH,
    power.AGGREGATE,
    power.RAW,
    rocprof.DISPATCHES,
    rocprof.COPIES,
    rocprof.STATS,
    ncu.NCU_TEXT,
    ncu.NCU,
    nsys.NSYS,
    nvidia_smi.NVIDIA_SMI,
    nvidia_dmon.NVIDIA_DMON,
    fossilize.FOSSILIZE,
    shader_db.SHADER_DB,
    rocfft.SAMPLES,
    rocfft.MEDIANS,
    rocfft.SPEEDUPS,
    rocfft.SPECS,
    scaling.SCALING,
    table.TABLE,
    triton.TRITON,
)
# Spaces and line ends, perhaps in UTF-16 or after a byte-order mark.
_BLANK = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(\0?\s\0?)*+")

# How archives start. A gzipped file has been unpacked by then.
_ARCHIVES = {
    "a tar archive": rb".{257}ustar(\x0000|  \x00)",
    "a zip archive": rb"PK(\x03\x04|\x05\x06)",
    "an xz archive": rb"\xfd7zXZ\x00",
    "a bzip2 archive": rb"BZh[1-9]1AY&SY",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
    "an LZ4 archive": rb"\x04\x22\x4d\x18",
    "a 7-Zip archive": rb"7z\xbc\xaf\x27\x1c",
    "a RAR archive": rb"Rar!\x1a\x07",
}


def reader_for(source: Source) -> Reader:
    """The reader that `--reader` names, or else the one that recognises the file."""
    reader = _chosen(source)
    source.read = reader.read
    return reader


def _chosen(source: Source) -> Reader:
    if source.is_all_head and _BLANK.fullmatch(source.head):
        raise source.look_alike("the file is empty")
    if source.head.startswith(b"PK") and source.name.lower().endswith((".xlsx", ".xlsm", ".ods")):
        raise source.look_alike("this is a workbook. Save its sheet as CSV.")
    for kind, signature in _ARCHIVES.items():
        if re.match(signature, source.head, re.DOTALL) and not ncu.NCU_REPORT.recognises(source):
            raise source.look_alike(f"this is {kind}, which warphouse does not read. Unpack it, and name what it held.")
    if named := source.options.reader:
        by_name = {reader.name: reader for reader in READERS}
        return by_name[choose("reader", named, by_name)]
    # Parquet is the one form of a table that is not text, so the readers of text must not get to refuse it.
    for reader in [table.TABLE] if is_parquet(source) else READERS:
        if reader.recognises(source):
            return reader
    if is_parquet(source):
        what = "the table lacks the columns subject, metric and value"
    elif source.text.head.lstrip().startswith(("{", "[{", "[\n")):
        what = "this is JSON, but not of a tool that warphouse knows"
    else:
        late = "" if source.is_all_head else " in its first megabyte (--reader names one that starts later)"
        what = f"this is no format that warphouse knows{late}"
    raise source.look_alike(table.why_unread(source, what))

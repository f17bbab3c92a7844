"""One module per file format. A new format is registered in `READERS`, and nowhere else."""

from warphouse.errors import choose
from warphouse.parsing.records import is_parquet
from warphouse.parsing.source import Source
from warphouse.readers import (
    action_benchmark,
    action_custom,
    asv,
    bencher,
    fossilize,
    gbench,
    hyperfine,
    kineto,
    llama_bench,
    nccl,
    ncu,
    nsys,
    nsys_sqlite,
    nsys_text,
    nvbench,
    nvidia_dmon,
    nvidia_smi,
    power,
    pytest_benchmark,
    rocfft,
    rocpd,
    rocprof,
    scaling,
    serving_text,
    sglang,
    shader_db,
    table,
    triton,
    unread,
    vllm,
    vllm_offline,
)
from warphouse.readers.reader import Reader

# The first reader that recognises a file reads it. Readers of binary formats stand first, as one that looks at
# `source.text` refuses a binary file.
READERS: tuple[Reader, ...] = (
    ncu.NCU_REPORT,
    nsys_sqlite.NSYS_SQLITE,
    rocpd.ROCPD,
    kineto.KINETO,
    asv.ASV,
    action_benchmark.ACTION_BENCHMARK,
    pytest_benchmark.PYTEST_BENCHMARK,
    hyperfine.HYPERFINE,
    llama_bench.LLAMA_BENCH,
    vllm.VLLM,
    sglang.SGLANG,
    vllm_offline.VLLM_OFFLINE,
    serving_text.SERVING_TEXT,
    nccl.NCCL_JSON,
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
    nsys_text.NSYS_TEXT,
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
    action_custom.ACTION_CUSTOM,
    bencher.BENCHER,
    triton.TRITON,
)


def reader_for(source: Source) -> Reader:
    """The reader that `--reader` names, or else the one that recognises the file."""
    reader = _chosen(source)
    source.read = reader.read
    return reader


def _chosen(source: Source) -> Reader:
    if not ncu.NCU_REPORT.recognises(source) and (reason := unread.why_not_read(source)):
        raise source.look_alike(reason)
    if named := source.options.reader:
        by_name = {reader.name: reader for reader in READERS}
        return by_name[choose("reader", named, by_name)]
    # Parquet is the one form of a table that is not text, so the readers of text must not get to refuse it.
    for reader in [table.TABLE] if is_parquet(source) else READERS:
        if reader.recognises(source):
            return reader
    if is_parquet(source):
        what = "the table lacks the columns subject, metric and value"
    elif reason := unread.why_text_not_read(source):
        raise source.look_alike(reason)
    elif source.text.head.lstrip().startswith(("{", "[{", "[\n")):
        what = "this is JSON, but not of a tool that warphouse knows"
    else:
        late = "" if source.is_all_head else " in its first megabyte (--reader names one that starts later)"
        what = f"this is no format that warphouse knows{late}"
    raise source.look_alike(table.why_unread(source, what))

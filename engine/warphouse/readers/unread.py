"""Files that warphouse knows and does not read, each with the way to one that it does."""

import re
import shlex
from collections.abc import Collection

from warphouse.parsing.source import Source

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
# Spaces and line ends, perhaps in UTF-16 or after a byte-order mark.
_BLANK = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(\0?\s\0?)*+")
# A protocol buffer that starts with a plane: perhaps its number, and then its name.
_XPLANE = re.compile(rb"\n.{1,5}(\x08.{1,10})?\x12.(/host:|/device:|Task Environment)", re.DOTALL)
_ROCPROF_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"rocprofiler-sdk-tool"')
_WITH_ROCPROF = "Profile with `rocprofv3 --runtime-trace --output-format rocpd -- ./app`, and give its .db file."
_WITH_NSYS = "Profile with `nsys profile --export sqlite ./app`, and give its .sqlite file."
# By a table that each has.
_DATABASES = {
    "compute_workload": (
        "this is rocprof-compute's database of analyses. "
        "Give the pmc_perf.csv of the workload that `rocprof-compute profile --name NAME -- ./app` writes."
    ),
    "rocpd_op": f"this is a database of rocmProfileData. {_WITH_ROCPROF}",
    "StringTable": f"this is nvprof's database. {_WITH_NSYS}",
}


def why_not_read(source: Source) -> str | None:
    head, name = source.head, source.name.lower()
    if source.is_all_head and _BLANK.fullmatch(head):
        return "the file is empty"
    if head.startswith(b"PK") and name.endswith((".xlsx", ".xlsm", ".ods")):
        return "this is a workbook. Save its sheet as CSV."
    for kind, signature in _ARCHIVES.items():
        if re.match(signature, head, re.DOTALL):
            return f"this is {kind}, which warphouse does not read. Unpack it, and name what it held."
    if name.endswith((".nsys-rep", ".qdrep")) and not head.startswith(b"SQLite"):
        return (
            "only Nsight Systems can open its reports. "
            f"Run `nsys export --type sqlite {shlex.quote(source.name)}`, and give the .sqlite file that it writes."
        )
    if _ROCPROF_JSON.match(head):
        return f"this is rocprofv3's JSON, which warphouse does not read. {_WITH_ROCPROF}"
    if _XPLANE.match(head) or name.endswith(".xplane.pb"):
        return f"this is an XPlane of JAX's or TensorFlow's profiler, which warphouse does not read. {_WITH_NSYS}"
    if name.endswith((".pftrace", ".perfetto-trace")):
        return f"this is a Perfetto trace, which warphouse does not read. {_WITH_ROCPROF}"
    return None


def why_text_not_read(source: Source) -> str | None:
    """For a text that no reader took."""
    if source.text.head_has(r"==\d+== Profiling result:"):
        return f"this is nvprof's output, which warphouse does not read. {_WITH_NSYS}"
    if source.name in ("machine.json", "benchmarks.json") and re.search(r'"(ram|param_names)"', source.text.head):
        return "this only describes asv's results. Name the directory of results, which reads it with them."
    if (
        source.name == "summary.csv"
        and "run_number" in source.text.head
        and any(source.path.parent.glob("*/run=*.json"))
    ):
        return "this repeats the results of vLLM's sweep, which are read from its run=N.json files"
    return None


def why_database_not_read(tables: Collection[str]) -> str | None:
    return next((reason for table, reason in _DATABASES.items() if table in tables), None)

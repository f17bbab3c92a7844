"""Telling which of ncu's layouts a file has, or why it has none."""

import re
from dataclasses import replace

from warphouse.masking import masked
from warphouse.parsing.headers import Header, head_headers, parse_header
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW

KERNEL = ("Kernel Name", "Function Name", "Demangled Name", "Mangled Name")
MARKERS = (*KERNEL[:3], "Metric Value")
_PROCESS = ("ID", "Process ID", "Process Name", "Host Name")
CURRENT = (*_PROCESS, "Kernel Name", "Context", "Stream", "Block Size", "Grid Size", "Device", "CC")
_HEADERLESS = Header((*CURRENT, "Section Name", "Metric Name", "Metric Unit", "Metric Value"), quoted=True)
_HEADERLESS_ROW = r'^"?\d+"?([,;\t])"?\d+"?[,;\t].*\(\d+, \d+, \d+\)"?[,;\t]"?\(\d+, \d+, \d+\)'
_TRANSPOSED_HEADER = r'(?i)^[\s"]*ID[\s"]*([,;\t][\s"]*\d+[\s"]*)+[,;\t\s]*$'


def layout(header: Header) -> str | None:
    if header.has_any(*KERNEL) and header.has_any("Metric Name", "Metric Value"):
        return "summary" if header.has("Invocations") else "details"
    if header.has("Metric Name", "Metric Value", "Section Name"):
        return "details"
    if header.has("ID", "Kernel Name") and any("__" in name for name in header.names):
        return "raw"
    if header.has("ID") and header.has_any(*KERNEL[1:]) and any(split_gui_unit(name)[1] for name in header.names):
        return "gui"
    return None


def split_gui_unit(name: str) -> tuple[str, str]:
    """The GUI puts the unit in brackets, and may follow it with the column's total."""
    match = re.fullmatch(r"(.*\S)\s*\[([^\[\]]*)\](?:\s*\([^()]*\))?", name[:1000])
    return (match[1], match[2]) if match else (name, "")


def transposed_header(source: Source) -> tuple[int, Header] | None:
    lines = source.text.head_lines
    if source.text.head_has(r'(?i)^[\s"]*(Function|Demangled)[ _]Name[\s"]*[,;\t]'):
        for index in lines.str.contains(_TRANSPOSED_HEADER).arg_true().head(1):
            if header := parse_header(lines[index], ("ID",)):
                return index + 1, header
    return None


def headerless(source: Source) -> Header | None:
    rows = source.text.head_matching(_HEADERLESS_ROW).head(1)
    if rows.is_empty():
        return None
    return replace(_HEADERLESS, separator=rows.str.extract(_HEADERLESS_ROW)[0], quoted=rows[0].startswith('"'))


def recognises(source: Source) -> bool:
    if any(map(layout, head_headers(source, *MARKERS))) or transposed_header(source) or headerless(source):
        return True
    if any(
        header.has("Source") and header.has_any("Address", "#", "Line No") for header in head_headers(source, "Source")
    ):
        raise source.look_alike("this is Nsight Compute's source page. Export --page details or --page raw instead.")
    if not source.text.head_has(r"^==(PROF|ERROR|WARNING)== "):
        return False
    if source.is_all_head:
        raise source.look_alike(*why_no_table(source))
    return True


def why_no_table(source: Source) -> tuple[str, int | None]:
    for block in source.text.blocks():
        for line, raw in block.lines.filter(RAW.str.contains("^==ERROR==|^==WARNING== No kernels")).head(1).rows():
            return f"ncu wrote no results, and said: {masked(raw.partition('== ')[2])[:400]}", line
    return (
        "this is ncu's output, but it has no table of metrics. With -o, read the report, or run ncu with --csv.",
        None,
    )

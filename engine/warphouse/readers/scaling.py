"""Frames per second by device: `code_path,backend,device,grid_size,compute_fps`, with no header and no quoting."""

import polars as pl

from warphouse.parsing.headers import SEPARATORS, Header, escaped, head_headers
from warphouse.parsing.logs import HAS_NUMBER, Log
from warphouse.parsing.numbers import Numbers, whole
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, find_tables
from warphouse.readers.reader import Batches, Reader

_COLUMNS = ("code_path", "backend", "device", "grid_size", "compute_fps")
_MARKERS = ("compute_fps",)
_STARTS_AS_ROW = RAW.str.contains(r'(?i)^\W*(sequential|parallel)"? *[,;\t|]')
_BACKENDS = r"\w*(?:cpp|cuda|hip|level_zero|opencl)"


def _separator(source: Source) -> str | None:
    for separator in SEPARATORS:
        mark = f'"? *{escaped(separator)} *"?'
        start = rf"(?:sequential|parallel){mark}\w+|\w+{mark}{_BACKENDS}"
        if source.text.head_has(
            rf'(?i)^\s*"?(?:{start}){mark}.*[a-z].*{mark}-?\d+([.,]0)?{mark}[^{escaped(separator)}]*({mark})*$'
        ):
            return separator
    return None


def _with_quoted_devices(header: Header, lines: pl.DataFrame) -> pl.DataFrame:
    if header.keys != Header(_COLUMNS).keys:
        return lines
    mark = escaped(header.separator)
    pattern = rf'^((?:[^"{mark}]*{mark}){{2}})([^"]*{mark}[^"]*)((?:{mark}[^"{mark}]+){{2}})[{mark}\s]*$'
    return lines.with_columns(RAW.str.replace(pattern, '${1}"${2}"${3}'))


def _read(source: Source) -> Batches:
    numbers, log, initial = Numbers(source), Log(source), Header(_COLUMNS, _separator(source) or ",")
    for table in find_tables(source, _MARKERS, initial=initial, repair=_with_quoted_devices):
        # A title above the rows fills few cells.
        is_row = table.text("grid_size").is_not_null() | _STARTS_AS_ROW
        table = table.keep(~RAW.str.starts_with("#") & ((is_row.cum_sum() > 0) | (source.rows > 0)))
        table = log.rows(table, HAS_NUMBER | _STARTS_AS_ROW)
        table.whole_rows().require_cells(*_COLUMNS)
        rows = table.select(**{name: table.text(name) for name in _COLUMNS})
        cause = "the row has a number too many. A decimal comma needs quotes, or another separator."
        source.refuse(rows, pl.col("device").str.contains(rf"{escaped(table.header.separator)}-?\d+$"), cause)
        rows = numbers.strict(rows, {name: name for name in _COLUMNS[3:]}, table.header.separator)
        rows = whole(source, rows, {"grid_size": "grid_size"}).rename({"compute_fps": "fps"})
        wrong = (pl.col("fps") < 0).fill_null(True) | pl.col("grid_size").is_null()
        source.refuse(rows, wrong, "the row needs a grid size, and frames per second that are not negative")
        if (small := rows.filter(pl.col("grid_size") < 4)).height:
            source.notice("grid sizes below 4 are stored, but left out of the analysis", small["line"][0])
        yield "_scaling_samples", rows.drop("line").with_columns(pl.col("code_path", "backend").str.to_lowercase())
    log.finish()


def _recognises(source: Source) -> bool:
    return bool(_separator(source) or any(header.has("grid_size") for header in head_headers(source, *_MARKERS)))


SCALING = Reader("scaling", "scaling", _recognises, _read, ends_lines=True)

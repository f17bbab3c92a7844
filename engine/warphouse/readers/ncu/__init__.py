"""Nsight Compute: its reports, the pages that `ncu` prints as text or CSV, and the exports of its GUI."""

from warphouse.readers.ncu.layouts import recognises
from warphouse.readers.ncu.pages import Export
from warphouse.readers.ncu.report import NCU_REPORT
from warphouse.readers.ncu.text import NCU_TEXT
from warphouse.readers.reader import Reader

__all__ = ["NCU", "NCU_REPORT", "NCU_TEXT"]

NCU = Reader("ncu", "kernels", recognises, lambda source: Export(source).read())

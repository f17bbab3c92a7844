"""Nsight Compute: the details, raw and summary pages of `ncu --csv`, and the exports of its GUI."""

from warphouse.readers.ncu.layouts import recognises
from warphouse.readers.ncu.pages import Export
from warphouse.readers.reader import Reader

NCU = Reader("ncu", "kernels", recognises, lambda source: Export(source).read())

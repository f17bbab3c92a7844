"""The place of the triton reader, which recognises no file yet."""

from warphouse.readers.reader import Reader

TRITON = Reader("triton", "benchmarks", lambda _: False, lambda _: iter(()))

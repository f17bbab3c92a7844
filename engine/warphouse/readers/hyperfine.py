"""The place of the hyperfine reader, which recognises no file yet."""

from warphouse.readers.reader import Reader

HYPERFINE = Reader("hyperfine", "benchmarks", lambda _: False, lambda _: iter(()))

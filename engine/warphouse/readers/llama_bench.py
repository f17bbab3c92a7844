"""The place of the llama-bench reader, which recognises no file yet."""

from warphouse.readers.reader import Reader

LLAMA_BENCH = Reader("llama-bench", "benchmarks", lambda _: False, lambda _: iter(()))

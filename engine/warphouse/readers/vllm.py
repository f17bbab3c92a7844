"""The place of the vllm reader, which recognises no file yet."""

from warphouse.readers.reader import Reader

VLLM = Reader("vllm", "benchmarks", lambda _: False, lambda _: iter(()))

"""The place of the nccl-tests reader, which recognises no file yet."""

from warphouse.readers.reader import Reader

NCCL = Reader("nccl-tests", "benchmarks", lambda _: False, lambda _: iter(()))

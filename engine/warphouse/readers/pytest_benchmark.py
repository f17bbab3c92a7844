"""The place of the pytest-benchmark reader, which recognises no file yet."""

from warphouse.readers.reader import Reader

PYTEST_BENCHMARK = Reader("pytest-benchmark", "benchmarks", lambda _: False, lambda _: iter(()))

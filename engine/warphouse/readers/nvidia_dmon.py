"""The place of the nvidia-dmon reader, which recognises no file yet."""

from warphouse.readers.reader import Reader

NVIDIA_DMON = Reader("nvidia-dmon", "telemetry", lambda _: False, lambda _: iter(()))

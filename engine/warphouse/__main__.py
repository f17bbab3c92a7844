"""The process around the command line: how it starts, is interrupted and ends."""

import gc
import signal
import sys
import threading
from types import FrameType

_INTERRUPTED = 130


def run() -> None:
    # Collecting garbage during imports and at exit takes a fifth of a short command's time.
    gc.set_threshold(200_000)
    try:
        try:
            if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                signal.signal(signal.SIGINT, _interrupt)
            from warphouse.cli import main

            main()
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # The outcome is settled, and only tidying is left.
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Ctrl-C waits for an import to end, as DuckDB and Polars cannot be stopped while they load."""
    while frame:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            again = threading.Timer(0.01, signal.raise_signal, [number])
            again.daemon = True
            again.start()
            return
        frame = frame.f_back
    raise KeyboardInterrupt


if __name__ == "__main__":
    run()

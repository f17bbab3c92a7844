"""Telling a text's encoding."""

import re
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@cache
def start_loading() -> "Future[str | None]":
    """chardet takes a tenth of a second over its first text, which can pass while DuckDB and Polars start."""
    return ThreadPoolExecutor(1).submit(_detected, b"text")


def encoding_of(data: bytes) -> str | None:
    """None for what is no text."""
    start_loading().result()
    # A terminal's colours would make it look binary.
    return _detected(re.sub(rb"\x1b\[[\d;]*[A-Za-z]", b"", data))


def _detected(data: bytes) -> str | None:
    import chardet

    return chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=max(len(data), 1))["encoding"]

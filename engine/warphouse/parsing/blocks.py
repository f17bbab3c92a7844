"""Blocks of whole lines, in which large files pass from bytes to frames."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import polars as pl

T = TypeVar("T")

# Dense files would otherwise put millions of rows in a block.
_MOST_LINES = 400_000
# Lines are counted in one byte of so many. A prime does not fall in step with lines of equal length.
_SAMPLED = 251


@dataclass(frozen=True)
class Block:
    """Whole lines of a file, as UTF-8 and as a frame of `line` (the number) and `raw` (the text)."""

    data: bytes
    lines: pl.DataFrame

    @classmethod
    def of(cls, data: bytes, first_line: int) -> "Block":
        readable, added = plain(data)
        lines = pl.read_lines(readable, name="raw").slice(added)
        return cls(data, lines.select(pl.int_range(first_line, first_line + lines.height).alias("line"), "raw"))


def with_few_lines(data: bytes) -> Iterator[bytes]:
    lines = data[::_SAMPLED].count(b"\n") * _SAMPLED
    size, start = len(data) // (lines // _MOST_LINES + 1), 0
    while start < len(data):
        end = data.find(b"\n", start + size) + 1 or len(data)
        yield data[start:end]
        start = end


def plain(data: bytes) -> tuple[bytes, int]:
    """`data`, and how many lines were put before it: Polars takes text that starts with `x^` for compressed data."""
    return (data, 0) if data[:1] == b'"' or (data[:1].isalnum() and data[:1] != b"x") else (b"\n" + data, 1)


def joined(lines: pl.DataFrame) -> bytes:
    data: bytes = lines.select((pl.col("raw").str.join("\n") + "\n").cast(pl.Binary)).item()
    return data


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Make each item in another thread while the caller works on the one before."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item

"""The framing of a report. NVIDIA's library reads a cut-off report as a shorter one, so the sizes are checked here.

After the magic bytes come a file header and blocks, each a header and a payload. A header is a four-byte size and a
protocol buffer, as ProfilerReport.proto in Nsight Compute's extras/FileFormat describes.
"""

import io
from collections.abc import Iterator
from typing import BinaryIO

MAGIC = b"NVR\0"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_VERSION, _RESULTS, _PAYLOAD_SIZE = 1, 2, 5


def version_and_launches(file: BinaryIO, size: int) -> tuple[int, int]:
    """The format's version and how many launches the blocks promise. EOFError where they do not fill the file."""
    file.seek(len(MAGIC))
    version, launches = _header(file, size).get(_VERSION, 0), 0
    while file.tell() < size:
        block = _header(file, size)
        launches += block.get(_RESULTS, 0)
        if file.tell() + block.get(_PAYLOAD_SIZE, 0) > size:
            raise EOFError
        file.seek(block.get(_PAYLOAD_SIZE, 0), io.SEEK_CUR)
    return version, launches


def check_zstd_frames(file: BinaryIO, size: int) -> None:
    """EOFError where the frames of a compressed report (RFC 8878) do not fill the file."""
    while file.tell() < size:
        if file.read(4) != ZSTD_MAGIC:
            raise EOFError
        flags = _integer(file, 1)
        is_one_segment = flags >> 5 & 1
        window, dictionary, content = 1 - is_one_segment, (0, 1, 2, 4)[flags & 3], (is_one_segment, 2, 4, 8)[flags >> 6]
        file.seek(window + dictionary + content, io.SEEK_CUR)
        is_last = False
        while not is_last:
            block = _integer(file, 3)
            is_last, is_one_byte_repeated = bool(block & 1), block >> 1 & 3 == 1
            file.seek(1 if is_one_byte_repeated else block >> 3, io.SEEK_CUR)
        checksum = 4 if flags & 4 else 0
        if file.seek(checksum, io.SEEK_CUR) > size:
            raise EOFError


def _header(file: BinaryIO, size: int) -> dict[int, int]:
    length = _integer(file, 4)
    if file.tell() + length > size:
        raise EOFError
    return dict(_integer_fields(file, file.tell() + length))


def _integer_fields(file: BinaryIO, end: int) -> Iterator[tuple[int, int]]:
    while file.tell() < end:
        field, kind = divmod(_varint(file), 8)
        if kind == 0:
            yield field, _varint(file)
        else:
            length = _varint(file) if kind == 2 else 8 if kind == 1 else 4
            if file.tell() + length > end:
                raise EOFError
            file.seek(length, io.SEEK_CUR)


def _varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = _integer(file, 1)
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise EOFError


def _integer(file: BinaryIO, length: int) -> int:
    if len(data := file.read(length)) < length:
        raise EOFError
    return int.from_bytes(data, "little")

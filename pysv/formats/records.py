"""The container of every pysv file: a magic, a format number, tagged records, a checksum."""

import os
import struct
import zlib
from collections.abc import Iterable

from pysv.params import FORMAT
from pysv.status import PysvError, Refusal, Status

Record = tuple[str, bytes]

_HEADER = struct.Struct("<4sI")  # Magic and format, or tag and length.
_TRAILER = _HEADER.pack(b"END ", 4)


def pack(magic: bytes, records: Iterable[Record]) -> bytes:
    parts = [_HEADER.pack(magic, FORMAT)]
    for tag, data in records:
        parts += [_HEADER.pack(tag.encode("ascii"), len(data)), data, bytes(-len(data) % 4)]
    body = b"".join([*parts, _TRAILER])
    return body + zlib.crc32(body).to_bytes(4, "little")


def get_checksum(data: bytes) -> int:
    """The CRC-32 that ends a container."""
    return int.from_bytes(data[-4:], "little")


def unpack(magic: bytes, data: bytes) -> list[Record]:
    if data[:4] != magic:
        raise Refusal(Status.NOT_A_PROFILE)
    if int.from_bytes(data[4:8], "little") > FORMAT:
        raise Refusal(Status.NEWER_FORMAT)
    if data[-12:-4] != _TRAILER or zlib.crc32(data[:-4]) != get_checksum(data):
        raise Refusal(Status.DAMAGED)
    records = []
    offset, end = _HEADER.size, len(data) - 12
    while offset < end:
        tag, size = _HEADER.unpack_from(data, offset)
        offset += _HEADER.size
        records.append((tag.decode("latin-1"), data[offset : offset + size]))
        offset += size + -size % 4
    if offset != end:
        raise Refusal(Status.DAMAGED)
    return records


def read_file(path: str | os.PathLike[str], max_bytes: int) -> bytes:
    """A longer file is cut at `max_bytes`, and so fails its checksum."""
    try:
        with open(path, "rb") as file:
            return file.read(max_bytes)
    except OSError as error:
        raise PysvError(f"{path}: {error.strerror}") from None

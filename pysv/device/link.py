"""The host's end of the serial link. docs/reference/protocol.md specifies it."""

import random
import struct
import time
import zlib
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Protocol

from pysv.extras import import_optional
from pysv.status import PysvError, Refusal, Status

MAX_BODY_BYTES = 512
BAUD = 921_600
TIMEOUT_S = 120.0  # A slow chip can take this long to train a mixture.

Command = IntEnum(
    "Command",
    "STATE HEAR TRIGGER ENROLL DELETE FETCH BORROW GIVE_BACK RECORD CLEAR WRITE READ INSTALL "
    "OPEN BEGIN PUSH END VERIFY ENROLL_BEGIN ENROLL_TAKE ENROLL_CONTRAST ENROLL_FINISH "
    "DETAILS MUTE DROP_TAKE DISCARD_ADAPTED WATCH SEARCH HOLDS SET_PROMPT CHALLENGE",
    start=0,
)

_HEADER = struct.Struct("<HB?")  # Sequence number, command or status, is a reply.
_END, _ESCAPE = b"\xc0", b"\xdb"
_MAX_ENCODED_BYTES = 2 * (_HEADER.size + MAX_BODY_BYTES + 4)
_INITIAL_RETRY_S = 0.5


class LinkError(PysvError):
    """The board cannot be reached."""


class Port(Protocol):
    name: str

    def write(self, data: bytes) -> None: ...

    def read(self) -> bytes:
        """Returns the received bytes, blocking only briefly."""

    def close(self) -> None: ...


class SerialPort:
    """A device, or any pyserial URL."""

    def __init__(self, url: str) -> None:
        self.name = url
        self._in_reply = False
        serial = import_optional("serial", "sim")
        # pyserial's RFC 2217 client refuses a write timeout; its socket has one of its own.
        write_timeout = None if url.lower().startswith("rfc2217://") else 10
        try:
            self._port = serial.serial_for_url(
                url, BAUD, timeout=0.002, write_timeout=write_timeout, exclusive=True
            )
        except (OSError, ValueError) as error:
            cause = error.__context__ or error  # pyserial's own text repeats the port's name.
            reason = getattr(cause, "strerror", None) or cause
            raise LinkError(f"cannot open the port {url}: {reason}") from None

    def write(self, data: bytes) -> None:
        self._port.write(data)
        self._in_reply = False

    def read(self) -> bytes:
        data = self._port.read(self._port.in_waiting or 1)
        if self._in_reply and not data:
            # Over TCP, the sender may be waiting for a delayed ACK (40 ms). This write sends it.
            self._port.write(_END)
        self._in_reply = bool(data)
        return data

    def close(self) -> None:
        self._port.close()


def encode_frame(sequence: int, code: int, body: bytes, is_reply: bool = False) -> bytes:
    frame = _HEADER.pack(sequence, code, is_reply) + body
    frame += zlib.crc32(frame).to_bytes(4, "little")
    return _END + frame.replace(_ESCAPE, b"\xdb\xdd").replace(_END, b"\xdb\xdc") + _END


def decode_frame(escaped: bytes) -> tuple[int, int, bool, bytes] | None:
    """The header's fields and the body of the bytes between two delimiters, or None if corrupt."""
    frame = escaped.replace(b"\xdb\xdc", _END).replace(b"\xdb\xdd", _ESCAPE)
    if len(frame) < 8 or zlib.crc32(frame[:-4]).to_bytes(4, "little") != frame[-4:]:
        return None
    sequence, code, is_reply = _HEADER.unpack_from(frame)
    return sequence, code, is_reply, frame[_HEADER.size : -4]


def split_into_bodies(blocks: Iterable[bytes | memoryview]) -> Iterator[bytes]:
    """Splits the bytes into bodies of MAX_BODY_BYTES; the last may be shorter."""
    remainder = b""
    for block in blocks:
        data = remainder + bytes(block)
        full_size = len(data) - len(data) % MAX_BODY_BYTES
        yield from (
            data[start : start + MAX_BODY_BYTES] for start in range(0, full_size, MAX_BODY_BYTES)
        )
        remainder = data[full_size:]
    if remainder:
        yield remainder


class Link:
    """Sends one request at a time, and retransmits it until a reply. The board runs it once."""

    def __init__(self, port: Port) -> None:
        self.port = port
        self._sequence = random.SystemRandom().getrandbits(16)  # Distinct from the last host's.
        self._partial_frame = b""

    def send(self, command: Command, body: bytes = b"", timeout_s: float = TIMEOUT_S) -> bytes:
        """Returns the reply's body. Raises Refusal for any status but OK."""
        self._sequence = (self._sequence + 1) % 2**16
        request = encode_frame(self._sequence, command, body)
        retry_s, deadline = _INITIAL_RETRY_S, time.monotonic() + timeout_s
        try:
            while (now := time.monotonic()) < deadline:
                self.port.write(request)
                if (reply := self._read_reply(min(now + retry_s, deadline))) is not None:
                    return reply
                retry_s *= 2
        except OSError as error:
            raise LinkError(f"lost the link to {self.port.name}: {error}") from None
        raise LinkError(f"no answer from {self.port.name}: is the pysv firmware running there?")

    def send_words(self, command: Command, *words: int) -> tuple[int, ...]:
        """Like `send`, for bodies of 32-bit words. The reply's words are read as signed."""
        reply = self.send(command, pack_words(*words))
        return struct.unpack(f"<{len(reply) // 4}i", reply)

    def _read_reply(self, deadline: float) -> bytes | None:
        while True:
            *frames, remainder = (self._partial_frame + self.port.read()).split(_END)
            self._partial_frame = remainder[-_MAX_ENCODED_BYTES:]
            for sequence, code, is_reply, body in filter(None, map(decode_frame, frames)):
                if is_reply and sequence == self._sequence:
                    if code not in list(Status):
                        raise LinkError(f"{self.port.name} runs a newer firmware")
                    if code:
                        raise Refusal(Status(code))
                    return body
            if time.monotonic() >= deadline:
                return None


def pack_words(*words: int) -> bytes:
    if not all(-(2**31) <= word < 2**32 for word in words):
        raise Refusal(Status.BAD_ARGUMENT)
    return struct.pack(f"<{len(words)}I", *(word % 2**32 for word in words))

"""A board that runs the lock firmware, seen from the host."""

import secrets
import struct
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Self

from pysv.device.link import (
    MAX_BODY_BYTES,
    Command,
    Link,
    LinkError,
    Port,
    SerialPort,
    pack_words,
    split_into_bodies,
)
from pysv.formats.profile import Profile
from pysv.methods import ALL_METHODS, Method
from pysv.params import SCORE_ONE
from pysv.status import PysvError, Refusal, Status

PROTOCOL = 1
ANY_USER = 255
USER_COUNT = 10  # PYSV_USERS
MAX_PHRASES = 4  # PYSV_MAX_PHRASES
EVENTS = ("accepted", "rejected", "refused", "taken", "retake", "enrolled")  # pysv_event_kind_t

_SHORT_TIMEOUT_S = 8.0  # For commands that need no computation.


@dataclass(frozen=True)
class BoardState:
    method: Method
    weights_id: int
    rate: int  # Of the microphone, in Hz.
    has_microphone: bool
    in_setup: bool
    is_open: bool
    users: tuple[int, ...]
    wait_ms: int  # Until the next attempt is allowed.


@dataclass(frozen=True)
class LockDetails:
    unusable_users: tuple[int, ...]  # Their profiles do not work with this firmware.
    is_muted: bool
    is_idle: bool  # No utterance, attempt or enrollment is in progress.


@dataclass(frozen=True)
class Event:
    """The twin of pysv_event_t. The score and the threshold are 0 outside set-up mode."""

    kind: str
    status: Status
    user: int | None
    percent: int
    wait_ms: int
    score: float
    threshold: float
    phrase: int  # Which of the user's phrases.
    first_sample: int  # Of the utterance, among all samples since the reset, modulo 2**32.
    last_sample: int
    word: int  # While enrolling for `challenge`: the index of the word to say next.


def _make_user_id(user: int, phrase: int | None) -> int:
    """The twin of PYSV_PHRASE_ID. Without `phrase`, it is the plain user number."""
    if user not in range(USER_COUNT):
        raise PysvError(f"user is {user}; it must be from 0 to {USER_COUNT - 1}")
    if phrase is not None and phrase not in range(MAX_PHRASES):
        raise PysvError(f"phrase is {phrase}; it must be from 0 to {MAX_PHRASES - 1}")
    return user if phrase is None else user + 16 * (phrase + 1)


def _list_users(user_mask: int) -> tuple[int, ...]:
    return tuple(user for user in range(USER_COUNT) if user_mask >> user & 1)


class Board:
    """`port` is a pyserial URL, or an open port such as a Simulator."""

    def __init__(self, port: str | Port) -> None:
        self.link = Link(SerialPort(port) if isinstance(port, str) else port)
        try:
            self.get_state()
            self.link.send(Command.GIVE_BACK)  # The last host may have disconnected.
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.link.port.close()

    def get_state(self) -> BoardState:
        reply = self.link.send(Command.STATE, timeout_s=_SHORT_TIMEOUT_S)
        methods = {method.id: method for method in ALL_METHODS.values()}
        if reply[:4] != pack_words(PROTOCOL) or len(reply) != 36 or reply[4] not in methods:
            raise LinkError(f"{self.link.port.name} runs another version of the firmware")
        _, method, weights_id, rate, *flags, mask, wait_ms = struct.unpack("<9I", reply)
        users = _list_users(mask)
        has_microphone, in_setup, is_open = map(bool, flags)
        return BoardState(
            methods[method], weights_id, rate, has_microphone, in_setup, is_open, users, wait_ms
        )

    def get_details(self) -> LockDetails:
        unusable_mask, is_muted, is_idle = self._read_details()[4:]
        return LockDetails(_list_users(unusable_mask), bool(is_muted), bool(is_idle))

    def _read_details(self) -> tuple[int, ...]:
        return struct.unpack("<7I", self.link.send(Command.DETAILS))

    def hear(self, blocks: Iterable[bytes | memoryview]) -> list[Event]:
        """Plays int16 samples to a board that has no microphone, and returns its events."""
        return [event for body in split_into_bodies(blocks) if (event := self._send_samples(body))]

    def poll_event(self) -> Event | None:
        """Returns the latest event, unless it has been returned before."""
        return self._send_samples(b"")

    def _send_samples(self, samples: bytes) -> Event | None:
        if not (reply := self.link.send(Command.HEAR, samples)):
            return None
        kind, status, user, percent, wait_ms, score, threshold = struct.unpack("<5I2i", reply)
        details: tuple[int, ...] = (0, 0, 0, 0)
        with suppress(Refusal):  # The firmware of release 0.1 has no DETAILS command.
            details = self._read_details()[:4]
        return Event(
            EVENTS[kind],
            Status(status),
            None if user == ANY_USER else user,
            percent,
            wait_ms,
            score / SCORE_ONE,
            threshold / SCORE_ONE,
            *details,
        )

    def trigger(self, user: int | None = None, phrase: int | None = None) -> None:
        """Verifies the next utterance against one phrase, one user or all users."""
        user_id = ANY_USER if user is None else _make_user_id(user, phrase)
        self.link.send_words(Command.TRIGGER, user_id)

    def challenge(self, user: int | None = None) -> tuple[int, ...]:
        """Returns a new prompt, and verifies the next utterance as its answer. The random bytes are
        for a board that has neither a generator nor a microphone."""
        user_id = ANY_USER if user is None else _make_user_id(user, None)
        return tuple(
            self.link.send(Command.CHALLENGE, pack_words(user_id) + secrets.token_bytes(16))
        )

    def mute(self, duration_ms: int) -> None:
        """Makes the lock discard its audio for up to 600,000 ms. 0 unmutes it."""
        self.link.send_words(Command.MUTE, duration_ms)

    # The rest need set-up mode. Without `phrase`, a call replaces or deletes all the user's
    # phrases, and reads or edits phrase 0.

    def enroll(self, user: int, add: bool = False, phrase: int | None = None) -> None:
        """Starts a guided enrollment from the next utterances."""
        self.link.send_words(Command.ENROLL, _make_user_id(user, phrase), add)

    def delete(self, user: int, phrase: int | None = None) -> None:
        self.link.send_words(Command.DELETE, _make_user_id(user, phrase))

    def drop_take(self, user: int, take_index: int, phrase: int | None = None) -> None:
        self.link.send_words(Command.DROP_TAKE, _make_user_id(user, phrase), take_index)

    def discard_adapted(self, user: int) -> None:
        """Removes the takes that adaptation added, from all the user's phrases."""
        self.link.send_words(Command.DISCARD_ADAPTED, _make_user_id(user, None))

    def download_profile(self, user: int, phrase: int | None = None) -> Profile:
        user_id, data = _make_user_id(user, phrase), b""
        while part := self.link.send(Command.FETCH, pack_words(user_id, len(data))):
            data += part
        return Profile.from_bytes(data)

    def install(self, user: int, profile: Profile, phrase: int | None = None) -> None:
        """Replaces the user's profile by one that was enrolled elsewhere."""
        user_id = _make_user_id(user, phrase)
        with self.acquire():
            self.link.send_words(Command.INSTALL, *self.upload(profile.data), user_id)

    def record(self, samples: int) -> bytes:
        """Records `samples` int16 samples. A board without a microphone records silence."""
        has_microphone, recording = self.get_state().has_microphone, bytearray()
        with self.acquire():
            received_at = time.monotonic()
            while len(recording) < 2 * samples:
                if part := self.link.send(Command.RECORD):
                    recording += part
                    received_at = time.monotonic()
                elif time.monotonic() - received_at > _SHORT_TIMEOUT_S:
                    raise PysvError("the board's microphone delivers no samples")
                elif not has_microphone:  # Only into an empty ring, which may hold just two bodies.
                    self.hear([bytes(MAX_BODY_BYTES)])
        return bytes(recording[: 2 * samples])

    def acquire(self) -> ExitStack:
        """Stops the lock, and takes its microphone, work memory and scratch flash, until the end
        of a `with`."""
        self.link.send(Command.BORROW)
        stack = ExitStack()
        stack.callback(self._release)
        return stack

    def _release(self) -> None:
        with suppress(LinkError):  # A reset or the next host also ends remote control.
            self.link.send(Command.GIVE_BACK, timeout_s=_SHORT_TIMEOUT_S)

    def upload(self, data: bytes) -> tuple[int, int]:
        """Appends to the scratch flash. Returns the offset and the size."""
        offsets = [self.link.send(Command.WRITE, body) for body in split_into_bodies([data])]
        return int.from_bytes(offsets[0], "little"), len(data)

    def download(self, offset: int, size: int) -> bytes:
        return b"".join(
            self.link.send(Command.READ, pack_words(offset + position, size - position))
            for position in range(0, size, MAX_BODY_BYTES)
        )

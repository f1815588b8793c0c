"""Why a call gave no decision. The C enum and its texts are generated from this table."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, IntEnum, auto
from typing import Self


class StatusClass(Enum):
    """What a status is about, and so what the caller can do next: pysv_status_class_t."""

    SUCCESS = auto()
    AUDIO = auto()  # The sound is unusable. Another utterance may succeed.
    STREAM = auto()  # Audio was lost on its way. Another utterance may succeed.
    UTTERANCE = auto()  # It may not join the enrollment. Another utterance may succeed.
    ENROLLMENT = auto()  # The enrollment has too much or too little speech.
    STORAGE = auto()
    FILE = auto()  # A profile or the weights.
    USAGE = auto()  # An argument, the call order or the build.
    ACCESS = auto()  # The lock denies the request.


class Status(IntEnum):
    """The numbers cross the serial link, so they never change."""

    status_class: StatusClass
    text: str

    @property
    def is_audio_error(self) -> bool:
        """The cause is the audio given, and not a file, an option or the board."""
        return self.status_class in (
            StatusClass.AUDIO,
            StatusClass.STREAM,
            StatusClass.UTTERANCE,
            StatusClass.ENROLLMENT,
        )

    def __new__(
        cls, number: int, status_class: StatusClass = StatusClass.USAGE, text: str = ""
    ) -> Self:
        status = int.__new__(cls, number)
        status._value_ = number
        status.status_class = status_class
        status.text = text
        return status

    OK = 0, StatusClass.SUCCESS, "done"
    # The audio.
    SILENT = 1, StatusClass.AUDIO, "no speech: the audio is silent or holds only a steady sound"
    TOO_SHORT = 2, StatusClass.AUDIO, "too little speech"
    TOO_LONG = 3, StatusClass.AUDIO, "a pass phrase may hold at most 4 s of speech"
    NOT_SPEECH = 4, StatusClass.AUDIO, "the sound is not speech"
    TOO_MUCH_AUDIO = 5, StatusClass.AUDIO, "the audio is longer than 4 hours"
    BAD_RATE = 6, StatusClass.USAGE, "the sample rate is not 8, 16, 32, 44.1 or 48 kHz"
    OTHER_BANDWIDTH = (
        7,
        StatusClass.AUDIO,
        "only one of this audio and the enrollment is narrowband, like 8 kHz audio",
    )
    OVERRUN = (
        8,
        StatusClass.STREAM,
        "audio was lost because it arrived faster than it was processed",
    )
    BROKEN_SIGNAL = (
        9,
        StatusClass.AUDIO,
        "the samples are swapped, doubled or wrapped around: pysv check names the fault",
    )
    WRONG_CLOCK = (
        10,
        StatusClass.AUDIO,
        "the speech is at twice or half its natural speed: the sample rate is wrong",
    )
    # Enrollment.
    REPEATED_TAKE = (
        20,
        StatusClass.UTTERANCE,
        "this take and an earlier one hold the same recording, or the same played prompt",
    )
    TAKES_DISAGREE = (
        21,
        StatusClass.UTTERANCE,
        "this take disagrees with the others: another person, or other words",
    )
    TOO_MANY_TAKES = (
        22,
        StatusClass.ENROLLMENT,
        "a profile holds at most 10 takes of a phrase, or 200 of free speech",
    )
    NEEDS_MORE = 23, StatusClass.ENROLLMENT, "the enrollment needs more speech or more takes"
    WRITE_FAILED = 24, StatusClass.STORAGE, "the profile could not be written"
    NO_ROOM = 25, StatusClass.STORAGE, "there is no room for the profile"
    LOW_MARGIN = (
        26,
        StatusClass.UTTERANCE,
        "the score is too near the threshold to adapt the profile",
    )
    SEVERAL_SPEAKERS = 27, StatusClass.UTTERANCE, "the recording holds more than one speaker"
    WORDS_ALIKE = (
        29,
        StatusClass.UTTERANCE,
        "this word is too like another in the list: choose ten distinct words",
    )
    # Profiles and weights.
    NOT_A_PROFILE = 40, StatusClass.FILE, "not a pysv profile"
    DAMAGED = 41, StatusClass.FILE, "the profile is damaged or cut short"
    NEWER_FORMAT = 42, StatusClass.FILE, "the file was made by a newer version of pysv"
    FLOAT_PROFILE = (
        43,
        StatusClass.FILE,
        "the profile was made by the float engine, which alone can use it",
    )
    FIXED_PROFILE = (
        44,
        StatusClass.FILE,
        "the profile was made by the fixed-point core, not the float engine",
    )
    OTHER_METHOD = 45, StatusClass.FILE, "the profile was made with another method or other options"
    OTHER_WEIGHTS = 46, StatusClass.FILE, "the profile was made with weights that are not available"
    BAD_WEIGHTS = 47, StatusClass.FILE, "the weights are damaged, or are for another method"
    OLDER_FRONT_END = (
        48,
        StatusClass.FILE,
        "the profile was made with an earlier front end: enroll again",
    )
    NOT_MIGRATABLE = (
        49,
        StatusClass.FILE,
        "only a profile of the method phrase can be rebuilt for other weights: enroll again",
    )
    # The call.
    BAD_ARGUMENT = 60, StatusClass.USAGE, "an argument or option is out of range"
    BAD_MEMORY = 61, StatusClass.USAGE, "memory is too small or not 4-byte aligned"
    BAD_ORDER = 62, StatusClass.USAGE, "the calls came in the wrong order"
    BAD_FAR = 63, StatusClass.USAGE, "the calibration does not reach that false accept rate"
    UNSUPPORTED = 64, StatusClass.USAGE, "this method cannot do that"
    SELFTEST_FAILED = (
        65,
        StatusClass.USAGE,
        "this build does not compute the same bits as the desktop",
    )
    NO_PROMPT = 66, StatusClass.USAGE, "the method challenge needs a prompt"
    # The lock.
    LOCKED_OUT = 80, StatusClass.ACCESS, "locked after too many failed attempts"
    NEEDS_SETUP = 81, StatusClass.ACCESS, "the board is not in set-up mode"
    NO_SUCH_USER = 82, StatusClass.ACCESS, "no such user is enrolled"
    FLASH_FAILED = 83, StatusClass.STORAGE, "the flash could not be programmed or erased"
    OTHER_FLASH = (
        84,
        StatusClass.STORAGE,
        "the store was made with another flash size, page or program unit",
    )
    NO_FLASH = (
        85,
        StatusClass.USAGE,
        "no flash region: flash.bytes, flash.size, flash.program or flash.erase is 0",
    )
    BAD_FLASH = (
        86,
        StatusClass.USAGE,
        "flash.page must be a power of two from 1024 to 262144, flash.unit one from 4 to 512, "
        "and flash.size at least 4 whole pages (3 if they exceed 32 kB)",
    )
    PROMPT_EXPIRED = 87, StatusClass.ACCESS, "the prompt has expired"


class PysvError(Exception):
    """No decision. The message names the cause in words meant for the user."""


class AudioError(PysvError):
    """A sound file or an array could not be read. The message names it."""


class Refusal(PysvError):
    """An engine refused a call. `subject` is the file or take that it was about."""

    def __init__(self, status: Status, subject: str | None = None) -> None:
        super().__init__(status, subject)
        self.status = status
        self.subject = subject

    def __str__(self) -> str:
        return f"{self.subject}: {self.status.text}" if self.subject else self.status.text


@contextmanager
def error_context(subject: str) -> Iterator[None]:
    """Names the subject in any refusal that has none."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.status, refusal.subject or subject) from None

"""The checks that every audio source must pass. `name` identifies the source in the error."""

import math

from pysv.audio.channels import MAX_CHANNELS
from pysv.params import MAX_HOURS
from pysv.status import AudioError, Refusal, Status

RATES = range(8000, 384_001)
MAX_FLOAT = 8.0  # Float samples may overshoot 1. Far beyond it they have the wrong scale.


def check_rate(rate: int, name: str) -> None:
    if rate not in RATES:
        raise AudioError(f"{name}: the sample rate is {rate} Hz; it must be 8 to 384 kHz")


def check_channel_count(count: int, name: str) -> None:
    if not 1 <= count <= MAX_CHANNELS:
        raise AudioError(f"{name}: it has {count} channels; it must have 1 to {MAX_CHANNELS}")


def check_float_scale(magnitude: float, name: str) -> None:
    """`magnitude` is the peak or the RMS of float samples."""
    if not math.isfinite(magnitude):
        raise AudioError(f"{name}: it holds samples that are NaN or infinite")
    if magnitude > MAX_FLOAT:
        raise AudioError(f"{name}: its float samples reach {magnitude:.3g}, far outside -1 to 1")


def check_duration(seconds: float, name: str) -> None:
    if seconds > MAX_HOURS * 3600:
        raise Refusal(Status.TOO_MUCH_AUDIO, name)

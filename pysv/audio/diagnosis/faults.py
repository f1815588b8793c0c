"""Maps a recording's measurements to their likely causes."""

from collections.abc import Iterator
from typing import NamedTuple

from pysv.audio.diagnosis.measurements import Measurements
from pysv.status import Status


class Finding(NamedTuple):
    fault: str  # A stable identifier, for programs.
    cause: str
    remedy: str


# What enrollment refuses, where no measurement names the fault more exactly.
_SIGNAL_FAULTS = {
    Status.BROKEN_SIGNAL: Finding(
        "corrupt",
        "The samples are swapped, doubled or wrapped around, so enrollment would refuse them.",
        "Check the driver's sample size, shift, sign and channel layout.",
    ),
    Status.WRONG_CLOCK: Finding(
        "clock",
        "The speech is at twice or half its natural speed: the sample rate is not the stated one.",
        "Check the microphone's clock, and that stereo is not read as mono or mono as stereo.",
    ),
}


def find_faults(measured: Measurements, status: Status) -> list[Finding]:
    """The most severe first. `status` is the front end's result for the recording."""
    format_fault = next(_find_format_faults(measured), None) or _SIGNAL_FAULTS.get(status)
    return [format_fault] if format_fault else list(_find_quality_faults(measured, status))


def _find_format_faults(measured: Measurements) -> Iterator[Finding]:
    """Wiring and sample-format faults, which invalidate the other measurements."""
    if measured.values <= 3 and abs(measured.dc) < 0.001 and measured.peak_db < -80:
        yield Finding(
            "dead",
            "The signal is digital silence: the microphone is dead, muted or not connected.",
            "Check the input device, the recording permission, power, and the I2S L/R pin.",
        )
    if measured.values == 1:
        yield Finding(
            "stuck",
            "The signal is stuck at one value.",
            "Check the microphone's power, its data pin and its clock.",
        )
    if measured.alternation_db > 20:
        yield Finding(
            "interleaved",
            "Every second sample is empty: a stereo stream was read as mono.",
            "Keep one channel of each pair, or one half of each 32-bit I2S slot.",
        )
    if measured.pair_asymmetry_db > 20:
        yield Finding(
            "doubled",
            "Every sample comes twice: a stereo stream was read as mono, or samples are repeated.",
            "Keep one channel of each pair, and check that the sample rate is the real one.",
        )
    if measured.byte_swap_gain_db > 6:
        yield Finding(
            "scrambled",
            "The two bytes of each sample are swapped.",
            "Correct the byte order, and check that the stream does not start on an odd byte.",
        )
    if measured.noise_db > -12 and measured.bandwidth_hz > 0.45 * measured.rate:
        yield Finding(
            "scrambled",
            "The signal is full-scale noise: the samples are probably read wrongly.",
            "Check the byte order and the sign, and keep the top 16 bits of an I2S slot.",
        )
    if measured.wrapped > 0.0005 and measured.clipped < measured.wrapped:
        yield Finding(
            "wrapped",
            "The samples wrap around: they are shifted too far left, or their sign is misread.",
            "Keep the top 16 bits of an I2S slot, saturate any gain, and read samples as signed.",
        )
    if measured.pair_asymmetry_db > 2 and measured.level_db > measured.noise_db + 10:
        yield Finding(
            "swapped",
            "The samples are swapped in pairs, as when 16-bit samples are read from 32-bit words.",
            "Exchange the two halves of each 32-bit word.",
        )


def _find_quality_faults(measured: Measurements, status: Status) -> Iterator[Finding]:
    has_speech = status not in (Status.SILENT, Status.NOT_SPEECH)
    is_noisy = measured.level_db - measured.noise_db < 20 and measured.noise_db > -80
    if not has_speech:
        yield Finding(
            "no-speech",
            f"Verification would refuse it ({status.text}).",
            "Speak while recording, near the microphone, and check that it is the right one.",
        )
    elif status is not Status.OK:
        yield Finding("short", f"Verification would refuse it ({status.text}).", "Say a few words.")
    if has_speech and measured.clipped > 0.001:
        yield Finding(
            "clipping", "The signal is clipped.", "Lower the gain, or speak from further away."
        )
    if measured.peak_db < -40:
        yield Finding(
            "quiet",
            "The level is very low.",
            "Raise the gain or come closer. With I2S or an ADC, shift the samples up to 16 bits.",
        )
    if measured.dropouts:
        yield Finding(
            "dropouts",
            "The signal has gaps: samples are being lost.",
            "Use a larger buffer, read it more often, and turn off any noise gate.",
        )
    has_tone = measured.tone_db is not None and measured.tone_db > max(measured.level_db - 40, -80)
    if has_tone:
        yield Finding(
            "tone",
            f"There is a steady tone at {measured.tone_hz} Hz, which makes voices more alike.",
            "Look for a switching regulator, a PWM signal or a fan near the microphone.",
        )
    if is_noisy and measured.hum > 0.6:
        yield Finding(
            "hum",
            "There is mains hum or rumble.",
            "Shorten or shield the microphone's wires, and filter its supply.",
        )
    elif is_noisy and has_speech and not has_tone:
        yield Finding(
            "noise",
            "The speech is less than 20 dB over the noise, so the owner is rejected more often.",
            "Come closer, or move away from the noise.",
        )
    if has_speech and measured.bandwidth_hz < 5000:
        yield Finding(
            "narrow",
            "Nothing is heard above 5 kHz, as with 8 kHz audio or a Bluetooth headset.",
            "Record at 16 kHz or more. Otherwise enroll and verify on this same path.",
        )
    if abs(measured.dc) > 0.05:
        yield Finding(
            "dc",
            "There is a large DC offset. pysv removes it, but it leaves less headroom.",
            "Subtract an ADC's mid-scale value, or check the microphone's bias.",
        )

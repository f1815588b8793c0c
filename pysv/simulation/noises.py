"""Synthetic non-speech sounds, each drawn at random from a wide family.

Every `make_` function takes a generator and a length in samples. Levels are arbitrary.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator

from pysv.params import SAMPLE_RATE
from pysv.simulation.signals import NYQUIST_HZ, Floats, draw_log_uniform, make_time_axis

_WAVETABLE_SIZE = 4096
# Semitones above the root: a single note, a fifth, and major, minor and seventh chords.
_CHORDS = ((0,), (0, 7), (0, 4, 7), (0, 3, 7), (0, 4, 7, 10), (-12, 0, 3, 7))


def make_colored_noise(rng: Generator, length: int, resonance_count: int) -> Floats:
    """From violet to brown, with resonances of up to 20 dB."""
    hz = np.linspace(0, NYQUIST_HZ, 1 + (1 << (length - 1).bit_length()) // 2)
    gain = (hz + 50) ** rng.uniform(-1.1, 0.5)
    for _ in range(resonance_count):
        center_hz, width_hz = draw_log_uniform(rng, 300, 6000), rng.uniform(80, 500)
        gain *= 1 + rng.uniform(1, 9) / (1 + ((hz - center_hz) / width_hz) ** 2)
    return np.fft.irfft(gain * rng.standard_normal(2 * len(hz)).view(complex))[:length]


def draw_wavetable(rng: Generator, max_hz: float, max_harmonics: int) -> Floats:
    """One period of random harmonics, none of which aliases at a fundamental of `max_hz`."""
    order = np.arange(1, max(1, min(max_harmonics, int(NYQUIST_HZ / max_hz))) + 1)
    amplitude = order ** -rng.uniform(0, 2) * 10 ** rng.normal(0, rng.uniform(0, 0.4), len(order))
    if rng.random() < 0.3:
        amplitude[1::2] = 0
    phase = np.exp(2j * np.pi * rng.random(len(order)))
    return np.fft.irfft([0, *amplitude * phase], _WAVETABLE_SIZE)


def play_wavetable(wavetable: Floats, cycles: Floats) -> Floats:
    """The waveform at each phase of `cycles`, in periods, by linear interpolation."""
    position = cycles * _WAVETABLE_SIZE
    index = position.astype(np.int64)
    slope = np.roll(wavetable, -1) - wavetable
    wrapped = index & (_WAVETABLE_SIZE - 1)
    return wavetable[wrapped] + (position - index) * slope[wrapped]


def _make_oscillation(rng: Generator, hz: Floats, max_harmonics: int) -> Floats:
    """A waveform of random harmonics, at the fundamental `hz[t]`."""
    wavetable = draw_wavetable(rng, hz.max(), max_harmonics)
    return play_wavetable(wavetable, np.cumsum(hz) / SAMPLE_RATE)


def _modulate_amplitude(rng: Generator, sound: Floats) -> Floats:
    """Leave `sound` steady, or modulate it with a sine or a square wave."""
    cycles = draw_log_uniform(rng, 0.5, 12) * make_time_axis(len(sound)) + rng.random()
    sine = np.sin(2 * np.pi * cycles)
    return sound * (1.0, 1.0, 1 + rng.random() * sine, 0.001 + (sine > 0))[rng.integers(4)]


def _repeat_events(
    rng: Generator, length: int, make_event: Callable[[], Floats], gap_seconds: float
) -> Floats:
    sound = np.zeros(length)
    offset = 0
    while offset < length:
        event = make_event()[: length - offset]
        sound[offset : offset + len(event)] = event
        offset += len(event) + int(gap_seconds * SAMPLE_RATE * rng.uniform(0.7, 1.3))
    return sound


def _make_chord(
    rng: Generator, length: int, pitches_hz: Iterable[float], max_harmonics: int
) -> Floats:
    notes = [_make_oscillation(rng, np.full(length, hz), max_harmonics) for hz in pitches_hz]
    return np.array(notes).sum(axis=0)


def make_hiss(rng: Generator, length: int) -> Floats:
    return _modulate_amplitude(rng, make_colored_noise(rng, length, int(rng.integers(3))))


def make_hum(rng: Generator, length: int) -> Floats:
    """Mains hum, or the buzz of a motor."""
    hz = rng.choice([50, 60, 100, 120, draw_log_uniform(rng, 30, 400)])
    max_harmonics = int(draw_log_uniform(rng, 2, 200))
    return _modulate_amplitude(rng, _make_oscillation(rng, np.full(length, hz), max_harmonics))


def make_tones(rng: Generator, length: int) -> Floats:
    """One to three simultaneous tones."""
    pitches_hz = [draw_log_uniform(rng, 80, 7500) for _ in range(rng.integers(1, 4))]
    max_harmonics = int(rng.choice([1, 1, 30]))
    return _modulate_amplitude(rng, _make_chord(rng, length, pitches_hz, max_harmonics))


def make_sweep(rng: Generator, length: int) -> Floats:
    """A chirp or a siren."""
    cycles = make_time_axis(length) / draw_log_uniform(rng, 0.2, 5)
    progress = cycles % 1 if rng.random() < 0.5 else (1 - np.cos(2 * np.pi * cycles)) / 2
    max_harmonics = int(rng.choice([1, 1, 8]))
    # A harmonic glide with a fundamental in the range of speech would be a vowel.
    min_hz = 80 if max_harmonics == 1 else 450
    start_hz, stop_hz = draw_log_uniform(rng, min_hz, 7500), draw_log_uniform(rng, min_hz, 7500)
    return _make_oscillation(rng, start_hz * (stop_hz / start_hz) ** progress, max_harmonics)


def make_beeps(rng: Generator, length: int) -> Floats:
    """A keypad, an alarm or a jingle."""
    base_hz, range_octaves = draw_log_uniform(rng, 200, 3000), rng.choice([0, 0.5, 1])
    tone_count, max_harmonics = rng.integers(1, 3), int(rng.choice([1, 1, 12]))
    decay_rate = rng.choice([0, 0, 8])

    def make_note() -> Floats:
        note_length = int(rng.uniform(0.05, 0.4) * SAMPLE_RATE)
        pitches_hz = base_hz * 2 ** (range_octaves * rng.uniform(-1, 1, tone_count))
        envelope = np.exp(-decay_rate * make_time_axis(note_length))
        return _make_chord(rng, note_length, pitches_hz, max_harmonics) * envelope

    return _repeat_events(rng, length, make_note, rng.uniform(0, 0.2))


def draw_click(rng: Generator) -> Floats:
    """One transient, from an impulse to a knock that rings for 0.2 s."""
    decay_samples = draw_log_uniform(rng, 0.5, 500)
    length = 16 + int(7 * decay_samples)
    carrier = make_colored_noise(rng, length, int(rng.integers(4)))
    if rng.random() < 0.4:
        carrier = np.cos(2 * np.pi * draw_log_uniform(rng, 80, 5000) * make_time_axis(length))
    return carrier * np.exp(-np.arange(length) / decay_samples)


def make_clicks(rng: Generator, length: int) -> Floats:
    click = draw_click(rng)
    gap_seconds = draw_log_uniform(rng, 0.02, 0.4)
    return _repeat_events(rng, length, lambda: click * rng.uniform(0.4, 1), gap_seconds)


def make_breaths(rng: Generator, length: int) -> Floats:
    """Bursts of resonant noise with a smooth envelope."""

    def make_breath() -> Floats:
        breath_length = int(rng.uniform(0.2, 0.8) * SAMPLE_RATE)
        envelope = np.sin(np.pi * np.linspace(0, 1, breath_length) ** rng.uniform(0.4, 1.5)) ** 2
        noise = make_colored_noise(rng, breath_length, int(rng.integers(1, 5)))
        return envelope * noise / noise.std()

    return _repeat_events(rng, length, make_breath, 0.3)


def make_stuck_input(rng: Generator, length: int) -> Floats:
    """A piecewise constant signal, as from a microphone that repeats its last sample."""
    segment_index = np.cumsum(rng.random(length) < draw_log_uniform(rng, 2, 500) / SAMPLE_RATE)
    values = rng.uniform(-1, 1, segment_index[-1] + 1)
    return (np.sign(values) if rng.random() < 0.5 else values)[segment_index]


def make_disconnected_input(rng: Generator, length: int) -> Floats:
    """An input with no microphone: only the least significant bit toggles."""
    return (rng.random(length) < draw_log_uniform(rng, 0.001, 0.5)).astype(float)


def draw_music_generator(rng: Generator) -> Callable[[Generator, int], Floats]:
    """A generator of random notes in one style: register, timbre, chords, tempo and drums."""
    base_hz, semitone_range = draw_log_uniform(rng, 65, 400), int(rng.integers(7, 25))
    max_hz = base_hz * 2 ** ((semitone_range + 10) / 12)
    wavetable = draw_wavetable(rng, max_hz, int(draw_log_uniform(rng, 2, 24)))
    chords = [_CHORDS[index] for index in rng.integers(len(_CHORDS), size=rng.integers(1, 4))]
    beat_length = int(draw_log_uniform(rng, 0.15, 0.9) * SAMPLE_RATE)
    seconds = make_time_axis(beat_length)
    attack = np.minimum(seconds / draw_log_uniform(rng, 0.002, 0.08), 1)
    envelope = attack * np.exp(-rng.uniform(0, 3) * seconds / seconds[-1])
    drum_gain = rng.choice([0, 0, rng.uniform(0.3, 2)]) * wavetable.std()
    drum = drum_gain * np.exp(-seconds / draw_log_uniform(rng, 0.01, 0.08))

    def make_beat(rng: Generator) -> Floats:
        semitones = rng.integers(semitone_range) + np.array(chords[rng.integers(len(chords))])
        notes = play_wavetable(wavetable, np.outer(base_hz * 2 ** (semitones / 12), seconds))
        return notes.sum(axis=0) * envelope + drum * rng.standard_normal(beat_length)

    def make_piece(rng: Generator, length: int) -> Floats:
        offset = int(rng.integers(beat_length))
        beats = [make_beat(rng) for _ in range((offset + length) // beat_length + 1)]
        return np.concatenate(beats)[offset : offset + length]

    return make_piece


def make_music(rng: Generator, length: int) -> Floats:
    return draw_music_generator(rng)(rng, length)


NOISE_GENERATORS = (
    make_hiss,
    make_hum,
    make_tones,
    make_sweep,
    make_beeps,
    make_clicks,
    make_breaths,
    make_stuck_input,
    make_disconnected_input,
    make_music,
)

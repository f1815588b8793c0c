"""The held-out speakers of a corpus, indexed for drawing episodes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pysv.params import HOP, SAMPLE_RATE
from pysv.simulation.scenes import join_segments
from pysv.simulation.signals import Samples, set_level
from pysv.training.data.store import SpeechStore

_PITCH_RANGE_HZ = (70, 400)
_PITCH_FRAME_HOPS = 3
_PITCH_FRAME_COUNT = 100
# In log pitch, where men and women are about 0.55 apart: the distance within which speakers count
# as equally similar, and the mean of a random addition to it.
_PITCH_TOLERANCE, _PITCH_JITTER = 0.25, 0.1


@dataclass(frozen=True, eq=False)
class Speaker:
    """Utterances are indices into the store."""

    name: str
    group: str  # The prefix of `name` that identifies its source corpus.
    log_pitch: float
    seconds: float
    sessions: list[list[int]]
    utterances_by_text: dict[str, list[int]]


def index_speakers(
    store: SpeechStore, names: Collection[str], group_prefixes: Collection[str]
) -> list[Speaker]:
    """The speakers in `names`, sorted. One that has none of `group_prefixes` is in group ""."""
    utterances_by_speaker = defaultdict(list)
    for index in np.flatnonzero(np.isin(store.speakers, list(names))).tolist():
        utterances_by_speaker[str(store.speakers[index])].append(index)
    speakers = []
    for name, utterances in sorted(utterances_by_speaker.items()):
        utterances.sort(key=lambda index: store.names[index])
        by_session, by_text = defaultdict(list), defaultdict(list)
        for index in utterances:
            by_session[store.sessions[index]].append(index)
            if store.texts[index]:
                by_text[str(store.texts[index])].append(index)
        group = max(filter(name.startswith, group_prefixes), key=len, default="")
        log_pitch = np.log(estimate_pitch_hz(store, utterances))
        seconds = compute_seconds(store, utterances)
        speakers.append(
            Speaker(name, group, log_pitch, seconds, [*by_session.values()], {**by_text})
        )
    return speakers


def compute_seconds(store: SpeechStore, utterances: Sequence[int]) -> float:
    indices = np.asarray(utterances)
    return float(np.sum(store.offsets[indices + 1] - store.offsets[indices]) * HOP / SAMPLE_RATE)


def estimate_pitch_hz(store: SpeechStore, utterances: Sequence[int]) -> float:
    """The median autocorrelation pitch of the more periodic half of a sample of frames."""
    hops = np.concatenate([np.arange(*store.offsets[index : index + 2]) for index in utterances])
    if store.is_speech[hops].any():
        hops = hops[store.is_speech[hops]]
    starts = hops[np.linspace(0, len(hops) - 1, _PITCH_FRAME_COUNT).astype(int)]
    frames = store.hops.take(starts[:, None] + np.arange(_PITCH_FRAME_HOPS), axis=0, mode="clip")
    centered = frames.reshape(len(starts), -1) - frames.mean(axis=(1, 2))[:, None]
    correlation = np.fft.irfft(np.abs(np.fft.rfft(centered, 2 * centered.shape[1])) ** 2)
    max_lag, min_lag = (SAMPLE_RATE // hz for hz in _PITCH_RANGE_HZ)
    periodicity = correlation[:, min_lag:max_lag] / (correlation[:, :1] + 1)
    periodic = np.argsort(periodicity.max(axis=1))[len(starts) // 2 :]
    return float(SAMPLE_RATE / np.median(min_lag + periodicity[periodic].argmax(axis=1)))


def sort_by_pitch(rng: Generator, speakers: Sequence[Speaker], anchor: Speaker) -> list[Speaker]:
    """Roughly by distance from the pitch of `anchor`, so that the first are of the same sex."""
    distances = np.abs([speaker.log_pitch - anchor.log_pitch for speaker in speakers])
    order = np.argsort(
        distances.clip(_PITCH_TOLERANCE) + rng.exponential(_PITCH_JITTER, len(speakers))
    )
    return [speakers[index] for index in order]


def read_speech(
    rng: Generator,
    store: SpeechStore,
    utterances: list[int],
    seconds: float,
    pause_seconds: float = 0,
) -> Samples:
    """Join up to `seconds` of `utterances`, popping those that it reads from the list.

    A pause of `pause_seconds` comes first and last, and half of one between two utterances.
    """
    segments, remaining = [], int(seconds * SAMPLE_RATE)
    while utterances and remaining >= HOP:
        samples = store.get_samples(utterances.pop())
        # An excerpt is drawn from the middle, since the ends of an utterance are often silent.
        start = int(max(len(samples) - remaining, 0) * rng.uniform(0.25, 0.75))
        segments.append(set_level(samples)[start : start + remaining])
        remaining -= len(segments[-1])
    speech = set_level(join_segments(segments, pause_seconds / 2))
    return np.pad(speech, int(pause_seconds * SAMPLE_RATE))

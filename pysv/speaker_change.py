"""Refuses a recording of free speech in which two people talk.

A chip ends a take at each pause and compares the takes. A file has no such boundaries, so it is
split into segments here. The two groups of segments that are least alike are then compared.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import combinations
from math import sqrt
from statistics import fmean

import numpy as np

from pysv.formats.profile import Profile
from pysv.formats.weights import load_built_in
from pysv.native.engine import NativeSession
from pysv.session import Audio, Setup
from pysv.status import Refusal, Status
from pysv.tables.fusion import Feature

MIN_SEGMENT_SECONDS = 2.5
MAX_SEGMENTS = 8
_EXCERPT_SECONDS = 3  # A long file is represented by up to MAX_SEGMENTS excerpts.
# The limits below were chosen with this encoder. It responds to the device as well as to the
# voice, which does no harm within one file.
_WEIGHTS_NAME = "0.1.0/encoder"
_MIN_COSINE = 0.46  # Between the groups, after the allowances.
# For each octave by which the smaller group, and the larger, has too little speech.
_COSINE_ALLOWANCES = {
    Feature.PROBE_DURATION_DEFICIT: 0.12,
    Feature.ENROLLMENT_DURATION_DEFICIT: 0.05,
}

type Cosines = dict[tuple[int, int], float]  # Between the embeddings of each pair of segments.


def check_single_speaker(audio: Audio) -> None:
    """Refuses the audio if its segments fall into two groups that are unlike each other."""
    samples = np.frombuffer(b"".join(_select_excerpts(audio)), np.int16)
    count = min(int(len(samples) / audio.rate / MIN_SEGMENT_SECONDS), MAX_SEGMENTS)
    if count < 2:
        return
    segments = [each.tobytes() for each in np.array_split(samples, count)]
    with closing(NativeSession(Setup.of("speech", load_built_in(_WEIGHTS_NAME)))) as session:
        usable, cosines = _compare_segments(session, segments, audio.rate)
        if len(usable) < 2:
            return
        group = _find_outlying_group(len(usable), cosines)
        profile = _enroll_segments(
            session, [each for index, each in enumerate(usable) if index not in group], audio.rate
        )
        if not (profile and _enroll_segments(session, [usable[i] for i in group], audio.rate)):
            return
        features = session.compute_fusion_features(profile)
    allowance = sum(weight * features[name] for name, weight in _COSINE_ALLOWANCES.items())
    if features[Feature.SPEECH_COSINE] + allowance < _MIN_COSINE:
        raise Refusal(Status.SEVERAL_SPEAKERS, audio.name)


def _iterate_excerpts(audio: Audio) -> Iterator[bytes]:
    size, pending = 2 * _EXCERPT_SECONDS * audio.rate, bytearray()
    for block in audio.blocks():
        pending += block
        while len(pending) >= size:
            yield bytes(pending[:size])
            del pending[:size]
    yield bytes(pending)


def _select_excerpts(audio: Audio) -> list[bytes]:
    """At most MAX_SEGMENTS, evenly spaced."""
    excerpts: list[bytes] = []
    stride = 1
    for index, excerpt in enumerate(_iterate_excerpts(audio)):
        if index % stride == 0:
            excerpts.append(excerpt)
        if len(excerpts) > MAX_SEGMENTS:
            excerpts, stride = excerpts[::2], 2 * stride
    return excerpts


def _enroll_segments(session: NativeSession, segments: list[bytes], rate: int) -> Profile | None:
    """Enrolls them as one take, which stays captured. None if they hold too little speech."""
    try:
        session.enroll_begin(None)
        session.capture(Audio("segment", rate, segments.copy))
        session.enroll_take()
        return Profile.from_bytes(session.enroll_finish(None))
    except Refusal as refusal:
        if not refusal.status.is_audio_error:
            raise
        return None


def _compare_segments(
    session: NativeSession, segments: Sequence[bytes], rate: int
) -> tuple[list[bytes], Cosines]:
    """The segments that have enough speech to enroll, and the cosines between them."""
    usable: list[bytes] = []
    profiles: list[Profile] = []
    cosines: Cosines = {}
    for segment in segments:
        if not (profile := _enroll_segments(session, [segment], rate)):
            continue
        for index, earlier in enumerate(profiles):
            features = session.compute_fusion_features(earlier)
            cosines[index, len(profiles)] = features[Feature.SPEECH_COSINE]
        usable.append(segment)
        profiles.append(profile)
    return usable, cosines


def _find_outlying_group(count: int, cosines: Cosines) -> tuple[int, ...]:
    """The indices of up to half of the segments, which differ most significantly from the rest."""

    def compute_contrast(group: tuple[int, ...]) -> float:
        between: list[float] = []
        within: list[float] = []
        for (a, b), cosine in cosines.items():
            (within if (a in group) == (b in group) else between).append(cosine)
        return (fmean(within or between) - fmean(between)) * sqrt(len(between))

    sizes = range(1, count // 2 + 1)
    groups = (group for size in sizes for group in combinations(range(count), size))
    return max(groups, key=compute_contrast)

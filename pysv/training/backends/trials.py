"""The fusion features of every trial in a set of episodes, as the C core computes them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from pysv.audio import from_array
from pysv.formats.calibration import Calibration
from pysv.formats.identity import select_records
from pysv.formats.profile import Profile
from pysv.formats.setup import Setup
from pysv.formats.weights import Weights, get_calibration_tag
from pysv.methods import Method
from pysv.native.engine import NativeSession
from pysv.params import SAMPLE_RATE
from pysv.probe import Probe as CapturedProbe
from pysv.session import Policy
from pysv.status import Refusal
from pysv.tables import fusion, matcher, spotter
from pysv.tables.fusion_weights import FusionWeights, get_output_count
from pysv.training.backends.episodes import (
    MIXED_SPEAKERS,
    NOT_ENROLLED,
    OTHER_TALK,
    OTHER_WORDS,
    VALID,
    Episode,
    Probe,
)

type Mask = NDArray[np.bool_]

# A probe with other content is only compared with its own speaker's profile.
_CONTENTS_FOR_ALL_PROFILES = (VALID, MIXED_SPEAKERS, OTHER_TALK, OTHER_WORDS)


@dataclass(frozen=True)
class Trials:
    """Each array has a row for each trial. The labels are those of Episode and Probe."""

    features: NDArray[np.float32]  # (trials, FEATURE_COUNT)
    episode: NDArray[np.int32]
    group: NDArray[np.str_]
    device: NDArray[np.str_]  # Its families, joined by spaces.
    is_same_speaker: Mask
    content: NDArray[np.str_]
    scene: NDArray[np.str_]
    is_varied: Mask

    @property
    def is_target(self) -> Mask:
        return np.asarray(self.is_same_speaker & (self.content == VALID))

    @property
    def is_impostor(self) -> Mask:
        return ~self.is_same_speaker & np.isin(self.content, (VALID, MIXED_SPEAKERS))

    def select_by_family(self) -> dict[str, Mask]:
        """The trials of each device family; "ideal" has those without a device."""
        devices, indices = np.unique(self.device, return_inverse=True)
        families = [device.split() or ["ideal"] for device in devices]
        return {
            family: np.array([family in each for each in families])[indices]
            for family in sorted({family for each in families for family in each})
        }


def make_permissive_setup(method: Method, extractor: Mapping[str, bytes]) -> Setup:
    """The extractor with a back end that enrolls every take. Its spotter never triggers, so that
    each trial is scored at its best match."""
    zeros = np.zeros((get_output_count(method), fusion.DENSE_FEATURE_COUNT))
    records = {**extractor, **FusionWeights(zeros).pack(method)}
    records[get_calibration_tag(method.id)] = Calibration((0.0,) * 4).pack()
    if spotter.TAG in records and not method.is_challenge:
        constraints = np.zeros((1, 1 + len(matcher.MatchFeatures._fields)))
        records[matcher.TRIGGER_TAG] = matcher.Trigger(0, constraints).pack()
    return Setup.of(method.name, Weights.from_records(select_records(records, method)))


def collect_trials(setup: Setup, episodes: Iterable[Episode]) -> Trials:
    """Refused probes and failed enrollments give no trials."""
    session, features, labels = NativeSession(setup), [], []
    for index, episode in enumerate(episodes):
        shared_labels = index, episode.group, " ".join(episode.device_families)
        for probe, profiles in _iterate_probes(session, episode, setup.method.is_phrase):
            for speaker, vector in compute_features(session, setup, probe.samples, profiles):
                features.append(np.array(vector, np.float32))
                is_same_speaker = probe.speaker == speaker
                labels.append(
                    (*shared_labels, is_same_speaker, probe.content, probe.scene, probe.is_varied)
                )
    columns = [np.array([row[i] for row in labels]) for i in range(len(fields(Trials)) - 1)]
    return Trials(np.reshape(features, (-1, fusion.FEATURE_COUNT)), *columns)


def compute_features[Key](
    session: NativeSession,
    setup: Setup,
    samples: NDArray[np.int16],
    profiles: Mapping[Key, Profile],
    rate: int = SAMPLE_RATE,
) -> Iterator[tuple[Key, list[float]]]:
    """The features of one recording against each of `profiles` that does not refuse it."""
    recording = CapturedProbe(session, setup, from_array(samples, rate))
    for key, profile in profiles.items():
        with suppress(Refusal):
            if setup.has_spotter:
                recording.verify(profile, Policy())
                yield key, session.get_attempt_features()
            elif recording.quality:
                yield key, session.compute_fusion_features(profile)


def _iterate_probes(
    session: NativeSession, episode: Episode, is_phrase: bool
) -> Iterator[tuple[Probe, dict[int, Profile]]]:
    """Each probe, with the profiles to compare it with, by speaker index."""
    profiles = {}
    for speaker, takes in enumerate(episode.enrollments):
        session.enroll_begin(None)
        for samples in takes:
            with suppress(Refusal):
                session.capture(from_array(samples, SAMPLE_RATE))
                session.enroll_take()
        with suppress(Refusal):
            profiles[speaker] = Profile.from_bytes(session.enroll_finish(None))
    # A speaker's first take of a phrase is also an impostor's probe, at no cost in rendering. A
    # take of free speech is longer than the probes, so its duration would reveal the impostor.
    for speaker, takes in enumerate(episode.enrollments if is_phrase else ()):
        others = {key: profile for key, profile in profiles.items() if key != speaker}
        yield Probe(takes[0], NOT_ENROLLED), others
    for probe in episode.probes:
        is_for_all = probe.content in _CONTENTS_FOR_ALL_PROFILES
        yield (
            probe,
            {key: each for key, each in profiles.items() if is_for_all or key == probe.speaker},
        )

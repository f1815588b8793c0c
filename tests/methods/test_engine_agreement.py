"""The C core against the float reference: each fusion feature, and then the score."""

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from pysv.engines import Engine
from pysv.enrollment import enroll_with_session
from pysv.formats.weights import load_built_in
from pysv.params import SAMPLE_RATE
from pysv.reference.bounds import compute_feature_bounds, compute_score_bound
from pysv.session import Policy, Setup
from pysv.tables.fusion import Feature
from tests import clips

# Their extractors use every dense feature, and never change.
RELEASED_WEIGHTS = {
    "phrase": "encoder",
    "speech": "encoder",
    "phrase-lite": "phrase-lite",
    "speech-lite": "speech-lite",
}


def load_degraded(name, seed):
    """Noisy and low-pass filtered, so that the quality features are not zero."""
    samples = clips.read_samples(name).astype(float)
    noisy = samples + np.random.default_rng(seed).normal(0, samples.std() / 3, len(samples))
    return clips.from_samples(sosfilt(butter(4, 2500, fs=SAMPLE_RATE, output="sos"), noisy))


def iterate_trials(setup, utterances, probes):
    """For each probe, the features and the result of the core, and then of the reference."""
    sessions = [Engine(name).open_session(setup) for name in ("c", "float")]
    profiles = [enroll_with_session(session, utterances) for session in sessions]
    for probe in probes:
        trial = []
        for session, profile in zip(sessions, profiles, strict=True):
            session.capture(probe)
            trial.append(np.array(session.compute_fusion_features(profile)))
            trial.append(session.verify(profile, Policy()))
        yield trial


@pytest.mark.parametrize("method", RELEASED_WEIGHTS)
def test_each_feature_is_within_its_bound(method):
    setup = Setup.of(method, load_built_in(f"0.1.0/{RELEASED_WEIGHTS[method]}"))
    utterances = [load_degraded(f"owner-{number}", number) for number in (1, 2, 3)]
    probes = [load_degraded(name, 0) for name in ("owner-4", "stranger")]
    bounds, max_magnitudes = compute_feature_bounds(setup.method.is_phrase), 0
    for actual, _, expected, _ in iterate_trials(setup, utterances, probes):
        errors = np.abs(actual - expected)
        assert {int(i): round(errors[i], 3) for i in np.flatnonzero(errors > bounds)} == {}
        max_magnitudes = np.maximum(max_magnitudes, np.abs(actual))
    # A feature that is within its bound of zero in every trial would not have been tested.
    tested = slice(Feature.MAP_MEAN_DISTANCE + 1)
    assert np.flatnonzero(max_magnitudes[tested] <= bounds[tested]).tolist() == []


@pytest.mark.parametrize("method", RELEASED_WEIGHTS)
def test_the_score_is_within_its_bound(method):
    setup = Setup.of(method)
    names = ["owner-1", "owner-2", "owner-3"] if setup.method.is_phrase else ["owner-speech-1"]
    utterances = [clips.load_audio(name) for name in names]
    probes = map(clips.load_audio, ["owner-4", "stranger", "owner-wrong-phrase"])
    for _, actual, features, expected in iterate_trials(setup, utterances, probes):
        assert abs(actual.score - expected.score) <= compute_score_bound(setup, features)
        assert actual.threshold == pytest.approx(expected.threshold, abs=2**-16)

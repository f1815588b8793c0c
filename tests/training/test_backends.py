"""The parts of a back end's fit, on synthetic trials whose right answer is known."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")

from pysv.methods import METHODS
from pysv.params import DEFAULT_FAR_PPM, FAR_GRID_PPM
from pysv.reference.methods.fusion import compute_logits
from pysv.tables.fusion import DEFAULT_THRESHOLD, FEATURE_COUNT, Feature, Output
from pysv.tables.fusion_weights import FusionWeights
from pysv.training.backends.assembly import assemble_weights
from pysv.training.backends.backend import transfer_records
from pysv.training.backends.cache import load_or_render_episodes
from pysv.training.backends.environments import NO_SCENE
from pysv.training.backends.episodes import VALID, Episode, Probe
from pysv.training.backends.gated_sum import GatedSum, Inputs
from pysv.training.backends.outputs import FitSettings, fit_speaker_output
from pysv.training.backends.trials import Trials

SPEECH = METHODS["speech"]


def make_trials(seed, episode_count=200, trials_per_episode=100):
    """A quarter of the episodes share a noise that raises every cosine by three deviations."""
    rng = np.random.default_rng(seed)
    episode = np.repeat(np.arange(episode_count), trials_per_episode)
    is_noisy, is_target = episode % 4 == 0, rng.random(len(episode)) < 0.2
    features = np.zeros((len(episode), FEATURE_COUNT), np.float32)
    features[:, Feature.BIAS] = 1
    features[:, Feature.SHARED_SNR_DEFICIT] = 0.5 * is_noisy + rng.normal(0, 0.02, len(episode))
    features[:, Feature.SPEECH_COSINE] = rng.normal(0.3 * is_noisy + 0.4 * is_target, 0.1)

    def fill_column(value):
        return np.full(len(episode), value)

    device = np.where(is_noisy, "hiss", "")
    labels = (
        fill_column(""),
        device,
        is_target,
        fill_column(VALID),
        fill_column(NO_SCENE),
        fill_column(False),
    )
    return Trials(features, episode, *labels)


def test_speaker_output_holds_the_rate_on_a_bad_device_without_rejecting_on_a_good_one():
    quality = [Feature.SHARED_SNR_DEFICIT]
    inputs = Inputs({Feature.SPEECH_COSINE: 1}, quality, quality, 1, 1)
    output, calibration = fit_speaker_output(
        make_trials(0), inputs, FitSettings(speaker_step_count=150), 0
    )
    assert calibration.thresholds[FAR_GRID_PPM.index(DEFAULT_FAR_PPM)] == pytest.approx(
        DEFAULT_THRESHOLD
    )
    trials = make_trials(1)
    is_accepted = output.evaluate(trials.features) >= DEFAULT_THRESHOLD
    for rows in trials.select_by_family().values():
        assert is_accepted[rows & trials.is_impostor].mean() < 0.02
        # The ideal is 95%. One threshold for both devices would accept 9% on the good one.
        assert is_accepted[rows & trials.is_target].mean() > 0.85


def test_packed_weights_compute_the_fitted_sums():
    rng = np.random.default_rng(0)

    def draw_weights(*shape, scale):
        return np.round(rng.normal(0, scale, (*shape, FEATURE_COUNT)) * 128) / 128

    sums = {
        output: GatedSum(
            draw_weights(scale=1), draw_weights(3, scale=0.1), draw_weights(3, scale=1)
        )
        for output in (Output.SPEAKER, Output.SPEAKER_AGREEMENT)
    }
    sums[Output.SPEAKER].linear[Feature.EMBEDDING_LOG_NORM] = 200  # More than one term can hold.
    weights = FusionWeights.unpack(assemble_weights(sums).pack(SPEECH), SPEECH)
    features = rng.normal(size=(20, FEATURE_COUNT))
    for output, expected in sums.items():
        actual = compute_logits(weights, features)[output]
        np.testing.assert_allclose(actual, expected.evaluate(features), atol=1e-9)


def test_transfer_cancels_an_extractor_that_raises_every_cosine():
    dense = np.zeros((2, 18))
    dense[:, Feature.SPEECH_COSINE] = 10
    trials = make_trials(0, episode_count=8)
    raised = replace(trials, features=trials.features.copy())
    raised.features[:, Feature.SPEECH_COSINE] += 0.25
    records = transfer_records(SPEECH, FusionWeights(dense).pack(SPEECH), trials, raised)
    biases = FusionWeights.unpack(records, SPEECH).dense[:, Feature.BIAS]
    assert biases == pytest.approx([-2.5, -2.5], abs=1e-4)


def test_cache_renders_each_episode_once_for_each_key(tmp_path):
    rendered = []

    def draw_episode(rng):
        rendered.append(rng.integers(-100, 100, 8).astype(np.int16))
        return Episode("", (), [[rendered[-1]]], [Probe(rendered[-1], 0)])

    def load_probes(key):
        episodes = load_or_render_episodes(draw_episode, 3, 0, tmp_path, key)
        return [episode.probes[0].samples for episode in episodes]

    np.testing.assert_array_equal(load_probes("first"), load_probes("first"))
    assert len(rendered) == 3
    load_probes("second")
    assert len(rendered) == 6

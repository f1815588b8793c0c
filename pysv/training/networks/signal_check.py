"""Fits the linear classifiers that detect speech at twice or half its natural speed."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from pydantic import PositiveFloat, PositiveInt
from scipy.optimize import minimize
from scipy.special import expit

from pysv.audio import from_array
from pysv.params import MIN_FRAMES, SAMPLE_RATE
from pysv.reference.capture import collect_speech_frames
from pysv.reference.types import Floats
from pysv.simulation.devices import draw_device
from pysv.simulation.signals import Samples, change_speed, round_to_int16, set_level
from pysv.training.data.store import SpeechStore

_SPEEDS = (2, 0.5)
# The evidence that a decision needs in all, in standard deviations of a natural utterance's mean
# score. Slow speech is long, whereas a short word through a low-pass filter can resemble it.
_MARGINS = (0, 24)
_MAX_SAMPLES = 5 * SAMPLE_RATE // 2
_DEVICE_PROBABILITY = 0.5
_UTTERANCES_PER_DEVICE = 8
_FEATURE_SCALE = 10  # About a feature's standard deviation, so that one L2 penalty suits all.


@dataclass(frozen=True)
class SignalCheckSettings:
    example_count: PositiveInt = 3000  # At the natural speed. Each wrong speed has a quarter.
    false_alarm_rate: PositiveFloat = 0.0005  # Of each classifier, on those examples.


def fit_speed_classifiers(
    rng: Generator,
    store: SpeechStore,
    speakers: Collection[str],
    settings: SignalCheckSettings,
    progress: Callable[[int, int], None],
) -> tuple[list[list[int]], list[int], list[int]]:
    """The int8 weights, the biases and the margins, as pysv.tables.signal_check loads them."""
    indices = np.flatnonzero(np.isin(store.speakers, list(speakers)))
    speeds = np.resize([1, 1, _SPEEDS[0], 1, 1, _SPEEDS[1]], settings.example_count * 3 // 2)
    examples: dict[float, list[Floats]] = {speed: [] for speed in (1, *_SPEEDS)}
    natural_frame_counts = []
    for number, speed in enumerate(speeds.tolist()):
        progress(number, len(speeds))
        if number % _UTTERANCES_PER_DEVICE == 0:
            device = draw_device(rng)
        samples = store.get_samples(int(rng.choice(indices)))[: int(_MAX_SAMPLES * speed)]
        signal = np.pad(set_level(change_speed(samples, speed)), SAMPLE_RATE // 4)
        if rng.random() < _DEVICE_PROBABILITY:
            signal = device.record(rng, signal)
        if len(states := _compute_vad_states(signal)) >= MIN_FRAMES:
            examples[speed].append(states.mean(axis=0))
            natural_frame_counts += [len(states)] * (speed == 1)
    natural = np.array(examples[1])
    weights = [_fit_weights(natural, np.array(examples[speed])) for speed in _SPEEDS]
    scores = natural @ np.transpose(weights)
    margins = np.rint(_MARGINS * scores.std(axis=0))
    scores -= margins / np.array(natural_frame_counts)[:, None]
    biases = -np.ceil(np.quantile(scores, 1 - settings.false_alarm_rate, axis=0))
    return weights, biases.astype(int).tolist(), margins.astype(int).tolist()


def _compute_vad_states(signal: Samples) -> Floats:
    return collect_speech_frames(from_array(round_to_int16(signal), SAMPLE_RATE))[1]


def _fit_weights(negatives: Floats, positives: Floats) -> list[int]:
    """Logistic regression with an L2 penalty, scaled so that the largest weight is 127."""
    features = np.vstack([negatives, positives.reshape(-1, negatives.shape[1])])
    features = (features - features.mean(axis=0)) / _FEATURE_SCALE
    features = np.column_stack([features, np.full(len(features), _FEATURE_SCALE)])
    signs = np.repeat([-1, 1], [len(negatives), len(positives)])

    def compute_loss(weights: Floats) -> tuple[float, Floats]:
        margins = signs * (features @ weights)
        loss = np.logaddexp(0, -margins).sum() + weights @ weights / 2
        return loss, weights - (signs * expit(-margins)) @ features

    weights = minimize(compute_loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x[
        :-1
    ]
    return list(map(int, np.rint(127 * weights / (np.abs(weights).max() or 1))))

"""How far each fixed-point stage may be from its float reference. The tests assert these bounds,
and `pysv selftest` prints them. Frames are rows, and a bound broadcasts over its stage's output."""

import numpy as np
from numpy.typing import ArrayLike

from pysv.params import FRAME
from pysv.reference.frontend.frames import apply_window
from pysv.reference.methods.fusion import compute_logits
from pysv.reference.types import Floats
from pysv.session import Setup
from pysv.tables import fusion, mfcc, neural_vad
from pysv.tables.fusion import Feature, Output
from pysv.tables.fusion_weights import FusionWeights

# In half decibels: a level may round the other way at a tie.
ENERGY_LEVEL_BOUND = 1

# The Euclidean norm over all 255 bins, in units of the FFT's output. A pass rounds 512 values by
# at most 1/2, the first three count half, and the twiddle factors' rounding adds less than 6.
FFT_BOUND = 3.5 * np.sqrt(FRAME) / 2 + 6

# In decibels: 16 bits resolve a band this well while it is within the range of the loudest band.
DECLIPPED_MEL_BOUND, DECLIPPED_MEL_RANGE = 0.25, 30

# In half decibels.
MEL_ROW_BOUND = 0.5

# The distance between unit embeddings. Rounding to int8 alone moves one by sqrt(128 / 12) / 256 =
# 0.013. The centering and each layer round to about 1/60 of a value's standard deviation, and a
# short block averages out little of that.
EMBEDDING_BOUND = 0.1

# The core rounds each distance and each skip cost down to 1/256. A template row has one distance
# and, at the tempos of speech, a few skipped rows.
MATCH_COST_BOUND = 4 / 256


def compute_resampler_bound(expected: Floats) -> Floats:
    """The output's rounding, the sections' (2^-8 each, recirculated), and that of 1/3 in Q15."""
    return 0.5 + 0.25 + np.abs(expected) * 2**-15


def compute_window_bound(frames: ArrayLike, shifts: ArrayLike) -> Floats:
    """In sample units: two roundings, then the window's and the pre-emphasis coefficient's."""
    ranges = np.ptp(np.asarray(frames, float), axis=-1, keepdims=True)
    return 0.75 * 2.0 ** -np.asarray(shifts) + ranges * (2**-14 + 2**-16) + 2**-14


def compute_mel_bound(
    frames: ArrayLike, windowed: ArrayLike, shifts: ArrayLike, expected: Floats
) -> Floats:
    """On each band's amplitude, `expected`. `windowed` and `shifts` are the core's."""
    norms = np.linalg.norm(np.asarray(windowed, float), axis=-1, keepdims=True)
    fft_unit = 2 * 16 * (norms + 80) / 32700 / 2.0 ** np.asarray(shifts)
    window_error = 16 * np.sqrt(FRAME) * compute_window_bound(frames, shifts)
    return window_error + (FFT_BOUND + 0.5) * fft_unit + expected * (10 ** (1 / 128 / 20) - 1)


def compute_mfcc_bound(mel_q7: ArrayLike) -> Floats:
    """In Q7: two roundings, and that of the DCT's basis."""
    deviations = np.abs(np.asarray(mel_q7, float) - mfcc.CENTER_Q7)
    return 1 + deviations.sum(axis=-1, keepdims=True) * 2**-16


def compute_neural_vad_deviation() -> float:
    """The standard deviation of the logit (Q3), if every rounding were independent and every unit
    were active."""
    variance = np.full(neural_vad.INPUTS, 1 / 12)
    variance[-9:-1] += 10 * 2 / 12 / 4  # Half the sum of ten differences of rounded values.
    *hidden, (last, _) = neural_vad.load_layers()
    scale = 2**neural_vad.WEIGHT_BITS
    for weights, _ in hidden:
        variance = np.tile((weights / scale) ** 2 @ variance + 1 / 12, 2)
    return float(np.sqrt((last[0] / (2 * scale)) ** 2 @ variance + 1 / 12))


def compute_neural_vad_bound() -> float:
    return 6 * compute_neural_vad_deviation()


def compute_paper_feature_bound(frames: Floats) -> Floats:
    """Half a unit of rounding. The rest is the windowed frame's last bit, which is 2^-15 of its
    peak or 2^-12 of a sample unit, amplified up to 2^7 times."""
    peaks = np.abs(apply_window(frames)).max(axis=1, keepdims=True)
    return 0.5 + 40 * 2**7 * np.maximum(2**-15, 2**-12 / np.where(peaks > 0, peaks, np.inf))


def compute_spotter_bound(layer_count: int, normalization_gains: ArrayLike = 1) -> Floats:
    """Each layer rounds by at most 0.5, and the next layers have a gain of about 1. Normalizing
    amplifies a short row, rounds by 0.5 more, and divides by a length with the same error."""
    return 0.5 * layer_count * np.maximum(normalization_gains, 1.0) + 1


def compute_feature_bounds(is_text_dependent: bool) -> Floats:
    """For each fusion feature, indexed by Feature. Those of similarities are two standard
    deviations of independent rounding errors."""
    # Each embedding's error has a random direction in 128 dimensions.
    bounds = np.full(fusion.FEATURE_COUNT, 2 * EMBEDDING_BOUND * np.sqrt(2 / 128))
    # A level may round to the next decibel, and a duration of at least a second by two frames.
    bounds[: Feature.MEAN_DISTANCE] = 1 / fusion.SPAN_DB + 2**-16
    bounds[Feature.BIAS] = 0
    for feature in Feature.PROBE_DURATION_DEFICIT, Feature.PROBE_WORD_DURATION_DEFICIT:
        bounds[feature] = np.log2(64 / 62)
    if is_text_dependent:
        # A unit template row is off by 0.04. That adds twice its square to a distance of about 1,
        # and cross terms that average over the values of the shortest phrase: 12 rows of 24, or in
        # the phonetic template 6 rows of 8.
        for features, value_count in (
            (slice(Feature.MEAN_DISTANCE, Feature.PHONETIC_DISTANCE), 12 * 24),
            (Feature.PHONETIC_DISTANCE, 6 * 8),
        ):
            bounds[features] = 2 * 0.04**2 + 2 * 2 * np.sqrt(2) * 0.04 / np.sqrt(value_count)
    else:
        # Each of two means is rounded to whole units, and they are at least 10 apart.
        bounds[Feature.MAP_MEAN_DISTANCE] = 2 * np.log2(1 + 2 * np.sqrt(2 / 12) / 10)
    return bounds


def compute_score_bound(setup: Setup, features: Floats) -> float:
    """The feature bounds through the fusion at these features, as independent errors."""
    weights = FusionWeights.unpack(setup.weights.records, setup.method)
    bounds = compute_feature_bounds(setup.method.is_phrase)
    changes = compute_logits(weights, features + np.diag(bounds)).T - compute_logits(
        weights, features
    )
    return float(np.linalg.norm(changes[:, [Output.SPEAKER, Output.PHRASE]], axis=0).max())

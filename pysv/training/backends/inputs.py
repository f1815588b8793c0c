"""Which fusion features each output of each method may read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pysv.methods import Method
from pysv.tables.fusion import Feature as F
from pysv.tables.fusion import Output
from pysv.tables.matcher import Trigger
from pysv.training.backends.gated_sum import Inputs

MATCH_FEATURES = range(F.MATCH_MEAN_COST, F.ENROLLED_WORST_COST + 1)
MATCH_WINDOW_COSTS = range(F.MATCH_WORST_COST, F.MATCH_LAST_COST + 1)
# Slow speech and noise raise every window's cost, so these may also excuse a high one.
MATCH_TOTALS = (F.MATCH_MEAN_COST, F.MATCH_DURATION_RATIO, F.MATCH_SKIPPED_SPEECH)
MATCH_CONTEXT = range(F.MATCH_LENGTH_DEFICIT, F.ENROLLED_WORST_COST + 1)

_DURATION_AND_NOISE = range(F.PROBE_DURATION_DEFICIT, F.PROBE_WORD_DURATION_DEFICIT + 1)
_BASIC_QUALITY = (*_DURATION_AND_NOISE, F.ENROLLMENT_COUNT_RECIPROCAL)
# The other spectrum statistics also describe the voice, so a fit would learn the few speakers.
DEVICE_STATISTICS = (
    *range(F.BAND_DEVIATION_0, F.BAND_FLUX_3 + 1),
    F.MAX_SPECTRAL_PEAK,
    F.MIN_BAND_DEVIATION,
)


PHRASE_INPUTS = [
    F.BIAS,
    F.PROBE_SNR_DEFICIT,
    F.SHARED_SNR_DEFICIT,
    F.MEAN_DISTANCE,
    F.MAX_WINDOW_DISTANCE,
    F.PHONETIC_DISTANCE,
    F.SELF_SQUARED_COSINE,
    *MATCH_WINDOW_COSTS,
    *MATCH_TOTALS,
]
# Another voice excuses a higher cost, so the cosine tells that from the owner saying other words.
SPOTTED_PHRASE_INPUTS = [
    *sorted({*PHRASE_INPUTS} - {F.SELF_SQUARED_COSINE, F.MATCH_SKIPPED_SPEECH}),
    *MATCH_CONTEXT,
    F.PHRASE_COSINE,
]


class _Size(NamedTuple):
    """Each gate input costs 4 bytes of flash."""

    similarity_gate_count: int
    offset_gate_count: int
    max_gate_input_count: int


_FULL_SIZE, _LITE_SIZE = _Size(1, 3, 14), _Size(1, 4, 7)


def select_triggered(trigger: Trigger, features: NDArray[np.float32]) -> NDArray[np.bool_]:
    margins = features[:, [F.BIAS, *MATCH_FEATURES]] @ trigger.constraints.T
    is_close = features[:, F.MATCH_MEAN_COST] <= trigger.max_mean_cost
    return np.asarray(is_close & (margins.min(axis=1) >= 0))


def get_inputs(method: Method, is_lite: bool) -> dict[Output, Inputs]:
    size = _LITE_SIZE if is_lite else _FULL_SIZE
    return _get_phrase_inputs(size) if method.is_phrase else _get_speech_inputs(size)


def _get_speech_inputs(size: _Size) -> dict[Output, Inputs]:
    similarities: dict[int, int] = {F.SPEECH_COSINE: 1, F.MAP_COSINE: 1, F.MAP_MEAN_DISTANCE: -1}
    quality = (
        *_BASIC_QUALITY,
        F.MAP_COHORT_SCORE,
        *range(F.SPEECH_COHORT_SCORE, F.PROBE_OFFSETS_LOG_NORM + 1),
        F.EMBEDDING_LOG_NORM,
    )
    return {
        Output.SPEAKER: Inputs(similarities, quality, (*quality, *DEVICE_STATISTICS), *size),
        Output.SPEAKER_AGREEMENT: Inputs(similarities, quality),
    }


def _get_phrase_inputs(size: _Size) -> dict[Output, Inputs]:
    distances: dict[int, int] = {F.MEAN_DISTANCE: -1, F.MIN_DISTANCE: -1}
    speaker = distances | {F.PHRASE_COSINE: 1}
    words: dict[int, int] = {F.MAX_WINDOW_DISTANCE: -1, F.PHONETIC_DISTANCE: -1}
    device = (F.SELF_COSINE, F.SELF_SQUARED_COSINE, F.PHRASE_COHORT_SCORE)
    quality = (*_BASIC_QUALITY, *device)
    # A bad enrollment must not earn a lenient score, so its spread is clamped or behind a gate.
    linear = (*quality, F.CLAMPED_ENROLLMENT_SPREAD, F.MATCH_LENGTH_DEFICIT)
    mismatch = range(F.BAND_LEVEL_DISTANCE, F.BAND_FLUX_CHANGE + 1)
    gate_inputs = (
        *linear,
        *DEVICE_STATISTICS,
        *mismatch,
        *MATCH_CONTEXT,
        F.ENROLLED_FRAME_COSINE,
    )
    return {
        Output.SPEAKER: Inputs(
            speaker | {F.FRAME_COSINE: 1}, linear, gate_inputs, *size, overrated=[F.FRAME_COSINE]
        ),
        # The spotter has no template during an enrollment, so these read none of its features.
        Output.SPEAKER_AGREEMENT: Inputs(speaker, quality),
        Output.PHRASE_AGREEMENT: Inputs(words, (*quality, *distances)),
        Output.PHRASE_ANY_SPEAKER: Inputs({F.PHONETIC_DISTANCE: -1}, _DURATION_AND_NOISE),
    }

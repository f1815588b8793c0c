"""The schema of the fusion: its features, its outputs, and the ranges of the quality features."""

from enum import IntEnum


class Feature(IntEnum):
    """Each feature's index in the fusion weights, which never changes.

    Text-dependent and text-independent methods use the same columns for their own features. A
    column that a method does not set is zero.
    """

    # Quality. A duration deficit is in octaves; a level deficit runs from 0 to 1.
    BIAS = 0  # Always 1.
    PROBE_DURATION_DEFICIT = 1
    ENROLLMENT_DURATION_DEFICIT = 2
    PROBE_SNR_DEFICIT = 3
    ENROLLMENT_SNR_DEFICIT = 4
    SHARED_SNR_DEFICIT = 5  # The lower of the two above.
    HIGH_BAND_DEFICIT = 6  # Of the widest-band utterance on either side.
    PROBE_LOW_SNR_DEFICIT = 7  # Under POOR_SNR_DB.
    PROBE_WORD_DURATION_DEFICIT = 8  # Under WORD_FRAMES.

    # Text-dependent: DTW distances between templates, over the enrolled utterances.
    MEAN_DISTANCE = 9
    MIN_DISTANCE = 10
    MAX_WINDOW_DISTANCE = 11  # The mean of each alignment's worst window.
    CLAMPED_ENROLLMENT_SPREAD = 12
    ENROLLMENT_SPREAD = 13  # The mean distance between enrolled utterances.
    PHONETIC_DISTANCE = 14
    PHRASE_COSINE = 15  # To the average enrolled embedding.
    MIN_PHRASE_COSINE = 16
    SHORT_PHRASE_COSINE = 17  # Weighted toward short phrases, whose templates are less reliable.

    # `challenge`, which also sets MEAN_DISTANCE and PHRASE_COSINE, for the prompt's words.
    MIN_WORD_MARGIN = 10  # The lowest cost of another word, less that of the prompted word.
    MAX_WORD_COST = 11
    MAX_EXTRA_SPEECH = 12  # Steps of speech before, between or after the prompted words.
    MIN_WORD_COST = 13
    MAX_WORD_SURPLUS = 14  # A word's steps of speech, less its mean at enrollment.
    ALL_WORDS_COSINE = 16
    MIN_WORD_SURPLUS = 17
    MAX_WORD_DISTANCE = 27  # The highest of the words' mean template distances.

    # Text-independent.
    MAP_COSINE = 9
    MAP_COHORT_SCORE = 10
    MAP_MEAN_DISTANCE = 11
    SPEECH_COSINE = 12
    SPEECH_COHORT_SCORE = 13  # The probe's plus the enrollment's.
    # log2 of the lengths of the MAP offsets, which noise and distortion shorten.
    ENROLLMENT_OFFSETS_LOG_NORM = 14
    PROBE_OFFSETS_LOG_NORM = 15

    # The features from here on have no column in the dense weights; only sparse terms read them.
    # With a spotter: pysv.tables.matcher.MatchFeatures, in its order.
    MATCH_MEAN_COST = 18
    MATCH_WORST_COST = 19
    MATCH_FIRST_COST = 20
    MATCH_LAST_COST = 21
    MATCH_DURATION_RATIO = 22
    MATCH_SKIPPED_SPEECH = 23
    MATCH_LENGTH_DEFICIT = 24
    ENROLLED_MEAN_COST = 25
    ENROLLED_WORST_COST = 26
    FRAME_COSINE = 27  # Of frame-level speaker features, along the spotter's alignment.
    ENROLLED_FRAME_COSINE = 28  # The same between enrolled utterances.

    EMBEDDING_LOG_NORM = 29  # log2 of the probe's embedding's length before normalization.
    PHRASE_COHORT_SCORE = 30  # The probe's plus the enrollment's.
    ENROLLMENT_COUNT_RECIPROCAL = 31  # 1 over the number of enrolled utterances.

    # The probe's spectra for `speech`, and the mean over the enrolled utterances' for `phrase`,
    # in four groups of bands from low to high.
    # The mean level, less that of all bands.
    BAND_LEVEL_0 = 32
    BAND_LEVEL_1 = 33
    BAND_LEVEL_2 = 34
    BAND_LEVEL_3 = 35
    # The mean distance from a band's mean level, which noise and compression reduce.
    BAND_DEVIATION_0 = 36
    BAND_DEVIATION_1 = 37
    BAND_DEVIATION_2 = 38
    BAND_DEVIATION_3 = 39
    # The mean change from frame to frame.
    BAND_FLUX_0 = 40
    BAND_FLUX_1 = 41
    BAND_FLUX_2 = 42
    BAND_FLUX_3 = 43
    MAX_SPECTRAL_PEAK = 44  # The most that a band's mean level exceeds its two neighbors'.
    MIN_BAND_DEVIATION = 45  # Near 0 for a tone or a dead band.

    # Text-dependent: between rows of the probe's template that are a quarter and a half of its
    # length apart. What a device adds to every row raises both.
    SELF_COSINE = 46
    SELF_SQUARED_COSINE = 47

    # `phrase`: the probe's statistics against the enrollment's, over the groups of bands. They
    # show another microphone, position or noise, which lowers impostors' scores too.
    BAND_LEVEL_DISTANCE = 48
    BAND_DEVIATION_CHANGE = 49
    BAND_FLUX_CHANGE = 50


class Output(IntEnum):
    """Each log odds' row in the fusion weights. Text-independent methods have the first two."""

    SPEAKER = 0
    SPEAKER_AGREEMENT = 1  # Of an utterance that is being enrolled, with the earlier ones.
    PHRASE = 2
    PHRASE_AGREEMENT = 3
    PHRASE_ANY_SPEAKER = 4


FEATURE_COUNT = max(Feature) + 1
DENSE_FEATURE_COUNT = 18
SPECTRUM_STATISTICS = [*map(Feature, range(Feature.BAND_LEVEL_0, Feature.MIN_BAND_DEVIATION + 1))]
STATISTIC_COUNT = len(SPECTRUM_STATISTICS)
TEXT_DEPENDENT_OUTPUTS = len(Output)
TEXT_INDEPENDENT_OUTPUTS = Output.SPEAKER_AGREEMENT + 1

# The score at the default false accept rate. Any value would do; this one is about the log odds.
DEFAULT_THRESHOLD = 2

# Sparse terms add to registers: the outputs, then the gates, then one that holds the constant 1.
REGISTER_COUNT = 16
FIRST_GATE = len(Output)
NO_GATE = REGISTER_COUNT - 1

# Each quality feature is clamped to the range that the weights were fitted on.
MIN_FRAMES = 16
WORD_FRAMES = 96  # A probe much shorter than this is one word.
PROBE_FRAMES = 256
ENROLLED_FRAMES = 1024
CLEAN_SNR_DB = 40
POOR_SNR_DB = 24
FULL_HIGH_BAND_DB = 96
SPAN_DB = 32


def get_fusion_tag(method_id: int) -> str:
    return f"FU{method_id:02d}"


def get_sparse_terms_tag(method_id: int) -> str:
    return f"FG{method_id:02d}"


def make_c_tables() -> dict[str, object]:
    constants = {
        f"PYSV_FUSION_{key}": value for key, value in globals().items() if type(value) is int
    }
    return {**constants, "PYSV_FEATURE": Feature, "PYSV_OUTPUT": Output}

"""Rates, sizes and limits that Python and C share.

Every integer here also becomes a macro, PYSV_<NAME>, in csrc/generated/params.h.
"""

FORMAT = 1  # Of profiles and weights files.
FRONT_END = 1  # Changes when the same audio would give features that old profiles do not fit.

SAMPLE_RATE = 16000
CORE_RATES = (8000, 16000, 32000, 44100, 48000)  # The core converts these itself.
FRAME = 512  # Samples.
HOP = 256
FRAME_SECONDS = HOP / SAMPLE_RATE
PRE_EMPHASIS = 0.95
BANDS = 40
MEL_LOW_HZ = 20
MEL_HIGH_HZ = 7600
MAX_CEPSTRA = 25  # c0 to c24.

BLOCK_FRAMES = 256  # Held in RAM at once: a phrase of 4 s, or one block of free speech.
MIN_FRAMES = 12  # Of speech in any utterance: a short word.
MIN_SPEECH_FRAMES = 94  # In a whole enrollment of free speech: 1.5 s.
RECOMMENDED_UTTERANCES = 3
RECOMMENDED_FRAMES = 625  # 10 s.
MAX_PHRASE_TAKES = 10
MAX_TAKES = 200
MAX_HOURS = 4  # Of audio in one utterance, silence included.

# The high-band level is under the first for 8 kHz audio, and over the second only for wider audio.
NARROWBAND_LEVEL_DB = 72
WIDEBAND_LEVEL_DB = 90
BANDWIDTH_FRAMES = 64  # Less speech may have no high-band energy at any bandwidth.

# The false accept rates, in parts per million, at which a calibration holds thresholds.
FAR_GRID_PPM = (100_000, 50_000, 20_000, 10_000, 5000, 2000, 1000, 500, 200, 100)
DEFAULT_FAR_PPM = 10_000
# Adaptation needs the margin that divides the default false accept rate by this.
ADAPTATION_FAR_DIVISOR = 20
MAX_ADAPTED_UTTERANCES = 4  # PYSV_MAX_ADAPTED_TAKES in pysv.h.
SCORE_ONE = 65536  # Scores and thresholds are Q16.

"""The published methods' features, their scales in an int8 row, and the shapes of weights."""

WIDTH = 16  # Of a row. MFCC leaves three zeros.
LPC_ORDER = 16
# Noise added to the autocorrelation, 42 dB down. It keeps the predictor's norm at most 128.
LPC_FLOOR_BITS = 14

COEFFICIENTS = {"mfcc": 13, "lpcc": 16, "lpc": LPC_ORDER}  # The cepstra start at c1.
# Steps of a row in one unit (a dB for MFCC). Every coefficient of a kind has the same scale, so
# distances keep their shape, and fewer than 0.1% of any coefficient's values in speech clip.
SCALE = {"mfcc": 13 / 16, "lpcc": 40.0, "lpc": 24.0}

COHORT_FRAMES = 64  # In each utterance of the cohort that Th1 and Th2 use by default: 1 s.
SPACING_SIZE = 32  # Centroids of the codebook whose spacing scales a profile's default thresholds.
# Noise can lie near a few centroids, but leaves the rest far from any frame. Under the calibrated
# rule, `vq` rejects a probe whose distance that way round is over this many times its own.
COVERAGE_RATIO = 1.5
SIZE_STEPS = 9  # Those thresholds have a factor for codebooks of 1, 2, 4, ... 256 centroids.
# With a smaller max_frames, the thresholds in the weights accept too many impostors: the few frames
# that remain are widely spaced, which inflates the scale.
MIN_CALIBRATED_FRAMES = {"vq": 12, "vq-dtw": 128}


def make_c_tables() -> dict[str, int]:
    return {
        "PYSV_PAPER_WIDTH": WIDTH,
        "PYSV_LPC_ORDER": LPC_ORDER,
        "PYSV_LPC_FLOOR_BITS": LPC_FLOOR_BITS,
        "PYSV_COHORT_FRAMES": COHORT_FRAMES,
        "PYSV_SPACING_SIZE": SPACING_SIZE,
        "PYSV_COVERAGE_RATIO_Q4": round(16 * COVERAGE_RATIO),
        "PYSV_SIZE_STEPS": SIZE_STEPS,
        "PYSV_VQ_MIN_CALIBRATED_FRAMES": MIN_CALIBRATED_FRAMES["vq"],
        "PYSV_VQ_DTW_MIN_CALIBRATED_FRAMES": MIN_CALIBRATED_FRAMES["vq-dtw"],
        "PYSV_PAPER_MFCC_COUNT": COEFFICIENTS["mfcc"],
        **{f"PYSV_{kind.upper()}_SCALE_Q4": round(16 * scale) for kind, scale in SCALE.items()},
    }

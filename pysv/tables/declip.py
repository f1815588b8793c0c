"""The thresholds of clipping detection, in sample units and samples."""

MIN_CLIP_LEVEL = 2048  # Below this, equal samples come from quantization.
MAX_RUN_LENGTH = 31  # A longer clipped run cannot be interpolated.


def make_c_tables() -> dict[str, int]:
    return {
        "PYSV_DECLIP_MIN_CLIP_LEVEL": MIN_CLIP_LEVEL,
        "PYSV_DECLIP_MAX_RUN_LENGTH": MAX_RUN_LENGTH,
    }

"""The constants of the silence detector after Lynch, Josenhans and Crochiere."""

# The smoothing coefficient of each tracker, per sample. The design's decays are for 8 kHz.
SPEECH_RATE = 1 - 0.9992**0.5
NOISE_RATE = 1 - 0.9922**0.5
FLOOR_RATE = 1 - 0.999975**0.5

SPEECH_RATIO = 2
SILENCE_RATIO = 1.414
MIN_LEVEL = 8  # Tmin, in sample units after pre-emphasis.


def make_c_tables() -> dict[str, int]:
    return {
        "PYSV_LYNCH_SPEECH_RATE_Q21": round(SPEECH_RATE * 2**21),
        "PYSV_LYNCH_NOISE_RATE_Q18": round(NOISE_RATE * 2**18),
        "PYSV_LYNCH_FLOOR_RATE_Q26": round(FLOOR_RATE * 2**26),
        "PYSV_LYNCH_SPEECH_RATIO_Q10": round(SPEECH_RATIO * 2**10),
        "PYSV_LYNCH_SILENCE_RATIO_Q10": round(SILENCE_RATIO * 2**10),
        "PYSV_LYNCH_MIN_LEVEL": MIN_LEVEL,
    }

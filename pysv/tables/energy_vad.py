"""The constants of the energy VAD. Levels are in half dB, and times in frames."""

LAG = 4  # Samples. x[n] - x[n-4] peaks at 2 and 6 kHz, and attenuates mains hum by 28 dB.
UNIT_LEVEL = 24  # The level of one sample unit. Level 0 is below 16-bit quantization noise.
MIN_NOISE_LEVEL = 12  # The lower limit of the noise estimate, for white quantization noise.
WINDOW_COUNT = 4  # The noise floor is the lowest level in this many windows,
WINDOW_FRAMES = 24  # each this long: 1.2 to 1.5 s in all.
OVER_FLOOR = 8  # A frame is loud if it is this far over the floor,
UNDER_PEAK = 76  # and at most this far under the peak.
STRONG_OVER_FLOOR = 12  # The same two for a strong frame, which can start or prolong an utterance.
STRONG_UNDER_PEAK = 48
ONSET_FRAMES = 4  # A peak or an utterance must last this long, which excludes clicks.
PEAK_DECAY = 4  # The peak decays by half a dB in this many frames.
HANGOVER_FRAMES = 2  # Kept on each side of the loud frames.
WARM_UP_FRAMES = 16  # Always active at the start, while the floor is unknown.
PAUSE_FRAMES = 28  # With no strong frame for this long, an utterance ends.


def make_c_tables() -> dict[str, int]:
    return {
        f"PYSV_ENERGY_VAD_{key}": value for key, value in globals().items() if type(value) is int
    }

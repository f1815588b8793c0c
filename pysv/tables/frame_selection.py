"""The constants of frame selection. Levels are in half dB, and times in frames."""

MIN_DYNAMIC_RANGE = 20  # The take never drops a frame for its level this near to the peak.
CONTEXT_FRAMES = 16  # It keeps loud frames this near in time to strong, voice-like ones.
BLOCK_DECAY = 12  # Its peak may fall this much from one block of free speech to the next.

# A take is judged by the log odds of speech in its frames near or over the peak, and in at least a
# quarter as many as it kept.
BIN_WIDTH = 8  # Frames are tallied by level, in ranges this wide.
BIN_COUNT = 28
MAX_BIN_FRAMES = 65535  # In one range: 17 minutes at one level.
MIN_LOGIT_Q3 = -20  # No frame counts for less, so that a long "s" cannot outweigh a vowel.
PRIOR_FRAMES = 8  # A short word has few frames to go by, so this many more are counted,
PRIOR_LOGIT_Q3 = 32  # with these log odds.
STATIONARY_RANGE = (
    24  # Speech rises and falls: for each half dB that its peak is less far over the floor,
)
STATIONARY_PENALTY_Q3 = 3  # a take loses these log odds.

LOW_BAND = (6, 28)  # The mel bands from 0.35 to 3.4 kHz.
HIGH_BAND = (34, 40)  # And from 4.8 kHz up.


def make_c_tables() -> dict[str, int]:
    constants = {
        f"PYSV_SELECTION_{key}": value for key, value in globals().items() if type(value) is int
    }
    for name, (first, end) in {"LOW_BAND": LOW_BAND, "HIGH_BAND": HIGH_BAND}.items():
        constants |= {f"PYSV_{name}_FIRST": first, f"PYSV_{name}_COUNT": end - first}
    return constants

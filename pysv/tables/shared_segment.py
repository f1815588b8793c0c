"""The limits beyond which two enrolled utterances hold the same recording."""

DYNAMIC_RANGE = 60  # Half decibels under a frame's loudest band.
MATCH_RATIO_Q2 = 3  # A match is under this fraction of the squared distance to the next row.
# Net matching rows on a diagonal. Repetitions by training speakers stay under these.
MIN_SPECTRUM_RUN = 13  # Frames of 16 ms.
MIN_TEMPLATE_RUN = 9  # Template rows of 32 ms.

# A profile of free speech keeps no rows, so only a replay of a whole utterance is found: it has
# nearly the length of an earlier one, and a MAP cosine that other words do not reach this soon.
MIN_MAP_COSINE_Q16 = round(0.9 * 2**16)
MAX_REPLAY_FRAMES = 625
LENGTH_TOLERANCE_DIVISOR = 8


def make_c_tables() -> dict[str, int]:
    constants = {key: value for key, value in globals().items() if type(value) is int}
    return {f"PYSV_SHARED_SEGMENT_{key}": value for key, value in constants.items()}

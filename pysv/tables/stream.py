"""The constants of phrase spotting on a stream: the history, the detector and the segments.

A step is spotter.STRIDE frames (32 ms). Levels are in half decibels.
"""

# The history.
HISTORY_STEPS = 144  # 4.6 s of sound, with the steps that the spotter has not described yet.
MAX_NONSPEECH_STEPS = 8  # Of a longer run, the rest is not stored.
NONSPEECH_LOGIT_Q3 = -8  # The spotter's log odds under which a step may be dropped.
MAX_PAUSE_FRAMES = 94  # 1.5 s. A longer pause ends any partial match.

# The detector.
CONFIRM_FRAMES = 6  # A match is aligned once no better one has ended for this long.
# A match whose last rows cost this much more than its mean may lack its last word. It waits for a
# better one, for two frames per 1/256 of the excess.
WEAK_END_EXCESS_Q8 = 12
MAX_DEFERRAL_FRAMES = 80
MERGE_FRAMES = 6  # With several profiles, a detection waits this long for the others,
MAX_MERGE_FRAMES = 20  # and up to this long while any of them has a candidate.
WINDOW_MARGIN_STEPS = 16  # An alignment covers twice the template's rows and this many more.
MAX_RETAINED_STEPS = 112  # Of the history that must precede a recording's closest match.

# The segment around a match.
LEADING_FRAMES = 2  # Before a matched step.
TRAILING_FRAMES = 2  # After one. At most CONFIRM_FRAMES, since later steps may not exist yet.

# The segment of an utterance that is being enrolled.
FOREGROUND_RANGE = 24  # Under the peak: speech this loud is the nearest talker's.
BACKGROUND_RANGE = 68  # Under the peak: the quietest speech that counts as another talker's.
BACKGROUND_DISTANCE_FRAMES = 20  # From any foreground speech.
# Of such speech, to conclude that there is another talker. One quiet word of a phrase has fewer.
MIN_BACKGROUND_STEPS = 16
RUN_RANGE = 38  # Under the peak: the level from which speech then adds to the foreground's run.
FRAMES_PER_LEVEL = 1  # One step that is a half dB over that level pays for this many frames.
FOREGROUND_MARGIN_FRAMES = 6
TRUNCATION_RANGE = 12  # Discarded speech within this of the peak makes the utterance too long.


def make_c_tables() -> dict[str, object]:
    return {f"PYSV_STREAM_{key}": value for key, value in globals().items() if type(value) is int}

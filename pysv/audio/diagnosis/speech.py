"""Where the front end finds speech in a recording."""

from typing import NamedTuple

import numpy as np

from pysv.params import FRAME_SECONDS
from pysv.reference.capture import Capture, collect_speech_frames
from pysv.reference.frontend.signal_check import check_signal
from pysv.session import Audio
from pysv.status import Refusal, Status


class SpeechActivity(NamedTuple):
    status: Status  # The result of enrolling the audio as free speech.
    seconds: float
    segments: list[tuple[float, float]]  # Starts and ends, in seconds.


def detect_speech(audio: Audio) -> SpeechActivity:
    capture, times = Capture(), []
    try:
        for _ in capture.iterate_blocks(audio, lambda frames, mel_db: mel_db[:, :0]):
            times += capture.block_times
    except Refusal as refusal:
        if refusal.subject:  # It came from the decoder.
            raise
        return SpeechActivity(refusal.status, 0.0, [])
    runs = np.split(np.array(times) + 0.5, np.flatnonzero(np.diff(times) > 1) + 1)
    segments = [(run[0] * FRAME_SECONDS, (run[-1] + 1) * FRAME_SECONDS) for run in runs]
    status = check_signal(*collect_speech_frames(audio))
    return SpeechActivity(status, len(times) * FRAME_SECONDS, segments)

import numpy as np
import pytest

import pysv
from pysv.params import SAMPLE_RATE
from pysv.status import Refusal, Status
from tests import clips


@pytest.mark.parametrize("method", ["speech", "speech-lite"])
def test_a_file_of_two_speakers_is_refused_and_one_of_one_speaker_is_not(method):
    first = clips.read_samples("owner-speech-1")[: 6 * SAMPLE_RATE]
    same, other = (
        (np.append(first, clips.read_samples(name)), SAMPLE_RATE)
        for name in ("owner-speech-2", "stranger-speech")
    )
    assert len(pysv.enroll(same, method).takes) == 1
    with pytest.raises(Refusal, match="take 1") as caught:
        pysv.enroll(other, method)
    assert caught.value.status is Status.SEVERAL_SPEAKERS

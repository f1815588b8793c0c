import numpy as np
import pytest

from pysv.methods import FEATURES
from pysv.native._core import lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.params import BANDS, FRAME
from pysv.reference import bounds
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.methods.paper_features import compute_paper_features
from pysv.tables.paper_features import WIDTH
from tests import clips


def compute_native_row(kind, frame, mel_q7):
    row = np.full(WIDTH, 99, np.int8)
    inputs = to_pointer(frame, np.int16, FRAME), to_pointer(mel_q7, np.int16, BANDS)
    lib.pysv_compute_paper_features(
        FEATURES.index(kind), *inputs, to_pointer(row, np.int8, WIDTH), allocate_scratch(1024)
    )
    return row


@pytest.mark.parametrize("kind", FEATURES)
@pytest.mark.parametrize("peak", [0, 3, 328, 32767, 300_000])
def test_rows_are_the_reference_rounded_from_silence_to_clipping(kind, peak):
    speech = clips.read_samples("stranger").astype(float)
    raw = split_frames(np.clip(np.round(speech * peak / np.abs(speech).max()), -32768, 32767))
    mel_q7 = np.round(compute_mel(raw) * 128).astype(np.int16)
    actual = [
        compute_native_row(kind, *pair) for pair in zip(raw.astype(np.int16), mel_q7, strict=True)
    ]
    assert (
        np.abs(actual - compute_paper_features(kind, raw, mel_q7 / 128))
        <= bounds.compute_paper_feature_bound(raw)
    ).all()

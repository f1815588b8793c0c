import librosa
import numpy as np
import pytest
import soundfile
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from pysv.native._core import lib
from pysv.native.arrays import to_pointer
from pysv.params import BANDS, MAX_CEPSTRA, SAMPLE_RATE
from pysv.reference import bounds
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.frontend.mfcc import compute_mfcc
from tests.frontend import signals

MAX_LEVEL_Q7 = 147 * 128
spectra = st.lists(
    st.integers(0, MAX_LEVEL_Q7) | st.sampled_from([0, MAX_LEVEL_Q7]),
    min_size=BANDS,
    max_size=BANDS,
)


@given(spectra, st.integers(0, MAX_CEPSTRA))
@example([0] * BANDS, MAX_CEPSTRA)
@example([MAX_LEVEL_Q7] * BANDS, MAX_CEPSTRA)
@example([MAX_LEVEL_Q7] * 20 + [0] * 20, MAX_CEPSTRA)
def test_mfcc_is_within_rounding_and_writes_only_count_values(bands, count):
    mel_q7, out = np.array(bands, np.int16), np.full(MAX_CEPSTRA + 1, 12345, np.int32)
    lib.pysv_compute_mfcc(
        to_pointer(mel_q7, np.int16, BANDS), count, to_pointer(out, np.int32, None)
    )
    error = bounds.compute_mfcc_bound(mel_q7).item()
    assert out[:count] == pytest.approx(compute_mfcc(mel_q7 * 1.0, MAX_CEPSTRA)[:count], abs=error)
    assert np.all(out[count:] == 12345)


def test_reference_agrees_with_librosa():
    mel_db = np.random.default_rng(0).uniform(0, 140, (10, BANDS))
    assert compute_mfcc(mel_db, 20) == pytest.approx(librosa.feature.mfcc(S=mel_db.T, n_mfcc=20).T)


def scale_to_peak(samples, dbfs):
    return np.round(samples / np.abs(samples).max() * 32767 * 10 ** (dbfs / 20)).astype(np.int16)


def add_hum(samples):
    return samples + np.abs(samples).max() * np.sin(np.arange(len(samples)) * np.pi / 160) / 2


CONDITIONS = {
    "-6 dBFS": lambda x: scale_to_peak(x, -6),
    "-40 dBFS": lambda x: scale_to_peak(x, -40),
    "hum": lambda x: scale_to_peak(add_hum(x), -6),
    "8 kHz": lambda x: signals.resample(scale_to_peak(resample_poly(x, 1, 2), -6), 8000),
}


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("set_name", ["phrase", "speech"])
def test_real_speech_is_within_two_percent_of_float(corpus, set_name, condition):
    actual, expected = [], []
    lines = (corpus / set_name / "wav.scp").read_text().splitlines()
    for line in lines[:: len(lines) // 12]:
        recording, _ = soundfile.read(corpus / set_name / line.split()[1], 3 * SAMPLE_RATE)
        samples = CONDITIONS[condition](recording)
        rows = split_frames(samples * 1.0)
        speech = rows.var(axis=1) > rows.var(axis=1).max() * 10**-3.8
        actual.append(signals.compute_mfcc_q7(samples, MAX_CEPSTRA)[speech] / 128)
        expected.append(compute_mfcc(compute_mel(rows[speech]), MAX_CEPSTRA))
    actual, expected = np.concatenate(actual), np.concatenate(expected)
    worst = np.max(np.sqrt(np.mean((actual - expected) ** 2, axis=0)) / expected.std(axis=0))
    print(f"{set_name}, {condition}: the worst RMS error is {worst:.2%} of the deviation")
    assert worst < 0.02

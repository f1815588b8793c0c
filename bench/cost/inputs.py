"""The inputs that pysv and its peers are both counted on."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from pysv.audio import read_samples
from pysv.benchmark.clips import open_demo_clip
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.frontend.mfcc import compute_mfcc
from pysv.reference.types import Floats

CEPSTRUM_COUNT = 20
DTW_FRAMES = 100
COMPONENT_COUNT = 32
CODEWORD_COUNT = 64
LAYER_SHAPE = 64, 192  # Outputs and inputs.


@cache
def read_speech() -> NDArray[np.int16]:
    return read_samples(open_demo_clip("owner-speech-1"))


def get_speech_frames() -> NDArray[np.int16]:
    """32 frames: half a second."""
    return split_frames(read_speech())[50:82].copy()


def quantize_rows(cepstra: Floats) -> NDArray[np.int8]:
    return np.clip(np.round(cepstra), -128, 127).astype(np.int8)


@cache
def compute_rows() -> NDArray[np.int8]:
    """The cepstra from c1 up, in whole decibels."""
    mel_db = compute_mel(split_frames(read_speech() * 1.0))
    return quantize_rows(compute_mfcc(mel_db, CEPSTRUM_COUNT + 1)[:, 1:])


def get_sequences() -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    return compute_rows()[:DTW_FRAMES], compute_rows()[DTW_FRAMES : 2 * DTW_FRAMES]


def get_codebook(size: int = CODEWORD_COUNT) -> NDArray[np.int8]:
    return compute_rows()[:: len(compute_rows()) // size][:size].copy()


def make_mixture() -> tuple[Floats, Floats, Floats]:
    """Weights, means and variances."""
    variances = np.tile(compute_rows().var(axis=0) / 2, (COMPONENT_COUNT, 1))
    weights = np.full(COMPONENT_COUNT, 1 / COMPONENT_COUNT)
    return weights, get_codebook(COMPONENT_COUNT) * 1.0, variances


def get_probe_rows() -> NDArray[np.int8]:
    return compute_rows()[7::40].copy()


def make_layer_weights() -> NDArray[np.int8]:
    return np.random.default_rng(0).integers(-127, 128, LAYER_SHAPE, dtype=np.int8)

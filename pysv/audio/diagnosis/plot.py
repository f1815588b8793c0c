"""A recording's waveform and spectrogram, with the speech marked."""

import io
import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from pysv.audio.diagnosis.measurements import (
    compute_spectra,
    get_frame_size,
    iterate_frames,
    to_decibels,
)
from pysv.params import FRAME, SAMPLE_RATE
from pysv.session import Audio

FORMATS = ("png", "svg", "pdf")
_MAX_COLUMNS = 1500  # A column holds the extremes of its frames.
_BIN_COUNT = FRAME // 2 + 1  # Up to 8 kHz.


def render_plot(
    audio: Audio, seconds: float, speech_segments: Sequence[tuple[float, float]], image_format: str
) -> bytes:
    """`speech_segments` holds the start and end of each segment, in seconds."""
    frame_count = round(seconds * audio.rate / get_frame_size(audio.rate))
    frames_per_column = math.ceil(frame_count / _MAX_COLUMNS)
    column_count = math.ceil(frame_count / frames_per_column)
    subframe_count = 16 if frame_count < _MAX_COLUMNS / 4 else 1  # 2 ms each.
    minima, maxima = (
        np.ones((column_count, subframe_count)),
        -np.ones((column_count, subframe_count)),
    )
    power = np.zeros((column_count, _BIN_COUNT))
    frame_index = 0
    for frames in iterate_frames(audio):
        column = (frame_index + np.arange(len(frames))) // frames_per_column
        spectra = compute_spectra(frames)[:, :_BIN_COUNT]
        subframes = frames.reshape(len(frames), subframe_count, -1)
        np.minimum.at(minima, column, subframes.min(axis=2) / 32768)
        np.maximum.at(maxima, column, subframes.max(axis=2) / 32768)
        np.maximum.at(power[:, : spectra.shape[1]], column, spectra)
        frame_index += len(frames)

    figure = Figure((10, 5.5), layout="constrained")
    waveform_axes, spectrum_axes = figure.subplots(2, sharex=True, height_ratios=(1, 2))
    spans = [(start, end - start) for start, end in speech_segments]
    full_height = waveform_axes.get_xaxis_transform()
    waveform_axes.broken_barh(spans, (0, 1), transform=full_height, color="#bfe6bf", label="Speech")
    waveform_axes.fill_between(
        np.linspace(0, seconds, minima.size), minima.ravel(), maxima.ravel(), color="C0"
    )
    waveform_axes.set(ylabel="Of full scale")
    waveform_axes.legend(loc="upper right")
    image = to_decibels(power).T
    extent = 0, seconds, 0, SAMPLE_RATE / 2000
    spectrogram = spectrum_axes.imshow(
        image, origin="lower", aspect="auto", extent=extent, vmin=image.max() - 80, cmap="magma"
    )
    spectrum_axes.set(xlabel="Seconds", ylabel="kHz")
    figure.colorbar(spectrogram, ax=spectrum_axes, label="dBFS", pad=0.01)
    data = io.BytesIO()
    figure.savefig(data, format=image_format)
    return data.getvalue()

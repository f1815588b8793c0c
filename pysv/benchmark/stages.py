"""The stages that the self-test runs alone. csrc/selftest/stages.h has their C entry points."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pysv.methods import FEATURES
from pysv.native._core import lib
from pysv.params import BANDS, BLOCK_FRAMES, FRAME, HOP, MAX_CEPSTRA, MIN_FRAMES, SAMPLE_RATE
from pysv.reference import bounds
from pysv.reference.frontend.declip import declip_frames
from pysv.reference.frontend.energy_vad import compute_levels
from pysv.reference.frontend.frames import apply_window, split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.frontend.mfcc import compute_mfcc
from pysv.reference.frontend.neural_vad import NeuralVad
from pysv.reference.frontend.resample import Resampler
from pysv.reference.methods.paper_features import compute_paper_features
from pysv.reference.models import encoder
from pysv.reference.models.codebook import find_nearest
from pysv.reference.models.dtw import run_dtw
from pysv.reference.models.matcher import advance_column
from pysv.reference.models.spotter import Spotter
from pysv.reference.types import Floats
from pysv.session import Setup
from pysv.tables import encoder as encoder_table
from pysv.tables import matcher, paper_features, spotter
from pysv.tables.fft import reverse_bits

type Array = NDArray[Any]
# Calls a C function by name, on the desktop or on the chip. An array is passed by address.
type Call = Callable[..., Any]
type Errors = tuple[ArrayLike, ArrayLike]  # Absolute errors, and their bounds.

_SCRATCH = bytes(lib.PYSV_STAGE_SCRATCH)
_ROW_WIDTH = 24
_CODEBOOK_STRIDE = 4


@dataclass
class Signal:
    """One input, and the desktop's output of each stage so far. A stage reads those outputs on
    the chip too, so one faulty stage does not make the later ones differ."""

    name: str
    setup: Setup
    rate: int
    input_samples: Array
    is_speech: bool = True
    outputs: dict[str, Array] = field(default_factory=dict)

    @property
    def samples(self) -> Array:
        """At 16 kHz."""
        return self.outputs["resampler"].ravel()

    @property
    def frame_count(self) -> int:
        return (len(self.samples) - FRAME) // HOP + 1

    @property
    def frames(self) -> Floats:
        return split_frames(self.samples * 1.0)

    @property
    def mel_q7(self) -> Array:
        return self.outputs["declipped_mel"]

    def select_speech(self, rows: Array) -> Array:
        """The frames that the neural VAD rates highest: one block at most, in their order."""
        logits = self.outputs["neural_vad"].ravel().astype(int)
        count = np.clip(np.sum(logits > 0), 2 * MIN_FRAMES, BLOCK_FRAMES)
        return rows[np.sort(np.argsort(-logits, kind="stable")[:count])]

    @property
    def cepstral_rows(self) -> Array:
        """From c1 up, in whole decibels."""
        cepstra = self.select_speech(self.outputs["mfcc"])[:, 1 : 1 + _ROW_WIDTH]
        return np.clip(cepstra >> 7, -128, 127).astype(np.int8, order="C")


def _run_resampler(call: Call, signal: Signal) -> Array:
    samples = signal.input_samples
    output = np.zeros((len(samples) * SAMPLE_RATE // signal.rate // HOP + 2, HOP), np.int16)
    count = call(
        "pysv_run_resampler_stage", samples, len(samples), signal.rate, output, output.size
    )
    return output[: max(count, 0) // HOP]


def _compare_resampler(signal: Signal, actual: Array) -> Errors:
    expected = Resampler(signal.rate).push(signal.input_samples * 1.0)[: actual.size]
    return np.abs(actual.ravel() - expected), bounds.compute_resampler_bound(expected)


def _run_frames(
    call: Call, name: str, source: Array, signal: Signal, dtype: type, width: int, *scratch: bytes
) -> Array:
    output: Array = np.zeros((signal.frame_count, width), dtype)
    call(f"pysv_run_{name}_stage", source, signal.frame_count, output, *scratch)
    return output


def _run_energy_vad(call: Call, signal: Signal) -> Array:
    return _run_frames(call, "energy_vad", signal.samples, signal, np.uint8, 3)


def _compare_energy_vad(signal: Signal, actual: Array) -> Errors:
    return np.abs(actual[:, 0] * 1.0 - compute_levels(signal.frames)), bounds.ENERGY_LEVEL_BOUND


def _split_scaled(output: Array) -> tuple[Floats, Array]:
    """A frame's values, and the int32 that follows them."""
    return output[:, :FRAME] * 1.0, output.view(np.int32)[:, -1:]


def _run_window(call: Call, signal: Signal) -> Array:
    return _run_frames(call, "window", signal.samples, signal, np.int16, FRAME + 2)


def _compare_window(signal: Signal, actual: Array) -> Errors:
    values, shifts = _split_scaled(actual)
    errors = np.abs(values / 2.0**shifts - apply_window(signal.frames))
    return errors, bounds.compute_window_bound(signal.frames, shifts)


def _run_fft(call: Call, signal: Signal) -> Array:
    output = _run_frames(call, "fft", signal.outputs["window"], signal, np.int16, FRAME + 2)
    output[:, :2] = 0  # Bin 0 is undefined.
    return output


def _compare_fft(signal: Signal, actual: Array) -> Errors:
    values, gains = _split_scaled(actual)
    spectra = np.fft.rfft(signal.outputs["window"][:, :FRAME])[:, 1:-1]
    errors = (
        values.view(complex)[:, reverse_bits(8)][:, 1:] - gains.view(np.uint32) / 2**20 * spectra
    )
    return np.linalg.norm(errors, axis=1), bounds.FFT_BOUND


def _run_mel(call: Call, signal: Signal, declips: bool = False) -> Array:
    output = np.zeros((signal.frame_count, BANDS), np.int16)
    call("pysv_run_mel_stage", signal.samples, len(output), declips, output, _SCRATCH)
    return output


def _compare_mel(signal: Signal, actual: Array) -> Errors:
    expected = 10 ** (compute_mel(signal.frames) / 20)
    windowed, shifts = _split_scaled(signal.outputs["window"])
    limits = bounds.compute_mel_bound(signal.frames, windowed, shifts, expected)
    return np.abs(10 ** (actual / 128 / 20) - expected), limits


def _run_declipped_mel(call: Call, signal: Signal) -> Array:
    return _run_mel(call, signal, declips=True)


def _compare_declipped_mel(signal: Signal, actual: Array) -> Errors:
    expected = compute_mel(declip_frames(signal.frames))
    is_resolved = expected > expected.max(axis=1, keepdims=True) - bounds.DECLIPPED_MEL_RANGE
    return np.abs(actual / 128 - expected) * is_resolved, bounds.DECLIPPED_MEL_BOUND


def _run_neural_vad(call: Call, signal: Signal) -> Array:
    return _run_frames(call, "neural_vad", signal.mel_q7, signal, np.int8, 1, _SCRATCH)


def _compare_neural_vad(signal: Signal, actual: Array) -> Errors:
    expected = NeuralVad().push(signal.mel_q7 / 128)
    return np.abs(actual.ravel() - expected), bounds.compute_neural_vad_bound()


def _run_mfcc(call: Call, signal: Signal) -> Array:
    return _run_frames(call, "mfcc", signal.mel_q7, signal, np.int32, MAX_CEPSTRA)


def _compare_mfcc(signal: Signal, actual: Array) -> Errors:
    expected = compute_mfcc(signal.mel_q7 * 1.0, MAX_CEPSTRA)
    return np.abs(actual - expected), bounds.compute_mfcc_bound(signal.mel_q7)


def _run_mel_rows(call: Call, signal: Signal) -> Array:
    return _run_frames(call, "mel_row", signal.mel_q7, signal, np.int8, BANDS)


def _compare_mel_rows(signal: Signal, actual: Array) -> Errors:
    return np.abs(actual - encoder.quantize_mel(signal.mel_q7 / 128)), bounds.MEL_ROW_BOUND


def _run_paper_features(call: Call, signal: Signal) -> Array:
    output = np.zeros((signal.frame_count, paper_features.WIDTH), np.int8)
    inputs = signal.samples, signal.mel_q7, len(output)
    kind = FEATURES.index(signal.setup.options.features)
    call("pysv_run_paper_feature_stage", *inputs, kind, output, _SCRATCH)
    return output


def _compare_paper_features(signal: Signal, actual: Array) -> Errors:
    kind = signal.setup.options.features
    expected = compute_paper_features(kind, signal.frames, signal.mel_q7 / 128)
    return np.abs(actual - expected), bounds.compute_paper_feature_bound(signal.frames)


def _run_spotter(call: Call, signal: Signal) -> Array:
    record, rows = signal.setup.weights[spotter.TAG], signal.outputs["mel_rows"]
    output = np.zeros((len(rows) // spotter.STRIDE, spotter.WIDTH), np.int8)
    call("pysv_run_spotter_stage", record, len(record), rows, len(rows), output, _SCRATCH)
    return output


def _compare_spotter(signal: Signal, actual: Array) -> Errors:
    network = spotter.SpotterNetwork.unpack(signal.setup.weights[spotter.TAG])
    mel_rows = signal.outputs["mel_rows"][: len(actual) * spotter.STRIDE] * 1.0
    expected = Spotter(network).push(mel_rows)[network.delay :]
    outputs = Spotter(network).compute_outputs(mel_rows)[network.delay :, 1:]
    gains = spotter.ROW_LENGTH / np.maximum(np.linalg.norm(outputs, axis=1, keepdims=True), 1)
    limits = bounds.compute_spotter_bound(len(network.layers), gains)
    return np.abs(actual[: len(expected)] - expected), limits


def _make_match_template(signal: Signal) -> Array:
    """Spotter rows from the middle of the signal, without their speech logits."""
    rows = signal.outputs["spotter"]
    template = rows[len(rows) // 4 :][: min(len(rows) // 2, matcher.MAX_ROWS)].copy()
    template[:, 0] = 0
    return template


def _run_matcher(call: Call, signal: Signal) -> Array:
    template, rows = _make_match_template(signal), signal.outputs["spotter"]
    output = np.zeros((len(rows), 1), np.uint32)
    call("pysv_run_matcher_stage", template, len(template), rows, len(rows), output)
    return output


def _compare_matcher(signal: Signal, actual: Array) -> Errors:
    template, column, expected = _make_match_template(signal) * 1.0, None, []
    for row in signal.outputs["spotter"] * 1.0:
        column = advance_column(template, row, column)
        expected.append(column.mean_cost)
    return np.abs(actual.ravel() / 2**12 - expected), bounds.MATCH_COST_BOUND


def _run_encoder(call: Call, signal: Signal) -> Array:
    record = signal.setup.weights[encoder_table.TAG]
    rows = signal.select_speech(signal.outputs["mel_rows"])
    output = np.zeros((1, encoder_table.DIMENSIONS), np.int8)
    call("pysv_run_encoder_stage", record, len(record), rows, len(rows), output, _SCRATCH)
    return output


def _compare_encoder(signal: Signal, actual: Array) -> Errors:
    network = encoder_table.Network.unpack(signal.setup.weights[encoder_table.TAG])
    rows = signal.select_speech(signal.outputs["mel_rows"])
    expected = encoder.compute_embedding(network, [rows * 1.0])
    error = np.linalg.norm(actual[0, : len(expected)] / encoder_table.LENGTH - expected)
    return error, bounds.EMBEDDING_BOUND


def _run_codebook(call: Call, signal: Signal) -> Array:
    rows = signal.cepstral_rows
    centroids, output = rows[::_CODEBOOK_STRIDE].copy(), np.zeros((len(rows), 2), np.uint32)
    call("pysv_run_codebook_stage", rows, len(rows), centroids, *centroids.shape, output)
    return output


def _compare_codebook(signal: Signal, actual: Array) -> Errors:
    rows = signal.cepstral_rows * 1.0
    return np.abs(actual[:, 1] - find_nearest(rows, rows[::_CODEBOOK_STRIDE])[1]), 0


def _run_dtw(call: Call, signal: Signal) -> Array:
    rows = signal.cepstral_rows
    return np.array([[call("pysv_run_dtw_stage", rows, *rows.shape, _SCRATCH) % 2**32]])


def _compare_dtw(signal: Signal, actual: Array) -> Errors:
    rows = signal.cepstral_rows
    first_half, second_half = np.split(rows, [len(rows) // 2])
    return np.abs(actual / len(rows) - run_dtw(first_half, second_half).mean), 0


@dataclass(frozen=True)
class Stage:
    name: str
    entry_point: str  # The X of pysv_run_X_stage.
    run: Callable[[Call, Signal], Array]  # One row for each frame.
    compare_with_reference: Callable[[Signal, Array], Errors]
    error_unit: str
    frame_stride: int = 1  # Frames for each row; 0 if the rows are not a sequence of frames.


def list_stages(setup: Setup) -> list[Stage]:
    """In the order of the data flow."""
    stages = [
        Stage("resampler", "resampler", _run_resampler, _compare_resampler, "LSB"),
        Stage("energy_vad", "energy_vad", _run_energy_vad, _compare_energy_vad, "0.5 dB"),
        Stage("window", "window", _run_window, _compare_window, "LSB"),
        Stage("fft", "fft", _run_fft, _compare_fft, "norm, LSB"),
        Stage("mel", "mel", _run_mel, _compare_mel, "amplitude"),
        Stage("declipped_mel", "mel", _run_declipped_mel, _compare_declipped_mel, "dB"),
        Stage("neural_vad", "neural_vad", _run_neural_vad, _compare_neural_vad, "logit, Q3"),
        Stage("mfcc", "mfcc", _run_mfcc, _compare_mfcc, "dB, Q7"),
    ]
    if "features" in setup.method.option_names:
        functions = _run_paper_features, _compare_paper_features
        stages.append(Stage("paper_features", "paper_feature", *functions, "LSB"))
    else:
        stages.append(Stage("mel_rows", "mel_row", _run_mel_rows, _compare_mel_rows, "0.5 dB"))
        if spotter.TAG in setup.weights.records:
            functions = _run_spotter, _compare_spotter
            stages.append(Stage("spotter", "spotter", *functions, "LSB", spotter.STRIDE))
            functions = _run_matcher, _compare_matcher
            stages.append(Stage("matcher", "matcher", *functions, "1 - cosine", spotter.STRIDE))
        if encoder_table.TAG in setup.weights.records:
            stages.append(Stage("encoder", "encoder", _run_encoder, _compare_encoder, "norm", 0))
    return [
        *stages,
        Stage("codebook", "codebook", _run_codebook, _compare_codebook, "squared LSB", 0),
        Stage("dtw", "dtw", _run_dtw, _compare_dtw, "squared LSB", 0),
    ]

"""The peers' counts on a Cortex-M. Each result is checked, so a broken build is not counted."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from bench.cost import inputs
from bench.cost.kernels import KernelCost
from bench.cost.peers.build import build_peer
from pysv.device.emulator import Emulator
from pysv.params import BANDS, FRAME, HOP, MEL_HIGH_HZ, MEL_LOW_HZ
from pysv.tables.spectrum import make_dct, make_mel_bank, make_window


def _open_cmsis(target: str, compiler: str, *functions: str) -> Emulator:
    return Emulator(build_peer("cmsis.c", target, compiler, *functions), target)


def _compute_log_bands(frames: np.ndarray) -> np.ndarray:
    return np.log(np.abs(np.fft.rfft(frames * make_window())) @ make_mel_bank().T + 1)


def _measure_cmsis_mfcc(kind: str, target: str, compiler: str) -> KernelCost:
    def convert_values(values: np.ndarray) -> np.ndarray:
        return np.float32(values) if kind == "f32" else np.int16(np.round(values * 32767))

    setup, run = f"setup_mfcc_{kind}", f"run_mfcc_{kind}"
    emulator = _open_cmsis(target, compiler, run, setup)
    bank, dct = make_mel_bank(), make_dct(inputs.CEPSTRUM_COUNT)
    spans = np.uint32(np.argmax(bank > 0, axis=1)), np.uint32(np.sum(bank > 0, axis=1))
    tables = [
        convert_values(dct),
        *spans,
        convert_values(bank[bank > 0]),
        convert_values(make_window()),
    ]
    assert emulator.call(setup, *map(emulator.copy_to_ram, tables)).result == 0
    frames, scratch = inputs.get_speech_frames(), convert_values(np.zeros(2 * FRAME))
    actual = convert_values(np.zeros((len(frames), inputs.CEPSTRUM_COUNT)))
    calls = [
        emulator.call(run, convert_values(frame / 32767), row, scratch)
        for frame, row in zip(frames, actual, strict=True)
    ]
    expected = _compute_log_bands(frames) @ dct.T
    assert np.corrcoef(actual[:, 1:].ravel(), expected[:, 1:].ravel())[0, 1] > 0.9
    cost = KernelCost.from_calls(emulator, calls, len(calls), scratch.nbytes)
    return cost._replace(flash_bytes=cost.flash_bytes + sum(table.nbytes for table in tables))


def _measure_tflm_mel(target: str, compiler: str) -> KernelCost:
    emulator = Emulator(build_peer("tflm.cc", target, compiler, "run_mel", "setup_mel"), target)
    assert emulator.call("setup_mel", MEL_LOW_HZ, MEL_HIGH_HZ).result
    frames = inputs.get_speech_frames()
    emulator.call("run_mel", frames[0, :HOP])
    calls = [emulator.call("run_mel", frame[HOP:]) for frame in frames]
    actual = np.frombuffer(emulator.read(calls[-1].result, 2 * BANDS), np.uint16)
    assert np.corrcoef(actual, _compute_log_bands(frames[-1]))[0, 1] > 0.9
    heap_bytes = emulator.call("_sbrk", 0).result - emulator.image.addresses["end"]
    return KernelCost.from_calls(emulator, calls, len(calls), heap_bytes)


@cache
def _compute_dtw_distance() -> float:
    """With CMSIS-DSP's symmetric steps, in which a diagonal step counts twice."""
    distances = cdist(*inputs.get_sequences())
    totals = np.full(np.add(distances.shape, 1), np.inf)
    totals[0, 0] = -distances[0, 0]
    for (i, j), distance in np.ndenumerate(distances):
        totals[i + 1, j + 1] = distance + min(
            totals[i, j] + distance, totals[i, j + 1], totals[i + 1, j]
        )
    return totals[-1, -1] / sum(distances.shape)


def _measure_cmsis_dtw(target: str, compiler: str) -> KernelCost:
    emulator = _open_cmsis(target, compiler, "run_dtw")
    a, b = map(np.float32, inputs.get_sequences())
    scratch, actual = bytes(8 * len(a) * len(b)), np.zeros(1, np.float32)
    call = emulator.call("run_dtw", a, b, *a.shape, scratch, actual)
    assert np.isclose(actual[0], _compute_dtw_distance(), rtol=0.01)
    return KernelCost.from_calls(emulator, [call], 1, len(scratch))


def _measure_float_mixture(target: str, compiler: str) -> KernelCost:
    emulator = _open_cmsis(target, compiler, "run_mixture")
    weights, means, variances = inputs.make_mixture()
    constants = np.log(weights) - np.log(2 * np.pi * variances).sum(axis=1) / 2
    model = [np.float32(each) for each in (means, 0.5 / variances, constants)]
    calls, actual = [], np.zeros(1, np.float32)
    for row in inputs.get_probe_rows():
        calls.append(emulator.call("run_mixture", np.float32(row), *model, actual))
        expected = logsumexp(constants - ((row - means) ** 2 / variances).sum(axis=1) / 2)
        assert np.isclose(actual[0], expected, rtol=1e-4)
    return KernelCost.from_calls(emulator, calls, len(calls), 0)


def _measure_cmsis_layer(target: str, compiler: str) -> KernelCost:
    emulator = _open_cmsis(target, compiler, "run_layer")
    weights = inputs.make_layer_weights()
    row, actual = weights[0] // 16, np.zeros(len(weights), np.int8)
    call = emulator.call("run_layer", weights, *weights.shape, row, actual)
    assert np.array_equal(actual, np.clip(weights.astype(int) @ row >> 7, -128, 127))
    return KernelCost.from_calls(emulator, [call], weights.size, 0)


# By the name of pysv's kernel. Each function takes a target and a compiler.
PEERS: dict[str, dict[str, Callable[[str, str], KernelCost]]] = {
    "mfcc": {
        "CMSIS-DSP q15": partial(_measure_cmsis_mfcc, "q15"),
        "CMSIS-DSP f32": partial(_measure_cmsis_mfcc, "f32"),
        "TFLM": _measure_tflm_mel,
    },
    "dtw": {"CMSIS-DSP f32": _measure_cmsis_dtw},
    "mixture": {"Float C": _measure_float_mixture},
    "encoder": {"CMSIS-DSP q7": _measure_cmsis_layer},
}

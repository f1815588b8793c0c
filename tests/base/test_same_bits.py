"""The kernels have a variant for each instruction set. Every variant must give the host's bits."""

import math
import shutil

import numpy as np
import pytest

from pysv.device.emulator import Emulator
from pysv.device.targets import TARGETS
from pysv.device.toolchain import build_image
from pysv.native._core import ffi, lib
from pysv.params import BANDS, CORE_RATES, FRAME, MAX_CEPSTRA
from pysv.sources import CSRC_DIRECTORY
from tests.base import layers
from tests.frontend import signals

SOURCES = (
    "base/bytes base/fixed base/matrix base/vector frontend/declip frontend/energy_vad "
    "frontend/fft frontend/frames frontend/mel frontend/mfcc frontend/neural_vad frontend/resample"
)
FUNCTIONS = (
    "copy log2_q16 sqrt compute_dots compute_squared_distances run_layer_tile compute_layer_output "
    "compute_declipped_mel compute_mel compute_mfcc energy_vad_init energy_vad_process "
    "neural_vad_process resampler_init resampler_process"
)
BUILDS = [(target, compiler, "") for target in TARGETS for compiler in ("zig", "gcc")]
# At -O0, a frame pointer competes with the inline assembly for registers.
BUILDS += [
    ("cortex-m0plus", "zig", "-DPYSV_PLAIN"),
    ("cortex-m0plus", "gcc", "-Os"),  # GCC then reserves the high registers.
    ("cortex-m0plus", "gcc", "-O0 -fno-omit-frame-pointer"),
    ("cortex-m4", "gcc", "-O0 -fno-omit-frame-pointer"),
]


@pytest.fixture(scope="module", params=BUILDS, ids=lambda build: " ".join(build).strip())
def chip(request):
    target, compiler, flags = request.param
    if compiler == "gcc" and not shutil.which(command := TARGETS[target].gcc_command.split()[0]):
        pytest.skip(f"{command} is not installed")
    sources = [CSRC_DIRECTORY / f"{name}.c" for name in SOURCES.split()]
    keep = [f"pysv_{name}" for name in FUNCTIONS.split()]
    image = build_image(sources, target, keep, compiler=compiler, flags=flags.split())
    return Emulator(image, target)


def call_on_host(function, *arguments):
    """The counterpart of Emulator.call: arrays are passed by address."""
    return getattr(lib, function)(
        *(ffi.cast("void *", a.ctypes.data) if isinstance(a, np.ndarray) else a for a in arguments)
    )


def test_sqrt_and_log2(chip):
    shifted = {base >> bits for base in (2**32 - 1, 2**31, 0x9E3779B9) for bits in range(33)}
    for x in shifted | {root**2 - delta for root in range(1, 2**16, 499) for delta in (0, 1)}:
        assert chip.call("pysv_sqrt", x).result == math.isqrt(x)
        assert chip.call("pysv_log2_q16", x).result == lib.pysv_log2_q16(x)


@pytest.mark.parametrize(("offset", "size"), [(4, 0), (4, 15), (4, 16), (8, 55), (2, 40), (1, 33)])
def test_overlapping_copy(chip, offset, size):
    data = bytes(range(64))
    address = chip.copy_to_ram(data)
    chip.call("pysv_copy", address, address + offset, size)
    assert chip.read(address, 64) == data[offset : offset + size] + data[size:]


@pytest.mark.parametrize(
    ("count", "width"), [(0, 8), (1, 4), (3, 12), (4, 16), (8, 20), (5, 32), (6, 40), (7, 256)]
)
def test_dots_and_squared_distances(chip, count, width):
    rows = np.random.default_rng(0).integers(-128, 128, (count + 2, width), dtype=np.int8)
    rows[:2] = [[-128], [127]]
    wide_rows, out = rows[:count].astype(int), np.full(count + 1, 7, np.int32)
    for row in rows[[0, 1, -1]]:
        chip.call("pysv_compute_dots", row, rows, count, width, out)
        assert out.tolist() == [*wide_rows @ row, 7]
        chip.call("pysv_compute_squared_distances", row, rows, count, width, out)
        assert out.tolist() == [*((wide_rows - row) ** 2).sum(axis=1), 7]


@pytest.mark.parametrize("layer", layers.LAYERS, ids=lambda layer: str(layer.width))
def test_layer(chip, layer):
    addresses = chip.copy_to_ram(layer.weights), chip.copy_to_ram(layer.scales)
    matrix = np.uint32([*addresses, layer.width, layers.OUTPUT_COUNT, layer.shift])
    out, packed = np.zeros_like(layer.expected_tile), bytes(2 * lib.PYSV_TILE * layer.width)
    chip.call("pysv_run_layer_tile", matrix, layer.inputs, layers.STRIDE, out, packed)
    assert out.tolist() == layer.expected_tile.tolist()
    matrix[2] = layer.width - 3
    result = chip.call("pysv_compute_layer_output", matrix, 0, np.int16(layer.inputs)).result
    assert result == layer.compute_first_output(layer.width - 3)


def test_mel_and_mfcc(chip):
    mel_q7, mfcc_q7 = np.zeros(BANDS, np.int16), np.zeros(MAX_CEPSTRA, np.int32)
    for frame in signals.make_extreme_signals(FRAME):
        chip.call("pysv_compute_mel", frame, mel_q7, bytes(lib.PYSV_MEL_SCRATCH))
        chip.call("pysv_compute_mfcc", mel_q7, MAX_CEPSTRA, mfcc_q7)
        assert np.array_equal(mel_q7, signals.compute_mel_q7(frame))
        assert np.array_equal(mfcc_q7, signals.compute_mfcc_q7(frame, MAX_CEPSTRA)[0])


def run_detectors(call):
    """The declipped mel spectrum and both VADs' states after each frame. No state has a pointer,
    so its layout is the same on every target."""
    energy_vad = np.zeros(ffi.sizeof("pysv_energy_vad_t"), np.uint8)
    neural_vad = np.zeros(ffi.sizeof("pysv_neural_vad_t"), np.uint8)
    mel_q7, scratch = np.zeros(BANDS, np.int16), np.zeros(lib.PYSV_MEL_SCRATCH, np.uint8)
    call("pysv_energy_vad_init", energy_vad)
    for frame in signals.make_extreme_signals(FRAME):
        call("pysv_energy_vad_process", energy_vad, frame)
        call("pysv_compute_declipped_mel", frame, mel_q7, scratch)
        call("pysv_neural_vad_process", neural_vad, mel_q7, scratch)
        yield [array.tolist() for array in (energy_vad, mel_q7, neural_vad)]


def test_declipping_and_vads(chip):
    assert list(run_detectors(chip.call)) == list(run_detectors(call_on_host))


@pytest.mark.parametrize("rate", CORE_RATES)
def test_resampler(chip, rate):
    samples, out = np.concatenate(signals.make_extreme_signals(21)), np.zeros(2000, np.int16)
    state = chip.copy_to_ram(bytes(ffi.sizeof("pysv_resampler_t")))
    chip.call("pysv_resampler_init", state, rate)
    cursor, remaining = np.uint32([chip.copy_to_ram(samples) + 2]), np.uint32([len(samples) - 1])
    count = chip.call("pysv_resampler_process", state, cursor, remaining, out, len(out)).result
    assert np.array_equal(out[:count], signals.resample(samples[1:].copy(), rate))

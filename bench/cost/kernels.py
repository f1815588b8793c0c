"""pysv's counts for single kernels."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bench.cost import inputs
from pysv.device.emulator import CallResult, Emulator
from pysv.device.toolchain import BuildOptions, build_image
from pysv.formats.weights import load_built_in
from pysv.native import gmm
from pysv.native._core import ffi, lib
from pysv.params import BANDS, BLOCK_FRAMES, CORE_RATES, HOP, SAMPLE_RATE
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.models import encoder
from pysv.sources import CSRC_DIRECTORY
from pysv.tables.encoder import TAG, Network

_DTW_WRAPPER = """
#include "models/dtw.h"
uint32_t run_dtw(const int8_t *a, const int8_t *b, size_t count, size_t width, void *scratch)
{
    pysv_dtw_alignment_t alignment = {
        .a = a, .b = b, .a_count = count, .b_count = count, .width = width};
    return pysv_run_dtw(&alignment, scratch).total;
}
"""


class KernelCost(NamedTuple):
    instructions: float  # For one unit of work.
    cycles: float | None
    flash_bytes: int
    ram_bytes: int  # Scratch and stack, without the inputs.

    @classmethod
    def from_calls(
        cls, emulator: Emulator, calls: Sequence[CallResult], unit_count: float, scratch_bytes: int
    ) -> KernelCost:
        cycles = sum(call.cycles or 0 for call in calls) / unit_count
        return cls(
            sum(call.instructions for call in calls) / unit_count,
            cycles if emulator.target.timing_model else None,
            emulator.image.flash_bytes,
            scratch_bytes + max(call.stack_bytes for call in calls),
        )


class Kernel(NamedTuple):
    functions: tuple[str, ...]  # The symbols to link.
    measure: Callable[[Emulator], KernelCost]

    def open_emulator(self, options: BuildOptions) -> Emulator:
        parts = ("base", "frontend", "models")
        sources = [path for part in parts for path in sorted((CSRC_DIRECTORY / part).rglob("*.c"))]
        target, compiler, flags = options
        elf = build_image(
            [*sources, _DTW_WRAPPER], target, self.functions, compiler=compiler, flags=flags
        )
        return Emulator(elf, target, strict=False)

    def count(self, options: BuildOptions) -> KernelCost:
        return self.measure(self.open_emulator(options))


def _measure_mfcc(emulator: Emulator) -> KernelCost:
    mel_q7, scratch = np.zeros(BANDS, np.int16), bytes(lib.PYSV_MEL_SCRATCH)
    frames, count, calls = inputs.get_speech_frames(), inputs.CEPSTRUM_COUNT, []
    for frame in frames:
        calls.append(emulator.call("pysv_compute_mel", frame, mel_q7, scratch))
        calls.append(emulator.call("pysv_compute_mfcc", mel_q7, count, bytes(4 * count)))
    return KernelCost.from_calls(emulator, calls, len(frames), len(scratch) + mel_q7.nbytes)


def _measure_dtw(emulator: Emulator) -> KernelCost:
    a, b = inputs.get_sequences()
    alignment = ffi.new("pysv_dtw_alignment_t *", {"a_count": len(a), "b_count": len(b)})
    scratch = bytes(lib.pysv_get_dtw_scratch_size(alignment))
    call = emulator.call("run_dtw", a, b, *a.shape, scratch)
    return KernelCost.from_calls(emulator, [call], 1, len(scratch))


def _measure_codebook(emulator: Emulator) -> KernelCost:
    codebook = inputs.get_codebook()
    distances = bytes(4 * len(codebook))
    calls = [
        emulator.call("pysv_compute_squared_distances", row, codebook, *codebook.shape, distances)
        for row in inputs.get_probe_rows()
    ]
    return KernelCost.from_calls(emulator, calls, len(calls), len(distances))


def _measure_mixture(emulator: Emulator) -> KernelCost:
    components = gmm.quantize_mixture(inputs.make_mixture(), inputs.CEPSTRUM_COUNT)
    shape = inputs.COMPONENT_COUNT, inputs.CEPSTRUM_COUNT
    mixture = np.uint32([emulator.copy_to_ram(components), *shape])
    calls = [
        emulator.call("pysv_gmm_compute_log2_density_q6", mixture, row)
        for row in inputs.get_probe_rows()
    ]
    return KernelCost.from_calls(emulator, calls, len(calls), 0)


def _measure_encoder(emulator: Emulator) -> KernelCost:
    """The whole cost of a block of frames, divided by the multiply-accumulates of its layers."""
    record = load_built_in("0.1.0/encoder")[TAG]
    span = emulator.copy_to_ram(record), len(record)
    state = emulator.copy_to_ram(bytes(ffi.sizeof("pysv_encoder_t")))
    scratch = bytes(emulator.call("pysv_encoder_get_scratch_size", *span).result)
    emulator.call("pysv_encoder_begin", state, *span)
    mel_db = compute_mel(split_frames(inputs.read_speech() * 1.0)[:BLOCK_FRAMES])
    rows = inputs.quantize_rows(encoder.quantize_mel(mel_db))
    call = emulator.call("pysv_encoder_process_block", state, rows, len(rows), scratch)
    network = Network.unpack(record)
    products = len(rows) // network.stride * sum(layer.weights.size for layer in network.layers)
    return KernelCost.from_calls(emulator, [call], products, len(scratch))


def _measure_resampler(rate: int, emulator: Emulator) -> KernelCost:
    state_bytes, samples = ffi.sizeof("pysv_resampler_t"), inputs.read_speech()[: rate // 10]
    state = emulator.copy_to_ram(bytes(state_bytes))
    emulator.call("pysv_resampler_init", state, rate)
    cursor, remaining = np.uint32([emulator.copy_to_ram(samples)]), np.uint32([len(samples)])
    arguments, calls = (state, cursor, remaining, bytes(2 * HOP), HOP), []
    while remaining[0]:
        calls.append(emulator.call("pysv_resampler_process", *arguments))
    return KernelCost.from_calls(emulator, calls, len(samples) / rate, state_bytes)


RESAMPLERS = {f"resample-{rate}": rate for rate in CORE_RATES if rate != SAMPLE_RATE}

KERNELS = {
    "mfcc": Kernel(("pysv_compute_mel", "pysv_compute_mfcc"), _measure_mfcc),
    "dtw": Kernel(("run_dtw",), _measure_dtw),
    "codebook": Kernel(("pysv_compute_squared_distances",), _measure_codebook),
    "mixture": Kernel(("pysv_gmm_compute_log2_density_q6",), _measure_mixture),
    "encoder": Kernel(
        ("pysv_encoder_get_scratch_size", "pysv_encoder_begin", "pysv_encoder_process_block"),
        _measure_encoder,
    ),
} | {
    name: Kernel(
        ("pysv_resampler_init", "pysv_resampler_process"), partial(_measure_resampler, rate)
    )
    for name, rate in RESAMPLERS.items()
}

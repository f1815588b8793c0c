"""The cost of training a Gaussian mixture on an emulated chip: EM against the codebook trainers."""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pysv.benchmark.operations import OPERATIONS, count_operations
from pysv.device.emulator import CallResult, Emulator
from pysv.device.toolchain import build_image
from pysv.native._core import lib
from pysv.reference.capture import Capture
from pysv.reference.engine import ReferenceSession
from pysv.reference.methods.paper_features import compute_paper_features
from pysv.reference.models import em
from pysv.reference.models.gmm import Mixture, compute_log_likelihoods
from pysv.reference.types import Floats
from pysv.session import Audio, Setup
from pysv.sources import list_core_sources
from pysv.status import PysvError, error_context
from pysv.tables.codebook import TOLERANCE_Q16
from pysv.tables.paper_features import COEFFICIENTS

TRAINERS = {"em": "EM", "kmeans": "K-means", "lbg": "LBG", "vqit": "VQIT"}
DIMENSION = COEFFICIENTS["mfcc"]

_EM_SOURCE = (
    f"#define EM_MAX_PASSES {em.MAX_PASSES}\n#define EM_TOLERANCE {em.TOLERANCE}f\n"
    + Path(__file__).with_name("em.c").read_text()
)
_EM_STATE_BYTES = 4 * (DIMENSION + 1)
_JOB = struct.Struct("<9I")  # pysv_training_job_t on a 32-bit processor.

type Rows = NDArray[np.int8]


@dataclass(frozen=True)
class TrainingCost:
    """From rows in memory to a mixture that is ready for scoring."""

    trainer: str
    passes: int
    instructions: int
    cycles: int | None
    flash_bytes: int
    ram_bytes: int  # Work memory, the result and the peak stack, without the rows.
    log_likelihood: float  # The mean over the rows, in nats.


def extract_rows(recordings: Iterable[Audio]) -> Rows:
    """The speech frames' MFCC, as the published methods quantize them."""
    blocks = []
    for audio in recordings:
        with error_context(audio.name):
            speech = Capture().iterate_blocks(audio, partial(compute_paper_features, "mfcc"))
            blocks += [np.round(block).astype(np.int8) for block in speech]
    return np.concatenate(blocks)


def subsample_rows(rows: Rows, max_count: int) -> Rows:
    count = min(len(rows), max_count)
    return rows[np.arange(count) * len(rows) // count]


def _to_floats(rows: Rows) -> Floats:
    return rows[:, :DIMENSION].astype(float)


def count_float_operations(trainer: str, rows: Rows, size: int) -> dict[str, int]:
    """The arithmetic of the float reference, by each of OPERATIONS."""
    session: Any = ReferenceSession(Setup.of(f"gmm-{trainer}", size=size))
    counts = count_operations(session.method.train, _to_floats(rows))
    return {operation: int(counts[operation]) for operation in OPERATIONS}


def _open_emulator(target: str, *functions: str) -> Emulator:
    sources = [path for path in list_core_sources() if path.parent.name in ("base", "models")]
    return Emulator(build_image([*sources, _EM_SOURCE], target, functions), target, strict=False)


def _create_job(emulator: Emulator, rows: Rows, size: int, scratch_bytes: int) -> tuple[int, int]:
    """The addresses of a pysv_training_job_t and of its scratch."""
    buffers = rows, bytes(size * rows.shape[1]), bytes(scratch_bytes)
    rows_address, centroids, scratch = map(emulator.copy_to_ram, buffers)
    job = _JOB.pack(rows_address, *rows.shape, centroids, size, 0, TOLERANCE_Q16, scratch, 0)
    return emulator.copy_to_ram(job), scratch


def measure_training(
    trainer: str, rows: Rows, size: int, target: str, on_pass: Callable[[], object] = lambda: None
) -> TrainingCost:
    """`on_pass` is called after each of EM's passes, which take the most time."""
    if size > len(rows):
        raise PysvError(f"size is {size}; it must be at most the {len(rows)} frames of speech")
    width, calls = rows.shape[1], list[CallResult]()
    if trainer == "em":
        emulator = _open_emulator(target, "em_get_scratch_size", "em_begin", "em_run_pass")
        scratch_bytes = emulator.call("em_get_scratch_size", size).result
        job, scratch = _create_job(emulator, rows, size, scratch_bytes)
        output = bytearray(_EM_STATE_BYTES)
        calls.append(emulator.call("em_begin", job, output))
        while len(calls) == 1 or calls[-1].result:
            calls.append(emulator.call("em_run_pass", job, output))
            on_pass()
        table = np.frombuffer(emulator.read(scratch, scratch_bytes), "<f4").reshape(size, -1) * 1.0
        mixture = Mixture(table[:, 0], *np.hsplit(table[:, 1 : 1 + 2 * DIMENSION], 2))
    else:
        train, convert = f"pysv_train_{trainer}", "pysv_gmm_build_from_codebook"
        emulator = _open_emulator(target, train, convert)
        scratch_bytes = lib.pysv_get_training_scratch_size(len(rows), width, size)
        job, _ = _create_job(emulator, rows, size, scratch_bytes)
        component_bytes = lib.pysv_gmm_get_component_size(width)
        output = bytearray(size * component_bytes)
        calls += [emulator.call(train, job), emulator.call(convert, job, DIMENSION, output)]
        mixture = Mixture.from_fixed(bytes(output[: calls[1].result * component_bytes]), width)
    return TrainingCost(
        trainer,
        _JOB.unpack(emulator.read(job, _JOB.size))[-1],
        sum(call.instructions for call in calls),
        emulator.cycles and sum(call.cycles or 0 for call in calls),
        emulator.image.flash_bytes,
        size * width + scratch_bytes + len(output) + max(call.stack_bytes for call in calls),
        float(compute_log_likelihoods(_to_floats(rows), mixture).mean()),
    )

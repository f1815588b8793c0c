"""The C core's speaker encoder."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.params import BANDS, BLOCK_FRAMES, MAX_TAKES
from pysv.status import Refusal, Status
from pysv.tables.encoder import DIMENSIONS

Embedding = NDArray[np.int8]


class Encoder:
    def __init__(self, record: bytes) -> None:
        self._bytes = np.frombuffer(record, np.uint8).copy()
        self._record = to_pointer(self._bytes, np.uint8, None), len(record)
        self.scratch_size: int = lib.pysv_encoder_get_scratch_size(self._record)
        if not self.scratch_size:
            raise Refusal(Status.BAD_WEIGHTS)

    def compute_embedding(self, blocks: Iterable[NDArray[np.int8]]) -> Embedding:
        state, scratch = ffi.new("pysv_encoder_t *"), allocate_scratch(self.scratch_size)
        lib.pysv_encoder_begin(state, self._record)
        for block in blocks:
            if len(block) > BLOCK_FRAMES:
                raise ValueError(f"a block has {len(block)} rows; the maximum is {BLOCK_FRAMES}")
            lib.pysv_encoder_process_block(
                state, to_pointer(block, np.int8, None, BANDS), len(block), scratch
            )
        embedding = np.empty(DIMENSIONS, np.int8)
        lib.pysv_encoder_end(state, _to_embedding_pointer(embedding), scratch)
        return embedding

    def compute_cohort_score_q16(self, embedding: Embedding) -> int:
        return int(
            lib.pysv_compute_cohort_score_q16(self._record, _to_embedding_pointer(embedding))
        )


def average_embeddings(utterances: list[tuple[Embedding, int]]) -> Embedding:
    if len(utterances) > MAX_TAKES:
        raise Refusal(Status.TOO_MANY_TAKES)
    sums, embedding = ffi.new("pysv_embedding_average_t *"), np.empty(DIMENSIONS, np.int8)
    for each, frame_count in utterances:
        lib.pysv_embedding_average_add(sums, _to_embedding_pointer(each), frame_count)
    lib.pysv_embedding_average_finalize(sums, _to_embedding_pointer(embedding))
    return embedding


def _to_embedding_pointer(embedding: Embedding) -> Any:
    return ffi.cast("pysv_embedding_t *", to_pointer(embedding, np.int8, DIMENSIONS))

"""The C core's spotter network and subsequence matcher."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.params import BANDS, SCORE_ONE
from pysv.status import Refusal, Status
from pysv.tables.matcher import MAX_ROWS, MatchFeatures
from pysv.tables.spotter import STRIDE, WIDTH

Rows = NDArray[np.int8]

_MAX_STREAM_ROWS = 256  # A path holds 8-bit indices.


def compute_spotter_rows(record: bytes, mel_rows: Rows) -> Rows:
    """A row for each step of a whole utterance. Column 0 is the log odds of speech in Q3."""
    aligned = np.frombuffer(record, np.uint8).copy()
    spotter = ffi.new("pysv_spotter_t *")
    if not lib.pysv_spotter_open(spotter, (to_pointer(aligned, np.uint8, None), len(record))):
        raise Refusal(Status.BAD_WEIGHTS)
    history = allocate_scratch(spotter.layers.history_size)
    scratch = allocate_scratch(spotter.layers.scratch_size)
    rows = np.empty((len(mel_rows) // STRIDE, WIDTH), np.int8)
    lib.pysv_spotter_process_utterance(
        spotter,
        to_pointer(mel_rows, np.int8, None, BANDS),
        len(mel_rows),
        _to_row_pointer(rows),
        ffi.cast("uint8_t *", history),
        ffi.cast("uint8_t *", scratch),
    )
    return rows


def match_template(template: Rows, rows: Rows) -> tuple[NDArray[np.uint8], MatchFeatures]:
    """The path and the features of the best match of `template` in `rows`."""
    if not (0 < len(template) <= MAX_ROWS and 0 < len(rows) <= _MAX_STREAM_ROWS):
        raise ValueError(
            f"template has {len(template)} rows and the stream {len(rows)}; "
            f"they must have 1 to {MAX_ROWS} and 1 to {_MAX_STREAM_ROWS}"
        )
    phrase = ffi.new("pysv_match_template_t *", (_to_row_pointer(template), len(template)))
    stream = _to_row_pointer(rows)
    column = ffi.new("pysv_match_column_t *")
    decisions = ffi.new("pysv_match_decisions_t[]", len(rows))
    lib.pysv_matcher_reset(column)
    costs = [
        lib.pysv_matcher_advance(phrase, stream + index, column, decisions + index)
        for index in range(len(rows))
    ]
    path = np.empty(len(template), np.uint8)
    path_pointer = to_pointer(path, np.uint8, None)
    lib.pysv_matcher_trace_path(decisions, len(template), int(np.argmin(costs)), path_pointer)
    features_q16 = ffi.new("int32_t[]", len(MatchFeatures._fields))
    lib.pysv_matcher_describe_path(phrase, stream, path_pointer, features_q16)
    return path, MatchFeatures(*(value / SCORE_ONE for value in features_q16))


def _to_row_pointer(rows: Rows) -> Any:
    return ffi.cast("pysv_unit_row_t *", to_pointer(rows, np.int8, None, WIDTH))

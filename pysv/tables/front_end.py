"""The front end's part of every extractor id."""

import json
import zlib
from pathlib import Path

from pysv import params

NEURAL_VAD_PATH = Path(__file__).parents[1] / "data" / "neural_vad.json"

_FIRST_RELEASE_CHECKSUM = 0xB5C17BAE


def compute_front_end_id(neural_vad_layers: object) -> int:
    """A checksum of the front end's parameters and the neural VAD's weights.

    It is 0 for release 0.1.0, so that an exclusive or with it keeps that release's ids.
    """
    names = [
        "FRONT_END",
        "SAMPLE_RATE",
        "FRAME",
        "HOP",
        "PRE_EMPHASIS",
        "BANDS",
        "MEL_LOW_HZ",
        "MEL_HIGH_HZ",
    ]
    description = json.dumps([[getattr(params, name) for name in names], neural_vad_layers])
    return zlib.crc32(description.encode()) ^ _FIRST_RELEASE_CHECKSUM


FRONT_END_ID = compute_front_end_id(json.loads(NEURAL_VAD_PATH.read_bytes()))


def make_c_tables() -> dict[str, int]:
    return {"PYSV_FRONT_END_ID": FRONT_END_ID}

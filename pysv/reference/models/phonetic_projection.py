"""Projects a template onto phonetic directions, which vary little with the speaker."""

import numpy as np

from pysv.reference.models.template import normalize_rows
from pysv.reference.types import Floats
from pysv.status import Refusal, Status
from pysv.tables import template
from pysv.tables.phonetic_projection import SPAN, WIDTH


def unpack_projection(record: bytes) -> Floats:
    if len(record) != WIDTH * SPAN * template.WIDTH:
        raise Refusal(Status.BAD_WEIGHTS)
    return np.frombuffer(record, np.int8).reshape(WIDTH, -1).astype(float)


def project_phonetic(projection: Floats, rows: Floats) -> Floats:
    joined = rows[: len(rows) // SPAN * SPAN].reshape(-1, projection.shape[1])
    return normalize_rows(joined @ projection.T)

"""The shape of a phonetic template, which varies with the words and little with the speaker."""

from pysv import params
from pysv.tables import template

TAG = "SKET"  # Its record is WIDTH rows of SPAN * template.WIDTH int8.
WIDTH = 8
SPAN = 2  # Rows of a template to one row.
MAX_ROWS = params.BLOCK_FRAMES // template.STRIDE // SPAN
BAND = template.BAND // SPAN


def make_c_tables() -> dict[str, int]:
    return {f"PYSV_PHONETIC_{key}": value for key, value in globals().items() if type(value) is int}

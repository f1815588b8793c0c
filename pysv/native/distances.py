"""The C core's three distances of Pop and Lupu, on arrays of int8 rows."""

from pysv.native._core import lib
from pysv.native.arrays import allocate_scratch
from pysv.native.codebook import Rows, to_row_pointer
from pysv.params import BLOCK_FRAMES
from pysv.tables.paper_features import WIDTH


def compute_distance(method: str, reference: Rows, probe: Rows) -> float:
    """Of "vq", "dtw" or "vq-dtw", in the units of a row."""
    max_probe_count = 2**16 - 1 if method == "vq" else BLOCK_FRAMES
    if len(reference) > BLOCK_FRAMES or len(probe) > max_probe_count:
        raise ValueError(
            f"reference has {len(reference)} rows and probe has {len(probe)}; the limits are "
            f"{BLOCK_FRAMES} and {max_probe_count}"
        )
    function = getattr(lib, f"pysv_compute_{method.replace('-', '_')}_distance_q8")
    sequences = ((to_row_pointer(rows, WIDTH), len(rows)) for rows in (reference, probe))
    scratch = allocate_scratch(lib.pysv_get_vq_dtw_distance_scratch_size(len(reference)))
    return function(*sequences, scratch) / 256


def compute_centroid_spacing(codebook: Rows) -> float:
    """The mean distance from a centroid to the nearest other."""
    return (
        lib.pysv_compute_centroid_spacing_q8((to_row_pointer(codebook, WIDTH), len(codebook))) / 256
    )

"""The encoder's limits, and the layout of its record in a weights file.

header      layer count, stride, floor, dimensions, nearest count, cohort size
table       as in pysv.tables.layers
matrices    the centering, each layer, then the projection
cohort      embeddings of training speakers
"""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pysv.params import BANDS
from pysv.tables.layers import MAX_ACTIVATION, Matrix, RecordReader, pack_table, require_valid

TAG = "ENCO"

ROW_ZERO = 140  # A row holds half decibels less this.
INPUT_ZERO = 64  # Layers take 0 to MAX_ACTIVATION, so the centered spectrum is raised by this.
MEAN_WINDOW_FRAMES = 128  # A shorter block's mean is interpolated with the previous block's.
CENTERING_SHIFT = 13
POOLED_BITS = 4  # Means and deviations are Q4.
HALVING_STEPS = 1 << 17  # The pooled sums are halved here, after an hour of speech, to fit 32 bits.
LENGTH = 256  # Of an embedding, so that a dot product is a cosine in Q16.
MAX_WEIGHT_FRAMES = 4096  # The largest weight of one utterance in an average of embeddings.
BLOCK_FRAMES = 224  # Of `speech`, which must hold an adapted codebook in RAM too.

MAX_NEAREST = 32
DIMENSIONS = 128  # At most; the rest of an embedding is zero.

_HEADER = struct.Struct("<5BxH")


@dataclass(frozen=True)
class Network:
    stride: int  # Of the first layer, in frames: one step.
    floor: int  # Half decibels under the level of a block.
    centering: Matrix  # From a block's mean spectrum to what is subtracted from each of its rows.
    layers: tuple[Matrix, ...]
    projection: Matrix  # From the last layer's means and deviations to the embedding.
    cohort: NDArray[np.int8]
    nearest_count: int  # Cohort embeddings that the cohort score averages.

    def pack(self) -> bytes:
        size, dimensions = self.cohort.shape
        header = _HEADER.pack(
            len(self.layers), self.stride, self.floor, dimensions, self.nearest_count, size
        )
        matrices = [each.pack() for each in (self.centering, *self.layers, self.projection)]
        return b"".join([header, pack_table(self.layers), *matrices, self.cohort.tobytes()])

    @classmethod
    def unpack(cls, record: bytes) -> Network:
        """Refuses exactly what pysv_encoder_get_scratch_size refuses."""
        reader = RecordReader(record)
        count, stride, floor, dimensions, nearest_count, size = reader.read_fields(_HEADER)
        require_valid(floor <= MAX_ACTIVATION and 0 < nearest_count <= min(size, MAX_NEAREST))
        require_valid(0 < dimensions <= DIMENSIONS and dimensions % 4 == 0)
        table = reader.read_table(count)
        centering = reader.read_matrix(BANDS, BANDS, CENTERING_SHIFT)
        first, *others = layers = reader.read_layers(table, stride, BANDS)
        require_valid((first.span - stride) % 2 == 0 and all(each.span % 2 for each in others))
        projection = reader.read_matrix(dimensions, 2 * len(layers[-1].weights))
        cohort = reader.read_rows(size, dimensions)
        reader.require_end()
        return cls(stride, floor, centering, layers, projection, cohort, nearest_count)


def remove_cohort(record: bytes) -> bytes:
    """The part of a record that determines embeddings. It is not itself a valid record."""
    if len(record) < _HEADER.size:
        return record
    *shape, dimensions, _, cohort_size = _HEADER.unpack_from(record)
    return (
        bytes([*shape, dimensions]) + record[_HEADER.size : len(record) - cohort_size * dimensions]
    )


def make_c_tables() -> dict[str, object]:
    return {f"PYSV_ENCODER_{key}": value for key, value in globals().items() if type(value) is int}

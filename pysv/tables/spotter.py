"""The records of the spotter network and of the layer that gives frame-level speaker features.

SPOT: a header (layer count, stride, floor, delay), then the table and the matrices as in
pysv.tables.layers. FRAM: the table and the matrix of one layer.
"""

import struct
from dataclasses import dataclass

from pysv.params import BANDS
from pysv.tables import layers as layer_table
from pysv.tables.layers import Matrix, RecordReader, pack_table, require_valid

TAG = "SPOT"
FRAME_LAYER_TAG = "FRAM"

STRIDE = 2  # Frames in a step.
WIDTH = 32  # Outputs of both networks.
OUTPUT_ZERO = 64  # Subtracted from each output.
ROW_LENGTH = 127  # Euclidean length of a row.
MAX_DELAY = 3  # Steps.

_HEADER = struct.Struct("<4B")


@dataclass(frozen=True)
class SpotterNetwork:
    """Causal layers. Output 0 is the log odds of speech in Q3, and the rest are a phonetic row."""

    layers: tuple[Matrix, ...]
    floor: int = 120  # Half decibels under a decaying peak of the mel rows.
    delay: int = 2  # The output at step s describes the audio at step s - delay.

    def pack(self) -> bytes:
        header = _HEADER.pack(len(self.layers), STRIDE, self.floor, self.delay)
        return b"".join([header, pack_table(self.layers), *(each.pack() for each in self.layers)])

    @classmethod
    def unpack(cls, record: bytes) -> SpotterNetwork:
        """Refuses exactly what pysv_spotter_open refuses."""
        reader = RecordReader(record)
        count, stride, floor, delay = reader.read_fields(_HEADER)
        require_valid(stride == STRIDE and delay <= MAX_DELAY)
        layers = reader.read_layers(reader.read_table(count), stride, BANDS)
        require_valid(floor <= layer_table.MAX_ACTIVATION and len(layers[-1].weights) == WIDTH)
        reader.require_end()
        return cls(layers, floor, delay)


@dataclass(frozen=True)
class FrameLayer:
    """One layer of span 1 on the encoder's last layer, whose stride must be STRIDE."""

    layer: Matrix

    def pack(self) -> bytes:
        return pack_table([self.layer]) + self.layer.pack()

    @classmethod
    def unpack(cls, record: bytes, input_width: int) -> FrameLayer:
        """Refuses exactly what pysv_frame_layer_open refuses."""
        reader = RecordReader(record)
        (layer,) = reader.read_layers(reader.read_table(1), 1, input_width)
        require_valid(layer.span == 1 and len(layer.weights) == WIDTH)
        reader.require_end()
        return cls(layer)


def make_c_tables() -> dict[str, object]:
    return {f"PYSV_SPOTTER_{key}": value for key, value in globals().items() if type(value) is int}

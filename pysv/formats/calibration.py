"""Calibrations: thresholds by false accept rate, for one back end."""

import struct
from dataclasses import astuple, dataclass, field

from pysv.formats import records
from pysv.methods import Method, Options
from pysv.params import FAR_GRID_PPM, SCORE_ONE
from pysv.status import Refusal, Status

MAGIC = b"PSVC"


def describe_backend(method: Method, backend_id: int, options: Options) -> str:
    """Everything that sets the scale of scores: the record FOR of a calibration file."""
    return " ".join(map(str, (method.name, f"{backend_id:08x}", *astuple(options))))


@dataclass(frozen=True)
class Calibration:
    """Thresholds at the first few rates of FAR_GRID_PPM."""

    thresholds: tuple[float, ...]
    # From describe_backend, if it is known what the thresholds were fitted for.
    setup_description: str | None = field(default=None, compare=False)

    def to_q16(self) -> list[int]:
        return [round(threshold * SCORE_ONE) for threshold in self.thresholds]

    def pack(self) -> bytes:
        """The record CALI, or a method's default thresholds."""
        return struct.pack(f"<{len(self.thresholds)}i", *self.to_q16())

    @classmethod
    def unpack(cls, record: bytes, setup_description: str | None = None) -> Calibration:
        if len(record) % 4 or not 0 < len(record) // 4 <= len(FAR_GRID_PPM):
            raise Refusal(Status.DAMAGED)
        thresholds = tuple(value / SCORE_ONE for (value,) in struct.iter_unpack("<i", record))
        return cls(thresholds, setup_description)

    def pack_file(self, setup_description: str) -> bytes:
        return records.pack(MAGIC, [("FOR ", setup_description.encode()), ("CALI", self.pack())])

    @classmethod
    def unpack_file(cls, data: bytes) -> Calibration:
        tagged = dict(records.unpack(MAGIC, data))
        if not {"FOR ", "CALI"} <= tagged.keys():
            raise Refusal(Status.DAMAGED)
        return cls.unpack(tagged["CALI"], tagged["FOR "].decode("ascii", "replace"))

"""CRC-32 four bits at a time: a table of 64 bytes in place of 1 kB."""

from typing import Any

import numpy as np

_POLYNOMIAL = 0xEDB88320  # IEEE 802.3, reflected.


def make_c_tables() -> dict[str, Any]:
    crc = np.arange(16, dtype=np.uint32)
    for _ in range(4):
        crc = (crc >> 1) ^ ((crc & 1) * np.uint32(_POLYNOMIAL))
    return {"crc_of_nibble": crc}

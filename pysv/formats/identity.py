"""The two ids of a method's weights.

The extractor is the part that determines a profile's bytes. The back end is the rest (fusion,
cohorts, thresholds), which can change under existing profiles.
"""

import re
import zlib
from collections.abc import Mapping
from typing import NamedTuple

lazy import numpy as np

from pysv.formats import records
from pysv.methods import Method
lazy from pysv.tables import encoder, map_adaptation

PROVENANCE_TAG = "PROV"

# Tags that each family of methods reads, other than those that end in a method's id.
_TEXT_DEPENDENT_TAGS = ("TEMP", "SKET")
_EXTRACTOR_TAGS = {
    "phrase": ("ENCO", "FRAM", "SPOT", *_TEXT_DEPENDENT_TAGS),
    "challenge": ("ENCO", "SPOT", "TEMP"),
    "phrase-lite": _TEXT_DEPENDENT_TAGS,
    "speech": ("ENCO", "BACK"),
    "speech-lite": ("BACK",),
}
_PUBLISHED_EXTRACTOR_TAGS = ("FEAT", "COHO", "BACK")
_ALL_EXTRACTOR_TAGS = {*_PUBLISHED_EXTRACTOR_TAGS}.union(*_EXTRACTOR_TAGS.values())
_MAP_EXTRACTOR_FIELDS = ("projection_q7", "codewords", "distance_offsets_q5", "center")
_SPREAD_LIMITS_SIZE = 8  # The bytes that start TEMP, which only scoring reads.
_METHOD_TAG = re.compile(r"[A-Z]{2}(\d\d)")


class Identity(NamedTuple):
    extractor: int
    backend: int


def get_identity_tag(method_id: int) -> str:
    return f"ID{method_id:02d}"


def select_records(tagged: Mapping[str, bytes], method: Method) -> dict[str, bytes]:
    """The records that `method` may read, without the ids and the provenance."""
    extractor_tags = _EXTRACTOR_TAGS.get(method.name, _PUBLISHED_EXTRACTOR_TAGS)

    def is_selected(tag: str) -> bool:
        if match := _METHOD_TAG.fullmatch(tag):
            return int(match[1]) == method.id and tag != get_identity_tag(method.id)
        return tag in extractor_tags or tag not in {*_ALL_EXTRACTOR_TAGS, PROVENANCE_TAG}

    return {tag: record for tag, record in tagged.items() if is_selected(tag)}


def compute_identity(tagged: Mapping[str, bytes], method: Method) -> Identity:
    """Checksums of the extractor, and of everything that `method` reads."""
    selected = select_records(tagged, method)
    # Profiles of vq, dtw and vq-dtw hold a threshold scale that comes from the record UNnn.
    extractor_tags = {*_ALL_EXTRACTOR_TAGS, f"UN{method.id:02d}"}
    extractor = {
        tag: _remove_backend_fields(tag, record, method)
        for tag, record in selected.items()
        if tag in extractor_tags
    }
    return Identity(_compute_checksum(extractor), _compute_checksum(selected))


def _compute_checksum(tagged: Mapping[str, bytes]) -> int:
    return zlib.crc32(records.pack(b"PSVW", sorted(tagged.items()))[:-4])


def _remove_backend_fields(tag: str, record: bytes, method: Method) -> bytes:
    if tag == "TEMP":
        return record[_SPREAD_LIMITS_SIZE:]
    if tag == "ENCO":
        return encoder.remove_cohort(record)
    is_map_background = tag == "BACK" and method.name in _EXTRACTOR_TAGS
    if is_map_background and len(record) == map_adaptation.BACKGROUND.itemsize:
        background = np.frombuffer(record, map_adaptation.BACKGROUND)
        return b"".join(background[name].tobytes() for name in _MAP_EXTRACTOR_FIELDS)
    return record

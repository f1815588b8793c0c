"""Weights files: everything that a method learned, with its ids and its provenance."""

import json
import struct
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pysv.formats import records
from pysv.formats.identity import PROVENANCE_TAG, Identity, compute_identity, get_identity_tag
from pysv.methods import ALL_METHODS, Method
from pysv.status import Refusal, Status
from pysv.tables.front_end import FRONT_END_ID

MAGIC = b"PSVW"
# The current files, and a subdirectory for each release whose files have been replaced.
WEIGHTS_DIRECTORY = Path(__file__).parents[1] / "data" / "weights"
MAX_BYTES = 4 << 20

_IDENTITY = struct.Struct("<2I")


class Weights:
    """`data` is the file. `runtime_data` is what a chip holds: the same without the provenance."""

    def __init__(self, data: bytes, name: str = "weights") -> None:
        try:
            self.records = dict(records.unpack(MAGIC, data))
        except Refusal as refusal:
            is_newer = refusal.status is Status.NEWER_FORMAT
            raise Refusal(refusal.status if is_newer else Status.BAD_WEIGHTS, name) from None
        self.data = self.runtime_data = data
        self.name = name
        self._provenance = self.records.pop(PROVENANCE_TAG, None)
        if self._provenance is not None:
            self.runtime_data = records.pack(MAGIC, self.records.items())
        self.id = records.get_checksum(self.runtime_data)

    @classmethod
    def load(cls, path: str | Path) -> Weights:
        return cls(records.read_file(path, MAX_BYTES), str(path))

    @classmethod
    def from_records(
        cls,
        tagged: Mapping[str, bytes],
        provenance: Mapping[str, Any] | None = None,
        base: Weights | None = None,
    ) -> Weights:
        """Packs the records, with the ids of each method that has a record of its own among them.

        An extractor or a back end that is unchanged from `base`, or from a built-in file, keeps
        its id, so that its profiles and calibrations stay valid.
        """
        packed = {tag: record for tag, record in tagged.items() if not tag.startswith("ID")}
        for method in _find_methods(packed):
            ancestors = [*([base] if base else []), *load_earlier_releases(), *_load_current()]
            identity = _inherit_identity(packed, method, ancestors)
            packed[get_identity_tag(method.id)] = _IDENTITY.pack(*identity)
        if provenance is not None:
            packed[PROVENANCE_TAG] = json.dumps(provenance, sort_keys=True).encode()
        return cls(records.pack(MAGIC, sorted(packed.items())))

    def replace_records(
        self, changes: Mapping[str, bytes], provenance: Mapping[str, Any] | None = None
    ) -> Weights:
        return Weights.from_records(self.records | dict(changes), provenance, base=self)

    @property
    def methods(self) -> list[Method]:
        return _find_methods(self.records)

    @property
    def provenance(self) -> dict[str, Any] | None:
        """How the weights were made: the recipe, the seed, the data and the library versions."""
        if self._provenance is None:
            return None
        try:
            return dict(json.loads(self._provenance))
        except ValueError, TypeError, RecursionError:
            raise Refusal(Status.BAD_WEIGHTS, self.name) from None

    def get_stored_identity(self, method: Method) -> Identity:
        """A file of release 0.1.0 has no record of ids, and its checksum is both of them."""
        record = self.records.get(get_identity_tag(method.id), b"")
        if len(record) != _IDENTITY.size:
            return Identity(self.id, self.id)
        return Identity(*_IDENTITY.unpack(record))

    def get_identity(self, method: Method) -> Identity:
        """The ids that profiles and calibrations hold, which cover the front end too."""
        return Identity(*(each ^ FRONT_END_ID for each in self.get_stored_identity(method)))

    def __getitem__(self, tag: str) -> bytes:
        if tag not in self.records:
            raise Refusal(Status.BAD_WEIGHTS, self.name)
        return self.records[tag]


def get_calibration_tag(method_id: int) -> str:
    """The tag of a method's default thresholds."""
    return f"CA{method_id:02d}"


@cache
def load_built_in(name: str) -> Weights:
    """For example "phrase", or "0.1.0/encoder" for a file that has been replaced."""
    return Weights.load(WEIGHTS_DIRECTORY / f"{name}.psw")


def load_earlier_releases() -> Iterator[Weights]:
    """The files that have been replaced, from the newest release to the oldest."""
    paths = sorted(
        WEIGHTS_DIRECTORY.glob("*/*.psw"),
        key=lambda path: [int(part) for part in path.parent.name.split(".")],
        reverse=True,
    )
    return (load_built_in(f"{path.parent.name}/{path.stem}") for path in paths)


def _load_current() -> Iterator[Weights]:
    return (load_built_in(path.stem) for path in sorted(WEIGHTS_DIRECTORY.glob("*.psw")))


def _find_methods(tagged: Mapping[str, bytes]) -> list[Method]:
    suffixes = {tag[2:] for tag in tagged}
    return [method for method in ALL_METHODS.values() if f"{method.id:02d}" in suffixes]


def _inherit_identity(
    tagged: Mapping[str, bytes], method: Method, ancestors: list[Weights]
) -> Identity:
    extractor_id, backend_id = checksums = compute_identity(tagged, method)
    for ancestor in reversed(ancestors):  # The first has priority.
        if method in ancestor.methods:
            ancestor_checksums = compute_identity(ancestor.records, method)
            if ancestor_checksums.extractor == checksums.extractor:
                extractor_id = ancestor.get_stored_identity(method).extractor
            if ancestor_checksums == checksums:
                backend_id = ancestor.get_stored_identity(method).backend
    return Identity(extractor_id, backend_id)

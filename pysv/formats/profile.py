"""A profile's bytes, as docs/reference/formats.md lays them out."""

import struct
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

from pysv.formats import records
from pysv.formats.calibration import Calibration, describe_backend
from pysv.formats.setup import Setup, find_built_in_setups
from pysv.formats.weights import Weights
from pysv.methods import ALL_METHODS, FEATURES, RULES, Method, Options
from pysv.params import FRONT_END
from pysv.status import Refusal, Status

MAGIC = b"PSVP"
MAX_BYTES = 4 << 20

# Method, front end, is float, features, rule; size, probe size; max frames, seed, extractor id.
_HEAD = struct.Struct("<5B3x2H3I")
# Frames; level, SNR, high-band level, is adapted; fingerprint.
_TAKE = struct.Struct("<I3B?I")
_BACKEND_ID = struct.Struct("<I")


@dataclass(frozen=True)
class Quality:
    """The twin of pysv_quality_t."""

    frames: int
    level_db: int
    snr_db: int
    high_band_level_db: int


@dataclass(frozen=True)
class StoredTake:
    quality: Quality
    fingerprint: int
    data: bytes  # The method's part.
    is_adapted: bool = False  # Added by adaptation, and not by enrollment.


@dataclass(frozen=True, repr=False, eq=False)
class Profile:
    """An enrolled speaker. `data` is what a file or a chip's flash holds."""

    data: bytes
    method: Method
    options: Options
    weights_id: int  # The extractor id.
    is_float: bool
    takes: tuple[StoredTake, ...]
    summary: bytes  # The method's part.
    calibration: Calibration | None
    calibration_backend_id: int  # The only back end that `calibration` applies to.

    @classmethod
    def from_bytes(cls, data: bytes) -> Profile:
        data = bytes(data)
        tagged = records.unpack(MAGIC, data)
        first = dict(reversed(tagged))  # The core reads the first record with a tag.
        takes = [record for tag, record in tagged if tag == "TAKE"]
        has_takes = takes and all(len(take) >= _TAKE.size for take in takes)
        if not has_takes or "SUMM" not in first or len(first.get("HEAD", b"")) != _HEAD.size:
            raise Refusal(Status.DAMAGED)
        method_id, front_end, is_float, features, rule, *sizes, extractor_id = _HEAD.unpack(
            first["HEAD"]
        )
        if front_end < FRONT_END:
            raise Refusal(Status.OLDER_FRONT_END)
        method = next((method for method in ALL_METHODS.values() if method.id == method_id), None)
        if not method or front_end > FRONT_END or features >= len(FEATURES) or rule >= len(RULES):
            raise Refusal(Status.NEWER_FORMAT)
        options = Options(FEATURES[features], RULES[rule], *sizes)
        backend_id = extractor_id  # Release 0.1.0 had one id for both.
        if len(first.get("CFOR", b"")) == _BACKEND_ID.size:
            (backend_id,) = _BACKEND_ID.unpack(first["CFOR"])
        description = describe_backend(method, backend_id, options)
        return cls(
            data,
            method,
            options,
            extractor_id,
            bool(is_float),
            tuple(_unpack_take(take) for take in takes),
            first["SUMM"],
            Calibration.unpack(first["CALI"], description) if "CALI" in first else None,
            backend_id,
        )

    def setup(self, custom: Weights | None = None) -> Setup:
        """A setup that can verify against this profile.

        Of the built-in weights that have its extractor, it has the back end that the profile's
        calibration was fitted for, or else the newest.
        """
        candidates = (
            [Setup(self.method, custom, self.options)]
            if custom
            else find_built_in_setups(self.method, self.options)
        )
        newest = None
        for setup in candidates:
            if setup.identity.extractor == self.weights_id:
                setup = replace(setup, replaceable="nothing" if custom else "backend")
                if not self.calibration or self.get_calibration(setup):
                    return setup
                newest = newest or setup
        if not newest:
            raise Refusal(Status.OTHER_WEIGHTS)
        return newest

    def get_calibration(self, setup: Setup) -> Calibration | None:
        """The profile's calibration, if it was fitted for this setup's back end."""
        return self.calibration if self.calibration_backend_id == setup.identity.backend else None

    def __repr__(self) -> str:
        return f"<Profile {self.method.name}, {len(self.takes)} takes, {len(self.data)} bytes>"


def _unpack_take(record: bytes) -> StoredTake:
    *quality, is_adapted, fingerprint = _TAKE.unpack_from(record)
    return StoredTake(Quality(*quality), fingerprint, record[_TAKE.size :], is_adapted)


def pack_float_profile(
    setup: Setup,
    takes: Sequence[StoredTake],
    summary: bytes,
    calibration: Calibration | None = None,
    calibration_backend_id: int = 0,
) -> bytes:
    """The float engine's profile. The C core writes all others."""
    features, rule, *sizes = astuple(setup.options)
    choices = FEATURES.index(features), RULES.index(rule), *sizes
    head = _HEAD.pack(setup.method.id, FRONT_END, True, *choices, setup.identity.extractor)
    tagged = [("HEAD", head)]
    for take in takes:
        header = _TAKE.pack(*astuple(take.quality), take.is_adapted, take.fingerprint)
        tagged.append(("TAKE", header + take.data))
    tagged.append(("SUMM", summary))
    if calibration:
        tagged += [("CALI", calibration.pack()), ("CFOR", _BACKEND_ID.pack(calibration_backend_id))]
    return records.pack(MAGIC, tagged)

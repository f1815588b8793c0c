"""pysv inspect"""

import json
from typing import Any

import click

from pysv.cli import options, output
from pysv.formats import calibration, records, weights
from pysv.formats.calibration import Calibration
from pysv.formats.profile import MAX_BYTES, Profile
from pysv.formats.setup import find_built_in_setups
from pysv.formats.weights import Weights, get_calibration_tag
from pysv.params import FAR_GRID_PPM, FRAME_SECONDS
from pysv.status import error_context


@click.command()
@click.argument("path", metavar="FILE")
@options.as_json
def inspect(path: str, as_json: bool) -> None:
    """Check a profile, a weights file or a calibration, and describe it."""
    data = records.read_file(path, MAX_BYTES)
    with error_context(path):
        if data.startswith(weights.MAGIC):
            fields = describe_weights(Weights(data, path))
        elif data.startswith(calibration.MAGIC):
            fields = describe_calibration(Calibration.unpack_file(data))
        else:
            fields = describe_profile(Profile.from_bytes(data))
    if as_json:
        output.print_json(fields)
        return
    for number, take in enumerate(fields.pop("each_take", ()), 1):
        fields[f"take {number}"] = (
            f"{take['speech_seconds']:.1f} s of speech, {take['snr_db']} dB over the noise"
            + ", adapted" * take["adapted"]
        )
    output.print_fields(_flatten_fields(fields))


def describe_profile(profile: Profile) -> dict[str, Any]:
    setups = list(find_built_in_setups(profile.method, profile.options))
    extractors = [setup.identity.extractor for setup in setups]
    if profile.weights_id == extractors[0]:
        source = "current"
    else:
        source = "an earlier release" if profile.weights_id in extractors else "not built in"
    calibration_backend = f"{profile.calibration_backend_id:08x}"
    return {
        "method": profile.method.name,
        **{name: getattr(profile.options, name) for name in profile.method.option_names},
        "engine": "float" if profile.is_float else "fixed point",
        "weights": f"{profile.weights_id:08x}",
        "extractor": source,
        "calibration": "its own" if profile.calibration else "the default",
        **({"calibration_backend": calibration_backend} if profile.calibration else {}),
        "bytes": len(profile.data),
        "takes": len(profile.takes),
        "speech_seconds": _to_seconds(sum(take.quality.frames for take in profile.takes)),
        "each_take": [
            {
                "speech_seconds": _to_seconds(take.quality.frames),
                "snr_db": take.quality.snr_db,
                "adapted": take.is_adapted,
            }
            for take in profile.takes
        ],
    }


def describe_weights(weights: Weights) -> dict[str, Any]:
    methods = {}
    for method in weights.methods:
        identity = weights.get_identity(method)
        record = weights.records.get(get_calibration_tag(method.id))
        methods[method.name] = {
            "extractor_id": f"{identity.extractor:08x}",
            "backend_id": f"{identity.backend:08x}",
            "thresholds": _describe_thresholds(Calibration.unpack(record)) if record else None,
        }
    return {
        "type": "weights",
        "bytes": len(weights.data),
        "flash_bytes": len(weights.runtime_data),
        "methods": methods,
        "record_bytes": {tag: len(record) for tag, record in weights.records.items()},
        "provenance": weights.provenance,
    }


def describe_calibration(calibration: Calibration) -> dict[str, Any]:
    names = "method", "backend_id", "options"
    fields = str(calibration.setup_description).split(" ", len(names) - 1)
    return {
        "type": "calibration",
        **dict(zip(names, fields, strict=False)),
        "thresholds": _describe_thresholds(calibration),
    }


def _describe_thresholds(calibration: Calibration) -> dict[str, float]:
    """By false accept rate."""
    points = zip(FAR_GRID_PPM, calibration.thresholds, strict=False)
    return {f"{ppm / 1e6:g}": round(threshold, 4) for ppm, threshold in points}


def _flatten_fields(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """One line for each value. A dictionary of numbers stays on one line."""
    flat: dict[str, Any] = {}
    for key, value in fields.items():
        name = prefix + json.dumps(key.replace("_", " "))[1:-1]  # Escapes control characters.
        if isinstance(value, dict) and all(isinstance(x, int | float) for x in value.values()):
            value = ", ".join(f"{label}: {number}" for label, number in value.items())
        if isinstance(value, dict):
            flat |= _flatten_fields(value, f"{name} ")
        elif value is None:
            flat[name] = "none"
        else:
            flat[name] = value if str(value).isprintable() else ascii(value)
    return flat


def _to_seconds(frame_count: int) -> float:
    return round(frame_count * FRAME_SECONDS, 3)

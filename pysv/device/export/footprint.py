"""The flash and RAM of an export, computed without a cross compiler.

Weights, profiles and work memory are counted here. Code, stack and ring sizes are read from
FOOTPRINT_PATH, which a benchmark measures on the emulated targets.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from pysv.formats.profile import Profile
from pysv.native.selftest import SelfTest
from pysv.params import HOP
from pysv.session import Setup

FOOTPRINT_PATH = Path(__file__).parents[2] / "data" / "export" / "footprint.json"

_RING_MARGIN = 2  # For flash wait states and DMA blocks, which the emulator does not model.


def compute_ring_samples(setups: Iterable[Setup]) -> int:
    """A ring at 16 kHz that suffices for each setup on each target, in whole hops."""
    footprint = json.loads(FOOTPRINT_PATH.read_text())
    entries = (entry for setup in setups for entry in footprint[setup.method.name].values())
    peak = max(entry["ring_samples"] for entry in entries)
    return -(-_RING_MARGIN * peak // HOP) * HOP


def format_table(selftests: Mapping[Setup, SelfTest], profile: Profile | None) -> str:
    footprint = json.loads(FOOTPRINT_PATH.read_text())
    lines = [f"{'kB':<27}{'flash':>7} = code + weights {'RAM':>7} = work + stack  self-test RAM"]
    for setup, selftest in selftests.items():
        weights, work = len(setup.weights.runtime_data) / 1000, selftest.work_size / 1000
        for target, entry in footprint[setup.method.name].items():
            code, stack = entry["code"] / 1000, entry["stack"] / 1000
            lines.append(
                f"{setup.method.name:<13}{target:<14}{code + weights:7.1f}{code:7.1f}"
                f"{weights:10.1f}{work + stack:8.1f}{work:7.1f}{stack:8.1f}"
                f"{selftest.memory_size / 1000 + stack:15.1f}"
            )
    lock_code, lock_state = (
        max(entry[key] for entry in footprint["lock"].values()) / 1000 for key in ("code", "state")
    )
    lines.append(
        f"The lock adds up to {lock_code:.1f} kB of flash, and {lock_state:.1f} kB of RAM beside "
        f"a ring of {2 * compute_ring_samples(selftests) / 1000:.1f} kB."
    )
    enrolled_size = max(selftest.profile_limit for selftest in selftests.values())
    adapted_size = max(selftest.adapted_profile_limit for selftest in selftests.values())
    lines.append(
        f"A newly enrolled profile needs up to {enrolled_size / 1000:.1f} kB, and "
        f"{adapted_size / 1000:.1f} kB with adaptation."
    )
    if profile:
        lines.append(f"The exported profile occupies {len(profile.data) / 1000:.1f} kB of flash.")
    return "\n".join(lines)

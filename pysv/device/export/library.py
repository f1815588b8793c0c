"""The files of an exported library. Their templates are in pysv/data/export/."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from pysv.device.export import core, footprint
from pysv.device.setups import format_c_bytes, format_c_setups
from pysv.formats.profile import Profile
from pysv.native.selftest import SelfTest, run_selftest
from pysv.session import Policy, Setup

HEADER_PATH = "src/pysv.h"
CORE_DIRECTORY = "src/pysv"
PROFILE_PATH = f"{CORE_DIRECTORY}/exported/profile.c"

_TEMPLATE_DIRECTORY = Path(__file__).parents[2] / "data" / "export"
# For each format with a sample application: its source directory, and its files from shared/.
_LOCK_APP = ("lock_app.c", "lock_app.h")
_SHARED_FILES = {
    "arduino": ("examples/VoiceLock", (*_LOCK_APP, "esp32_board.h")),
    "esp-idf": ("examples/voice_lock/main", (*_LOCK_APP, "esp32_board.h")),
    "zephyr": ("samples/voice_lock/src", _LOCK_APP),
}


@dataclass(frozen=True)
class Library:
    """The first setup is the default one, and the profile's."""

    selftests: Mapping[Setup, SelfTest]
    policy: Policy
    profile: Profile | None

    @classmethod
    def from_setups(
        cls, setups: Sequence[Setup], policy: Policy = Policy(), profile: Profile | None = None
    ) -> Library:
        return cls({setup: run_selftest(setup) for setup in setups}, policy, profile)

    def format_footprint(self) -> str:
        return footprint.format_table(self.selftests, self.profile)

    def render_files(self, format_name: str) -> dict[str, str]:
        """The text of each file of one of FORMATS, by its path in the library."""
        fields = self._make_template_fields()
        files = {
            name: _fill_template(text, fields) for name, text in _read_templates("sources").items()
        }
        if self.profile:
            files[PROFILE_PATH] = _format_profile_source(self.profile)
        declarations = _fill_template((_TEMPLATE_DIRECTORY / "exported.h").read_text(), fields)
        files[HEADER_PATH] = core.make_public_header(
            [setup.method for setup in self.selftests], declarations
        )
        core_files = core.collect_required_files("".join(files.values()))
        files |= {f"{CORE_DIRECTORY}/{name}": text for name, text in core_files.items()}

        fields["SOURCES"] = "\n    ".join(sorted(name for name in files if name.endswith(".c")))
        files |= {
            name: _fill_template(text, fields)
            for name, text in _read_templates(format_name).items()
        }
        sample_directory, shared_names = _SHARED_FILES.get(format_name, ("", ()))
        for name in shared_names:
            files[f"{sample_directory}/{name}"] = (
                _TEMPLATE_DIRECTORY / "shared" / name
            ).read_text()
        fields |= {"USE": files["README.md"], "FOOTPRINT": self.format_footprint()}
        files["README.md"] = _fill_template((_TEMPLATE_DIRECTORY / "README.md").read_text(), fields)
        return files

    def _make_template_fields(self) -> dict[str, str]:
        names = {setup: f"{setup.method.c_symbol}_setup" for setup in self.selftests}
        selftests = self.selftests.values()
        definitions = format_c_setups({name: setup for setup, name in names.items()})
        return {
            "VERSION": _get_version(),
            "METHODS": ", ".join(setup.method.name for setup in names),
            "COUNT": str(len(names)),
            "SETUPS": "\n".join(f"extern const pysv_setup_t {name};" for name in names.values()),
            "FIRST_SETUP": next(iter(names.values())),
            "WORK_SIZE": str(max(selftest.work_size for selftest in selftests)),
            "PROFILE_SIZE": str(max(selftest.profile_limit for selftest in selftests)),
            "ADAPTED_PROFILE_SIZE": str(
                max(selftest.adapted_profile_limit for selftest in selftests)
            ),
            "RING_SAMPLES": str(footprint.compute_ring_samples(self.selftests)),
            "SELFTEST_SIZE": str(max(selftest.memory_size for selftest in selftests)),
            "PROFILE": _format_profile_declaration(self.profile) if self.profile else "",
            "SETUP_DEFINITIONS": definitions.replace('"pysv.h"', '"../../pysv.h"'),
            "POLICY": _format_policy(self.policy),
            "ROWS": "\n    ".join(
                f'{{"{setup.method.name}", &{names[setup]}, 0x{selftest.checksum:08x}u}},'
                for setup, selftest in self.selftests.items()
            ),
        }


def _read_templates(directory: str) -> dict[str, str]:
    root = _TEMPLATE_DIRECTORY / directory
    paths = sorted(path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_text() for path in paths}


def _fill_template(template: str, fields: Mapping[str, str]) -> str:
    return re.sub(r"@([A-Z_]+)@", lambda match: fields[match[1]], template)


def _get_version() -> str:
    try:
        return version("pysv-mcu")
    except PackageNotFoundError:  # A checkout that was not installed.
        return "0.0.0"


def _format_policy(policy: Policy) -> str:
    definition = f"const pysv_policy_t pysv_exported_policy = {{{policy.far_ppm}, 1, "
    if not policy.calibration:
        return definition + "NULL};"
    thresholds = policy.calibration.to_q16()
    return (
        "static const pysv_calibration_t calibration = "
        f"{{{len(thresholds)}, {{{', '.join(map(str, thresholds))}}}}};\n"
        f"{definition}&calibration}};"
    )


def _format_profile_declaration(profile: Profile) -> str:
    return (
        "\n/* For pysv_profile_open. A profile made on another microphone is rejected more often."
        f" */\n#define PYSV_EXPORTED_PROFILE_SIZE {len(profile.data)}\n"
        "extern const uint8_t *const pysv_exported_profile;\n"
    )


def _format_profile_source(profile: Profile) -> str:
    return (
        "/* Written by `pysv export`. This is a person's voiceprint: do not publish it. */\n"
        f'#include "../../pysv.h"\n\n{format_c_bytes("profile", profile.data)}\n'
        "const uint8_t *const pysv_exported_profile = profile.bytes;\n"
    )

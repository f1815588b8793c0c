"""Where the C sources lie: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "csrc").is_dir() else _PACKAGE.parent

CSRC_DIRECTORY = _ROOT / "csrc"
FIRMWARE_DIRECTORY = _ROOT / "firmware_sim"


def list_core_sources() -> list[Path]:
    """The one list that the wheel, the firmware and every export build."""
    return sorted(CSRC_DIRECTORY.rglob("*.c"))

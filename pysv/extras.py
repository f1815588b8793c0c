"""Imports of optional dependencies, with an install hint if one is missing."""

import importlib
from typing import Any
lazy from importlib import metadata

from pysv.status import PysvError


def import_optional(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise PysvError(
            f"this needs the package {error.name}: {_format_install_hint(extra)}"
        ) from None


def _format_install_hint(extra: str) -> str:
    hint = f'run pip install ".[{extra}]" in the source directory of pysv'
    packages = [
        f'"{requirement.partition(";")[0].strip()}"'
        for distribution in metadata.distributions(name="pysv-mcu")
        for requirement in distribution.requires or []
        if requirement.endswith(f'extra == "{extra}"')
    ]
    return f"{hint}, or pip install {' '.join(dict.fromkeys(packages))}" if packages else hint

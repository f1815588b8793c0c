"""Selects the core's files that an exported library needs, and builds its public header."""

import re
from collections.abc import Collection
from pathlib import Path

from pysv.methods import Method
from pysv.sources import CSRC_DIRECTORY, list_core_sources

_INCLUDE_DIRECTORY = CSRC_DIRECTORY / "include"
_INCLUDE = re.compile(r'^#include "(.*)"\n', re.MULTILINE)
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_NAME = re.compile(r"\bpysv_\w+")
_DEFINITION = re.compile(r"^(?!static|typedef)\w[\w *]*?\b(pysv_\w+)(?:\(|\S* =)", re.MULTILINE)
_METHOD_DECLARATIONS = re.compile(r"(?:^extern const pysv_method_t .*\n)+", re.MULTILINE)
_MARKER = re.compile(r"^ */\* (?:cffi|generated): \w+ \*/\n", re.MULTILINE)


def make_public_header(methods: Collection[Method], declarations: str) -> str:
    """pysv.h in one piece, declaring only these methods, with `declarations` at its end."""
    text = (_INCLUDE_DIRECTORY / "pysv.h").read_text()
    text = _INCLUDE.sub(
        lambda match: f"{(_INCLUDE_DIRECTORY / match[1]).read_text()}\n{declarations}", text
    )
    symbols = ", ".join(method.c_symbol for method in methods)
    text = _METHOD_DECLARATIONS.sub(f"extern const pysv_method_t {symbols};\n", text)
    return _MARKER.sub("", text)


def collect_required_files(client_code: str) -> dict[str, str]:
    """The text of each file that `client_code` references, by its path under the core's directory.

    They expect the public header one level above that directory.
    """
    defined_in = {
        name: path for path in list_core_sources() for name in _DEFINITION.findall(path.read_text())
    }

    def find_defining_files(text: str, excluded_names: Collection[str] = ()) -> list[Path]:
        names = set(_NAME.findall(_COMMENT.sub("", text))) - set(excluded_names)
        return [defined_in[name] for name in names if name in defined_in]

    files: dict[str, str] = {}
    pending_paths = find_defining_files(client_code)
    while pending_paths:
        path = pending_paths.pop()
        name = path.relative_to(CSRC_DIRECTORY).as_posix()
        if name not in files and path.parent != _INCLUDE_DIRECTORY:
            text = path.read_text()
            files[name] = _MARKER.sub("", text).replace("../include/pysv.h", "../../pysv.h")
            pending_paths += find_defining_files(
                text, excluded_names=_DEFINITION.findall(text)
            )  # Not its own definitions.
            pending_paths += [(path.parent / header).resolve() for header in _INCLUDE.findall(text)]
    return dict(sorted(files.items()))

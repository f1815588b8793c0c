"""Write csrc/generated/ and the status enum of pysv.h: python -m pysv.tables.generate

A module of this package that defines `make_c_tables()` gets a header of its own name. That function
maps C names to integers (macros), IntEnum classes (enums whose members have the name as a prefix)
or integer arrays (static, 4-byte aligned tables, in the array's own type).
"""

import importlib
import json
import pkgutil
import re
import textwrap
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from pysv import params, tables
from pysv.sources import CSRC_DIRECTORY
from pysv.status import Status, StatusClass

_BANNER = "/* Written by `python -m pysv.tables.generate`. Do not edit. */\n"


def format_c_array(declaration: str, values: Any) -> str:
    """A C definition such as `static const int8_t name[2] = {1, 2};`, flattened."""
    body = textwrap.fill(
        ", ".join(map(str, np.ravel(values).tolist())),
        100,
        initial_indent="    ",
        subsequent_indent="    ",
    )
    return f"{declaration}[{np.size(values)}] = {{\n{body}\n}};\n"


def _format_enum(prefix: str, enum: type[IntEnum]) -> str:
    members = (f"    {prefix}_{name} = {value:d}" for name, value in enum.__members__.items())
    return "enum {\n" + ",\n".join(members) + "\n};\n"


def _format_header(name: str, items: Mapping[str, Any]) -> str:
    guard = f"PYSV_GENERATED_{name.upper()}_H"
    parts = [_BANNER, f"#ifndef {guard}\n#define {guard}\n#include <stdint.h>\n"]
    arrays = {key: value for key, value in items.items() if isinstance(value, np.ndarray)}
    if arrays:
        parts.append('#include "../base/compiler.h"\n')
    parts.append("/* cffi: begin */\n")
    for key, value in items.items():
        if isinstance(value, type):
            parts.append(_format_enum(key, value))
        elif key not in arrays:
            parts.append(f"#define {key} {value:d}\n")
    parts.append("/* cffi: end */\n")
    for key, array in arrays.items():
        parts.append(format_c_array(f"static const PYSV_ALIGNED {array.dtype.name}_t {key}", array))
    return "".join([*parts, "#endif\n"])


def _format_status_functions() -> str:
    cases = "".join(f"    case PYSV_{s.name}: return {json.dumps(s.text)};\n" for s in Status)
    class_cases = ""
    for status_class in StatusClass:
        members = (s for s in Status if s.status_class is status_class)
        class_cases += "".join(f"    case PYSV_{s.name}:\n" for s in members)
        class_cases += f"        return PYSV_CLASS_{status_class.name};\n"
    return (
        f'{_BANNER}#include "../include/pysv.h"\n\n'
        "pysv_status_class_t pysv_get_status_class(pysv_status_t status)\n{\n"
        f"    switch (status) {{\n{class_cases}    }}\n    return PYSV_CLASS_USAGE;\n}}\n\n"
        "const char *pysv_status_text(pysv_status_t status)\n{\n"
        f'    switch (status) {{\n{cases}    }}\n    return "unknown status";\n}}\n'
    )


def _update_public_header() -> str:
    members = ",\n".join(f"    PYSV_{s.name} = {s.value} /* {s.text} */" for s in Status)
    members = re.sub(r" (/\*.*\*/),", r", \1", members)
    return re.sub(
        r"(/\* generated: begin \*/\n).*?(    /\* generated: end \*/)",
        lambda match: f"{match[1]}{members}\n{match[2]}",
        (CSRC_DIRECTORY / "include" / "pysv.h").read_text(),
        flags=re.DOTALL,
    )


def generate_files() -> dict[str, str]:
    """The text of each generated file, by its path under csrc/."""
    constants = {f"PYSV_{key}": value for key, value in vars(params).items() if type(value) is int}
    texts = {
        "include/pysv.h": _update_public_header(),
        "generated/status_text.c": _format_status_functions(),
        "generated/params.h": _format_header("params", constants),
    }
    for module_info in pkgutil.iter_modules(tables.__path__):
        module = importlib.import_module(f"{tables.__name__}.{module_info.name}")
        if hasattr(module, "make_c_tables"):
            texts[f"generated/{module_info.name}.h"] = _format_header(
                module_info.name, module.make_c_tables()
            )
    return texts


if __name__ == "__main__":
    for path, text in generate_files().items():
        if not (CSRC_DIRECTORY / path).exists() or (CSRC_DIRECTORY / path).read_text() != text:
            (CSRC_DIRECTORY / path).write_text(text)

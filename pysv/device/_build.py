"""The cffi build of the emulator's hooks. It needs nothing from Unicorn."""

import os
import re
import sys
from pathlib import Path

from cffi import FFI

_directory = Path(__file__).resolve().parent / "emulator"
_headers = [_directory / name for name in ("timing.h", "profiler.h", "unicorn_hooks.h")]
_DECLARATIONS = re.compile(r"/\* cffi: begin \*/(.*?)/\* cffi: end \*/", re.DOTALL)

builder = FFI()
builder.cdef("".join(_DECLARATIONS.findall("".join(path.read_text() for path in _headers))))
builder.set_source(
    "pysv.device._hooks",
    '#include "unicorn_hooks.h"',
    sources=[os.path.relpath(_directory / name) for name in ("timing.c", "unicorn_hooks.c")],
    include_dirs=[str(_directory)],
    depends=[os.path.relpath(path) for path in _headers],
    extra_compile_args=[] if sys.platform == "win32" else ["-O2", "-g0"],
)

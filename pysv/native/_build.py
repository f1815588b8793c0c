"""The cffi build of the core. Its declarations are cut from the headers, between two markers."""

import os
import platform
import re
import runpy
import sys
import sysconfig
from pathlib import Path

from cffi import FFI

# The package cannot be imported while it is being built.
_sources = runpy.run_path(str(Path(__file__).resolve().parents[1] / "sources.py"))
_MARKED = re.compile(r"/\* cffi: begin \*/(.*?)/\* cffi: end \*/", re.DOTALL)
_INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)


def _read_bound_headers() -> dict[Path, str]:
    """Each header that has markers, after those that it includes ahead of them."""
    texts: dict[Path, str] = {}

    def visit_header(header: Path) -> None:
        if header not in texts:
            text = header.read_text()
            for name in _INCLUDE.findall(text.partition("/* cffi: begin */")[0]):
                visit_header((header.parent / name).resolve())
            texts[header] = "".join(_MARKED.findall(text))

    for header in sorted(_sources["CSRC_DIRECTORY"].rglob("*.h")):
        visit_header(header)
    return {header: text for header, text in texts.items() if text.strip()}


def _get_dispatch_macros() -> list[tuple[str, str]]:
    """Has GCC compile the hot functions for AVX2 too, where the loader can choose between them."""
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC") or ""
    if (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc") or "gcc" not in compiler:
        return []
    return [("PYSV_HOT", '__attribute__((target_clones("avx2", "default")))')]


_headers = _read_bound_headers()
_methods = re.findall(
    r"^const pysv_method_t (\w+)",
    "".join(path.read_text() for path in _sources["list_core_sources"]()),
    re.MULTILINE,
)
builder = FFI()
builder.cdef("".join(_headers.values()))
builder.cdef("".join(f"static const pysv_method_t *const {name}_address;" for name in _methods))
builder.cdef('extern "Python" bool append_to_profile(void *, const uint8_t *, size_t);')
builder.set_source(
    "pysv.native._core",
    "".join(f'#include "{header}"\n' for header in _headers)
    + "".join(f"#define {name}_address (&{name})\n" for name in _methods),
    sources=[os.path.relpath(path) for path in _sources["list_core_sources"]()],
    depends=[os.path.relpath(path) for path in _sources["CSRC_DIRECTORY"].rglob("*.h")],
    define_macros=_get_dispatch_macros(),
    # MSVC rejects these flags, and setuptools already passes it /O2.
    extra_compile_args=[] if sys.platform == "win32" else ["-O3", "-g0", "-fvisibility=hidden"],
)

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pysv.device.emulator import Emulator
from pysv.device.image import ElfImage
from pysv.device.toolchain import BuildError, build_image, parse_build_options
from pysv.status import PysvError
from tests.device.common import require_program

RETURN_VALUE = "int get_value(void) { return VALUE; }\n"


def run_source(source, target="cortex-m4", **options):
    return Emulator(build_image([source], target, ["get_value"], **options), target).call(
        "get_value"
    )


def test_unreferenced_code_is_not_linked():
    source = "int used(void) { return 1; } int unused(void) { return 7; }"
    addresses = ElfImage(build_image([source], "cortex-m4", ["used"])).addresses
    assert ("used" in addresses, "unused" in addresses) == (True, False)


def test_the_cache_key_is_content_and_not_paths(tmp_path):
    def build_variant(name, value):
        directory = tmp_path / name
        directory.mkdir(exist_ok=True)
        (directory / "inner.h").write_text(f"#define VALUE {value}\n")
        (directory / "outer.h").write_text('#include "inner.h"\n')
        (directory / "f.c").write_text(f'#include "outer.h"\n{RETURN_VALUE}')
        return build_image([directory / "f.c"], "cortex-m4", ["get_value"])

    assert build_variant("a", 1) == build_variant("b", 1)
    assert Emulator(build_variant("a", 2), "cortex-m4").call("get_value").result == 2


def test_the_cache_key_covers_a_header_that_the_flags_include(tmp_path):
    for value in (1, 2):
        (tmp_path / "config.h").write_text(f"#define VALUE {value}\n")
        flags = "-include", str(tmp_path / "config.h")
        assert run_source(RETURN_VALUE, flags=flags).result == value


def test_concurrent_builds_each_get_a_complete_image(tmp_path):
    source = f"int f(void) {{ return 5; }} /* {tmp_path.stat().st_mtime_ns} */"
    with ThreadPoolExecutor(4) as pool:
        images = pool.map(lambda _: ElfImage(build_image([source], "rv32imc", ["f"])), range(4))
    assert all("f" in image.addresses for image in images)


@pytest.mark.parametrize("compiler", ["zig", "gcc", "clang", "arm-none-eabi-gcc -pipe"])
def test_each_kind_of_compiler_gets_the_flags(compiler):
    if compiler != "zig":
        require_program("arm-none-eabi-gcc" if compiler == "gcc" else compiler)
    slow, fast = (
        run_source(
            "int get_value(void) { int a = VALUE, b = 2; return a * b; }",
            compiler=compiler,
            flags=["-DVALUE=21", level],
        )
        for level in ("-O0", "-Os")
    )
    assert slow.result == fast.result == 42
    assert slow.instructions > fast.instructions == 2


def test_an_unusable_compiler_is_named():
    with pytest.raises(PysvError, match="'no-such-cc' is not installed"):
        run_source(RETURN_VALUE, compiler="no-such-cc")
    require_program("arm-none-eabi-gcc")
    with pytest.raises(PysvError, match="builds for arm-none-eabi, not for rv32imc"):
        run_source(RETURN_VALUE, "rv32imc", compiler="arm-none-eabi-gcc")


def test_cflags_are_split_like_a_shell_command():
    assert parse_build_options(None, None, "-Os -DNAME='a b'").flags == ("-Os", "-DNAME=a b")
    with pytest.raises(PysvError, match=r"cflags is .* No closing quotation"):
        parse_build_options(None, None, "-DNAME='a")


def test_a_build_error_is_one_line_with_the_cause():
    with pytest.raises(BuildError, match=r"^the build failed: .*VALUE") as failure:
        run_source(RETURN_VALUE)
    assert "\n" not in str(failure.value)


def test_a_missing_extra_names_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "unicorn", None)
    with pytest.raises(PysvError, match=r'unicorn: run pip install ".\[sim\]"'):
        run_source(RETURN_VALUE, flags=["-DVALUE=1"])

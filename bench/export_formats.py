"""The checks of `pysv export` whose tools are too large for the tests.

    pip install platformio idf-component-manager kconfiglib
    python -m bench.export_formats MICROPYTHON_SOURCE

It gives each manifest to its ecosystem's own parser, builds the MicroPython module into the unix
port, and runs the example from that module's README.
"""

import re
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import click
import kconfiglib
from idf_component_tools.manager import ManifestManager
from platformio.package.manifest.parser import ManifestParserFactory
from platformio.package.manifest.schema import ManifestSchema

import pysv
from pysv.cli import main as run_pysv
from tests import clips

TAKES = {"1.raw": "owner-1", "2.raw": "owner-2", "3.raw": "owner-3"}


def run_export(directory: Path, format_name: str, *options: str) -> Path:
    path = directory / format_name / "pysv"
    assert run_pysv(["export", str(path), f"--format={format_name}", *options]) == 0
    return path


def check_manifests(directory: Path) -> None:
    parsed = ManifestParserFactory.new_from_dir(str(run_export(directory, "platformio"))).as_dict()
    assert ManifestSchema().load_manifest(parsed)["name"] == "pysv"
    assert (
        ManifestManager(run_export(directory, "esp-idf"), "pysv").validate().validation_errors == []
    )
    kconfig = kconfiglib.Kconfig(str(run_export(directory, "zephyr") / "zephyr" / "Kconfig"))
    assert kconfig.syms["PYSV"].visibility
    assert not kconfig.warnings


def check_micropython(directory: Path, source: Path) -> None:
    profile = pysv.enroll(map(clips.get_path, TAKES.values()))
    pysv.save_profile(profile, directory / "owner.psv")
    module = run_export(directory, "micropython", f"--profile={directory / 'owner.psv'}")
    settings = [
        f"BUILD={directory / 'build'}",
        f"USER_C_MODULES={module.parent}",
        "FROZEN_MANIFEST=",
    ]
    settings += [f"MICROPY_PY_{name}=0" for name in ("BTREE", "FFI", "SSL")]
    settings += [f"MICROPY_VFS_{name}=0" for name in ("FAT", "LFS1", "LFS2")]
    subprocess.run(["make", "-s", "-C", source / "ports" / "unix", *settings], check=True)
    (example,) = re.findall(r"```python\n(.*?)```", (module / "README.md").read_text(), re.DOTALL)
    example += "assert profile == bytes(pysv.profile())\n"
    for probe, bits in product(("owner-4", "stranger"), (16, 32)):
        for name, clip in (TAKES | {"probe.raw": probe}).items():
            samples = clips.read_samples(clip).astype(f"int{bits}") << (bits - 16)
            (directory / name).write_bytes(samples.tobytes())
        script = example.replace("begin(16000)", "begin(16000, bits=32)") if bits == 32 else example
        program = [directory / "build" / "micropython", "-c", script]
        printed = subprocess.check_output(program, cwd=directory, text=True).splitlines()[-1]
        expected = pysv.verify(profile, clips.get_path(probe))
        print(f"MicroPython, {probe}, {bits} bits: {printed}")
        assert printed == f"{expected.decision} {expected.score * 65536:.0f}"


@click.command()
@click.argument("micropython_source", type=click.Path(exists=True, path_type=Path))
def main(micropython_source: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        check_manifests(Path(directory))
        check_micropython(Path(directory), micropython_source)
    print("The manifests are valid, and MicroPython gives the desktop's profile and scores.")


if __name__ == "__main__":
    main()

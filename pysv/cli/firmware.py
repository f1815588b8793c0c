"""pysv firmware"""

from typing import Any

import click

from pysv.cli import options
from pysv.device.targets import BOARDS
from pysv.files import stage_file
from pysv.formats.weights import Weights
from pysv.session import Setup
lazy from pysv.device.firmware import build_board
lazy from pysv.device.toolchain import BuildOptions


@click.command()
@click.argument("path", metavar="OUT.elf")
@click.option("--board", type=click.Choice(list(BOARDS)), required=True)
@options.make_method_option()
@options.weights
@options.method_options
@options.compiler_options
def firmware(
    path: str,
    board: str,
    method: str | None,
    weights: Weights | None,
    choices: dict[str, Any],
    build_options: BuildOptions,
) -> None:
    """Build the voice lock for a board. The microbit's default method is phrase-lite."""
    options.check_output(path)
    machine = BOARDS[board]
    setup = Setup.of(method or machine.default_method, weights, **choices)
    image = build_board(setup, board, build_options.compiler, build_options.flags)
    with stage_file(path, image.elf.read_bytes()):
        click.echo(
            f"built {path}: {setup.method.name} for {board}, {image.flash_bytes:,} bytes of flash "
            f"and {image.ram_bytes:,} of RAM, beside a ring of {image.ring_samples:,} samples\n"
            f"To boot it for --port socket://127.0.0.1:5555:\n  "
            + machine.format_qemu_command(path, 5555)
        )

"""A level meter on the terminal's last line."""

import math
import sys
from collections.abc import Iterable, Iterator

import click

from pysv.audio.microphone import Block

_WIDTH = 30
_FLOOR_DB = -60


def show_level_meter(blocks: Iterable[Block]) -> Iterator[Block]:
    """Shows each block's peak level, and clears it while the caller runs and may print."""
    line = ""
    for block in blocks:
        _overwrite_line(" " * len(line))
        yield block
        _overwrite_line(line := format_level_meter(block.samples))


def format_level_meter(samples: bytes) -> str:
    values = memoryview(samples).cast("h")
    minimum, maximum = min(values), max(values)
    level_db = max(_FLOOR_DB, 20 * math.log10(max(1, maximum - minimum) / 65535))
    bar = "#" * round(_WIDTH * (1 - level_db / _FLOOR_DB))
    warning = "too loud" if max(maximum, -minimum) >= 32767 else ""
    return f"[{bar:{_WIDTH}}] {level_db:3.0f} dBFS {warning}"


def _overwrite_line(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"{text}\r", err=True, nl=False)

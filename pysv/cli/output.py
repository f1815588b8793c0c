"""Output formatting that several commands share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any
lazy import json

import click
lazy from tqdm import tqdm

from pysv.session import Cost
lazy from pysv.verifier import Decision


def print_error(cause: str) -> None:
    """Prints one line on standard error, with control characters escaped."""
    escaped = (
        character if character.isprintable() else repr(character)[1:-1] for character in cause
    )
    click.echo(f"pysv: {''.join(escaped)}", err=True)


def print_json(fields: Mapping[str, Any]) -> None:
    click.echo(json.dumps(fields, allow_nan=False))


def print_fields(fields: Mapping[str, object]) -> None:
    width = max(map(len, fields))
    for name, value in fields.items():
        click.echo(f"{name:{width}}  {value}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column is left-aligned. Integers get thousands separators, and None is a dash."""
    lines = [header] + [
        [
            f"{cell:,}" if isinstance(cell, int) else "-" if cell is None else str(cell)
            for cell in row
        ]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for label, *cells in lines:
        aligned = map(str.rjust, cells, widths[1:], strict=True)
        click.echo("  ".join([label.ljust(widths[0]), *aligned]).rstrip())


def get_decision_fields(decision: Decision) -> dict[str, Any]:
    names = "decision", "score", "threshold", "reason"
    return {name: getattr(decision, name) for name in names} | get_cost_fields(decision.cost)


def format_decision(decision: Decision) -> str:
    if decision.reason:
        return f"refused: {decision.reason}"
    return f"{decision.decision}: score {decision.score:.3f}, threshold {decision.threshold:.3f}"


def get_cost_fields(cost: Cost | None) -> dict[str, Any]:
    return {"cost": asdict(cost)} if cost else {}


def print_cost(cost: Cost | None) -> None:
    if cost:
        cycles = f" (about {cost.cycles:,} cycles)" if cost.cycles else ""
        click.echo(
            f"{cost.instructions:,} instructions{cycles} for {cost.audio_seconds:.2f} s of audio, "
            f"{cost.flash_bytes:,} bytes of flash, {cost.ram_bytes:,} bytes of RAM"
        )


@contextmanager
def open_progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A function of (done, total). The bar shows only on a terminal."""
    tqdm.monitor_interval = 0  # No thread of its own, since the workers are forked.
    with tqdm(desc=label, disable=None, leave=False, unit="") as bar:

        def show_progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show_progress

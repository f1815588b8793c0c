"""pysv cost"""

import math
from dataclasses import asdict
from typing import Any

import click

from pysv.cli import options, output
from pysv.device.targets import TARGETS
from pysv.formats.weights import Weights
from pysv.methods import ALL_METHODS
lazy from pysv.benchmark.lock_cost import (
    ASSUMED_CYCLES_PER_INSTRUCTION,
    LockCost,
    measure_lock_cost,
)
lazy from pysv.device.toolchain import BuildOptions

_MAIN_METHODS = tuple(name for name, method in ALL_METHODS.items() if not method.option_names)
_HEADER = (
    *("Method", "Flash", "RAM", "Ring", "Store", "Quiet", "Speech", "+ user"),
    *("Longest poll", "Decision", "Fits"),
)


def _reject_nan(
    context: click.Context, option: click.Parameter, value: float | None
) -> float | None:
    """click's range check lets NaN through."""
    if value is not None and math.isnan(value):
        raise click.BadParameter("nan is not a number.")
    return value


def _find_exceeded_limits(
    cost: LockCost, flash_kb: float | None, ram_kb: float | None
) -> list[str]:
    exceeded = {
        "clock": not cost.keeps_up,
        "flash": flash_kb and cost.flash_bytes + cost.store_bytes > 1000 * flash_kb,
        "RAM": ram_kb and cost.ram_bytes > 1000 * ram_kb,
    }
    return [name for name, is_exceeded in exceeded.items() if is_exceeded]


def _format_row(cost: LockCost, exceeded_limits: list[str]) -> list[str | int | None]:
    loads = cost.quiet_load, cost.speech_load, cost.added_user_load
    return [
        cost.method,
        *(f"{size / 1000:.1f} kB" for size in (cost.flash_bytes, cost.ram_bytes)),
        cost.ring_samples,
        f"{cost.store_bytes / 1000:.0f} kB",
        *(f"{load.percent:.1f}%" if load else None for load in loads),
        f"{cost.longest_poll_ms:.1f} ms",
        None if cost.decision_delay_ms is None else f"{cost.decision_delay_ms:.0f} ms",
        f"no: {', '.join(exceeded_limits)}" if exceeded_limits else "yes",
    ]


@click.command()
@options.make_method_option("methods", multiple=True, default_text=", ".join(_MAIN_METHODS))
@click.option(
    "--clock-mhz",
    type=click.FloatRange(1, 10_000),
    callback=_reject_nan,
    help="[default: "
    + ", ".join(f"{target.typical_clock_mhz} for {name}" for name, target in TARGETS.items())
    + "]",
)
@click.option(
    "--ram-kb", type=click.FloatRange(1), callback=_reject_nan, help="RAM that must suffice."
)
@click.option(
    "--flash-kb", type=click.FloatRange(1), callback=_reject_nan, help="Flash, with the store."
)
@click.option("--users", "user_count", type=click.IntRange(1, 10), default=1, show_default=True)
@options.weights
@options.method_options
@options.build_options
@options.as_json
def cost(
    methods: tuple[str, ...],
    clock_mhz: float | None,
    ram_kb: float | None,
    flash_kb: float | None,
    user_count: int,
    weights: Weights | None,
    choices: dict[str, Any],
    build_options: BuildOptions,
    as_json: bool,
) -> None:
    """Measure each method's memory, load and latency in a lock, and say which fit a chip."""
    target = TARGETS[build_options.target]
    clock_mhz = clock_mhz or target.typical_clock_mhz
    setups = options.make_setups(methods or _MAIN_METHODS, weights, choices)
    results: list[tuple[LockCost, list[str]]] = []
    with output.open_progress_bar("methods") as show_progress:
        for setup in setups.values():
            show_progress(len(results), len(setups))
            lock_cost = measure_lock_cost(setup, build_options, clock_mhz, user_count)
            results.append((lock_cost, _find_exceeded_limits(lock_cost, flash_kb, ram_kb)))
    if as_json:
        fields = [
            asdict(lock_cost) | {"fits": not exceeded, "exceeded_limits": exceeded}
            for lock_cost, exceeded in results
        ]
        chip = {"target": target.name, "clock_mhz": clock_mhz, "users": user_count}
        output.print_json(chip | {"methods": fields})
        return
    click.echo(
        f"A lock with {user_count} enrolled, on the emulated {target.name} at {clock_mhz:g} MHz"
    )
    output.print_table(_HEADER, [_format_row(*result) for result in results])
    timing = "its timing table"
    if not target.timing_model:
        timing = f"an assumed {ASSUMED_CYCLES_PER_INSTRUCTION} cycles for each instruction"
    click.echo(
        "RAM includes the ring, which is in 16 kHz samples. Quiet, Speech and + user are loads.\n"
        f"Times are estimates from {timing}, with no flash wait states."
    )

"""Count kernels or methods on one target, on the demo clips: python -m bench.cost.count NAME...

A method is counted while it verifies one probe, for each second of that audio.
"""

import shlex
from collections import Counter
from contextlib import closing

import click

from bench.cost.kernels import KERNELS
from bench.cost.methods import FIXED_POINT_METHODS, make_demo_trial, verify_trials
from pysv.cli import options as cli_options
from pysv.device.emulator import Emulator
from pysv.device.engine import SimSession
from pysv.device.firmware import CORE_CALLS, build_core
from pysv.device.image import ElfImage
from pysv.device.targets import DEFAULT_TARGET, TARGETS
from pysv.device.toolchain import BuildOptions
from pysv.formats.weights import Weights
from pysv.session import Setup


def _format_counts(instructions: float, cycles: float | None) -> str:
    digits = 3 if 0 < instructions < 100 else 0
    text = f"{instructions:,.{digits}f} instructions"
    return text if cycles is None else f"{text}, {cycles:,.{digits}f} cycles"


def _mark_functions(emulator: Emulator, names: set[str]) -> None:
    """QEMU counts only by stage, so each function becomes a stage of its own."""
    if not emulator.target.unicorn_cpu:
        functions = emulator.image.functions
        emulator.mark_stages({each.address: each.name for each in functions if each.name in names})


def _get_profile(emulator: Emulator) -> tuple[Counter[str], Counter[str]]:
    """Instructions and cycles by function."""
    if not emulator.target.unicorn_cpu:
        return Counter(emulator.stage_instructions), Counter()
    return emulator.count_by_function(), emulator.count_by_function(cycles=True)


def _print_profile(instructions: Counter[str], cycles: Counter[str], count: int) -> None:
    for name, total in instructions.most_common(count):
        share = total / instructions.total()
        click.echo(f"  {share:6.1%}  {name:40} {_format_counts(total, cycles.get(name))}")


def count_kernel(name: str, options: BuildOptions, function_count: int) -> None:
    emulator = KERNELS[name].open_emulator(options)
    if function_count:
        _mark_functions(emulator, set(emulator.image.addresses))
    cost = KERNELS[name].measure(emulator)
    sizes = f"{cost.flash_bytes:,} B of flash, {cost.ram_bytes:,} B of RAM"
    click.echo(f"{name}: {_format_counts(cost.instructions, cost.cycles)}, {sizes}")
    _print_profile(*_get_profile(emulator), function_count)


def count_method(setup: Setup, options: BuildOptions, function_count: int) -> None:
    core_functions = set(ElfImage(build_core(setup, *options)).addresses) - {"pysv_crc32"}
    with closing(SimSession(setup, *options)) as session:
        emulator = session.simulator.emulator
        if function_count:
            _mark_functions(emulator, core_functions)
        before = _get_profile(emulator)
        cost = verify_trials(session, setup, [make_demo_trial(setup.method)])
        after = _get_profile(emulator)
    seconds, cycles = cost.audio_seconds, cost.stage_cycles or {}
    rate = _format_counts(cost.instructions / seconds, cost.cycles and cost.cycles / seconds)
    sizes = f"{cost.flash_bytes:,} B of flash, {cost.ram_bytes:,} B of RAM"
    click.echo(f"{setup.method.name}: {rate}, {sizes}")
    for stage in ("conversion", "spotter", *dict.fromkeys(CORE_CALLS.values())):
        if cost.stages.get(stage):
            stage_cycles = cycles[stage] / cost.frames if cycles else None
            counts = _format_counts(cost.stages[stage] / cost.frames, stage_cycles)
            click.echo(f"  {stage}: {counts} for each of {cost.frames} frames")
    differences = (
        Counter({name: total for name, total in (new - old).items() if name in core_functions})
        for new, old in zip(after, before, strict=True)
    )
    _print_profile(*differences, function_count)


@click.command(help=__doc__)
@click.argument(
    "names",
    nargs=-1,
    required=True,
    type=click.Choice(
        [
            *KERNELS,
            *(f"method-{m.name}" if m.name in KERNELS else m.name for m in FIXED_POINT_METHODS),
        ]
    ),
)
@click.option("--target", "targets", type=click.Choice(list(TARGETS)), multiple=True)
@click.option("--compiler", default="zig", show_default=True)
@click.option("--cflags", default="")
@click.option("--functions", default=0, help="List this many of the costliest functions.")
@cli_options.weights
def main(
    names: tuple[str, ...],
    targets: tuple[str, ...],
    compiler: str,
    cflags: str,
    functions: int,
    weights: Weights | None,
) -> None:
    for target in targets or [DEFAULT_TARGET]:
        click.echo(f"== {target}")
        options = BuildOptions(target, compiler, tuple(shlex.split(cflags)))
        for name in names:
            if name in KERNELS:
                count_kernel(name, options, functions)
            else:
                count_method(Setup.of(name.removeprefix("method-"), weights), options, functions)


if __name__ == "__main__":
    main()

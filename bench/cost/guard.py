"""Fail if instructions, cycles, flash or RAM have grown: python -m bench.cost.guard

It counts on the demo clips with the pinned Zig, so it needs no peers and no corpus.
"""

import json
from pathlib import Path

import click

from bench.cost.kernels import KERNELS
from bench.cost.methods import (
    FIXED_POINT_METHODS,
    MAIN_METHODS,
    MethodCost,
    make_demo_trial,
    measure_method,
)
from pysv.device.targets import TARGETS
from pysv.device.toolchain import BuildOptions

BASELINE_PATH = Path(__file__).with_name("baseline.json")
MAX_GROWTH = 0.03


def _get_method_figures(cost: MethodCost) -> dict[str, float | None]:
    """Counts are for one second of audio, except `features`, which is for one frame."""
    enrollment, verification = cost
    return {
        "enrolling": enrollment.instructions / enrollment.audio_seconds,
        "verifying": verification.instructions / verification.audio_seconds,
        "verifying cycles": verification.cycles
        and verification.cycles / verification.audio_seconds,
        "features": verification.stages["features"] / verification.frames,
        "flash_bytes": verification.flash_bytes,
        "ram_bytes": verification.ram_bytes,
    }


def measure_figures() -> dict[str, float]:
    figures = {}
    for target in TARGETS.values():
        options = BuildOptions(target.name)
        costs = {name: kernel.count(options)._asdict() for name, kernel in KERNELS.items()}
        for method in FIXED_POINT_METHODS:
            if target.unicorn_cpu or method in MAIN_METHODS:  # QEMU is the slower emulator.
                cost = measure_method(method, options, [make_demo_trial(method)])
                costs[method.c_symbol] = _get_method_figures(cost)
        figures |= {
            f"{target.name}, {name}, {field}": round(value, 3 if value < 100 else None)
            for name, fields in costs.items()
            for field, value in fields.items()
            if value is not None
        }
    return figures


def find_regressions(figures: dict[str, float], baseline: dict[str, float]) -> list[str]:
    unmatched = [f"{name}: on one side only" for name in sorted(figures.keys() ^ baseline.keys())]
    return unmatched + [
        f"{name}: {baseline[name]:,} has become {value:,} ({value / baseline[name] - 1:+.1%})"
        for name, value in figures.items()
        if value > baseline.get(name, value) * (1 + MAX_GROWTH)
    ]


@click.command(help=__doc__)
@click.option("--update", is_flag=True, help="Make the measured figures the baseline.")
def main(update: bool) -> None:
    figures = measure_figures()
    regressions = find_regressions(figures, json.loads(BASELINE_PATH.read_text()))
    if update:
        BASELINE_PATH.write_text(json.dumps(figures, indent=0) + "\n")
        click.echo("\n".join([*regressions, f"Wrote {len(figures)} figures."]))
    elif regressions:
        raise click.ClickException("\n".join([*regressions, "If intended, run with --update."]))
    else:
        click.echo(f"None of {len(figures)} figures exceeds the baseline by {MAX_GROWTH:.0%}.")


if __name__ == "__main__":
    main()

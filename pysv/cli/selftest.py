"""pysv selftest"""

import shlex
from dataclasses import asdict
from typing import Any

import click

from pysv.cli import EXIT_REJECTED, options, output
from pysv.formats.weights import Weights
from pysv.methods import DEFAULT_METHOD
from pysv.session import Setup
lazy from pysv.benchmark.clips import open_owner_clips
lazy from pysv.benchmark.selftest import StageResult, make_seeded_signals, read_signal, run_selftest
lazy from pysv.benchmark.stages import list_stages
lazy from pysv.device.toolchain import BuildOptions, get_compiler_version


def _format_row(result: StageResult) -> list[str | None]:
    error, bound = (
        None if each is None else f"{each:.3g}" for each in (result.error, result.bound)
    )
    return [
        result.stage,
        "DIFFERS" if result.difference else "same",
        error,
        bound,
        result.error_unit,
        "" if result.is_within_bound else "over its bound",
    ]


def _format_verdict(results: list[StageResult]) -> str:
    for result in results:
        if difference := result.difference:
            frame = "" if difference.frame is None else f"frame {difference.frame} of "
            return (
                f"NOT bit-exact. The first stage that differs is {result.stage}, at {frame}"
                f"{difference.signal}: {difference.detail}."
            )
    return f"Bit-exact: all {len(results)} stages give the desktop's bits."


@click.command()
@click.argument("recordings", metavar="[AUDIO]...", nargs=-1)
@options.make_method_option()
@options.weights
@options.method_options
@options.build_options
@options.as_json
def selftest(
    recordings: tuple[str, ...],
    method: str | None,
    weights: Weights | None,
    choices: dict[str, Any],
    build_options: BuildOptions,
    as_json: bool,
) -> int:
    """Prove that a cross-compiled core is bit-exact, stage by stage.

    The last AUDIO is the probe, and the others are enrolled. Without AUDIO, it uses the demo's
    clips and seeded signals. The exit status is 1 if any stage differs from the desktop.
    """
    setup = Setup.of(method or DEFAULT_METHOD, weights, **choices)
    target, compiler, flags = build_options
    version = get_compiler_version(compiler, target)
    audio = map(options.read_audio, recordings) if recordings else open_owner_clips(setup.method)
    speech = [read_signal(each, setup) for each in audio]
    extra = [] if recordings else list(make_seeded_signals(setup))
    results: list[StageResult] = []
    with output.open_progress_bar("stages") as show_progress:
        for result in run_selftest(setup, build_options, speech, extra):
            results.append(result)
            show_progress(len(results), len(list_stages(setup)) + 3)
    first = next((result for result in results if result.difference), None)
    if as_json:
        output.print_json(
            {
                "bit_exact": not first,
                "first_difference": first and {"stage": first.stage} | asdict(first)["difference"],
                "within_bounds": all(result.is_within_bound for result in results),
                "method": setup.method.name,
                "target": target,
                "compiler": version,
                "cflags": flags,
                "stages": [asdict(each) | {"bit_exact": not each.difference} for each in results],
            }
        )
    else:
        click.echo(f"{setup.method.name} on the emulated {target}: {version} {shlex.join(flags)}")
        header = "Stage", "Chip to desktop", "Error to float", "Bound", "Unit", ""
        output.print_table(header, map(_format_row, results))
        click.echo(_format_verdict(results))
    return EXIT_REJECTED if first else 0

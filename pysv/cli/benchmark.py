"""pysv benchmark"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from itertools import count
from pathlib import Path

import click

from pysv.cli import options, output
from pysv.device.targets import DEFAULT_TARGET, TARGETS
from pysv.files import stage_file
from pysv.status import PysvError
lazy from pysv.benchmark import clips, plot, trainers
lazy from pysv.benchmark.operations import OPERATIONS
lazy from pysv.reference.models.em import MAX_PASSES


def _print_costs(costs: Sequence[trainers.TrainingCost]) -> None:
    header = "Trainer", "Passes", "Instructions", "Cycles", "EM / this", "Flash", "RAM"
    em_total = costs[0].cycles or costs[0].instructions
    rows = [
        (
            trainers.TRAINERS[cost.trainer],
            cost.passes,
            cost.instructions,
            cost.cycles,
            f"{em_total / (cost.cycles or cost.instructions):.1f}",
            cost.flash_bytes,
            cost.ram_bytes,
            f"{cost.log_likelihood:.2f}",
        )
        for cost in costs
    ]
    output.print_table((*header, "Log-likelihood"), rows)


def _print_operations(operations: dict[str, dict[str, int]]) -> None:
    click.echo("\nOperations in the float reference:")
    output.print_table(
        ("Trainer", *(name.replace("_", " ").capitalize() for name in OPERATIONS)),
        [(trainers.TRAINERS[name], *counts.values()) for name, counts in operations.items()],
    )


@click.command()
@click.argument("recordings", metavar="[AUDIO]...", nargs=-1)
@click.option(
    "--target", type=click.Choice(list(TARGETS)), default=DEFAULT_TARGET, show_default=True
)
@click.option(
    "--size", type=click.IntRange(1, 256), default=32, show_default=True, help="Components."
)
@click.option(
    "--max-frames",
    type=click.IntRange(1, 4000),
    default=2000,
    show_default=True,
    help="More speech frames than this are subsampled evenly.",
)
@click.option("--plot", "plot_path", metavar="OUT.svg", help="Plot fit against cost.")
@options.as_json
def benchmark(
    recordings: tuple[str, ...],
    target: str,
    size: int,
    max_frames: int,
    plot_path: str | None,
    as_json: bool,
) -> None:
    """Count EM against K-means, LBG and VQIT on an emulated chip.

    Each trains a Gaussian mixture on the speech in AUDIO, or in the demo's clips.
    """
    image_format = Path(plot_path or "").suffix.lower().removeprefix(".")
    if plot_path is not None:
        options.check_output(plot_path, inputs=recordings)
        if image_format not in plot.PLOT_FORMATS:
            raise PysvError(f"--plot is '{plot_path}'; it must end in .svg, .png or .pdf")
    paths = recordings or map(str, sorted(clips.DEMO_DIRECTORY.glob("*.flac")))
    rows = trainers.subsample_rows(
        trainers.extract_rows(map(options.read_audio, paths)), max_frames
    )

    costs, operations, steps = [], {}, count(1)
    with output.open_progress_bar("training") as show_progress:

        def advance() -> None:
            show_progress(next(steps), MAX_PASSES + len(trainers.TRAINERS))

        for trainer in trainers.TRAINERS:
            costs.append(trainers.measure_training(trainer, rows, size, target, advance))
            operations[trainer] = trainers.count_float_operations(trainer, rows, size)
            advance()

    title = f"{size} components from {len(rows):,} frames, on the emulated {target}"
    with ExitStack() as stack:
        if plot_path:
            image = plot.render_training_plot(costs, title, image_format)
            stack.enter_context(stage_file(plot_path, image))
        if as_json:
            results = [asdict(cost) | operations[cost.trainer] for cost in costs]
            summary = {"target": target, "size": size, "frames": len(rows)}
            output.print_json(summary | {"trainers": results})
        else:
            click.echo(f"{title}. Sizes are in bytes, and cycles are estimates.")
            _print_costs(costs)
            _print_operations(operations)

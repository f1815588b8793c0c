"""Run `pysv benchmark` over targets and sizes, on real speech: python -m bench.operations CORPUS"""

from functools import cache
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from bench.corpus import load_dataset
from bench.papers.mixture_trials import MixtureTrials, make_seeded_setups
from bench.report import ROOT, format_table, publish_blocks, save_plot
from pysv.benchmark import trainers
from pysv.benchmark.operations import OPERATIONS
from pysv.benchmark.trainers import TRAINERS, Rows, TrainingCost
from pysv.session import Setup

FRAME_COUNT, SIZE = 2000, 32
FRAME_COUNTS, SIZES = (500, FRAME_COUNT), (8, 16, SIZE, 64)
TARGET_LABELS = {"cortex-m0plus": "M0+", "cortex-m4": "M4"}


@cache
def _extract_rows(corpus: Path, frame_count: int) -> Rows:
    """From the first enrollment of the set `speech-long`."""
    dataset = load_dataset(corpus / "speech-long")
    utterances = dataset.read_utterances(dataset.models[min(dataset.models)])
    rows = trainers.extract_rows(load() for _, load in utterances)
    assert len(rows) >= frame_count
    return trainers.subsample_rows(rows, frame_count)


@cache
def _measure_cost(
    corpus: Path, trainer: str, target: str, frame_count: int, size: int
) -> TrainingCost:
    return trainers.measure_training(trainer, _extract_rows(corpus, frame_count), size, target)


def _format_millions(count: int | None) -> str:
    return f"{(count or 0) / 1e6:,.1f}"


def measure_costs(corpus: Path) -> dict[str, str]:
    rows, ratios = [], []
    for target, label in TARGET_LABELS.items():
        costs = {name: _measure_cost(corpus, name, target, FRAME_COUNT, SIZE) for name in TRAINERS}
        em_cycles = costs["em"].cycles or 0
        rows += [
            [
                *(label, TRAINERS[name], cost.passes),
                *map(_format_millions, (cost.instructions, cost.cycles)),
                f"{em_cycles / (cost.cycles or 1):.1f}",
                *(f"{size / 1000:.1f}" for size in (cost.flash_bytes, cost.ram_bytes)),
                f"{cost.log_likelihood:.2f}",
            ]
            for name, cost in costs.items()
        ]
        ratios.append(f"{em_cycles / (costs['kmeans'].cycles or 1):.0f}")
    header = "Chip", "Trainer", "Passes", "Instructions", "Cycles", "Speedup", "Flash", "RAM", "Fit"
    summary = (
        f"K-means trains {SIZE} Gaussians in {ratios[0]} times fewer cycles than EM on a "
        f"Cortex-M0+, and {ratios[1]} times fewer on a Cortex-M4F."
    )
    return {"instructions": format_table(header, rows), "readme-cost-training": summary}


def count_arithmetic(corpus: Path) -> dict[str, str]:
    rows = _extract_rows(corpus, FRAME_COUNT)
    counts = {name: trainers.count_float_operations(name, rows, SIZE) for name in TRAINERS}
    table = [
        [
            operation.replace("_", " ").capitalize(),
            *(f"{each[operation]:,}" for each in counts.values()),
        ]
        for operation in OPERATIONS
    ]
    return {"arithmetic": format_table(["Operation", *TRAINERS.values()], table)}


def measure_growth(corpus: Path) -> dict[str, str]:
    shapes = [(FRAME_COUNTS[0], SIZE), *((FRAME_COUNT, size) for size in SIZES if size != SIZE)]
    rows = [
        [
            *shape,
            *(
                _format_millions(_measure_cost(corpus, name, "cortex-m4", *shape).cycles)
                for name in TRAINERS
            ),
        ]
        for shape in shapes
    ]
    return {"growth": format_table(["Frames", "Components", *TRAINERS.values()], rows)}


def plot_accuracy(corpus: Path) -> Figure:
    trials = MixtureTrials(load_dataset(corpus / "speech-long"), Setup.of("gmm-em"))
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for trainer, label in TRAINERS.items():
        points = {}
        for size in SIZES:
            setups = make_seeded_setups(trainer, size=size, max_frames=FRAME_COUNT)
            eer = 100 * np.mean([trials.run(setup).figures()["eer"] for setup in setups])
            cost = _measure_cost(corpus, trainer, "cortex-m4", FRAME_COUNT, size)
            points[size] = (cost.cycles or 0) / 1e6, float(eer)
        (line,) = axes.plot(*zip(*points.values(), strict=True), "o-", label=label)
        for size, point in points.items():
            style = {"textcoords": "offset points", "color": line.get_color(), "size": 8}
            axes.annotate(str(size), point, (4, 4), **style)
    axes.set(xscale="log", xlabel="Training on a Cortex-M4F, millions of cycles")
    axes.set(ylabel="EER, %", ylim=(0, None))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(ncols=len(TRAINERS), loc="lower center")
    return figure


TABLES = {"costs": measure_costs, "arithmetic": count_arithmetic, "growth": measure_growth}


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice([*TABLES, "plot"]), multiple=True)
@click.option("--write", is_flag=True, help="Also update docs/results/operations.md and its plot.")
def main(corpus: Path, only: tuple[str, ...], write: bool) -> None:
    for part in only or [*TABLES, "plot"]:
        if part in TABLES:
            publish_blocks(TABLES[part](corpus), "operations.md", write)
        elif write:
            save_plot(
                plot_accuracy(corpus), ROOT / "docs" / "results" / "images" / "operations.svg"
            )


if __name__ == "__main__":
    main()

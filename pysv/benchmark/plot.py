"""The plot of `pysv benchmark`."""

import io
from collections.abc import Sequence

from matplotlib.figure import Figure

from pysv.benchmark.trainers import TRAINERS, TrainingCost

PLOT_FORMATS = ("svg", "png", "pdf")


def render_training_plot(costs: Sequence[TrainingCost], title: str, image_format: str) -> bytes:
    """Each trainer's log-likelihood against its cycles, or instructions if those are unknown."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for cost in costs:
        point = (cost.cycles or cost.instructions) / 1e6, cost.log_likelihood
        axes.plot(*point, "o")
        axes.annotate(TRAINERS[cost.trainer], point, (6, 6), textcoords="offset points")
    unit = "cycles (estimated)" if costs[0].cycles else "instructions"
    axes.set(title=title, xscale="log", xlabel=f"Millions of {unit}")
    axes.set_ylabel("Log-likelihood per frame, nats")
    axes.margins(0.15)
    axes.xaxis.set_major_formatter("{x:g}")
    figure.savefig(image := io.BytesIO(), format=image_format)
    return image.getvalue()

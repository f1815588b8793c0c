"""The report's plots, as SVG text."""

import io
from collections.abc import Mapping
from statistics import NormalDist

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from pysv.evaluation.results import Results

_TICKS_PERCENT = (0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60)
_BIN_COUNT = 60


def render_det_plot(runs: Mapping[str, Results]) -> str:
    """Each method's curve, with its operating point marked."""
    axes = Figure((6, 5.4), layout="constrained").subplots()
    ticks = _compute_probit(np.array(_TICKS_PERCENT) / 100)
    limits = ticks[0], ticks[-1]
    for name, results in runs.items():
        curve, figures = results.ranking.compute_curve(), results.figures()
        (line,) = axes.plot(
            _compute_probit(curve.false_accept_rates),
            _compute_probit(curve.false_reject_rates),
            label=name,
        )
        operating_point = _compute_probit([figures["far"], figures["frr"]]).clip(*limits)
        axes.plot(*operating_point, "o", color=line.get_color(), clip_on=False, zorder=3)
    axes.plot(limits, limits, ":", color="grey", linewidth=1)
    axes.set_xticks(ticks, map(str, _TICKS_PERCENT))
    axes.set_yticks(ticks, map(str, _TICKS_PERCENT))
    axes.set(xlim=limits, ylim=limits, xlabel="False accepts (%)", ylabel="False rejects (%)")
    axes.grid(alpha=0.3)
    return _render_svg(axes)


def render_histogram(results: Results) -> str:
    axes = Figure((6, 3), layout="constrained").subplots()
    scored = ~results.refused
    edges = np.histogram_bin_edges(results.scores[scored], _BIN_COUNT)
    for label, mask in (("Non-target", ~results.is_target), ("Target", results.is_target)):
        counts, _ = np.histogram(results.scores[scored & mask], edges)
        percent = 100 * counts / max(1, int(counts.sum()))
        axes.stairs(percent, edges, fill=True, alpha=0.6, label=label)
    if scored.any():
        thresholds = results.thresholds[scored]
        label = "Median threshold" if np.ptp(thresholds) else "Threshold"
        axes.axvline(float(np.median(thresholds)), color="black", linewidth=1, label=label)
    axes.set(xlabel="Score", ylabel="Share of its class (%)")
    return _render_svg(axes)


def _compute_probit(rates: ArrayLike) -> NDArray[np.float64]:
    return np.vectorize(NormalDist().inv_cdf)(np.clip(rates, 1e-6, 1 - 1e-6))


def _render_svg(axes: Axes) -> str:
    axes.legend(frameon=False)
    text = io.StringIO()
    # Keep labels as SVG text, and make the output deterministic.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pysv"}):
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        axes.figure.figure.savefig(text, format="svg", metadata=no_metadata)
    return "<svg" + text.getvalue().partition("<svg")[2]

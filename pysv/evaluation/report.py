"""One self-contained HTML page about one or more runs on the same trials."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray

from pysv.evaluation import plots
from pysv.evaluation.results import Results
from pysv.evaluation.summary import METRIC_FORMATS

_TEMPLATE_PATH = Path(__file__).with_name("report.html")
_MAX_WORST_SPEAKERS = 5
_MAX_REASONS = 20


def render_report(
    title: str, runs: Mapping[str, Results], summaries: Mapping[str, dict[str, Any]]
) -> str:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["show"] = format
    first_summary = next(iter(summaries.values()))
    return environment.from_string(_TEMPLATE_PATH.read_text(encoding="utf-8")).render(
        title=title,
        counts=first_summary,
        figures=METRIC_FORMATS,
        summaries=summaries,
        det=plots.render_det_plot(runs) if first_summary["intervals"] else None,
        methods={name: _collect_details(results) for name, results in runs.items()},
    )


def _collect_details(results: Results) -> dict[str, Any]:
    targets, accepted = results.is_target, results.accepted
    return {
        "histogram": plots.render_histogram(results),
        "worst": {
            "Owners most often rejected": _find_worst_speakers(results, 0, targets, ~accepted),
            "Owners most often impersonated": _find_worst_speakers(results, 0, ~targets, accepted),
            "Impostors most often accepted": _find_worst_speakers(results, 1, ~targets, accepted),
        },
        "refusals": [
            (reason, count, results.dataset.trials[np.argmax(results.reasons == reason)])
            for reason, count in results.count_refusals()[:_MAX_REASONS]
        ],
    }


def _find_worst_speakers(
    results: Results, side: int, mask: NDArray[np.bool_], is_error: NDArray[np.bool_]
) -> list[tuple[str, int, int]]:
    """Speaker, errors and trials, for the model's (side 0) or the probe's speaker."""
    speakers = results.speaker_indices[:, side]
    error_counts, trial_counts = (
        np.bincount(speakers, mask).astype(int) for mask in (mask & is_error, mask)
    )
    worst = np.argsort(-error_counts / np.maximum(trial_counts, 1), kind="stable")[
        :_MAX_WORST_SPEAKERS
    ]
    rows = []
    for speaker_index in worst[error_counts[worst] > 0]:
        trial = results.dataset.trials[np.argmax(speakers == speaker_index)]
        rows.append(
            (
                results.dataset.get_trial_speakers(trial)[side],
                error_counts[speaker_index],
                trial_counts[speaker_index],
            )
        )
    return rows

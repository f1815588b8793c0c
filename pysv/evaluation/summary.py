"""A run's counts and metrics, as JSON fields and as text."""

from typing import Any

from pysv.evaluation.metrics import TARGET_PRIOR
from pysv.evaluation.results import Results

# Label and format.
METRIC_FORMATS = {
    "eer": ("EER", ".2%"),
    "min_dcf": (f"minDCF at a prior of {TARGET_PRIOR}", ".3f"),
    "cllr": ("Cllr, best calibrated", ".3f"),
    "far": ("False accepts (FAR)", ".2%"),
    "frr": ("False rejects (FRR)", ".2%"),
    "err": ("ERR, their geometric mean", ".2%"),
}


def summarize(results: Results) -> dict[str, Any]:
    """The metrics are None unless there are both target and non-target trials."""
    target_count = int(results.is_target.sum())
    summary: dict[str, Any] = {
        "trials": len(results.scores),
        "targets": target_count,
        "nontargets": len(results.scores) - target_count,
        "speakers": int(results.speaker_indices.max()) + 1,
        "accepted": int(results.accepted.sum()),
        "refused": int(results.refused.sum()),
    }
    if not 0 < target_count < len(results.scores):
        return summary | dict.fromkeys([*METRIC_FORMATS, "intervals"])
    return summary | results.figures() | {"intervals": results.intervals()}


def format_summary(summary: dict[str, Any]) -> dict[str, str]:
    table = {
        "Trials": "{targets:,} target and {nontargets:,} non-target".format(**summary),
        "Speakers": f"{summary['speakers']:,}",
    }
    for name, (low, high) in (summary["intervals"] or {}).items():
        label, spec = METRIC_FORMATS[name]
        table[label] = f"{summary[name]:{spec}} (95%: {low:{spec}} to {high:{spec}})"
    return table | {"Accepted": f"{summary['accepted']:,}", "Refused": f"{summary['refused']:,}"}

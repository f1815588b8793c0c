"""The Markdown report of a recipe run."""

from collections.abc import Mapping
from typing import Any

from pysv.training.runner import StageResult, flatten_mapping


def format_report(
    name: str, provenance: Mapping[str, Any], results: Mapping[str, StageResult]
) -> str:
    """The provenance, and each stage's duration, records and measurements."""
    sections = [f"# Training report: {name}", "## Provenance", _format_table(provenance)]
    for stage_name, result in results.items():
        sizes = {tag: f"{len(record)} bytes" for tag, record in result.records.items()}
        fields = {"seconds": result.seconds, "record": sizes, **result.summary}
        sections += [f"## Stage {stage_name}", _format_table(fields)]
    return "\n\n".join(sections) + "\n"


def _format_table(fields: Mapping[str, Any]) -> str:
    rows = [
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in row) + " |"
        for row in flatten_mapping(fields)
    ]
    return "\n".join(["| Key | Value |", "| --- | --- |", *rows])

"""Subsequence matching of a template against a stream of spotter rows.

Each template row i is matched with exactly one stream row t, and a match may start anywhere:
    D[i] = d(i, t) + min(H[i - 1] at t - 1, D[i - 1] + repeat cost)
    H[i] = min(D[i], H[i] at t - 1 + skip cost)
Column 0 of a template is zero, so the stream's log odds of speech do not enter a distance.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pysv.reference.types import Flags, Floats
from pysv.tables import matcher as table
from pysv.tables.matcher import MatchFeatures, Trigger
from pysv.tables.spotter import ROW_LENGTH

Path = NDArray[np.intp]  # The stream row of each template row.

_COST_ONE = 256
_REPEAT_COST = table.REPEAT_COST / _COST_ONE


class Column(NamedTuple):
    """The recurrence after one stream row."""

    costs: Floats  # H.
    mean_cost: float  # Of the best match that ends with that row.
    is_repeated: Flags
    is_skipped: Flags


def _compute_distances(dots: Floats) -> Floats:
    return np.clip((ROW_LENGTH**2 - dots) / 64, 0, table.MAX_DISTANCE) / _COST_ONE


def _compute_speech_weights(rows: Floats) -> Floats:
    """From 0 to 1 as the log odds of speech go from -1 to 1."""
    return np.clip(rows[..., 0] / 16 + 0.5, 0, 1)


def _compute_skip_costs(distances: Floats, rows: Floats) -> Floats:
    fractions = _compute_speech_weights(rows) * table.SKIP_FRACTION_Q4 / 16
    return table.MIN_SKIP_COST / _COST_ONE + distances * fractions


def advance_column(template: Floats, row: Floats, previous: Column | None) -> Column:
    """Takes one stream row. With no `previous` column, there are no partial matches."""
    previous_costs = previous.costs if previous else np.full(len(template), np.inf)
    distances = _compute_distances(template @ row)
    diagonal = np.append(0, previous_costs[:-1])
    # The chain of repeats is a running minimum, once the cumulative cost is taken out.
    cumulative = np.cumsum(distances + _REPEAT_COST)
    entering = diagonal + distances - cumulative
    best = np.minimum.accumulate(entering)
    matched = best + cumulative
    skipped = previous_costs + _compute_skip_costs(distances, row)
    mean_cost = float(matched[-1]) / len(template)
    return Column(np.minimum(matched, skipped), mean_cost, best < entering, skipped < matched)


def align_template(template: Floats, rows: Floats, last: int | None = None) -> Path:
    """The best match that ends with row `last`, or by default with any row."""
    columns: list[Column] = []
    for row in rows[: None if last is None else last + 1]:
        columns.append(advance_column(template, row, columns[-1] if columns else None))
    if last is None:
        last = int(np.argmin([column.mean_cost for column in columns]))
    path = [last]
    for index in range(len(template) - 1, 0, -1):
        if not columns[last].is_repeated[index]:
            last -= 1
            while columns[last].is_skipped[index - 1]:
                last -= 1
        path.append(last)
    return np.array(path[::-1])


def describe_path(template: Floats, rows: Floats, path: Path) -> MatchFeatures:
    """All the features but the two that describe the enrollment."""
    is_repeated = np.append(False, np.diff(path) == 0)
    costs = _compute_distances((template * rows[path]).sum(axis=1)) + is_repeated * _REPEAT_COST
    skipped = np.setdiff1d(np.arange(path[0], path[-1]), path)
    preceding = np.searchsorted(path, skipped) - 1
    distances = _compute_distances((template[preceding] * rows[skipped]).sum(axis=1))
    np.add.at(costs, preceding, _compute_skip_costs(distances, rows[skipped]))
    skipped_speech = _compute_speech_weights(rows[skipped]).sum()
    count = len(template)
    return MatchFeatures(
        match_mean_cost=costs.mean(),
        match_worst_cost=sliding_window_view(costs, min(table.WINDOW_ROWS, count)).mean(1).max(),
        match_first_cost=costs[: table.EDGE_ROWS].mean(),
        match_last_cost=costs[-table.EDGE_ROWS :].mean(),
        match_duration_ratio=abs(np.log2((count - is_repeated.sum() + skipped_speech) / count)),
        match_skipped_speech=skipped_speech / count,
        match_length_deficit=np.log2(table.MAX_ROWS / count),
    )


def is_triggered(trigger: Trigger, features: MatchFeatures) -> bool:
    return bool(np.all(trigger.constraints @ (1, *features) >= 0))

"""Finds one phrase in the history, whoever speaks it.

A local minimum of the matcher's cost is a candidate. Once it has stayed the best for
CONFIRM_FRAMES it is aligned, and the trigger's constraints decide on its features. A match with
a weak end then waits longer for a better one.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pysv.reference.models import matcher
from pysv.reference.models.step_history import Step
from pysv.reference.types import Floats
from pysv.tables import stream as table
from pysv.tables.matcher import MatchFeatures, Trigger


class Candidate(NamedTuple):
    cost: float
    time: int  # Of its last step.
    wait_frames: float = table.CONFIRM_FRAMES  # More once it has triggered with a weak end.


class PhraseMatch(NamedTuple):
    steps: list[Step]  # One for each template row.
    features: MatchFeatures


class Detector:
    def __init__(self, template: Floats, enrolled: MatchFeatures, trigger: Trigger) -> None:
        """`enrolled` has the features that describe the enrollment."""
        self._template, self._enrolled, self._trigger = template, enrolled, trigger
        self._column: matcher.Column | None = None
        self._candidate: Candidate | None = None
        self._matched_time = -1  # Of the newest step.
        self.closest = Candidate(np.inf, 0)  # The lowest cost so far, even if it is over the limit.

    def advance(self, steps: Sequence[Step], has_ended: bool = False) -> Iterator[PhraseMatch]:
        """Matches the new steps, and yields each detection."""
        for index, step in enumerate(steps):
            if step.time <= self._matched_time:
                continue
            yield from self._check_candidate(steps[:index], step.time)
            self._update_candidate(step)
        if has_ended:
            yield from self._check_candidate(steps, np.inf)

    def align(self, steps: Sequence[Step], time: int) -> PhraseMatch:
        """The best match that ends with the step at `time`, or with the first if that is gone."""
        last = max((index for index, step in enumerate(steps) if step.time <= time), default=0)
        max_count = 2 * len(self._template) + table.WINDOW_MARGIN_STEPS
        first = last
        while first > max(last + 1 - max_count, 0) and not steps[first].follows_pause:
            first -= 1
        rows = np.array([step.row for step in steps[first : last + 1]])
        path = matcher.align_template(self._template, rows, last - first)
        features = matcher.describe_path(self._template, rows, path)._replace(
            enrolled_mean_cost=self._enrolled.enrolled_mean_cost,
            enrolled_worst_cost=self._enrolled.enrolled_worst_cost,
        )
        return PhraseMatch([steps[first + index] for index in path], features)

    def _check_candidate(self, matched_steps: Sequence[Step], now: float) -> Iterator[PhraseMatch]:
        """Yields the candidate's match if it is confirmed at frame `now`, and triggers."""
        if not (candidate := self._candidate):
            return
        age = now - candidate.time
        if age <= candidate.wait_frames:
            return
        self._candidate = None
        match = self.align(matched_steps, candidate.time)
        if not matcher.is_triggered(self._trigger, match.features):
            return
        excess_q8 = int(256 * (match.features.match_last_cost - match.features.match_mean_cost))
        deferral_frames = min(2 * excess_q8, table.MAX_DEFERRAL_FRAMES)
        if excess_q8 >= table.WEAK_END_EXCESS_Q8 and age <= deferral_frames:
            self._candidate = candidate._replace(wait_frames=deferral_frames)
            return
        yield match

    def _update_candidate(self, step: Step) -> None:
        previous = None if step.follows_pause else self._column
        self._column = matcher.advance_column(self._template, step.row, previous)
        self._matched_time = step.time
        cost, previous_cost = self._column.mean_cost, previous.mean_cost if previous else np.inf
        is_best = cost < (self._candidate.cost if self._candidate else previous_cost)
        if is_best and cost <= self._trigger.max_mean_cost:
            self._candidate = Candidate(cost, step.time)
        if cost < self.closest.cost:
            self.closest = Candidate(cost, step.time)

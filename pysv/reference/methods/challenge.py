"""challenge: the speaker says some of ten enrolled words, which a prompt names.

An enrollment utterance is one word. It stores its embedding and the word's template, averaged over
the word's utterances so far. A probe is the whole answer.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pysv.formats.profile import Profile, StoredTake
from pysv.params import BANDS
from pysv.reference.methods.fusion import Features, FusedMethod
from pysv.reference.methods.spectrum_statistics import compute_spectrum_statistics
from pysv.reference.models import encoder, matcher
from pysv.reference.models.spotter import compute_spotter_rows, normalize_rows
from pysv.reference.models.template import build_template, estimate_floor
from pysv.reference.types import Floats
from pysv.session import Quality, Setup
from pysv.status import Refusal, Status
from pysv.tables import challenge as table
from pysv.tables import encoder as encoder_table
from pysv.tables import spotter, template
from pysv.tables.challenge import WORD_COUNT
from pysv.tables.fusion import SPECTRUM_STATISTICS, Feature

_NO_WORD_COST = 16.0


class Analysis(NamedTuple):
    spectra: Floats
    rows: Floats  # The spotter's, one for each step.

    def get_step_spectra(self, path: matcher.Path) -> Floats:
        return (self.spectra[2 * path] + self.spectra[2 * path + 1]) / 2


class Word(NamedTuple):
    embedding: Floats
    rows: Floats
    spectra: Floats  # One for each row.
    duration: float  # As sum_speech measures it.

    def pack(self) -> bytes:
        values = np.append(
            [len(self.embedding), self.duration, *self.embedding],
            np.hstack([self.rows, self.spectra]),
        )
        return values.astype("<f4").tobytes()

    @classmethod
    def unpack(cls, take: StoredTake) -> Word:
        """Raises ValueError if the size is wrong."""
        values = np.frombuffer(take.data, "<f4").astype(float)
        end = 2 + int(values[0]) if len(values) else 0
        rows = values[end:].reshape(-1, spotter.WIDTH + BANDS)
        if len(rows) < table.MIN_WORD_ROWS:
            raise ValueError(f"the word has {len(rows)} rows")
        return cls(values[2:end], rows[:, : spotter.WIDTH], rows[:, spotter.WIDTH :], values[1])


def sum_speech(rows: Floats) -> float:
    return float(np.clip(rows[:, 0] / 16 + 0.5, 0, 1).sum())


def match_segment(word_rows: Floats, rows: Floats) -> tuple[float, matcher.Path]:
    """The cost for each template row, including that of speech outside the match, and the path."""
    unmatched_cost = table.UNMATCHED_COST_Q4 / 16 / len(word_rows)
    costs, column = [], None
    for step, row in enumerate(rows):
        column = matcher.advance_column(word_rows, row, column)
        costs.append(column.mean_cost + unmatched_cost * sum_speech(rows[step + 1 :]))
    path = matcher.align_template(word_rows, rows, int(np.argmin(costs)))
    return min(costs) + unmatched_cost * sum_speech(rows[: path[0]]), path


def compute_word_costs(words: Sequence[Word], expected: int, rows: Floats) -> tuple[float, float]:
    """The cost of the word at index `expected`, and the lowest cost of the others."""
    costs = {index: match_segment(word.rows, rows)[0] for index, word in enumerate(words)}
    return costs.pop(expected, _NO_WORD_COST), min(costs.values(), default=_NO_WORD_COST)


def select_template_rows(rows: Floats) -> matcher.Path:
    """Evenly spaced steps over the speech, or over all rows if that span is too short."""
    speech = np.flatnonzero(rows[:, 0] > 0.5)  # The C core's log odds are rounded.
    first, span = 0, len(rows)
    if len(speech) and speech[-1] - speech[0] + 1 >= table.MIN_WORD_ROWS:
        first, span = speech[0], speech[-1] - speech[0] + 1
    count = min(span, table.MAX_WORD_ROWS)
    return first + np.arange(count) * (span - 1) // (count - 1)


def _find_latest_words(takes: Sequence[StoredTake]) -> list[Word]:
    latest = {index % WORD_COUNT: take for index, take in enumerate(takes)}
    return [Word.unpack(take) for take in latest.values()]


def _average_embeddings(takes: Iterable[StoredTake]) -> Floats:
    return encoder.average_embeddings(
        (Word.unpack(take).embedding, take.quality.frames) for take in takes
    )


def compute_list_cosines(embeddings: Sequence[tuple[Floats, int]]) -> list[float]:
    """Of each list's average embedding with that of the other lists. An item is an utterance's
    embedding and frame count."""
    return [
        encoder.compute_cosine(
            encoder.average_embeddings(embeddings[start : start + WORD_COUNT]),
            encoder.average_embeddings([*embeddings[:start], *embeddings[start + WORD_COUNT :]]),
        )
        for start in range(0, len(embeddings), WORD_COUNT)
    ]


class Challenge(FusedMethod[Analysis]):
    """The session sets `prompt` before each verification."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.prompt: Sequence[int] | None = None
        self._encoder = encoder_table.Network.unpack(setup.weights[encoder_table.TAG])
        self._spotter = spotter.SpotterNetwork.unpack(setup.weights[spotter.TAG])
        self._constants = template.Constants.unpack(setup.weights[template.TAG])
        self._limits = table.EnrollmentLimits.unpack(setup.weights[table.LIMITS_TAG])

    def extract_features(self, frames: Floats, mel_db: Floats) -> Floats:
        return encoder.quantize_mel(mel_db)

    def analyze(self, blocks: Iterable[Floats]) -> Analysis:
        (spectra,) = blocks
        return Analysis(spectra, compute_spotter_rows(self._spotter, spectra))

    def compare(
        self, probe: Analysis, quality: Quality, takes: Sequence[StoredTake], summary: bytes | None
    ) -> Features:
        if len(takes) != table.UTTERANCE_COUNT:
            raise Refusal(Status.DAMAGED)
        if not (prompt := self.prompt):
            raise Refusal(Status.NO_PROMPT)
        words = _find_latest_words(takes)
        prompt_rows = np.concatenate([words[index].rows for index in prompt])
        _, path = match_segment(prompt_rows, probe.rows)
        word_paths = np.split(path, np.cumsum([len(words[index].rows) for index in prompt[:-1]]))
        match = matcher.describe_path(prompt_rows, probe.rows, path)
        prompted_words = [words[index] for index in prompt]
        return {
            **{Feature[name.upper()]: value for name, value in match._asdict().items()},
            **_check_words(words, prompt, probe.rows, word_paths),
            **self._compare_templates(probe, prompted_words, word_paths),
            **self._compare_embeddings(probe, takes, prompt),
            **dict(
                zip(SPECTRUM_STATISTICS, compute_spectrum_statistics(probe.spectra), strict=True)
            ),
        }

    def _compare_templates(
        self, probe: Analysis, words: Sequence[Word], word_paths: Sequence[matcher.Path]
    ) -> Features:
        """The squared distances of the linear templates, on the answer's noise floor."""
        answered = [probe.get_step_spectra(path) for path in word_paths]
        enrolled = [
            word.spectra + (spectra.max(axis=1) - word.spectra.max(axis=1)).mean()
            for word, spectra in zip(words, answered, strict=True)
        ]
        floor = estimate_floor(probe.spectra)
        a, b = (
            build_template(self._constants, np.concatenate(each).clip(floor, 127).repeat(2, axis=0))
            for each in (answered, enrolled)
        )
        distances = ((a - b) ** 2).sum(axis=1) / 2**template.DISTANCE_BITS
        by_word = np.split(distances, np.cumsum([len(path) for path in word_paths[:-1]]))
        return {
            Feature.MEAN_DISTANCE: distances.mean(),
            Feature.MAX_WORD_DISTANCE: max(each.mean() for each in by_word),
        }

    def _compare_embeddings(
        self, probe: Analysis, takes: Sequence[StoredTake], prompt: Sequence[int]
    ) -> Features:
        embedding, log_norm = self._encode(probe.spectra)
        prompted = _average_embeddings(t for i, t in enumerate(takes) if i % WORD_COUNT in prompt)
        average = _average_embeddings(takes)
        return {
            Feature.PHRASE_COSINE: encoder.compute_cosine(embedding, prompted),
            Feature.ALL_WORDS_COSINE: encoder.compute_cosine(embedding, average),
            Feature.EMBEDDING_LOG_NORM: log_norm,
            Feature.PHRASE_COHORT_SCORE: sum(
                encoder.compute_cohort_score(self._encoder, each) for each in (embedding, average)
            ),
        }

    def _encode(self, spectra: Floats, earlier: Sequence[StoredTake] = ()) -> encoder.Encoding:
        """The `earlier` words start the encoder's running mean, which one word would bias."""
        blocks = [*(Word.unpack(take).spectra for take in earlier), spectra]
        *_, outputs = encoder.compute_outputs(self._encoder, blocks)
        return encoder.pool_outputs(self._encoder, [outputs])

    def resume(self, base_profile: Profile | None) -> None:
        if base_profile:
            raise Refusal(Status.UNSUPPORTED)

    def add(
        self,
        probe: Analysis,
        quality: Quality,
        takes: Sequence[StoredTake],
        is_trusted: bool = False,
    ) -> bytes:
        count, index = divmod(len(takes), WORD_COUNT)
        words = _find_latest_words(takes)
        expected_cost, min_other_cost = compute_word_costs(words, index, probe.rows)
        if not is_trusted and count and min_other_cost - expected_cost < self._limits.min_margin:
            raise Refusal(Status.TAKES_DISAGREE)
        if not is_trusted and min_other_cost < self._limits.min_other_cost:
            raise Refusal(Status.WORDS_ALIKE)
        if count:
            _, path = match_segment(words[index].rows, probe.rows)
        else:
            path = select_template_rows(probe.rows)
        rows = probe.rows[path] * (np.arange(spotter.WIDTH) > 0)
        spectra, duration = probe.get_step_spectra(path), sum_speech(probe.rows)
        if count:
            rows = rows + count * words[index].rows
            spectra = (spectra + count * words[index].spectra) / (count + 1)
            duration = (duration + count * words[index].duration) / (count + 1)
        embedding, _ = self._encode(probe.spectra, takes[-WORD_COUNT:])
        return Word(embedding, normalize_rows(rows), spectra, duration).pack()

    def finish(self, takes: Sequence[StoredTake]) -> bytes:
        if len(takes) < table.UTTERANCE_COUNT:
            raise Refusal(Status.NEEDS_MORE)
        words = _find_latest_words(takes)
        costs = [compute_word_costs(words, index, word.rows)[1] for index, word in enumerate(words)]
        if min(costs) < self._limits.min_other_cost:
            raise Refusal(Status.WORDS_ALIKE)
        embeddings = [(Word.unpack(take).embedding, take.quality.frames) for take in takes]
        if min(compute_list_cosines(embeddings)) < self._limits.min_list_cosine:
            raise Refusal(Status.TAKES_DISAGREE)
        return b""


def _check_words(
    words: Sequence[Word], prompt: Sequence[int], rows: Floats, word_paths: Sequence[matcher.Path]
) -> Features:
    """Divides the answer midway between the aligned words, and describes the extremes."""
    gap_starts = [0, *(path[-1] + 1 for path in word_paths)]
    gap_ends = [*(path[0] for path in word_paths), len(rows)]
    gaps = list(zip(gap_starts, gap_ends, strict=True))
    bounds = [0, *((start + end + 1) // 2 for start, end in gaps[1:-1]), len(rows)]
    segments = [rows[min(first, end - 1) : end] for first, end in pairwise(bounds)]
    pairs = list(zip(prompt, segments, strict=True))
    expected, other = np.transpose([compute_word_costs(words, *pair) for pair in pairs])
    surpluses = [sum_speech(segment) - words[index].duration for index, segment in pairs]
    return {
        Feature.MIN_WORD_MARGIN: (other - expected).min(),
        Feature.MAX_WORD_COST: expected.max(),
        Feature.MIN_WORD_COST: expected.min(),
        Feature.MAX_WORD_SURPLUS: max(surpluses),
        Feature.MIN_WORD_SURPLUS: min(surpluses),
        Feature.MAX_EXTRA_SPEECH: max(sum_speech(rows[start:end]) for start, end in gaps),
    }

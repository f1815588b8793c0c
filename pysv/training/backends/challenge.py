"""The back end of `challenge`, from held-out speakers who repeat ten single words."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pysv.audio import from_array
from pysv.challenge import Prompt, split_word_lists
from pysv.formats.profile import Profile
from pysv.formats.weights import get_calibration_tag
from pysv.methods import ALL_METHODS
from pysv.native.engine import NativeSession
from pysv.params import SAMPLE_RATE
from pysv.reference.methods.challenge import compute_list_cosines
from pysv.simulation.devices import TRAINING_FAMILIES
from pysv.simulation.scenes import join_segments
from pysv.simulation.signals import Samples, set_level, trim_silence
from pysv.status import PysvError
from pysv.tables import challenge as table
from pysv.tables.challenge import LIST_COUNT, WORD_COUNT, EnrollmentLimits
from pysv.tables.encoder import DIMENSIONS
from pysv.tables.fusion import DEFAULT_THRESHOLD, FEATURE_COUNT, Output
from pysv.tables.fusion import Feature as F
from pysv.training.backends.assembly import assemble_weights
from pysv.training.backends.cache import load_or_render_episodes
from pysv.training.backends.environments import NO_SCENE, Environment, draw_environment
from pysv.training.backends.episodes import CHANGED_WORD, NOT_ENROLLED, VALID, Episode, Probe
from pysv.training.backends.gated_sum import GatedSum, Inputs
from pysv.training.backends.inputs import DEVICE_STATISTICS
from pysv.training.backends.logistic import fit_logistic
from pysv.training.backends.outputs import FitSettings, fit_speaker_output
from pysv.training.backends.speakers import Speaker, index_speakers, sort_by_pitch
from pysv.training.backends.trials import Trials, make_permissive_setup
from pysv.training.data.store import SpeechStore

METHOD = ALL_METHODS["challenge"]
EXTRA_WORD = "extra_word"

_ENROLLED_COUNT, _IMPOSTOR_COUNT = 2, 8  # In an episode.
_PROMPT_LENGTHS = (3, 4, 4, 4, 4, 5)
_OWNER_SCENES = (NO_SCENE, NO_SCENE, "far_field")
# The word checks are steps in the score, so that the false accept rate does not loosen them.
_STEP_SLOPE, _STEP_HEIGHT = 10, 100
_WORD_INPUTS = [
    F.BIAS,
    F.MIN_WORD_MARGIN,
    F.MAX_WORD_COST,
    F.MIN_WORD_COST,
    F.MAX_EXTRA_SPEECH,
    F.MAX_WORD_SURPLUS,
    F.MIN_WORD_SURPLUS,
    F.MATCH_MEAN_COST,
    F.MATCH_WORST_COST,
    F.MATCH_SKIPPED_SPEECH,
    F.MEAN_DISTANCE,
    F.MAX_WORD_DISTANCE,
    F.PROBE_SNR_DEFICIT,
]

_QUALITY = (
    F.PROBE_DURATION_DEFICIT,
    F.PROBE_SNR_DEFICIT,
    F.ENROLLMENT_SNR_DEFICIT,
    F.SHARED_SNR_DEFICIT,
    F.HIGH_BAND_DEFICIT,
    F.PROBE_LOW_SNR_DEFICIT,
)
_SPEAKER_INPUTS = Inputs(
    {F.PHRASE_COSINE: 1, F.ALL_WORDS_COSINE: 1, F.MEAN_DISTANCE: -1, F.PHRASE_COHORT_SCORE: -1},
    _QUALITY,
    (*_QUALITY, *DEVICE_STATISTICS),
    similarity_gate_count=1,
    offset_gate_count=2,
    max_gate_input_count=10,
)


@dataclass(frozen=True)
class ChallengeSettings:
    episode_count: int = 200
    speaker_prefixes: Sequence[str] = ("",)  # Of the speakers to use; ideally on one microphone.
    device_families: Sequence[str] = (*TRAINING_FAMILIES, "tones", "hiss", "hiss", "music")
    changed_word_rate: float = 0.012  # The owner's answers with one wrong word that are accepted.
    extra_word_rate: float = 0.07  # The same for answers with one word too many.
    refusal_rate: float = 0.01  # Honest enrollments that each enrollment limit refuses, at most.
    other_list_rate: float = 0.1  # Impostors whose cosine would pass as another list.
    fit: FitSettings = field(default_factory=FitSettings)


class WordListSampler:
    """Draws episodes. An enrollment is three lists, and a probe's `content` is its words."""

    def __init__(
        self,
        store: SpeechStore,
        names: Collection[str],
        noises: SpeechStore,
        settings: ChallengeSettings,
    ) -> None:
        self._store, self._noises, self._settings = store, noises, settings
        selected = [name for name in names if name.startswith(tuple(settings.speaker_prefixes))]
        speakers = index_speakers(store, selected, ())
        repeated = {
            speaker: {t for t, each in speaker.utterances_by_text.items() if len(each) > LIST_COUNT}
            for speaker in speakers
        }
        counts = Counter(text for texts in repeated.values() for text in sorted(texts))
        self._words = [text for text, _ in counts.most_common(WORD_COUNT)]
        self.speakers = [each for each in speakers if repeated[each] >= set(self._words)]
        if len(self._words) < WORD_COUNT or len(self.speakers) <= _ENROLLED_COUNT:
            raise PysvError(
                f"challenge needs more than {_ENROLLED_COUNT} held-out speakers who each say the "
                f"same {WORD_COUNT} words more than {LIST_COUNT} times, one word in an utterance"
            )

    def describe(self) -> str:
        durations = [(speaker.name, speaker.seconds) for speaker in self.speakers]
        return f"challenge {self._settings.device_families} {durations} {len(self._noises)}"

    def draw_episode(self, rng: Generator) -> Episode:
        def draw_noise(rng: Generator) -> np.ndarray:
            return self._noises.get_samples(int(rng.integers(len(self._noises))))

        environment = draw_environment(rng, self._settings.device_families, draw_noise, draw_noise)
        anchor = self.speakers[rng.integers(len(self.speakers))]
        speakers = sort_by_pitch(rng, self.speakers, anchor)[: _ENROLLED_COUNT + _IMPOSTOR_COUNT]
        enrollments, probes = [], []
        for index, speaker in enumerate(speakers):
            repetitions = self._shuffle_repetitions(rng, speaker)
            if index >= _ENROLLED_COUNT:
                probes.append(self._record_answer(rng, environment, repetitions, NOT_ENROLLED))
                continue
            lists = [[each.pop() for each in repetitions] for _ in range(LIST_COUNT)]
            enrollments.append(
                [environment.record(rng, self._join(rng, each, 0.25, 0.5)) for each in lists]
            )
            probes += [
                self._record_answer(rng, environment, repetitions, index, scene, is_varied=i == 1)
                for i, scene in enumerate(_OWNER_SCENES)
            ]
        return Episode("", environment.device.families, enrollments, probes)

    def _shuffle_repetitions(self, rng: Generator, speaker: Speaker) -> list[list[int]]:
        return [rng.permutation(speaker.utterances_by_text[word]).tolist() for word in self._words]

    def _join(
        self, rng: Generator, utterances: Sequence[int], min_pause_s: float, max_pause_s: float
    ) -> Samples:
        words = [
            trim_silence(set_level(self._store.get_samples(each), rng.normal(0, 1.5)), range_db=35)
            for each in utterances
        ]
        return join_segments(words, rng.uniform(min_pause_s, max_pause_s, len(words) - 1))

    def _record_answer(
        self,
        rng: Generator,
        environment: Environment,
        repetitions: Sequence[Sequence[int]],
        speaker: int,
        scene: str = NO_SCENE,
        is_varied: bool = False,
    ) -> Probe:
        prompt = rng.permutation(WORD_COUNT)[: rng.choice(_PROMPT_LENGTHS)].tolist()
        utterances = [int(rng.choice(repetitions[word])) for word in prompt]
        speech = self._join(rng, utterances, 0, float(rng.choice([0.02, 0.2, 0.4])))
        samples = environment.record(rng, speech, is_varied, scene)
        return Probe(samples, speaker, "".join(map(str, prompt)), scene, is_varied)


def fit_challenge_backend(
    extractor: Mapping[str, bytes],
    store: SpeechStore,
    speakers: Collection[str],
    noises: SpeechStore,
    settings: ChallengeSettings,
    *,
    seed: int,
    directory: Path,
    progress: Callable[[int, int], None],
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The back end's records and a summary for the report. `directory` caches the episodes."""
    sampler, count = WordListSampler(store, speakers, noises, settings), settings.episode_count

    def iterate_episodes() -> Iterator[Episode]:
        episodes = load_or_render_episodes(
            sampler.draw_episode, count, seed, directory, sampler.describe()
        )
        for index, episode in enumerate(episodes):
            yield episode
            progress(index + 1, count)

    trials, enrollments = collect_trials(extractor, iterate_episodes(), seed)
    if not trials.is_target.any():
        raise PysvError(f"challenge enrolled none of the {len(sampler.speakers)} held-out speakers")
    summary = {
        "speakers": len(sampler.speakers),
        "episodes": count,
        "enrollments": len(enrollments),
    }
    return fit_records(trials, enrollments, settings, seed), summary


def collect_trials(
    extractor: Mapping[str, bytes], episodes: Iterable[Episode], seed: int
) -> tuple[Trials, NDArray[np.float64]]:
    """The trials, and for each enrollment the lowest value that each limit was compared with."""
    no_limits = EnrollmentLimits(-100, -100, -100).pack()
    setup = make_permissive_setup(METHOD, {**extractor, table.LIMITS_TAG: no_limits})
    session, rng = NativeSession(setup), np.random.default_rng(seed)
    features, labels, enrollments = [], [], []
    for index, episode in enumerate(episodes):
        profiles = {}
        for speaker, lists in enumerate(episode.enrollments):
            with suppress(PysvError):
                profiles[speaker], minima = _enroll_lists(session, lists)
                enrollments.append(minima)
        for probe in episode.probes if profiles else ():
            with suppress(PysvError):
                session.capture(from_array(probe.samples, SAMPLE_RATE))
                for speaker, content, prompt in _iterate_prompts(rng, probe, profiles):
                    session.set_prompt(prompt)
                    features.append(session.compute_fusion_features(profiles[speaker]))
                    device, is_owner = " ".join(episode.device_families), speaker == probe.speaker
                    labels.append((index, "", device, is_owner, content, *probe[3:]))
    columns = [np.array([row[i] for row in labels]) for i in range(len(fields(Trials)) - 1)]
    matrix = np.array(features, np.float32).reshape(-1, FEATURE_COUNT)
    return Trials(matrix, *columns), np.array(enrollments)


def _enroll_lists(
    session: NativeSession, lists: Sequence[NDArray[np.int16]]
) -> tuple[Profile, EnrollmentLimits]:
    session.enroll_begin(None)
    costs = []
    for word in split_word_lists(from_array(samples, SAMPLE_RATE) for samples in lists):
        session.capture(word)
        costs.append(session.compute_word_costs())
        session.enroll_take()
    profile = Profile.from_bytes(session.enroll_finish(None))
    expected, other = np.transpose(costs)
    embeddings = [
        (np.frombuffer(take.data, np.int8, DIMENSIONS, 4).astype(float), take.quality.frames)
        for take in profile.takes
    ]
    min_margin = (other - expected)[WORD_COUNT:].min()
    min_cost = min(other.min(), session.compute_min_pair_cost(profile))
    return profile, EnrollmentLimits(min_cost, min_margin, min(compute_list_cosines(embeddings)))


def _iterate_prompts(
    rng: Generator, probe: Probe, speakers: Collection[int]
) -> Iterator[tuple[int, str, Prompt]]:
    """The right prompt for each enrolled speaker, and wrong ones for the probe's speaker."""
    spoken = tuple(map(int, probe.content))
    for speaker in speakers:
        yield speaker, VALID, spoken
    if probe.speaker in speakers:
        for index in range(len(spoken)):
            other = int(rng.choice([word for word in range(WORD_COUNT) if word not in spoken]))
            yield probe.speaker, CHANGED_WORD, (*spoken[:index], other, *spoken[index + 1 :])
        if len(spoken) > table.MIN_PROMPT_LENGTH:
            index = int(rng.integers(len(spoken)))
            yield probe.speaker, EXTRA_WORD, (*spoken[:index], *spoken[index + 1 :])


def fit_records(
    trials: Trials, enrollments: NDArray[np.float64], settings: ChallengeSettings, seed: int
) -> dict[str, bytes]:
    speaker, calibration = fit_speaker_output(trials, _SPEAKER_INPUTS, settings.fit, seed)
    is_speaker = speaker.evaluate(trials.features) >= DEFAULT_THRESHOLD
    words = _fit_word_output(trials, is_speaker, settings)
    no_gates = np.zeros((0, FEATURE_COUNT))
    outputs = dict.fromkeys(Output, GatedSum(np.zeros(FEATURE_COUNT), no_gates, no_gates))
    outputs |= {
        Output.SPEAKER: speaker,
        Output.PHRASE: words,
        Output.PHRASE_ANY_SPEAKER: words,
    }
    limits = EnrollmentLimits(*np.quantile(enrollments, settings.refusal_rate, axis=0))
    # Real lists vary more than repetitions from one sitting, so the impostors bound this limit too.
    impostor_cosines = trials.features[trials.is_impostor, F.ALL_WORDS_COSINE]
    max_limit = float(np.quantile(impostor_cosines, 1 - settings.other_list_rate))
    limits = limits._replace(min_list_cosine=min(limits.min_list_cosine, max_limit))
    return assemble_weights(outputs).pack(METHOD) | {
        get_calibration_tag(METHOD.id): calibration.pack(),
        table.LIMITS_TAG: limits.pack(),
    }


def _fit_word_output(
    trials: Trials, is_speaker: NDArray[np.bool_], settings: ChallengeSettings
) -> GatedSum:
    """Far above any threshold if both word checks pass, and far below if either fails.

    `is_speaker` marks the trials that the speaker output accepts.
    """
    rates = {CHANGED_WORD: settings.changed_word_rate, EXTRA_WORD: settings.extra_word_rate}
    bias = np.eye(FEATURE_COUNT)[F.BIAS]
    gates = []
    for content, rate in rates.items():
        is_wrong, weights = trials.content == content, np.zeros(FEATURE_COUNT)
        columns = trials.features[:, _WORD_INPUTS]
        weights[_WORD_INPUTS] = fit_logistic(columns, is_wrong, trials.is_target)
        scores = np.sort(trials.features[is_wrong & is_speaker] @ weights)
        limit = scores[min(int(rate * is_wrong.sum()), len(scores) - 1)] if len(scores) else 0
        gates.append(_STEP_SLOPE * (weights - limit * bias))
    penalties = np.array([-2 * _STEP_HEIGHT * bias] * len(gates))
    return GatedSum(_STEP_HEIGHT * bias, np.array(gates), penalties)

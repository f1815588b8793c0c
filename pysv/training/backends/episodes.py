"""Episodes: a few speakers of similar pitch who enroll and verify in one shared environment."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pysv.params import SAMPLE_RATE
from pysv.simulation.devices import TRAINING_FAMILIES
from pysv.simulation.scenes import join_segments
from pysv.simulation.signals import Samples, change_tempo, draw_log_uniform, set_level, trim_silence
from pysv.status import PysvError
from pysv.training.backends.environments import NO_SCENE, Environment, draw_environment, draw_scene
from pysv.training.backends.speakers import (
    Speaker,
    compute_seconds,
    index_speakers,
    read_speech,
    sort_by_pitch,
)
from pysv.training.data.store import SpeechStore

NOT_ENROLLED = -1
# What a probe holds. The others are wrong phrases, said by an enrolled speaker.
VALID, MIXED_SPEAKERS, OTHER_TALK = "valid", "mixed_speakers", "other_talk"
OTHER_WORDS, CHANGED_WORD, MISSING_WORD = "other_words", "changed_word", "missing_word"
REORDERED_WORDS = "reordered_words"
WRONG_PHRASES = (OTHER_WORDS, CHANGED_WORD, MISSING_WORD, REORDERED_WORDS)

_MAX_PHRASE_SECONDS = 2.9
_SENTENCE_SECONDS = 1.2  # A text that lasts longer is taken to have several words.
_WORD_COUNT_PROBABILITIES = {1: 0.2, 2: 0.15, 3: 0.35, 4: 0.3}
_TAKE_COUNT_PROBABILITIES = {1: 0.12, 2: 0.13, 3: 0.57, 4: 0.06, 6: 0.08, 9: 0.04}
_OTHER_TEMPO_SHARE = 0.5
_TEMPO_RANGE = (0.6, 1.35)
_MAX_SLOW_PHRASE_SECONDS = 3.8
_MIN_SPEAKER_SECONDS = 5
_MAX_DRAWS = 200


@dataclass(frozen=True)
class EpisodeSettings:
    count: int = 1500
    speaker_count: int = 6  # Enrolled in each episode.
    # The share of episodes for each prefix of speaker ids; an episode has speakers of one prefix.
    # The empty prefix stands for all other speakers. If no prefix matches, all form one group.
    group_weights: Mapping[str, float] = field(default_factory=lambda: {"": 1.0})
    # Steady noises are the most common faults, so they are listed twice.
    device_families: Sequence[str] = (*TRAINING_FAMILIES, "tones", "hiss", "hiss", "music")


class Probe(NamedTuple):
    samples: NDArray[np.int16]
    speaker: int  # An index into Episode.enrollments, or NOT_ENROLLED.
    content: str = VALID
    scene: str = NO_SCENE
    is_varied: bool = False  # From another session, real or simulated.


class Episode(NamedTuple):
    group: str
    device_families: tuple[str, ...]
    enrollments: list[list[NDArray[np.int16]]]  # For each speaker, the enrollment utterances.
    probes: list[Probe]


def _draw_key[Key](rng: Generator, weights: Mapping[Key, float]) -> Key:
    probabilities = np.array(list(weights.values()))
    return list(weights)[rng.choice(len(weights), p=probabilities / probabilities.sum())]


def _draw_item[Item](rng: Generator, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def _shuffle[Item](rng: Generator, items: Sequence[Item]) -> list[Item]:
    return [items[index] for index in rng.permutation(len(items))]


class EpisodeSampler:
    """Draws episodes from the speakers in `names`. `noises` holds recordings without speech."""

    def __init__(
        self,
        store: SpeechStore,
        names: Collection[str],
        noises: SpeechStore,
        settings: EpisodeSettings,
    ) -> None:
        self._store, self._noises, self._settings = store, noises, settings
        self.speakers = index_speakers(store, names, settings.group_weights)
        self._groups = defaultdict(list)
        for speaker in self.speakers:
            if settings.group_weights.get(speaker.group):
                self._groups[speaker.group].append(speaker)
        if not any(len(speakers) > 1 for speakers in self._groups.values()):
            self._groups = defaultdict(list, {"": self.speakers})  # A corpus with other ids.
        # Speakers without transcripts cannot say an episode's phrase by chance.
        self._talkers = [each for each in self.speakers if not each.utterances_by_text]
        self._texts = {group: _find_shared_texts(each) for group, each in self._groups.items()}

    def describe(self) -> str:
        """The settings and the data that determine an episode."""
        durations = [(speaker.name, speaker.seconds) for speaker in self.speakers]
        return f"{replace(self._settings, count=0)} {durations} {self._noises.offsets.tolist()}"

    @property
    def phrase_speaker_count(self) -> int:
        """The speakers who repeat a text that another speaker repeats too."""
        return sum(
            bool(_get_repeated_texts(speaker) & set(self._texts[group]))
            for group, speakers in self._groups.items()
            for speaker in speakers
        )

    def draw_phrase_episode(self, rng: Generator) -> Episode:
        group, words, speakers = self._draw_phrase(rng)
        environment = self._draw_environment(rng)
        take_count, gap_seconds = _draw_key(rng, _TAKE_COUNT_PROBABILITIES), rng.uniform(0, 0.15)
        enrollments, probes = [], []
        for index, speaker in enumerate(speakers):
            repetitions = [_shuffle(rng, speaker.utterances_by_text[word]) for word in words]
            # Each item is one rendition of the phrase, as a list of words.
            renditions = [
                [self._read_word(rng, utterance) for utterance in utterances]
                for utterances in list(zip(*repetitions, strict=False))[: take_count + 2]
            ]
            enrolled_count = min(take_count, len(renditions) - 1)
            takes = [_join_words(rng, each, gap_seconds) for each in renditions[:enrolled_count]]
            enrollments.append(_record_enrollment(rng, environment, takes))
            for rendition, is_varied in (renditions[enrolled_count], True), (renditions[-1], False):
                phrase = _say_phrase(rng, rendition, gap_seconds, is_varied)
                probes.append(_record_probe(rng, environment, phrase, index, is_varied, True))
            if index % 2:
                content, wrong = self._draw_wrong_phrase(rng, speaker, words, renditions[-1])
                is_varied = rng.random() < 0.5
                phrase = _say_phrase(rng, wrong, gap_seconds, is_varied)
                probe = _record_probe(rng, environment, phrase, index, is_varied, False)
                probes.append(probe._replace(content=content))
        for _ in range(2 if self._talkers else 0):
            talk = environment.record(rng, self._draw_talk(rng, 3.5))
            probes.append(Probe(talk, NOT_ENROLLED, OTHER_TALK))
        return Episode(group, environment.device.families, enrollments, probes)

    def draw_speech_episode(self, rng: Generator, max_seconds: float = 30) -> Episode:
        """No enrollment or probe is longer than `max_seconds`."""
        group, speakers, others = self._draw_speakers(rng)
        environment = self._draw_environment(rng)
        enrollment_seconds = draw_log_uniform(rng, 2.5 if rng.random() < 0.35 else 9, 26)
        # In pauses, the sounds of a device pass the VAD and weigh more than in fluent talk.
        pause_seconds = float(rng.choice([0, rng.uniform(0.1, 0.7)]))
        take_count = int(rng.integers(1, int(min(enrollment_seconds, max_seconds) // 5) + 2))
        enrollments, probes = [], []
        for index, speaker in enumerate(speakers):
            sessions = [_shuffle(rng, each) for each in _shuffle(rng, speaker.sessions)]
            same_session = max(sessions, key=lambda each: compute_seconds(self._store, each))
            other_sessions = [i for each in sessions if each is not same_session for i in each]
            # The probes' utterances are set aside first, so that none is also enrolled.
            reserved = [same_session.pop() for _ in range(len(same_session) // 2)]
            seconds = min(enrollment_seconds, max_seconds) / take_count
            takes = [
                read_speech(rng, self._store, same_session, seconds, pause_seconds)
                for _ in range(take_count)
                if same_session
            ]
            enrollments.append(_record_enrollment(rng, environment, takes))
            for is_varied in True, False, False, False:
                utterances = other_sessions if is_varied and other_sessions else reserved
                if utterances:
                    seconds = min(_draw_probe_seconds(rng), max_seconds)
                    speech = read_speech(rng, self._store, utterances, seconds, pause_seconds)
                    is_simulated = is_varied and utterances is reserved
                    probe = _record_probe(rng, environment, speech, index, is_simulated, False)
                    probes.append(probe._replace(is_varied=is_varied))
        if len(others) > 1:
            mixed = environment.record(rng, self._draw_mixed_speakers(rng, others, max_seconds))
            probes.append(Probe(mixed, NOT_ENROLLED, MIXED_SPEAKERS))
        return Episode(group, environment.device.families, enrollments, probes)

    def _draw_environment(self, rng: Generator) -> Environment:
        def draw_noise(rng: Generator) -> np.ndarray:
            return self._noises.get_samples(int(rng.integers(len(self._noises))))

        def draw_talk(rng: Generator) -> np.ndarray:
            return self._draw_talk(rng, 8) if self._talkers else draw_noise(rng)

        return draw_environment(rng, self._settings.device_families, draw_talk, draw_noise)

    def _draw_talk(self, rng: Generator, seconds: float) -> Samples:
        return self._read_any_speech(rng, _draw_item(rng, self._talkers), seconds)

    def _read_any_speech(self, rng: Generator, speaker: Speaker, seconds: float) -> Samples:
        utterances = _shuffle(rng, _draw_item(rng, speaker.sessions))
        return read_speech(rng, self._store, utterances, seconds)

    def _draw_group(self, rng: Generator, groups: Collection[str]) -> str:
        return _draw_key(rng, {each: self._settings.group_weights.get(each, 1) for each in groups})

    def _draw_speakers(self, rng: Generator) -> tuple[str, list[Speaker], list[Speaker]]:
        """A group, the speakers who enroll, and the other speakers of the group."""
        groups = [group for group, speakers in self._groups.items() if len(speakers) > 1]
        if not groups:
            raise PysvError(
                f"a back end needs 2 or more held-out speakers in one of group_weights; "
                f"there are {len(self.speakers)} held-out speakers"
            )
        group = self._draw_group(rng, groups)
        speakers = self._groups[group]
        count = self._settings.speaker_count
        candidates = [each for each in speakers if each.seconds >= _MIN_SPEAKER_SECONDS]
        multi_session = [each for each in candidates if len(each.sessions) > 1]
        if len(multi_session) >= 2 * count and rng.random() < 0.7:
            candidates = multi_session
        elif len(candidates) < 2:
            candidates = speakers
        anchor = _draw_item(rng, candidates)
        enrolled = sort_by_pitch(rng, candidates, anchor)[:count]
        others = [each for each in speakers if each not in enrolled]
        return group, enrolled, sort_by_pitch(rng, others, anchor)

    def _draw_mixed_speakers(
        self, rng: Generator, speakers: Sequence[Speaker], max_seconds: float
    ) -> Samples:
        chosen = speakers[: int(rng.integers(2, 9))]
        seconds = min(draw_log_uniform(rng, 0.6, 3), max_seconds / len(chosen))
        return join_segments([self._read_any_speech(rng, each, seconds) for each in chosen])

    def _draw_phrase(self, rng: Generator) -> tuple[str, list[str], list[Speaker]]:
        """A group, the texts that make up the phrase, and speakers who repeat all of them."""
        group = self._draw_group(rng, [group for group, texts in self._texts.items() if texts])
        for _ in range(_MAX_DRAWS):
            anchor = _draw_item(rng, self._groups[group])
            words = list(self._draw_words(rng, anchor, self._texts[group]))
            speakers = [
                each for each in self._groups[group] if _get_repeated_texts(each) >= set(words)
            ]
            if words and len(speakers) > 1:
                count = self._settings.speaker_count
                return group, words, sort_by_pitch(rng, speakers, anchor)[:count]
        raise PysvError(f"too few speakers of group {group!r} repeat the same texts")

    def _draw_words(self, rng: Generator, speaker: Speaker, texts: Sequence[str]) -> Iterator[str]:
        repeated, total_seconds = _get_repeated_texts(speaker), 0.0
        candidates = _shuffle(rng, [text for text in texts if text in repeated])
        for index, text in enumerate(candidates[: _draw_key(rng, _WORD_COUNT_PROBABILITIES)]):
            seconds = compute_seconds(self._store, speaker.utterances_by_text[text][:1])
            total_seconds += seconds
            if index and (total_seconds > _MAX_PHRASE_SECONDS or seconds > _SENTENCE_SECONDS):
                return
            yield text

    def _read_word(self, rng: Generator, utterance: int) -> Samples:
        samples = set_level(self._store.get_samples(utterance), rng.normal(0, 1))
        return trim_silence(samples, range_db=35)

    def _draw_wrong_phrase(
        self, rng: Generator, speaker: Speaker, words: Sequence[str], rendition: Sequence[Samples]
    ) -> tuple[str, list[Samples]]:
        other_texts = [text for text in speaker.utterances_by_text if text not in words]

        def read_other_word() -> Samples:
            utterances = speaker.utterances_by_text[_draw_item(rng, other_texts)]
            return self._read_word(rng, _draw_item(rng, utterances))

        wrong, choice = list(rendition), rng.random()
        if len(wrong) == 1:
            if other_texts and (choice < 0.4 or len(wrong[0]) < _SENTENCE_SECONDS * SAMPLE_RATE):
                return OTHER_WORDS, [read_other_word()]
            kept_length = int(len(wrong[0]) * rng.uniform(0.55, 0.72))
            return MISSING_WORD, [
                wrong[0][:kept_length] if choice < 0.8 else wrong[0][-kept_length:]
            ]
        if other_texts and choice < 0.1:
            return OTHER_WORDS, [read_other_word() for _ in words]
        if other_texts and choice < 0.55:
            wrong[rng.integers(len(wrong))] = read_other_word()
            return CHANGED_WORD, wrong
        if choice < 0.9:
            del wrong[rng.choice([0, -1, -1, rng.integers(len(wrong))])]
            return MISSING_WORD, wrong
        index = rng.integers(len(wrong) - 1)
        wrong[index], wrong[index + 1] = wrong[index + 1], wrong[index]
        return REORDERED_WORDS, wrong


def _get_repeated_texts(speaker: Speaker) -> set[str]:
    return {text for text, each in speaker.utterances_by_text.items() if len(each) > 1}


def _find_shared_texts(speakers: Sequence[Speaker]) -> list[str]:
    counts = Counter(text for speaker in speakers for text in _get_repeated_texts(speaker))
    return sorted(text for text, count in counts.items() if count > 1)


def _join_words(rng: Generator, words: Sequence[Samples], gap_seconds: float) -> Samples:
    return join_segments(words, gap_seconds * rng.uniform(0.5, 1.5, len(words) - 1))


def _say_phrase(
    rng: Generator, words: Sequence[Samples], gap_seconds: float, is_varied: bool
) -> Samples:
    """On another day, people often rush a familiar phrase or say it deliberately."""
    if not (is_varied and rng.random() < _OTHER_TEMPO_SHARE):
        return _join_words(rng, words, gap_seconds)
    phrase = _join_words(rng, words, rng.uniform(0, 0.2))
    min_tempo = max(len(phrase) / SAMPLE_RATE / _MAX_SLOW_PHRASE_SECONDS, _TEMPO_RANGE[0])
    return change_tempo(phrase, max(draw_log_uniform(rng, *_TEMPO_RANGE), min_tempo))


def _draw_probe_seconds(rng: Generator) -> float:
    return draw_log_uniform(rng, *((0.5, 6) if rng.random() < 0.94 else (6, 30)))


def _record_enrollment(
    rng: Generator, environment: Environment, takes: Sequence[Samples]
) -> list[NDArray[np.int16]]:
    """Takes after the third are often from other days, as after `--add` or adaptation."""
    return [
        environment.record(rng, utterance, is_varied=rng.random() < (0.05 if index < 3 else 0.6))
        for index, utterance in enumerate(takes)
    ]


def _record_probe(
    rng: Generator,
    environment: Environment,
    speech: Samples,
    speaker: int,
    is_varied: bool,
    is_phrase: bool,
) -> Probe:
    scene = draw_scene(rng, is_phrase) if rng.random() < 0.6 else NO_SCENE
    samples = environment.record(rng, speech, is_varied, scene)
    return Probe(samples, speaker, VALID, scene, is_varied)

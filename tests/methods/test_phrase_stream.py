"""`phrase` with a spotter. An untrained spotter on the released extractor keeps these tests
independent of the trained networks and their thresholds."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import pysv
from pysv.audio import read_samples
from pysv.engines import Engine
from pysv.native._core import ffi, lib
from pysv.native.engine import NativeSession, check_status
from pysv.native.listener import NativeListener
from pysv.params import SAMPLE_RATE
from pysv.probe import Probe
from pysv.session import Calibration, Policy
from pysv.status import Refusal, Status
from pysv.tables.fusion import Feature
from pysv.tables.spotter import WIDTH, FrameLayer
from tests import clips
from tests.networks import make_box_trigger, make_cepstral_spotter, make_random_matrix

RELEASED_PROFILE = Path(__file__).parents[1] / "released" / "0.1.0" / "phrase.psv"
UTTERANCES = ["owner-1", "owner-2", "owner-3"]
PHRASE_START, PHRASE_END = 5000, 26500  # Of the speech in owner-4, in samples.
TOLERANCE = SAMPLE_RATE // 8


@cache
def make_weights(max_mean_cost=0.3, max_window_cost=0.5):
    frame_layer = FrameLayer(make_random_matrix(np.random.default_rng(0), WIDTH, 128, 8, 1, 64))
    records = {
        "SPOT": make_cepstral_spotter().pack(),
        "FRAM": frame_layer.pack(),
        "TRIG": make_box_trigger(max_mean_cost, max_window_cost).pack(),
    }
    released = pysv.load_profile(RELEASED_PROFILE).setup().weights
    return pysv.Weights.from_records(released.records | records)


@cache
def enroll_owner(engine="c"):
    return pysv.enroll(map(clips.get_path, UTTERANCES), weights=make_weights(), engine=engine)


def open_session(engine="c", max_mean_cost=0.3):
    return Engine(engine).open_session(enroll_owner(engine).setup(make_weights(max_mean_cost)))


def join_parts(*parts):
    """Clips by name, arrays, and pauses in samples, over faint noise."""
    arrays = [
        clips.read_samples(part)
        if isinstance(part, str)
        else np.zeros(part)
        if np.isscalar(part)
        else part
        for part in parts
    ]
    joined = np.concatenate(arrays).astype(float)
    return read_samples(
        clips.from_samples(joined + np.random.default_rng(0).normal(0, 4, len(joined)))
    )


def get_phrase(start=0.0, end=1.0):
    """A fraction of the speech in owner-4."""
    first, last = (round(PHRASE_START + x * (PHRASE_END - PHRASE_START)) for x in (start, end))
    return clips.read_samples("owner-4")[first:last]


def get_talk(seconds, start_seconds=0.5):
    talk = np.concatenate([clips.read_samples(n) for n in ("stranger-speech", "owner-speech-2")])
    return np.resize(talk[round(start_seconds * SAMPLE_RATE) :], round(seconds * SAMPLE_RATE))


def add_talker(samples, start_seconds=0.5):
    """A talker whose RMS is 20 dB under the phrase's."""
    talk = get_talk(len(samples) / SAMPLE_RATE, start_seconds)
    return join_parts(samples + talk * 0.1 * get_phrase().std() / talk.std())


def search_samples(samples, engine="c", max_mean_cost=0.3):
    session = open_session(engine, max_mean_cost)
    score = session.search(clips.from_samples(samples), enroll_owner(engine), Policy())
    return score, np.array(session.get_attempt_features())


def run_listener(samples, block_size=4096):
    listener = pysv.Listener(enroll_owner(), weights=make_weights())
    blocks = (samples[start : start + block_size] for start in range(0, len(samples), block_size))
    return [decision for block in blocks for decision in listener.push(block)] + listener.flush()


SCENES = {
    "quiet": lambda: join_parts("owner-4"),
    "mid-sentence": lambda: join_parts(get_talk(6), get_phrase(), get_talk(3)),
    "hesitation": lambda: join_parts(8000, get_phrase(0, 0.42), 9000, get_phrase(0.42), 8000),
    "at the very end": lambda: join_parts(get_talk(1), get_phrase()),
}


@pytest.mark.parametrize("scene", SCENES)
def test_a_search_and_a_listener_accept_the_same_phrase(scene):
    samples = SCENES[scene]()
    score, _ = search_samples(samples)
    (decision,) = run_listener(samples)
    assert score.accepted
    assert (decision.accepted, decision.score) == (True, score.score)
    assert run_listener(samples, 333) == [decision]


@pytest.mark.parametrize("scene", SCENES)
def test_the_features_match_the_reference(scene):
    samples = SCENES[scene]()
    (actual_score, actual), (expected_score, expected) = (
        search_samples(samples),
        search_samples(samples, "float"),
    )
    assert actual_score.accepted == expected_score.accepted
    assert actual_score.same_words == expected_score.same_words
    # Rounding can move an end of the path by a step, which is about 1/25 of the template.
    assert actual_score.samples == pytest.approx(expected_score.samples, abs=512)
    columns = slice(Feature.MATCH_MEAN_COST, Feature.EMBEDDING_LOG_NORM + 1)
    assert actual[columns] == pytest.approx(expected[columns], abs=2 / 25)
    assert actual[Feature.FRAME_COSINE] > 0.3


def test_the_closest_match_of_other_words_costs_the_same_in_the_reference():
    """Many paths then cost almost the same, so only their mean cost is comparable."""
    samples = join_parts("owner-wrong-phrase")
    (score, actual), (_, expected) = search_samples(samples), search_samples(samples, "float")
    assert not score.same_words
    index = Feature.MATCH_MEAN_COST
    assert actual[index] == pytest.approx(expected[index], abs=1 / 25)


@pytest.mark.parametrize("rate", [16000, 48000])
def test_a_decision_gives_the_samples_of_the_phrase(rate):
    factor = rate // SAMPLE_RATE
    samples = np.repeat(SCENES["mid-sentence"](), factor)
    decision = pysv.verify(enroll_owner(), (samples, rate), weights=make_weights())
    expected = np.array([6 * SAMPLE_RATE, 6 * SAMPLE_RATE + len(get_phrase())]) * factor
    assert decision.samples == pytest.approx(expected, abs=TOLERANCE * factor)


@pytest.mark.parametrize("engine", ["c", "float"])
@pytest.mark.parametrize("name", ["owner-4", "stranger", "owner-speech-1", "mid-sentence"])
def test_a_probe_scores_as_a_search_does(engine, name):
    samples = SCENES[name]() if name in SCENES else clips.read_samples(name)[:100_000]
    session, profile = open_session(engine), enroll_owner(engine)
    probe = Probe(session, profile.setup(make_weights()), clips.from_samples(samples))
    scores = [probe.verify(profile, Policy()) for _ in range(2)]
    assert scores == [search_samples(samples, engine)[0]] * 2


def test_a_recording_is_one_attempt():
    score, _ = search_samples(join_parts("owner-4", 8000, "owner-1"))
    assert score.samples[1] < len(clips.read_samples("owner-4"))
    assert len(run_listener(join_parts("owner-4", 8000, "owner-1"))) == 2


@pytest.mark.parametrize("engine", ["c", "float"])
def test_a_phrase_that_does_not_trigger_is_never_accepted(engine):
    score, _ = search_samples(SCENES["quiet"](), engine, max_mean_cost=0)
    assert (score.accepted, score.same_words) == (False, False)
    assert score.threshold - 1e-4 < score.score < score.threshold


@pytest.mark.parametrize("fraction", [(0, 0.6), (0.4, 1)])
def test_part_of_the_phrase_is_no_attempt(fraction):
    assert run_listener(join_parts(8000, get_phrase(*fraction), 16000, get_talk(2))) == []


@pytest.mark.parametrize("engine", ["c", "float"])
def test_a_lenient_trigger_waits_for_the_last_word(engine):
    samples = join_parts(8000, get_phrase(0, 0.72), 4000, get_phrase(0.72), 8000)
    weights = make_weights(0.5, 2)
    decision = pysv.verify(enroll_owner(engine), (samples, SAMPLE_RATE), weights=weights)
    assert decision.samples[1] == pytest.approx(len(samples) - 8000, abs=TOLERANCE)


def test_silence_is_refused():
    with pytest.raises(Refusal) as raised:
        search_samples(join_parts(3 * SAMPLE_RATE))
    assert raised.value.status is Status.SILENT


def test_muting_discards_the_phrase_and_keeps_the_sample_indices():
    listener = pysv.Listener(enroll_owner(), weights=make_weights())
    samples = join_parts("owner-4", 2 * SAMPLE_RATE)
    assert listener.push(samples[:15000]) == []
    assert not listener.is_idle()
    listener.set_muted(True)
    assert listener.push(samples[15000:]) + listener.push(samples) == []
    listener.set_muted(False)
    (decision,) = listener.push(samples)
    assert decision.samples[0] == pytest.approx(2 * len(samples) + PHRASE_START, abs=TOLERANCE)
    assert listener.is_idle()


def test_a_budget_changes_no_result():
    samples, session = SCENES["mid-sentence"](), open_session()
    cursor = ffi.new("int16_t **", pointer := ffi.from_buffer("int16_t[]", samples))
    count, attempt = ffi.new("size_t *", len(pointer)), ffi.new("pysv_attempt_t *")
    check_status(lib.pysv_begin(session.handle, SAMPLE_RATE))
    view = session.open_profile(enroll_owner())
    check_status(lib.pysv_watch(session.handle, view, 1, ffi.NULL, False))
    poll_count = 1
    while (
        state := lib.pysv_watch_poll(session.handle, cursor, count, 1, attempt)
    ) == lib.PYSV_POLL_BUSY:
        poll_count += 1
    assert state == lib.PYSV_POLL_ATTEMPT
    assert poll_count > (len(samples) - count[0]) // 256
    assert attempt.result.score_q16 / 65536 == search_samples(samples)[0].score


def test_several_profiles_give_one_attempt_for_each_phrase():
    weights = make_weights()
    other = pysv.enroll([clips.get_path(f"other-{i}") for i in (1, 2)], weights=weights)
    weaker = pysv.enroll(clips.get_path("owner-1"), weights=weights)
    profiles = [other, weaker, enroll_owner()]
    listener = NativeListener(open_session(), SAMPLE_RATE, False, profiles)
    samples = join_parts("owner-4", get_talk(5), "other-3", 8000)
    attempts = [*listener.push(samples.tobytes()), *listener.flush()]
    assert [(each.profile_index, each.score.accepted) for each in attempts] == [
        (2, True),
        (0, True),
    ]


def test_a_profile_that_is_damaged_while_it_is_watched_is_not_accepted():
    session = open_session()
    data = bytearray(enroll_owner().data)
    view, attempt = ffi.new("pysv_profile_t *"), ffi.new("pysv_attempt_t *")
    check_status(lib.pysv_profile_open(view, ffi.from_buffer("uint8_t[]", data), len(data)))
    check_status(lib.pysv_begin(session.handle, SAMPLE_RATE))
    check_status(lib.pysv_watch(session.handle, view, 1, ffi.NULL, False))
    data[1000] ^= 1
    samples = ffi.from_buffer("int16_t[]", join_parts("owner-4", 8000))
    cursor, count = ffi.new("int16_t **", samples), ffi.new("size_t *", len(samples))
    assert lib.pysv_watch_poll(session.handle, cursor, count, 0, attempt) == lib.PYSV_POLL_ATTEMPT
    assert (attempt.status, attempt.result.accepted) == (Status.DAMAGED, False)


@pytest.mark.parametrize("engine", ["c", "float"])
@pytest.mark.parametrize("padding_seconds", [2, 6])
def test_enrollment_leaves_out_a_quieter_talker(engine, padding_seconds):
    padding = padding_seconds * SAMPLE_RATE
    utterances = [
        (add_talker(join_parts(padding, name, padding), index), SAMPLE_RATE)
        for index, name in enumerate(UTTERANCES)
    ]
    profile = pysv.enroll(utterances, weights=make_weights(), engine=engine)
    for actual, expected in zip(profile.takes, enroll_owner().takes, strict=True):
        assert actual.quality.frames == pytest.approx(expected.quality.frames, abs=24)
    assert pysv.verify(profile, clips.get_path("owner-4"), weights=make_weights())


def test_a_prompted_utterance_waits_for_the_speaker_over_a_quieter_talker():
    session = open_session()
    listener = NativeListener(session, SAMPLE_RATE, True)
    samples = add_talker(join_parts(3 * SAMPLE_RATE, "owner-4", 3 * SAMPLE_RATE))
    attempt = next(listener.push(samples.tobytes()))
    assert attempt.status is Status.OK
    assert session.verify(enroll_owner(), Policy()).same_words


def test_too_much_speech_is_refused_for_enrollment():
    with pytest.raises(Refusal) as raised:
        pysv.enroll(clips.get_path("owner-speech-1"), weights=make_weights())
    assert raised.value.status is Status.TOO_LONG


def test_the_last_utterance_can_be_verified_after_the_enrollment():
    session = NativeSession(enroll_owner().setup(make_weights()))
    session.enroll_begin(None)
    session.capture(clips.load_audio("owner-1"))
    session.enroll_take()
    profile = pysv.Profile.from_bytes(session.enroll_finish(None))
    assert session.verify(profile, Policy(calibration=Calibration((0, 0, 0, 0)))).accepted


def test_a_released_profile_migrates():
    profile = pysv.migrate(pysv.load_profile(RELEASED_PROFILE), weights=make_weights())
    samples = SCENES["mid-sentence"]()
    assert pysv.verify(profile, (samples, SAMPLE_RATE), weights=make_weights())


def test_adaptation_adds_only_the_phrase():
    audio = SCENES["mid-sentence"](), SAMPLE_RATE
    decision = pysv.verify(enroll_owner(), audio, weights=make_weights(), adapt=True)
    frame_count = decision.adapted_profile.takes[-1].quality.frames
    assert frame_count == pytest.approx(enroll_owner().takes[0].quality.frames, abs=16)


@pytest.mark.parametrize("engine", ["c", "float"])
def test_a_match_of_other_words_is_no_attempt_and_does_not_hide_the_phrase(engine):
    profile = pysv.enroll(map(clips.get_path, UTTERANCES), engine=engine)
    always_triggers = {"TRIG": make_box_trigger(2, 4).pack()}
    weights = pysv.Weights.from_records(profile.setup().weights.records | always_triggers)
    talk, samples = join_parts(get_talk(2)), join_parts(get_talk(1), get_phrase(), 8000)
    assert not pysv.verify(profile, (talk, SAMPLE_RATE), weights=weights, engine=engine).same_words
    decision = pysv.verify(profile, (samples, SAMPLE_RATE), weights=weights, engine=engine)
    assert decision.accepted
    assert decision.samples == pytest.approx((SAMPLE_RATE, len(samples) - 8000), abs=TOLERANCE)

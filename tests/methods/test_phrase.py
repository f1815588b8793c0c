from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import resample_poly

from pysv.engines import Engine
from pysv.enrollment import enroll_with_session
from pysv.formats import records
from pysv.formats.profile import MAGIC, Profile
from pysv.formats.weights import Weights
from pysv.session import Policy, Setup
from pysv.status import Refusal, Status
from pysv.tables.template import TAG
from tests import clips

METHODS = ["phrase", "phrase-lite"]
OWNER = ["owner-1", "owner-2", "owner-3"]


@pytest.fixture(
    params=[(method, engine) for method in METHODS for engine in ("c", "float")], ids=str
)
def session(request):
    method, engine = request.param
    return Engine(engine).open_session(Setup.of(method))


def enroll_clips(session, names=OWNER):
    return enroll_with_session(session, map(clips.load_audio, names))


def verify_audio(session, profile, audio):
    session.capture(audio)
    return session.verify(profile, Policy())


def get_refusal_status(call, *arguments):
    with pytest.raises(Refusal) as caught:
        call(*arguments)
    return caught.value.status


@pytest.mark.parametrize("utterance_count", [1, 3])
def test_only_the_owner_saying_the_whole_phrase_is_accepted(session, utterance_count):
    profile, samples = enroll_clips(session, OWNER[:utterance_count]), clips.read_samples("owner-4")
    assert verify_audio(session, profile, clips.load_audio("owner-4")).accepted
    parts = samples[: len(samples) // 2], samples[len(samples) // 2 :]
    others = map(clips.load_audio, ["stranger", "other-1", "owner-wrong-phrase"])
    for audio in (*others, *map(clips.from_samples, parts)):
        assert not verify_audio(session, profile, audio).accepted


def test_other_words_are_distinguished_from_the_phrase(session):
    profile = enroll_clips(session)
    assert not verify_audio(session, profile, clips.load_audio("owner-wrong-phrase")).same_words
    talk = clips.from_samples(clips.read_samples("stranger-speech")[:32000])
    assert not verify_audio(session, profile, talk).same_words


@pytest.mark.parametrize(
    ("third", "status"),
    [
        ("owner-1", Status.REPEATED_TAKE),
        ("stranger", Status.TAKES_DISAGREE),
        ("owner-wrong-phrase", Status.TAKES_DISAGREE),
    ],
)
def test_a_bad_utterance_is_refused_and_changes_no_state(session, third, status):
    session.enroll_begin(None)
    for name in OWNER:
        session.capture(clips.load_audio(name))
        session.enroll_take()
        session.capture(clips.load_audio(third))
        assert get_refusal_status(session.enroll_take) == status
    assert session.enroll_finish(None) == enroll_clips(session).data


def test_over_four_seconds_of_speech_is_refused_but_not_a_long_file(session):
    assert (
        get_refusal_status(session.capture, clips.load_audio("owner-speech-1")) == Status.TOO_LONG
    )
    padded = clips.from_samples(np.pad(clips.read_samples("owner-4"), 160_000))
    assert verify_audio(session, enroll_clips(session), padded).accepted


def test_narrowband_audio_works_with_its_own_kind_and_a_mismatch_is_named(session):
    def load_narrowband(name):
        return clips.from_samples(resample_poly(clips.read_samples(name) / 2, 1, 2), rate=8000)

    profile = enroll_with_session(session, map(load_narrowband, OWNER))
    assert verify_audio(session, profile, load_narrowband("owner-4")).accepted
    assert not verify_audio(session, profile, load_narrowband("stranger")).accepted
    assert (
        get_refusal_status(verify_audio, session, profile, clips.load_audio("stranger"))
        == Status.OTHER_BANDWIDTH
    )
    mixed = [clips.load_audio("owner-1"), load_narrowband("owner-4")]
    assert get_refusal_status(enroll_with_session, session, mixed) == Status.OTHER_BANDWIDTH


def test_an_utterance_of_the_wrong_size_with_a_good_checksum_is_refused(session):
    tagged = records.unpack(MAGIC, enroll_clips(session).data)
    cut = [(tag, data[:-400] if tag == "TAKE" else data) for tag, data in tagged]
    profile = Profile.from_bytes(records.pack(MAGIC, cut))
    assert (
        get_refusal_status(verify_audio, session, profile, clips.load_audio("owner-4"))
        == Status.DAMAGED
    )


@pytest.mark.parametrize("engine", ["c", "float"])
def test_weights_truncated_are_refused(engine):
    setup = Setup.of("phrase-lite")
    cut = Weights.from_records(setup.weights.records | {TAG: setup.weights[TAG][:-24]})
    assert (
        get_refusal_status(Engine(engine).open_session, replace(setup, weights=cut))
        == Status.BAD_WEIGHTS
    )

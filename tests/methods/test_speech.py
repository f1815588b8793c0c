from dataclasses import replace

import numpy as np
import pytest

from pysv.engines import Engine
from pysv.enrollment import enroll_with_session
from pysv.formats.profile import Profile
from pysv.formats.records import pack, unpack
from pysv.formats.weights import Weights, load_built_in
from pysv.native.encoder import Encoder
from pysv.params import SAMPLE_RATE
from pysv.session import Policy, Setup
from pysv.status import PysvError, Refusal, Status
from pysv.tables.encoder import TAG
from tests import clips


@pytest.fixture(params=["c", "float"])
def engine(request):
    return Engine(request.param)


@pytest.fixture
def session(engine):
    return engine.open_session(Setup.of("speech"))


def enroll_clips(session, *names, earlier=None):
    return enroll_with_session(session, map(clips.load_audio, names), base_profile=earlier)


def verify_clip(session, profile, name):
    session.capture(clips.load_audio(name))
    return session.verify(profile, Policy())


def get_refusal_status(call, *arguments, **keywords):
    with pytest.raises(Refusal) as raised:
        call(*arguments, **keywords)
    return raised.value.status


def test_only_the_owner_is_accepted_whatever_the_words(session):
    profile = enroll_clips(session, "owner-speech-1")
    assert verify_clip(session, profile, "owner-speech-2").accepted
    for name in ("stranger-speech", "other-1", "other-2", "other-3"):
        assert not verify_clip(session, profile, name).accepted


def test_adding_later_is_the_same_as_enrolling_at_once(session):
    first = enroll_clips(session, "owner-speech-1")
    later = enroll_clips(session, "owner-speech-2", earlier=first)
    assert later.data == enroll_clips(session, "owner-speech-1", "owner-speech-2").data
    assert (
        verify_clip(session, later, "owner-1").score != verify_clip(session, first, "owner-1").score
    )


def test_another_speaker_cannot_be_added(session):
    first = enroll_clips(session, "owner-speech-1")
    other = clips.from_samples(np.tile(clips.read_samples("other-2"), 3))
    assert (
        get_refusal_status(enroll_with_session, session, [other], base_profile=first)
        is Status.TAKES_DISAGREE
    )


def test_a_long_take_makes_no_larger_profile(session):
    long = clips.from_samples(np.resize(clips.read_samples("owner-speech-1"), 60 * SAMPLE_RATE))
    profile = enroll_with_session(session, [long])
    assert len(profile.data) == len(enroll_clips(session, "owner-speech-1").data)
    assert verify_clip(session, profile, "owner-speech-2").accepted


def test_a_take_of_the_wrong_size_is_refused(session):
    data = enroll_clips(session, "owner-speech-1").data
    cut = [(tag, body[:-8] if tag == "TAKE" else body) for tag, body in unpack(b"PSVP", data)]
    profile = Profile.from_bytes(pack(b"PSVP", cut))
    assert get_refusal_status(verify_clip, session, profile, "owner-1") is Status.DAMAGED
    assert get_refusal_status(session.enroll_begin, profile) is Status.DAMAGED


def test_a_malformed_network_is_refused(engine):
    records = load_built_in("0.1.0/encoder").records
    weights = Weights.from_records(records | {TAG: records[TAG][:-4]})
    setup = replace(Setup.of("speech"), weights=weights)
    assert get_refusal_status(engine.open_session, setup) is Status.BAD_WEIGHTS


@pytest.mark.parametrize("method", ["speech-lite", "phrase-lite"])
def test_weights_without_the_fusion_weights_are_refused_before_enrollment(engine, method):
    assert (
        get_refusal_status(engine.open_session, Setup.of(method, load_built_in("0.1.0/encoder")))
        is Status.BAD_WEIGHTS
    )


def test_missing_weights_are_named(tmp_path):
    with pytest.raises(PysvError, match=r"gone\.psw: No such file"):
        Weights.load(tmp_path / "gone.psw")


def test_the_released_network_needs_little_scratch():
    assert Encoder(load_built_in("0.1.0/encoder")[TAG]).scratch_size < 6000

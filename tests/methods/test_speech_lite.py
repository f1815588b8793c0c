from dataclasses import replace

import numpy as np
import pytest

from pysv.engines import Engine
from pysv.enrollment import enroll_with_session
from pysv.formats.profile import Profile
from pysv.formats.records import pack, unpack
from pysv.formats.weights import Weights, load_built_in
from pysv.params import MAX_TAKES
from pysv.session import Policy, Setup
from pysv.status import Status
from pysv.tables.map_adaptation import CODEWORD_COUNT, TAG, WIDTH
from tests.methods.test_speech import (  # noqa: F401  These tests run again, on this `session`.
    engine,
    enroll_clips,
    get_refusal_status,
    test_a_long_take_makes_no_larger_profile,
    test_adding_later_is_the_same_as_enrolling_at_once,
    test_another_speaker_cannot_be_added,
    test_only_the_owner_is_accepted_whatever_the_words,
    verify_clip,
)

SETUP = Setup.of("speech-lite")


@pytest.fixture
def session(engine):  # noqa: F811
    return engine.open_session(SETUP)


def rewrite_records(profile, change):
    """With each record replaced by the list of records that `change` gives for it."""
    records = [new for record in unpack(b"PSVP", profile.data) for new in change(*record)]
    return Profile.from_bytes(pack(b"PSVP", records))


@pytest.mark.parametrize("record", ["TAKE", "SUMM"])
def test_a_map_model_of_the_wrong_size_is_refused(session, record):
    whole = enroll_clips(session, "owner-speech-1")
    cut = rewrite_records(whole, lambda tag, body: [(tag, body[:-4] if tag == record else body)])
    if record == "TAKE":
        assert get_refusal_status(session.enroll_begin, cut) is Status.DAMAGED
    else:
        assert get_refusal_status(verify_clip, session, cut, "owner-1") is Status.DAMAGED


@pytest.mark.parametrize("value", [-128, 127])
def test_the_most_takes_of_the_largest_values_merge_to_those_values(value):
    session = Engine("c").open_session(SETUP)
    extreme = np.int8(
        [value] * CODEWORD_COUNT * WIDTH + [-1] * CODEWORD_COUNT + [value] * WIDTH
    ).tobytes()

    def fill_record(tag, body):
        return (
            [(tag, body[: -len(extreme)] + extreme)] * MAX_TAKES if tag == "TAKE" else [(tag, body)]
        )

    earlier = rewrite_records(enroll_clips(session, "owner-speech-1"), fill_record)
    assert enroll_with_session(session, [], base_profile=earlier).summary == extreme


def test_finishing_an_enrollment_leaves_the_last_take_as_it_was(session):
    profile = enroll_clips(session, "owner-speech-1")
    before = verify_clip(session, profile, "stranger-speech")
    enroll_with_session(session, [], base_profile=profile)
    assert session.verify(profile, Policy()) == before


def test_a_background_of_the_wrong_size_is_refused(engine):  # noqa: F811
    records = load_built_in("speech-lite").records
    weights = Weights.from_records(records | {TAG: records[TAG][:-4]})
    assert (
        get_refusal_status(engine.open_session, replace(SETUP, weights=weights))
        is Status.BAD_WEIGHTS
    )

"""Options for which the default threshold does not hold never give a decision."""

from dataclasses import replace

import pytest

from pysv.engines import Engine
from pysv.enrollment import enroll_with_session
from pysv.session import Calibration, Policy, Setup
from pysv.status import PysvError, Refusal, Status
from tests import clips


@pytest.mark.parametrize(("method", "minimum"), [("vq", 12), ("vq-dtw", 128)])
def test_too_few_frames_are_refused_with_the_allowed_range(method, minimum):
    assert Setup.of(method, max_frames=minimum).options.max_frames == minimum
    assert Setup.of(method, max_frames=2, rule="th2").options.max_frames == 2
    with pytest.raises(PysvError, match=f"max_frames is {minimum - 1};.* from {minimum} to 65535"):
        Setup.of(method, max_frames=minimum - 1)


@pytest.mark.parametrize("engine", ["c", "float"])
def test_an_existing_profile_with_too_few_frames_needs_its_own_calibration(engine):
    setup = Setup.of("vq-dtw")
    setup = replace(setup, options=replace(setup.options, max_frames=2))
    session = Engine(engine).open_session(setup)
    profile = enroll_with_session(session, [clips.load_audio("owner-1")])
    session.capture(clips.load_audio("stranger"))
    with pytest.raises(Refusal) as refusal:
        session.verify(profile, Policy())
    assert refusal.value.status is Status.BAD_FAR
    assert not session.verify(profile, Policy(calibration=Calibration((0.0,) * 4))).accepted

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysv.enrollment import enroll_with_session
from pysv.formats import records
from pysv.formats.profile import MAGIC, Profile
from pysv.native._core import ffi, lib
from pysv.native.engine import NativeSession
from pysv.params import FAR_GRID_PPM
from pysv.reference.threshold import compute_threshold
from pysv.session import Calibration, Policy, Setup
from pysv.status import Refusal, Status
from tests import clips


@cache
def enroll_owner():
    session = NativeSession(Setup.of("phrase-lite"))
    return session, enroll_with_session(session, [clips.load_audio("owner-1")])


def get_core_threshold(*policy):
    session, profile = enroll_owner()
    return session.verify(profile, Policy(*policy)).threshold


def get_statuses(data):
    """The statuses that the core and Python return for a profile's bytes."""
    core = lib.pysv_profile_open(ffi.new("pysv_profile_t *"), data, len(data))
    try:
        Profile.from_bytes(data)
    except Refusal as refusal:
        return core, refusal.status
    return core, Status.OK


@given(st.lists(st.integers(0, 8), min_size=2, max_size=10), st.floats(0, 1), st.integers(1, 1000))
def test_the_threshold_is_the_references(rises, position, profile_count):
    calibration = Calibration(tuple(sum(rises[: i + 1]) - 5.0 for i in range(len(rises))))
    min_far_ppm = FAR_GRID_PPM[len(rises) - 1]
    far_ppm = round(min_far_ppm * (FAR_GRID_PPM[0] / min_far_ppm) ** position)
    setup = Setup.of("phrase-lite")
    session = NativeSession(
        replace(setup, weights=setup.weights.replace_records({"CA03": calibration.pack()}))
    )
    session.capture(clips.load_audio("owner-1"))
    actual = session.verify(enroll_owner()[1], Policy(far_ppm, profile_count)).threshold
    expected = compute_threshold(calibration, far_ppm, profile_count)
    assert abs(actual - expected) <= 3 * 8 * 2 / 256  # A Q8 fraction of a rise over three points.


def test_a_users_calibration_is_not_extrapolated_for_several_profiles():
    calibration = Calibration((-1.0, 0.25, 1.5, 2.75, 4.0))
    assert get_core_threshold(10_000, 2, calibration) == 4.0
    with pytest.raises(Refusal, match="does not reach"):
        get_core_threshold(10_000, 3, calibration)
    with pytest.raises(Refusal, match="does not reach"):
        compute_threshold(calibration, 10_000, 3, extrapolates=False)


def test_at_a_point_of_the_grid_the_threshold_is_exact():
    calibration = Calibration((-1.0, 0.25, 1.5, 2.75))
    actual = [get_core_threshold(ppm, 1, calibration) for ppm in FAR_GRID_PPM[:4]]
    assert actual == list(calibration.thresholds)


@pytest.mark.parametrize("far_ppm", [9_999, 100_001])
def test_a_rate_outside_the_calibration_is_refused(far_ppm):
    calibration = Calibration((-1.0, 0.25, 1.5, 2.75))
    with pytest.raises(Refusal, match="does not reach"):
        get_core_threshold(far_ppm, 1, calibration)
    with pytest.raises(Refusal, match="does not reach"):
        compute_threshold(calibration, far_ppm)


def test_every_truncation_and_a_flipped_bit_in_every_byte_are_refused_alike():
    data = enroll_owner()[1].data
    assert get_statuses(data) == (Status.OK, Status.OK)
    for offset in range(len(data)):
        flipped = data[:offset] + bytes([data[offset] ^ 1 << offset % 8]) + data[offset + 1 :]
        for corrupt in (data[:offset], flipped):
            core, python = get_statuses(corrupt)
            assert core == python != Status.OK


@pytest.mark.parametrize("tag", ["HEAD", "TAKE", "SUMM"])
def test_a_profile_without_a_needed_record_is_damaged(tag):
    kept = [record for record in records.unpack(MAGIC, enroll_owner()[1].data) if record[0] != tag]
    assert get_statuses(records.pack(MAGIC, kept)) == (Status.DAMAGED, Status.DAMAGED)

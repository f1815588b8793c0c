"""The sim engine gives the host's bits."""

from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pysv.device.engine import LinkSession, SimSession
from pysv.device.simulator import Simulator
from pysv.device.targets import TARGETS
from pysv.enrollment import enroll_with_session
from pysv.formats.weights import Weights
from pysv.session import Calibration, Policy, Setup
from pysv.status import PysvError, Refusal, Status
from tests import clips
from tests.device.common import (
    FIXED_POINT_METHODS,
    TAKES,
    enroll_and_verify,
    require_target,
    run_on_host,
)


def run_on_chip(job, setup, *arguments, target="cortex-m4"):
    with closing(SimSession(setup, target, strict=True)) as session:
        return job(session, *arguments)


@cache
def compute_host_results(method):
    return run_on_host(enroll_and_verify, Setup.of(method))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("method", FIXED_POINT_METHODS)
def test_every_target_gives_the_hosts_profile_and_scores(method, target):
    require_target(target)
    assert run_on_chip(enroll_and_verify, Setup.of(method), target=target) == compute_host_results(
        method
    )


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("vq-dtw", {"features": "lpcc", "size": 8, "probe_size": 4, "max_frames": 150}),
        ("gmm-kmeans", {"features": "lpc", "size": 4, "seed": 2**32 - 1}),
    ],
)
def test_options_and_weights_cross_the_link_to_an_image_built_without_them(method, options):
    setup = Setup.of(method, **options)
    with closing(LinkSession(setup, Simulator(Setup.of(method), "cortex-m0plus"))) as session:
        assert enroll_and_verify(session) == run_on_host(enroll_and_verify, setup)


def test_cohort_utterances_set_the_same_threshold():
    def run_session(session):
        profile = enroll_with_session(
            session, map(clips.load_audio, TAKES), [clips.load_audio("other-1")]
        )
        return profile.data, session.verify(profile, Policy())

    setup = Setup.of("vq", rule="th2", size=8)
    assert run_on_chip(run_session, setup) == run_on_host(run_session, setup)


def test_added_utterances_calibrations_and_policies_match_the_host(lite):
    stored, override = Calibration((-1.0, -0.5, 0.25, 2.0)), Calibration((1.0, 2.0, 3.0, 4.0, 5.0))

    def run_session(session):
        first = enroll_with_session(session, map(clips.load_audio, TAKES[:2]), calibration=stored)
        both = enroll_with_session(session, [clips.load_audio(TAKES[2])], base_profile=first)
        session.capture(clips.load_audio("owner-4"))
        policies = Policy(), Policy(100_000, 2), Policy(5000, 1, override)
        return both.data, [session.verify(p, policy) for p in (first, both) for policy in policies]

    assert run_on_chip(run_session, lite) == run_on_host(run_session, lite)


@pytest.mark.parametrize("rate", [8000, 32000, 44100, 48000])
def test_other_rates_are_converted_on_the_chip(lite, rate):
    samples = clips.read_samples("owner-1")
    times = np.arange(len(samples) * rate // 16000) * 16000 / rate
    audio = clips.from_samples(np.interp(times, np.arange(len(samples)), samples), rate=rate)
    expected = run_on_host(enroll_with_session, lite, [audio])
    assert (
        run_on_chip(enroll_with_session, lite, [audio], target="cortex-m0plus").data
        == expected.data
    )


def test_refusals_match_the_host_and_the_session_continues(lite, profile):
    too_long = clips.from_samples(np.tile(clips.read_samples("owner-1"), 6))
    damaged = replace(profile, data=profile.data[:99] + b"?" + profile.data[100:])

    def run_session(session):
        outcomes = []
        for step in (
            lambda: session.capture(clips.from_samples(np.zeros(8000))),
            lambda: session.capture(too_long),
            lambda: session.verify(profile, Policy()),
            lambda: session.capture(clips.load_audio("owner-4")),
            session.enroll_take,
            lambda: session.verify(damaged, Policy()),
            lambda: session.verify(profile, Policy(far_ppm=1)),
            lambda: session.verify(profile, Policy()),
        ):
            try:
                outcomes.append(step())
            except Refusal as refusal:
                outcomes.append(refusal.status)
        return outcomes

    outcomes = run_on_chip(run_session, lite)
    assert outcomes == run_on_host(run_session, lite)
    assert outcomes[:2] == [Status.SILENT, Status.TOO_LONG]
    assert outcomes[-1].accepted


def test_cost_counts_the_core_and_nothing_else(lite, profile):
    audio = clips.load_audio("owner-4")
    samples = len(clips.read_samples("owner-4"))
    with closing(SimSession(lite, "cortex-m0plus")) as session:
        emulator = session.simulator.emulator
        before, initial = emulator.count_by_function(), session.get_cost()
        session.capture(audio)
        session.verify(profile, Policy())
        cost, executed = session.get_cost(), emulator.count_by_function() - before
    assert list(filter(initial.stages.get, initial.stages)) == ["setup"]
    assert session.get_cost() == cost
    assert cost.instructions == sum(cost.stages.values())
    assert min(cost.stages.values()) > 0
    assert (
        cost.instructions < cost.cycles == sum(cost.stage_cycles.values()) < 2 * cost.instructions
    )
    assert (cost.audio_seconds, cost.frames) == (samples / 16000, (samples - 512) // 256 + 1)
    assert cost.flash_bytes < emulator.image.flash_bytes - 4000  # The lock and the link.
    # The link checks every byte with the core's CRC, so that function is on both sides.
    outside = executed["pysv_crc32"] + executed["link_receive"] + executed["board_read"]
    assert (
        cost.instructions - initial.instructions
        < executed.total() - outside + cost.stages["profile"]
    )
    assert cost.stages["features"] > executed["pysv_compute_mel"] > 0


def test_weights_for_another_method_are_refused(lite):
    with pytest.raises(Refusal, match="weights"):
        SimSession(replace(lite, weights=Weights.from_records({"NONE": b""})), "cortex-m4")


def test_a_board_with_another_method_is_refused(lite):
    with pytest.raises(PysvError, match="the board runs phrase-lite, not vq"):
        LinkSession(Setup.of("vq"), Simulator(lite, "cortex-m4"))

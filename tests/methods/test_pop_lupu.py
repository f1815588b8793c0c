"""vq, dtw and vq-dtw through whole sessions."""

import numpy as np
import pytest

from pysv.engines import Engine
from pysv.enrollment import enroll_with_session
from pysv.formats import records
from pysv.formats.profile import MAGIC, Profile
from pysv.formats.weights import load_built_in
from pysv.methods import FEATURES
from pysv.params import SAMPLE_RATE
from pysv.reference.models.thresholds import compute_th1
from pysv.session import Calibration, Policy, Setup
from pysv.simulation.noises import NOISE_GENERATORS
from pysv.status import Refusal, Status
from pysv.tables.paper_features import WIDTH
from tests import clips

OWNER = [clips.load_audio(f"owner-{number}") for number in (1, 2, 3)]
OTHERS = [clips.load_audio(f"other-{number}") for number in (1, 2, 3)]

each_method = pytest.mark.parametrize("method", ["vq", "dtw", "vq-dtw"])
each_engine = pytest.mark.parametrize("engine", ["c", "float"])


def open_session(method, engine="c", **options):
    return Engine(engine).open_session(Setup.of(method, **options))


def verify(session, profile, clip):
    session.capture(clips.load_audio(clip))
    return session.verify(profile, Policy())


def get_refusal_status(call, *arguments):
    with pytest.raises(Refusal) as refusal:
        call(*arguments)
    return refusal.value.status


@each_method
@pytest.mark.parametrize("features", FEATURES)
def test_owner_outscores_impostors_who_are_rejected(method, features):
    session = open_session(method, features=features)
    profile = enroll_with_session(session, OWNER)
    owner, *strangers = (verify(session, profile, c) for c in ("owner-4", "stranger", "other-1"))
    assert owner.score > max(stranger.score for stranger in strangers)
    assert not any(stranger.accepted for stranger in strangers)


@each_method
@pytest.mark.parametrize(
    ("rule", "others"),
    [("calibrated", []), ("th2", OTHERS), ("th2", [])],
    ids=["default", "given", "cohort"],
)
def test_core_and_reference_agree_on_scores_and_thresholds(method, rule, others):
    results = []
    for engine in ("c", "float"):
        session = open_session(method, engine, rule=rule)
        result = verify(session, enroll_with_session(session, OWNER, others), "stranger")
        results.append((result.score, result.threshold))
        assert not result.accepted
    # A near tie can lead LBG to another local minimum.
    assert results[0] == pytest.approx(
        results[1], rel=0.01 if (method, rule) == ("dtw", "th2") else 0.1
    )


@pytest.mark.parametrize(
    ("method", "target", "options"),
    [
        ("vq", "cortex-m0plus", {"features": "lpc", "rule": "th1", "size": 12}),
        ("dtw", "rv32imc", {"features": "mfcc", "rule": "th2"}),
        ("vq-dtw", "cortex-m4", {"features": "lpcc", "rule": "th2", "size": 8, "probe_size": 20}),
    ],
)
def test_chip_gives_the_same_bits(method, target, options):
    outcomes = []
    for engine in (Engine("c"), Engine("sim", target)):
        session = engine.open_session(Setup.of(method, **options))
        profile = enroll_with_session(session, OWNER[:2], OTHERS[:2])
        outcomes.append((profile.data, verify(session, profile, "owner-4")))
        session.close()
    assert outcomes[0] == outcomes[1]


@each_method
@each_engine
def test_th1_is_the_formula_on_the_engines_own_distances(method, engine):
    """With three utterances, Th1's deviations are too small to compare the engines."""
    plain, ruled = open_session(method, engine), open_session(method, engine, rule="th1")

    def compute_distance(utterance):
        enrolled = [each for each in OWNER if each is not utterance or method != "dtw"]
        return -verify(plain, enroll_with_session(plain, enrolled), utterance.name).score

    expected = compute_th1(
        [compute_distance(utterance) for utterance in OWNER],
        [compute_distance(utterance) for utterance in OTHERS],
    )
    actual = verify(ruled, enroll_with_session(ruled, OWNER, OTHERS), "owner-4").threshold
    assert -actual == pytest.approx(expected, rel=0.02 if engine == "c" else 1e-4)


@each_engine
def test_only_the_default_thresholds_follow_the_enrollment(engine):
    session, given = open_session("vq", engine), Calibration((-30.0,) * 4)
    profiles = [enroll_with_session(session, utterances) for utterances in (OWNER, OTHERS)]
    assert len({verify(session, profile, "owner-4").threshold for profile in profiles}) == 2
    assert session.verify(profiles[0], Policy(calibration=given)).threshold == -30
    assert (
        verify(session, enroll_with_session(session, OWNER, calibration=given), "owner-4").threshold
        == -30
    )


@each_method
@each_engine
def test_rules_refuse_what_they_cannot_compute(method, engine):
    session = open_session(method, engine, rule="th1")
    assert get_refusal_status(enroll_with_session, session, OWNER[:1]) is Status.NEEDS_MORE
    assert get_refusal_status(enroll_with_session, session, OWNER, OTHERS[:1]) is Status.NEEDS_MORE
    session.capture(clips.load_audio("owner-4"))
    assert get_refusal_status(session.enroll_take) is Status.BAD_ORDER
    profile = enroll_with_session(session, OWNER[:2], OTHERS)
    assert get_refusal_status(session.enroll_begin, profile) is Status.UNSUPPORTED
    assert (
        get_refusal_status(enroll_with_session, open_session(method, engine), OWNER, OTHERS)
        is Status.UNSUPPORTED
    )


@each_engine
def test_adding_an_utterance_is_exact_or_refused(engine):
    session = open_session("dtw", engine)
    added = enroll_with_session(
        session, OWNER[2:], base_profile=enroll_with_session(session, OWNER[:2])
    )
    assert added.data == enroll_with_session(session, OWNER).data
    session = open_session("vq", engine)
    profile = enroll_with_session(session, OWNER[:2])
    assert get_refusal_status(session.enroll_begin, profile) is Status.UNSUPPORTED


@pytest.mark.parametrize(("size", "probe_size"), [(1, 256), (256, 1), (24, 100), (256, 256)])
@pytest.mark.parametrize("max_frames", [128, 1024])
def test_any_sizes_work_and_reject_an_impostor(size, probe_size, max_frames):
    session = open_session("vq-dtw", size=size, probe_size=probe_size, max_frames=max_frames)
    profile = enroll_with_session(session, OWNER)
    assert 1 <= len(profile.summary) // WIDTH <= min(size, max_frames)
    assert not verify(session, profile, "stranger").accepted


@pytest.mark.parametrize("method", ["vq", "vq-dtw"])
def test_two_minutes_make_a_small_profile(method):
    speech = clips.from_samples(np.tile(clips.read_samples("owner-speech-1"), 11))
    session = open_session(method)
    profile = enroll_with_session(session, [speech])
    assert len(profile.data) < 1024
    scores = [verify(session, profile, c).score for c in ("owner-speech-2", "stranger-speech")]
    assert scores[0] > scores[1]


@each_method
def test_noise_is_never_accepted(method):
    session = open_session(method, rule="th2")  # With the cohort, the most lenient threshold.
    profile = enroll_with_session(session, OWNER)
    rng = np.random.default_rng(0)
    for make in NOISE_GENERATORS:
        sound = make(rng, 2 * SAMPLE_RATE)
        sound = np.pad(sound * 8000 / max(np.abs(sound).max(), 1e-9), SAMPLE_RATE // 2)
        try:
            session.capture(clips.from_samples(sound))
        except Refusal:
            continue
        assert not session.verify(profile, Policy()).accepted, make.__name__


@each_engine
def test_vq_rejects_a_sound_that_lies_near_only_a_few_centroids(engine):
    session = open_session("vq", engine)
    profile = enroll_with_session(session, OWNER)
    speech = clips.read_samples("owner-1")
    loudest = np.abs(speech).argmax()
    syllable = speech[loudest - 1600 : loudest + 1600]
    session.capture(clips.from_samples(np.pad(np.tile(syllable, 6), SAMPLE_RATE // 2)))
    lenient = Policy(calibration=Calibration((-100.0,) * 4))
    assert not session.verify(profile, lenient).accepted
    assert verify(session, profile, "owner-4").accepted


@each_method
@each_engine
def test_records_of_the_wrong_length_are_refused(method, engine):
    session = open_session(method, engine)
    tagged = records.unpack(MAGIC, enroll_with_session(session, OWNER).data)
    for spoilt in ["SUMM", "TAKE"] if method == "dtw" else ["SUMM"]:
        cut = [(tag, data[:-4] if tag == spoilt else data) for tag, data in tagged]
        profile = Profile.from_bytes(records.pack(MAGIC, cut))
        assert get_refusal_status(verify, session, profile, "owner-4") is Status.DAMAGED


@each_engine
def test_weights_of_other_features_are_refused(engine):
    setup = Setup.of("vq", load_built_in("vq-dtw-lpcc"))
    assert get_refusal_status(Engine(engine).open_session, setup) is Status.BAD_WEIGHTS

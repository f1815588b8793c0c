"""Migration, adaptation and the removal of takes."""

from dataclasses import replace

import numpy as np
import pytest

import pysv
from pysv import params
from pysv.formats.profile import Profile
from pysv.formats.weights import load_built_in
from pysv.native._core import lib
from pysv.session import Calibration, Policy, Setup
from pysv.status import PysvError, Refusal, Status
from tests import clips
from tests.command import run_pysv
from tests.weights import permute_phonetic_projection

UTTERANCES = [clips.get_path(f"owner-{number}") for number in (1, 2, 3)]
RELEASED = Setup.of("phrase", load_built_in("0.1.0/encoder"))
ENGINES = pytest.mark.parametrize("engine", ["c", "float"])


def get_refusal_status(function, *arguments, **keywords):
    with pytest.raises(Refusal) as caught:
        function(*arguments, **keywords)
    return caught.value.status


def make_variant(name, index):
    """The clip at another speed, as a further utterance of the same speaker."""
    samples = clips.read_samples(name)
    times = np.arange(0, len(samples), 1 + 0.004 * index)
    return clips.from_samples(np.interp(times, np.arange(len(samples)), samples))


@ENGINES
def test_migration_gives_what_enrollment_with_the_new_extractor_gives(engine):
    weights = permute_phonetic_projection(RELEASED)
    calibration = Calibration((0.0,) * 4)
    old = pysv.enroll(UTTERANCES, engine=engine, weights=RELEASED.weights, calibration=calibration)
    actual = pysv.migrate(old, weights=weights)
    expected = pysv.enroll(UTTERANCES, engine=engine, weights=weights)
    assert actual.weights_id == expected.weights_id != old.weights_id
    assert actual.calibration is None
    if engine == "c":
        assert actual.data == expected.data
    for a, b in zip(actual.takes, expected.takes, strict=True) if engine == "float" else ():
        # The spectra were stored as float32, which keeps 2^-17 of a value below 128.
        assert np.frombuffer(a.data, "<f4") == pytest.approx(np.frombuffer(b.data, "<f4"), abs=1e-3)


@ENGINES
def test_migration_keeps_utterances_that_the_new_backend_would_refuse(engine):
    fusion = np.zeros_like(np.frombuffer(RELEASED.weights["FU01"], "<i4")) - 65536
    weights = permute_phonetic_projection(RELEASED).replace_records({"FU01": fusion.tobytes()})
    status = get_refusal_status(pysv.enroll, UTTERANCES, engine=engine, weights=weights)
    assert status is Status.TAKES_DISAGREE
    old = pysv.enroll(UTTERANCES, engine=engine, weights=RELEASED.weights)
    assert len(pysv.migrate(old, weights=weights).takes) == len(UTTERANCES)


@ENGINES
def test_a_profile_without_spectra_cannot_be_migrated(engine):
    profile = pysv.enroll(UTTERANCES, "phrase-lite", engine=engine)
    assert pysv.migrate(profile) is profile
    weights = permute_phonetic_projection(profile.setup())
    assert get_refusal_status(pysv.migrate, profile, weights=weights) is Status.NOT_MIGRATABLE


@ENGINES
@pytest.mark.parametrize("method", ["phrase", "phrase-lite"])
def test_adaptation_replaces_only_its_own_oldest_utterance(method, engine):
    enrolled = profile = pysv.enroll(UTTERANCES, method, engine=engine)
    session, fingerprints = pysv.Engine(engine).open_session(profile.setup()), []
    for index in range(params.MAX_ADAPTED_UTTERANCES + 1):
        session.capture(make_variant("owner-4", 5 * index))
        score = session.verify(profile, Policy())
        # The margin has a test of its own; this one must not depend on a back end's scale.
        profile = Profile.from_bytes(session.adapt(profile, replace(score, score=score.score + 10)))
        fingerprints.append(profile.takes[-1].fingerprint)
    assert profile.takes[:3] == enrolled.takes
    assert [
        utterance.fingerprint for utterance in profile.takes if utterance.is_adapted
    ] == fingerprints[1:]
    assert len(fingerprints[1:]) == lib.PYSV_MAX_ADAPTED_TAKES
    restored = pysv.discard_adapted(profile)
    assert restored.data == enrolled.data or (engine, method) == ("float", "phrase")
    assert [utterance.quality for utterance in restored.takes] == [
        utterance.quality for utterance in enrolled.takes
    ]


@ENGINES
def test_adaptation_needs_a_margin_and_a_new_recording(engine):
    profile = pysv.enroll(UTTERANCES, engine=engine)
    session = pysv.Engine(engine).open_session(profile.setup())
    session.capture(clips.load_audio("owner-4"))
    score = session.verify(profile, Policy())
    narrow = replace(score, score=score.threshold + 0.01)
    lenient = replace(narrow, threshold=score.threshold - 100)
    for each in narrow, lenient, replace(score, accepted=False):
        assert get_refusal_status(session.adapt, profile, each) is Status.LOW_MARGIN
    session.capture(clips.load_audio("owner-1"))
    assert get_refusal_status(session.adapt, profile, score) is Status.REPEATED_TAKE


def test_dropping_an_utterance_gives_the_profile_of_the_others():
    profile = pysv.enroll(UTTERANCES)
    assert pysv.drop_take(profile, 0).data == pysv.enroll(UTTERANCES[1:]).data
    with pytest.raises(PysvError, match="index is 3; it must be from 0 to 2"):
        pysv.drop_take(profile, 3)
    with pytest.raises(PysvError, match="too little"):
        pysv.drop_take(pysv.enroll(UTTERANCES[0]), 0)


@ENGINES
@pytest.mark.parametrize("method", ["speech", "speech-lite"])
def test_dropping_an_utterance_of_free_speech_updates_the_summary(method, engine):
    utterances = [clips.get_path(f"owner-speech-{number}") for number in (1, 2)]
    profile = pysv.enroll(utterances, method, engine=engine)
    assert pysv.drop_take(profile, 1).data == pysv.enroll(utterances[0], method, engine=engine).data


@ENGINES
def test_an_added_utterance_must_pass_a_verification(engine):
    profile = pysv.enroll(UTTERANCES[:2], engine=engine)
    score = pysv.verify(profile, UTTERANCES[2]).score
    for offset, is_added in (-0.01, True), (0.01, False):
        options = {"add_to": profile, "calibration": Calibration((score + offset,) * 4)}
        if is_added:
            assert len(pysv.enroll(UTTERANCES[2], **options).takes) == 3
        else:
            assert (
                get_refusal_status(pysv.enroll, UTTERANCES[2], **options) is Status.TAKES_DISAGREE
            )


def test_a_refused_array_is_named_by_its_position():
    arrays = [(clips.read_samples(name), 16000) for name in ("owner-1", "owner-2", "owner-1")]
    with pytest.raises(Refusal, match=r"^take 3: "):
        pysv.enroll(arrays)
    with pytest.raises(PysvError, match=r"^take 2: "):
        pysv.enroll([arrays[0], (np.zeros(100, np.int32), 16000)])


def test_the_commands_migrate_adapt_and_edit_a_file(tmp_path):
    path, weights_path = tmp_path / "me.psv", tmp_path / "new.psw"
    weights_path.write_bytes(permute_phonetic_projection(RELEASED).data)
    pysv.save_profile(pysv.enroll(UTTERANCES, weights=RELEASED.weights), path)
    assert run_pysv("migrate", path, "--weights", weights_path, "--json").json["migrated"]
    assert not run_pysv("migrate", path, "--weights", weights_path, "--json").json["migrated"]
    assert run_pysv("migrate", path).exit_code == 0
    enrolled = path.read_bytes()
    assert run_pysv("verify", path, clips.get_path("owner-4")).exit_code == 0
    assert run_pysv("verify", path, clips.get_path("stranger"), "--adapt").exit_code == 1
    assert path.read_bytes() == enrolled
    assert run_pysv("verify", path, clips.get_path("owner-4"), "--adapt", "--json").json["adapted"]
    assert "adapted" in run_pysv("inspect", path).stdout.splitlines()[-1]
    run_pysv("edit", path, "--drop-take", 5).assert_refused("from 1 to 4")
    assert run_pysv("edit", path, "--discard-adapted").exit_code == 0
    assert path.read_bytes() == enrolled
    assert run_pysv("edit", path, "--drop-take", 2, "--json").json["takes"] == 2


def test_a_verifier_adapts_its_own_copy_of_the_profile():
    profile = pysv.enroll(UTTERANCES)
    with pysv.Verifier(profile, adapt=True) as verifier:
        first = verifier.verify(clips.get_path("owner-4"))
        second = verifier.verify(clips.get_path("owner-4"))
    assert [len(each.takes) for each in (profile, first.adapted_profile)] == [3, 4]
    assert second.adapted_profile is None  # The same recording is not added twice.
    adapted_score = pysv.verify(first.adapted_profile, clips.get_path("owner-4")).score
    assert second.score == adapted_score != first.score

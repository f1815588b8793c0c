"""The Python API."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pysv
from pysv.files import save_calibration
from pysv.session import Calibration
from tests import clips

OWNER = clips.read_samples("owner-4")


@pytest.fixture(scope="module")
def profile():
    return pysv.enroll([clips.get_path(f"owner-{number}") for number in (1, 2, 3)])


def test_every_public_name_loads():
    assert [getattr(pysv, name).__name__ for name in pysv.__all__] == pysv.__all__


def test_only_an_accepted_decision_is_true(profile):
    attempts = clips.get_path("owner-4"), clips.get_path("stranger"), (np.zeros(16000), 16000)
    decisions = [pysv.verify(profile, audio) for audio in attempts]
    assert [(d.decision, bool(d)) for d in decisions] == [
        ("accept", True),
        ("reject", False),
        ("refused", False),
    ]
    assert pysv.identify({"ann": profile}, attempts[0]).name == "ann"
    assert not pysv.identify({"ann": profile}, attempts[1])


def test_every_type_of_source_gives_the_same_decision(profile):
    expected = pysv.verify(profile, clips.get_path("owner-4"))
    arrays = [
        *(OWNER, OWNER.astype(">i2"), OWNER / 32768, np.float32(OWNER / 32768)),
        *(np.c_[OWNER, OWNER], np.repeat(OWNER, 2)[::2]),
    ]
    with pysv.Verifier(profile) as verifier:
        assert verifier.verify(io.BytesIO(clips.get_path("owner-4").read_bytes())) == expected
        for samples in arrays:
            assert verifier.verify((samples, 16000)) == expected


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        (OWNER, "a pair"),
        ((16000, OWNER), "a pair"),
        (io.StringIO("text"), "binary file"),
        ((OWNER.astype(np.int32), 16000), "not int32"),
        ((OWNER.astype(float), 16000), "outside -1 to 1"),
        ((np.append(OWNER / 32768, np.nan), 16000), "NaN"),
        ((np.stack([OWNER, OWNER]), 16000), "shape"),
        ((OWNER, 16), "16 Hz"),
    ],
)
def test_an_array_of_ambiguous_scale_is_refused(profile, audio, cause):
    with pytest.raises(pysv.PysvError, match=cause):
        pysv.verify(profile, audio)


def test_a_saved_profile_is_not_replaced_without_overwrite(profile, tmp_path):
    pysv.save_profile(profile, tmp_path / "me.psv")
    longer = pysv.enroll((OWNER, 16000), add_to=profile)
    with pytest.raises(pysv.PysvError, match="exists"):
        pysv.save_profile(longer, tmp_path / "me.psv")
    assert pysv.load_profile(tmp_path / "me.psv").data == profile.data
    assert len(longer.takes) == 4


def test_verifiers_in_separate_threads_agree_with_one_alone(profile):
    attempts = [clips.get_path(name) for name in ("owner-4", "stranger", "other-1")]
    expected = [pysv.verify(profile, audio) for audio in attempts]
    with ThreadPoolExecutor(6) as executor:
        assert list(executor.map(lambda a: pysv.verify(profile, a), attempts * 8)) == expected * 8


def listen_in_blocks(profile, samples, size):
    listener = pysv.Listener(profile)
    pieces = (samples[start : start + size] for start in range(0, len(samples), size))
    return [decision for piece in pieces for decision in listener.push(piece)] + listener.flush()


def test_a_listener_decides_the_same_however_the_stream_is_split(profile):
    stream = clips.concatenate("owner-wrong-phrase", "stranger", "owner-4")[:-24000]
    decisions = listen_in_blocks(profile, stream, len(stream))
    assert [decision.accepted for decision in decisions] == [False, True]
    assert all(decision.same_words for decision in decisions)
    assert listen_in_blocks(profile, stream, 333) == decisions


def test_a_listener_follows_free_speech_through_long_silences():
    profile = pysv.enroll(clips.get_path("owner-speech-1"), "speech-lite")
    quiet = np.tile(clips.concatenate(), 12)
    stream = np.concatenate([quiet, clips.concatenate("stranger-speech", "owner-speech-2")])
    assert [decision.accepted for decision in listen_in_blocks(profile, stream, 8000)] == [
        False,
        True,
    ]


def test_lost_audio_invalidates_the_utterance(profile):
    stream, listener = clips.concatenate("owner-4", "owner-4"), pysv.Listener(profile)
    decisions = listener.push(stream[:40000]) + listener.lose() + listener.push(stream[40000:])
    assert [decision.decision for decision in decisions] == ["refused", "accept"]


def test_a_listener_reads_a_view_of_floats_as_floats(profile):
    stream = clips.concatenate("owner-4")
    assert listen_in_blocks(profile, memoryview(stream / 32768), 4000) == listen_in_blocks(
        profile, stream, 4000
    )


def test_a_calibration_serves_only_its_own_setup(profile, tmp_path):
    save_calibration(Calibration((-9.0,) * 5), profile.setup(), tmp_path / "custom.cal")
    calibration = pysv.load_calibration(tmp_path / "custom.cal", profile.setup())
    utterance = clips.get_path("owner-1")
    lite = pysv.enroll(utterance, "phrase-lite")
    for call in (
        lambda: pysv.enroll(utterance, "phrase-lite", calibration=calibration),
        lambda: pysv.verify(lite, utterance, calibration=calibration),
        lambda: pysv.identify({"ann": profile, "bob": lite}, utterance, calibration=calibration),
        lambda: pysv.Listener(lite, calibration=calibration),
    ):
        with pytest.raises(pysv.PysvError, match=r"made for phrase$"):
            call()


def test_each_verification_has_its_own_cost(profile):
    with pysv.Verifier(profile, engine="sim") as verifier:
        first, second = (verifier.verify((OWNER, 16000)).cost for _ in range(2))
    assert second.frames == first.frames
    assert second.instructions == sum(second.stages.values()) <= first.instructions

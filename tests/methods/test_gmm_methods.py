from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from pysv.audio import open_audio
from pysv.device import toolchain
from pysv.device.image import ElfImage
from pysv.engines import Engine
from pysv.enrollment import enroll_with_session
from pysv.formats import records
from pysv.formats.profile import MAGIC, Profile
from pysv.formats.weights import Weights
from pysv.methods import FEATURES
from pysv.session import Policy, Setup
from pysv.sources import list_core_sources
from pysv.status import Refusal, Status
from tests import clips

FIXED = ("gmm-kmeans", "gmm-lbg", "gmm-vqit")
ENGINES = ("c", "float")
UTTERANCES = ("owner-speech-1", "owner-1", "owner-2")
PROBES = ("owner-speech-2", "stranger-speech")


def enroll_clips(engine, method="gmm-kmeans", utterances=UTTERANCES, target=None, **options):
    session = Engine(engine, target).open_session(Setup.of(method, **options))
    return session, enroll_with_session(session, map(clips.load_audio, utterances))


def verify_probe(session, profile, audio):
    session.capture(clips.load_audio(audio) if isinstance(audio, str) else audio)
    return session.verify(profile, Policy())


def get_refusal_status(call, *arguments):
    with pytest.raises(Refusal) as caught:
        call(*arguments)
    return caught.value.status


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("method", [*FIXED, "gmm-em"])
def test_the_owner_outscores_an_impostor_who_is_rejected(method, features):
    scores = []
    for engine in ENGINES if method in FIXED else ["float"]:
        session, profile = enroll_clips(engine, method, features=features, size=8)
        owner, stranger = (verify_probe(session, profile, name) for name in PROBES)
        assert owner.score > stranger.score + 1
        assert not stranger.accepted
        scores.append(owner.score)
    assert np.ptp(scores) < 0.5  # Near ties may lead the engines to other codebooks.


@pytest.mark.parametrize("features", FEATURES)
def test_the_engines_agree_closely_where_no_tie_changes_the_training(features):
    runs = [enroll_clips(engine, features=features, size=1) for engine in ENGINES]
    for name in PROBES:
        fixed, exact = (verify_probe(*run, name).score for run in runs)
        assert fixed == pytest.approx(exact, abs=0.15)


@pytest.mark.parametrize(
    ("method", "features", "target"),
    list(zip(FIXED, FEATURES, ("cortex-m0plus", "cortex-m4", "rv32imc"), strict=True)),
)
def test_a_chip_gives_the_same_bits(method, features, target):
    setup = {
        "method": method,
        "utterances": UTTERANCES[1:],
        "features": features,
        "max_frames": 150,
    }
    host, chip = enroll_clips("c", **setup), enroll_clips("sim", target=target, **setup)
    assert host[1].data == chip[1].data
    assert verify_probe(*host, "owner-3") == verify_probe(*chip, "owner-3")


def test_two_minutes_of_enrollment_fit_in_64_kb():
    chip = Engine("sim", "cortex-m4").open_session(Setup.of("gmm-vqit"))
    enroll_with_session(chip, map(clips.load_audio, UTTERANCES[1:]))
    assert chip.get_cost().ram_bytes <= 64_000  # The RAM is allocated statically.
    long_audio = clips.from_samples(np.resize(clips.read_samples(UTTERANCES[0]), 120 * 16000))
    profile = enroll_with_session(Engine("c").open_session(Setup.of("gmm-vqit")), [long_audio])
    assert profile.takes[0].quality.frames > 3 * profile.options.max_frames


def test_a_build_links_only_its_own_trainer():
    elf = toolchain.build_image(list_core_sources(), "cortex-m4", ["pysv_gmm_lbg"])
    assert {"pysv_train_kmeans", "pysv_train_lbg", "pysv_train_vqit"} & set(
        ElfImage(elf).addresses
    ) == {"pysv_train_lbg"}


@pytest.mark.parametrize("features", FEATURES)
def test_no_noise_is_accepted(corpus, features):
    session, profile = enroll_clips("c", "gmm-vqit", features=features)
    for path in sorted((corpus / "noise" / "test").iterdir())[::4]:
        with suppress(Refusal):
            assert not verify_probe(session, profile, open_audio(path)).accepted, path.name


@pytest.mark.parametrize("features", FEATURES)
def test_sharing_an_unusual_microphone_does_not_admit_an_impostor(features):
    def load_filtered(name):
        nasal = signal.lfilter(*signal.iirpeak(1500, 3, fs=16000), clips.read_samples(name))
        return clips.from_samples(nasal, name)

    session = Engine("c").open_session(Setup.of("gmm-kmeans", features=features))
    profile = enroll_with_session(
        session, map(load_filtered, (*UTTERANCES, "owner-3", "owner-4", "owner-speech-2"))
    )
    assert not verify_probe(session, profile, load_filtered("stranger-speech")).accepted


@pytest.mark.parametrize("engine", ENGINES)
def test_a_refused_utterance_changes_no_state(engine):
    session, expected = enroll_clips(engine, max_frames=200)
    session.enroll_begin(None)
    for name in UTTERANCES:
        session.capture(clips.load_audio(name))
        session.enroll_take()
        session.capture(clips.load_audio(UTTERANCES[0]))
        assert get_refusal_status(session.enroll_take) is Status.REPEATED_TAKE
    assert session.enroll_finish(None) == expected.data


@pytest.mark.parametrize("engine", ENGINES)
def test_a_profile_cannot_be_added_to(engine):
    session, profile = enroll_clips(engine)
    assert get_refusal_status(session.enroll_begin, profile) is Status.UNSUPPORTED


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("size", "max_frames"), [(1, 1), (256, 2), (256, 1350), (3, 2**16 - 1)])
def test_extreme_sizes_still_reject_an_impostor(engine, size, max_frames):
    session, profile = enroll_clips(engine, "gmm-lbg", size=size, max_frames=max_frames)
    assert not verify_probe(session, profile, "stranger-speech").accepted


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "spoil",
    [lambda s: b"", lambda s: s[:4], lambda s: s[:-4], lambda s: b"\0\0\x80\xbf" + s[4:]],
    ids=["empty", "no components", "truncated", "negative offset"],
)
def test_a_bad_summary_with_a_good_checksum_is_refused(engine, spoil):
    session, profile = enroll_clips(engine, size=2)
    tagged = [(t, spoil(d) if t == "SUMM" else d) for t, d in records.unpack(MAGIC, profile.data)]
    forged = Profile.from_bytes(records.pack(MAGIC, tagged))
    assert get_refusal_status(session.verify, forged, Policy()) is Status.DAMAGED


@pytest.mark.parametrize("engine", ENGINES)
def test_weights_of_other_features_or_truncated_are_refused(engine):
    setup = Setup.of("gmm-lbg", features="lpc")
    cuts = [{**setup.weights.records, "BACK": setup.weights["BACK"][:n]} for n in (0, 12, 100)]
    for weights in Setup.of("gmm-lbg", features="lpcc").weights, *map(Weights.from_records, cuts):
        assert (
            get_refusal_status(Engine(engine).open_session, replace(setup, weights=weights))
            is Status.BAD_WEIGHTS
        )

"""pysv enroll, verify, identify and inspect, and the files that they keep."""

import os
import shutil
import stat
import sys

import numpy as np
import pytest
import soundfile

from pysv.files import write_atomically
from pysv.formats import records
from pysv.formats.profile import MAGIC, Profile
from pysv.formats.weights import Weights
from pysv.methods import METHODS
from pysv.status import PysvError
from tests import clips
from tests.command import run_pysv, spawn_pysv

OWNER, STRANGER = clips.get_path("owner-4"), clips.get_path("stranger")


@pytest.fixture
def silence(tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(32000), 16000)
    return tmp_path / "silence.wav"


@pytest.fixture
def profile_copy(profile, tmp_path):
    return shutil.copy(profile, tmp_path / "copy.psv")


def test_the_demo_accepts_only_the_owner_with_the_right_phrase():
    run = run_pysv("demo")
    assert run.exit_code == 0
    assert (run.stdout.count("accept:"), run.stdout.count("reject:")) == (1, 2)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_accepts_rejects_and_refuses(tmp_path, takes, silence, method):
    path, owner, stranger = tmp_path / "me.psv", OWNER, STRANGER
    if method.startswith(("speech", "gmm")):
        takes = [clips.get_path("owner-speech-1")]
        owner, stranger = clips.get_path("owner-speech-2"), clips.get_path("stranger-speech")
    if method.startswith("gmm"):  # Their thresholds expect minutes of enrollment, not 11 s.
        owner = takes[0]
    assert run_pysv("enroll", path, *takes, "--method", method).exit_code == 0
    assert run_pysv("inspect", path, "--json").json["method"] == method
    for audio, status, decision in (
        (owner, 0, "accept"),
        (stranger, 1, "reject"),
        (silence, 2, "refused"),
    ):
        run = run_pysv("verify", path, audio, "--json")
        assert list(run.json) == ["decision", "score", "threshold", "reason"]
        assert (run.exit_code, run.json["decision"]) == (status, decision)
        assert (run.json["reason"] is None) == (status != 2)
    run.assert_refused(silence, "no speech")


def test_verify_imports_no_slow_package(profile):
    run = spawn_pysv("verify", profile, OWNER, python_options=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert run.exit_code == 0
    assert "av" in imported
    assert not imported & {"numpy", "numba", "matplotlib", "unicorn", "tqdm", "jinja2"}


def test_a_profile_is_private_even_when_it_replaces_a_public_file(tmp_path, takes):
    path = tmp_path / "me.psv"
    path.write_text("old")
    path.chmod(0o666)
    run_pysv("enroll", path, *takes).assert_refused(path, "--force")
    assert path.read_text() == "old"
    assert run_pysv("enroll", path, *takes, "--force").exit_code == 0
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert os.listdir(tmp_path) == ["me.psv"]


def test_a_failed_enrollment_changes_no_file(profile_copy, profile, takes, silence, monkeypatch):
    run_pysv("enroll", profile_copy, *takes[:2], silence, "--force").assert_refused(
        silence, "no speech"
    )
    run_pysv("enroll", profile_copy, takes[0], "--add").assert_refused(takes[0], "same recording")
    run_pysv("enroll", profile_copy, OWNER, "--add", "--method", "dtw").assert_refused(
        "another method"
    )
    run_pysv("enroll", silence, *takes, "--force").assert_refused("names a sound file")

    with pytest.raises(PysvError, match="only a profile"):
        write_atomically(profile_copy, b"scores")

    def fail_fsync(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_fsync)
    run_pysv("enroll", profile_copy, OWNER, "--add").assert_refused(profile_copy, "No space")
    assert profile_copy.read_bytes() == profile.read_bytes()
    assert sorted(os.listdir(profile_copy.parent)) == ["copy.psv", "silence.wav"]


def test_adding_an_utterance_is_the_same_as_enrolling_with_it(profile_copy, tmp_path, takes):
    assert run_pysv("enroll", profile_copy, OWNER, "--add", "--json").json["takes"] == 4
    run_pysv("enroll", tmp_path / "all.psv", *takes, OWNER, "--method", "phrase-lite")
    assert profile_copy.read_bytes() == (tmp_path / "all.psv").read_bytes()


def replace_weights_id(data):
    (_, head), *other_records = records.unpack(MAGIC, data)
    return records.pack(MAGIC, [("HEAD", head[:-4] + b"else"), *other_records])


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda data: b"", "not a pysv profile"),
        (lambda data: OWNER.read_bytes(), "not a pysv profile"),
        (lambda data: data[:-300], "damaged"),
        (lambda data: data + b"\n", "damaged"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "damaged"),
        (lambda data: data[:4] + b"\x63" + data[5:], "newer version"),
        (replace_weights_id, "weights that are not available"),
    ],
)
def test_a_bad_profile_is_refused_with_its_reason(profile_copy, corrupt, cause):
    profile_copy.write_bytes(corrupt(profile_copy.read_bytes()))
    run_pysv("verify", profile_copy, OWNER).assert_refused(profile_copy, cause)
    run_pysv("identify", OWNER, profile_copy).assert_refused(profile_copy, cause)


def test_a_profile_needs_the_weights_that_made_it(tmp_path, profile, takes):
    built_in = Profile.from_bytes(profile.read_bytes()).setup().weights
    weights_path, path = tmp_path / "custom.psw", tmp_path / "me.psv"
    projection = built_in["SKET"]
    other_extractor = built_in.records | {"SKET": bytes([projection[0] ^ 1]) + projection[1:]}
    weights_path.write_bytes(Weights.from_records(other_extractor).data)
    run_pysv("enroll", path, *takes, "--method", "phrase-lite", "--weights", weights_path)
    assert run_pysv("verify", path, OWNER, "--weights", weights_path).exit_code == 0
    run_pysv("verify", path, OWNER).assert_refused("weights")
    run_pysv("verify", profile, OWNER, "--weights", weights_path).assert_refused("weights")
    run_pysv("verify", path, OWNER, "--weights", profile).assert_refused(profile, "weights")


def test_a_float_profile_chooses_its_engine(tmp_path, takes, profile):
    path = tmp_path / "float.psv"
    run_pysv("enroll", path, *takes, "--method", "phrase-lite", "--engine", "float")
    assert run_pysv("verify", path, OWNER).exit_code == 0
    run_pysv("verify", path, OWNER, "--engine", "c").assert_refused("made by the float engine")
    run_pysv("verify", profile, OWNER, "--engine", "float").assert_refused("fixed-point core")


def test_a_lower_rate_raises_the_threshold(profile):
    runs = [
        run_pysv("verify", profile, OWNER, "--far", far, "--json") for far in (0.1, 0.01, 0.003)
    ]
    thresholds = [run.json["threshold"] for run in runs]
    assert thresholds == sorted(set(thresholds))
    assert run_pysv("verify", profile, OWNER, "--json").json == runs[1].json


@pytest.mark.parametrize("far", ["0", "1e-9", "-0.01", "0.5", "nan", "inf"])
def test_a_rate_outside_the_calibration_is_refused(profile, far):
    run_pysv("verify", profile, OWNER, f"--far={far}").assert_refused("does not reach")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--method", "best"], "--method"),
        (["--features", "lpc"], "no option 'features'"),
        (["--method", "vq", "--size", "0"], "cannot be 0"),
        (["--method", "gmm-em", "--engine", "c"], "no fixed-point form"),
        (["--target", "rv32imc"], "engine sim"),
        (["--engine", "serial"], "needs a port"),
        (["--other", STRANGER], "th1 or th2"),
    ],
)
def test_bad_usage_is_no_decision(tmp_path, takes, arguments, cause):
    run_pysv("enroll", tmp_path / "me.psv", *takes, *arguments).assert_refused(cause)
    assert not os.listdir(tmp_path)


def test_published_options_are_kept_in_the_profile(tmp_path, takes):
    path = tmp_path / "me.psv"
    method_options = ["--method", "vq", "--features", "lpcc", "--size", 16, "--threshold", "th2"]
    others = [part for n in (1, 2, 3) for part in ("--other", clips.get_path(f"other-{n}"))]
    fields = run_pysv("enroll", path, *takes, *method_options, *others, "--json").json
    assert (fields["features"], fields["size"], fields["rule"]) == ("lpcc", 16, "th2")
    assert run_pysv("verify", path, STRANGER).exit_code == 1
    run_pysv("verify", path, OWNER, "--far", 0.01).assert_refused("th2")
    run_pysv("enroll", path, OWNER, "--add").assert_refused("cannot be extended")


def test_identify_names_the_speaker_or_none_of_them(tmp_path, profile, silence):
    other = tmp_path / "other.psv"
    run_pysv("enroll", other, clips.get_path("other-1"), clips.get_path("other-2"))
    assert run_pysv("identify", OWNER, other, profile)[:2] == (0, f"{profile}\n")
    assert run_pysv("identify", clips.get_path("other-3"), other, profile)[:2] == (0, f"{other}\n")
    assert run_pysv("identify", STRANGER, other, profile)[:2] == (1, "none of them\n")
    run_pysv("identify", silence, other, profile).assert_refused("no speech")


def test_identify_shares_its_rate_among_the_profiles(tmp_path, profile):
    paths = [shutil.copy(profile, tmp_path / f"{number}.psv") for number in range(200)]

    def get_threshold(count):
        run = run_pysv("identify", STRANGER, *paths[:count], "--json")
        return run.json["profiles"][str(paths[0])]["threshold"]

    single_threshold = run_pysv("verify", profile, STRANGER, "--far", 0.001, "--json").json[
        "threshold"
    ]
    assert get_threshold(1) < get_threshold(10) == single_threshold < get_threshold(200)


def test_common_mistakes_get_a_hint(tmp_path, monkeypatch):
    assert "--method" in run_pysv("enrol", "-h").stdout
    run_pysv("enroll", tmp_path / "me", clips.get_path("owner-speech-1")).assert_refused(
        "4 s", "--method speech"
    )
    monkeypatch.setenv("PATH", str(tmp_path))  # As after make demo.
    assert f"{sys.executable} -m pysv enroll" in run_pysv("demo").stdout

"""Runs every stage of `pysv train` on the tiny corpus, and uses the results."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pysv
from pysv.formats.weights import Weights
from pysv.methods import METHODS
from pysv.params import SAMPLE_RATE
from pysv.reference.frontend import neural_vad
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from tests import clips
from tests.command import run_pysv

pytest.importorskip("torch")

CONDITIONS = "conditions.device_count=0", "conditions.enrollment_seconds=3"
ENCODER = (
    "encoder.step_count=40",
    "encoder.batches.group_count=4",
    "encoder.batches.phrase_group_count=2",
    "encoder.cohort_batch_count=4",
    "encoder.cohort_batches.augmentation.bank_size=8",
    "encoder.cohort_size=8",
    "encoder.batches.augmentation.bank_size=8",
)
SPOTTER = (
    "spotter.step_count=40",
    "spotter.batch_size=16",
    "spotter.hours=0.005",
    "spotter.augmentation.bank_size=8",
)
CODEBOOK_COHORT = (
    "codebook_cohort.batch_count=4",
    "codebook_cohort.step_count=10",
    "codebook_cohort.batches.augmentation.bank_size=8",
)
BACKEND = (
    "backend.episodes.count=6",
    "backend.fit.step_count=20",
    "backend.fit.speaker_step_count=20",
)
FITTED_BACKEND = *BACKEND, "backend.min_speaker_count=2"
TINY_SETTINGS = {
    "encoder": (*ENCODER, *BACKEND),
    "phrase": (
        *SPOTTER,
        *ENCODER,
        "encoder.initial_weights=",
        "encoder.layers=[[4, 32], [1, 32]]",
        *FITTED_BACKEND,
    ),
    "neural-vad": ("neural_vad.steps=60", "neural_vad.example_count=40"),
    "phrase-lite": (
        "reuse=false",
        "templates.steps=20",
        *FITTED_BACKEND,
        "backend.episodes.count=16",
        "backend.fit.speaker_step_count=100",
    ),
    # A gated fusion of free speech overfits 24 speakers, so this one offsets the built-in one.
    "speech-lite": (
        "reuse=false",
        "codebook.steps=5",
        "codebook.episode_count=4",
        *CODEBOOK_COHORT,
        *BACKEND,
    ),
    "signal-check": ("signal_check.example_count=40",),
    "gmm": ("gmm.component_count=8", "gmm.max_iterations=3", *CONDITIONS),
    "vq-dtw": ("vq_dtw.sampled_condition_count=1", "vq_dtw.sampled_trial_count=300", *CONDITIONS),
}


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("output")


@pytest.fixture
def run_train(corpus_directory, output_directory):
    def run(config, *arguments, directory=output_directory):
        overrides = [f"--set={override}" for override in TINY_SETTINGS[config]]
        data = corpus_directory, "--noise", corpus_directory / "noise"
        location = ("--output-directory", directory) if directory else ()
        return run_pysv("train", *data, "--config", config, *location, *overrides, *arguments)

    return run


def assert_succeeded(result):
    assert result.exit_code == 0, result.stderr


def assert_separates_speakers(weights, method):
    """Enrolls and verifies on the C core. The owner must outscore an impostor, who is rejected."""
    if METHODS[method].is_phrase:
        enrollment, probes = ("owner-1", "owner-2", "owner-3"), ("owner-4", "stranger")
    else:
        enrollment, probes = ("owner-speech-1",), ("owner-speech-2", "stranger-speech")
    profile = pysv.enroll(map(clips.get_path, enrollment), method, weights=weights, engine="c")
    owner, impostor = (pysv.verify(profile, clips.get_path(p), weights=weights) for p in probes)
    assert owner.score > impostor.score
    assert impostor.decision == "reject"


@pytest.mark.parametrize(
    ("config", "file_name", "methods"),
    [
        ("phrase-lite", "phrase-lite.psw", ["phrase-lite"]),
        ("speech-lite", "speech-lite.psw", ["speech-lite"]),
        ("gmm", "gmm-mfcc.psw", ["gmm-kmeans", "gmm-lbg", "gmm-vqit"]),
        ("vq-dtw", "vq-dtw-mfcc.psw", ["vq", "dtw", "vq-dtw"]),
    ],
)
def test_trained_weights_separate_speakers(run_train, output_directory, config, file_name, methods):
    assert_succeeded(run_train(config))
    for method in methods:
        assert_separates_speakers(Weights.load(output_directory / file_name), method)


def test_the_default_command_gives_weights_for_phrase_and_speech(corpus_directory, tmp_path):
    overrides = [f"--set={override}" for override in TINY_SETTINGS["encoder"]]
    options = "--noise", corpus_directory / "noise", "--out", tmp_path / "my.psw", "--steps", 30
    assert_succeeded(run_pysv("train", corpus_directory, *options, "--seed", 3, *overrides))
    assert [path.name for path in tmp_path.iterdir()] == ["my.psw"]
    weights = Weights.load(tmp_path / "my.psw")
    assert weights.provenance["seed"] == 3
    assert weights.provenance["settings"]["encoder"]["step_count"] == 30
    assert weights.provenance["data"]["speech"]["speaker_count"] == 24
    for method in "phrase", "speech":
        assert_separates_speakers(weights, method)


def test_phrase_trains_a_spotter_from_a_local_teacher(run_train, output_directory, tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"d_model": 32, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "decoder_layers": 1}
    heads = {"encoder_attention_heads": 1, "decoder_attention_heads": 1}
    transformers.set_seed(0)
    teacher = transformers.WhisperModel(
        transformers.WhisperConfig(encoder_layers=2, **sizes, **heads)
    )
    teacher.save_pretrained(tmp_path)
    assert_succeeded(run_train("phrase", "--set", f"spotter.teacher={tmp_path}"))
    weights = Weights.load(output_directory / "phrase.psw")
    assert weights.records.keys() >= {"SPOT", "FRAM", "TRIG"}
    assert weights.provenance["settings"]["spotter"]["teacher"] == tmp_path.name
    assert "## Stage backend" in (output_directory / "phrase" / "report.md").read_text()
    assert_separates_speakers(weights, "phrase")


def test_the_trained_neural_vad_separates_speech_from_noise(run_train, tmp_path, monkeypatch):
    assert_succeeded(run_train("neural-vad", "--out", tmp_path / "vad.json"))
    layers = json.loads((tmp_path / "vad.json").read_text())
    arrays = [(np.int8(weights), np.int16(biases)) for weights, biases in layers]
    monkeypatch.setattr(neural_vad, "load_layers", lambda: arrays)
    white_noise = np.random.default_rng(0).normal(0, 1000, SAMPLE_RATE)
    speech_logits, noise_logits = (
        neural_vad.NeuralVad().push(compute_mel(split_frames(samples.astype(float))))
        for samples in (clips.read_samples("owner-1"), white_noise)
    )
    assert speech_logits.mean() > 0 > noise_logits.mean()


def test_the_signal_check_has_the_shape_of_the_built_in_one(run_train, output_directory):
    assert_succeeded(run_train("signal-check"))
    directories = output_directory, Path(pysv.__file__).parent / "data"
    actual, expected = (json.loads((d / "signal_check.json").read_text()) for d in directories)
    assert list(map(np.shape, actual)) == list(map(np.shape, expected))
    assert np.any(actual[0])


def test_the_seed_determines_the_output(run_train, tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        arguments = "--out", tmp_path / name, "--seed", seed, "--set", "neural_vad.steps=1"
        assert_succeeded(run_train("neural-vad", *arguments, directory=None))
    first, repeated, other = (path.read_bytes() for path in sorted(tmp_path.iterdir()))
    assert first == repeated != other


def test_a_run_resumes_and_refuses_changed_settings(run_train, tmp_path):
    assert_succeeded(run_train("gmm", "--until", "gmm-background", directory=tmp_path))
    result_path = tmp_path / "gmm-mfcc" / "gmm-background" / "records.psw"
    modification_time = result_path.stat().st_mtime_ns
    assert_succeeded(run_train("gmm", "--until", "gmm-background", directory=tmp_path))
    changed = "gmm", "--until", "gmm-background", "--set", "gmm.component_count=4"
    run_train(*changed, directory=tmp_path).assert_refused("gmm.component_count = 8", "--redo")
    assert result_path.stat().st_mtime_ns == modification_time
    assert_succeeded(run_train(*changed, "--redo", "gmm-background", directory=tmp_path))
    assert result_path.stat().st_mtime_ns != modification_time
    assert not list(tmp_path.glob("*.psw"))


def test_the_package_is_not_a_valid_output(run_train):
    package_directory = Path(pysv.__file__).parent
    run_train("gmm", directory=package_directory / "run").assert_refused("outside the package")
    run_train("gmm", "--out", package_directory / "a.psw").assert_refused("outside the package")


@pytest.mark.parametrize(
    ("arguments", "expected_words"),
    [
        (("--until", "encoder"), ("no stage 'encoder'", "gmm-background")),
        (("--set", "gmm.components=4"), ("gmm.components", "no such setting")),
        (("--set", "gmm.component_count=0"), ("gmm.component_count is 0", "greater than 0")),
        (("--set", "gmm"), ("KEY=VALUE",)),
        (("--set", "reuse.ABCD=speech-lite"), ("reuse.ABCD", "BACK")),
        (("--set", "phonetic={}"), ("phonetic", "TEMP")),
        (("--config", "missing"), ("no configuration 'missing'", "vq-dtw")),
    ],
)
def test_invalid_options_are_refused_before_any_output(
    run_train, tmp_path, arguments, expected_words
):
    run_train("gmm", *arguments, directory=tmp_path).assert_refused(*expected_words)
    assert not list(tmp_path.iterdir())


def test_unusable_noise_is_refused(corpus_directory, tmp_path):
    arguments = "train", corpus_directory, "--noise", tmp_path, "--config", "gmm", "--out"
    run_pysv(*arguments, tmp_path / "a.psw").assert_refused("no recording of noise")
    soundfile.write(tmp_path / "silence.wav", np.zeros(SAMPLE_RATE), SAMPLE_RATE)
    run_pysv(*arguments, tmp_path / "a.psw").assert_refused("no recording of noise", "constant")

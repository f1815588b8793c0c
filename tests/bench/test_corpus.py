import numpy as np
import pytest
import soundfile

from bench import corpus
from pysv.params import SAMPLE_RATE


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "get_cache_directory", lambda: tmp_path / "cache")


def write_dataset(directory, value, sample_count=800):
    directory.mkdir(parents=True, exist_ok=True)
    for name, sign in ("a", 1), ("b", -1):
        samples = np.full(sample_count, sign * value, np.int16)
        soundfile.write(directory / f"{name}.wav", samples, SAMPLE_RATE)
    (directory / "wav.scp").write_text("a a.wav\nb b.wav\n")
    (directory / "trials").write_text("a b target\n")
    return directory


def get_first_samples(dataset):
    return {name: samples[0] for name, samples in dataset.samples.items()}


def test_directories_with_the_same_name_have_separate_cache_entries(tmp_path):
    for value, parent in enumerate(("first", "second"), 1):
        directory = write_dataset(tmp_path / parent / "phrase", value)
        assert get_first_samples(corpus.load_dataset(directory)) == {"a": value, "b": -value}


def test_a_changed_recording_is_decoded_again(tmp_path):
    corpus.load_dataset(write_dataset(tmp_path / "phrase", 1))
    directory = write_dataset(tmp_path / "phrase", 2, sample_count=900)
    assert get_first_samples(corpus.load_dataset(directory)) == {"a": 2, "b": -2}


def test_the_second_load_does_not_decode(tmp_path, monkeypatch):
    directory = write_dataset(tmp_path / "phrase", 3)
    corpus.load_dataset(directory)
    monkeypatch.delattr(corpus, "_decode_samples")
    assert get_first_samples(corpus.load_dataset(directory)) == {"a": 3, "b": -3}

import tracemalloc

import numpy as np
import pytest
import soundfile

from pysv.params import HOP, SAMPLE_RATE
from pysv.status import PysvError
from pysv.training.data import prepare
from pysv.training.data.corpora import read_corpora
from pysv.training.data.split import split_speakers
from pysv.training.data.store import SpeechStore


def write_files(directory, contents):
    for name, text in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text.encode())
    return directory


def write_tone(path, seconds, rate=SAMPLE_RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.1 * np.sin(2 * np.pi * 500 * np.arange(seconds * rate) / rate), rate)


def decode_directory(directory, output_directory):
    corpus = read_corpora([directory])
    return prepare.decode_corpus(corpus, "speech", output_directory, lambda done, total: None)


COMMON_VOICE_TABLE = (
    "\ufeffclient_id\tpath\tsentence\tage\r\n"
    'aa\tcommon_voice_de_7.mp3\t"Open, he said\t\r\n'
    "aa\tcommon_voice_de_900000.mp3\tLater\t\r\n"
    "aa\tcommon_voice_de_8.mp3\tAgain\t\r\n"
)
LAYOUTS = {
    "kaldi": (
        {"wav.scp": "b-2-1 a.wav\n", "utt2spk": "b-2-1 b\n", "text": "b-2-1 go  on\n", "a.wav": ""},
        {("a.wav", "b", "2", "go on")},
    ),
    "common voice": (
        {"de/validated.tsv": COMMON_VOICE_TABLE},
        {
            ("de/clips/common_voice_de_7.mp3", "cvaa", "7", '"Open, he said'),
            ("de/clips/common_voice_de_8.mp3", "cvaa", "7", "Again"),
            ("de/clips/common_voice_de_900000.mp3", "cvaa", "900000", "Later"),
        },
    ),
    "speech commands": (
        {"go/0a7c_nohash_1.wav": "", "_background_noise_/white_noise.wav": ""},
        {("go/0a7c_nohash_1.wav", "sc0a7c", "", "go")},
    ),
    "librispeech": (
        {"dev/19/198/19-198.trans.txt": "19-198-0001 TWO WORDS\n"},
        {("dev/19/198/19-198-0001.flac", "ls19", "198", "TWO WORDS")},
    ),
    "speaker directories": (
        {"ann/monday/1.wav": "", "bob/2.flac": "", "bob/notes.txt": ""},
        {("ann/monday/1.wav", "ann", "monday", ""), ("bob/2.flac", "bob", "", "")},
    ),
}


@pytest.mark.parametrize(("contents", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_gives_its_labels(tmp_path, contents, expected):
    entries = read_corpora([write_files(tmp_path, contents)]).values()
    actual = {
        (utterance.path.relative_to(tmp_path).as_posix(), utterance.speaker, session, text)
        for utterance, session, text in entries
    }
    assert actual == expected


def test_directories_are_merged_unless_utterance_ids_repeat(tmp_path):
    directories = [write_files(tmp_path / name, files) for name, (files, _) in LAYOUTS.items()]
    assert len(read_corpora(directories)) == sum(len(expected) for _, expected in LAYOUTS.values())
    with pytest.raises(PysvError, match="'b-2-1' also occurs"):
        read_corpora([directories[0], directories[0]])


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({}, "no utterances"),
        ({"wav.scp": "a a.wav\n", "a.wav": ""}, "no utt2spk"),
        ({"validated.tsv": "client_id,path\naa,1.mp3\n"}, "tab-separated"),
    ],
)
def test_an_invalid_directory_is_refused(tmp_path, contents, message):
    with pytest.raises(PysvError, match=message):
        read_corpora([write_files(tmp_path, contents)])


def test_audio_is_resampled_and_unreadable_files_are_listed(tmp_path):
    for rate in 8000, 22050, 48000:
        write_tone(tmp_path / "in" / "ann" / f"{rate}.wav", 1, rate)
    write_files(tmp_path / "in", {"ann/damaged.wav": "not audio"})
    assert decode_directory(tmp_path / "in", tmp_path / "out")["skipped_count"] == 1
    assert "damaged.wav" in (tmp_path / "out" / prepare.SKIPPED_FILE).read_text()
    store = SpeechStore(tmp_path / "out")
    assert len(store) == 3
    for index in range(3):
        samples = store.get_samples(index)
        assert abs(len(samples) - SAMPLE_RATE) < HOP
        assert abs(np.abs(np.fft.rfft(samples, SAMPLE_RATE)).argmax() - 500) <= 1


def test_memory_does_not_grow_with_the_length_of_a_recording(tmp_path, monkeypatch):
    monkeypatch.setattr(prepare, "MAX_UTTERANCE_SECONDS", 2)
    peak_bytes = []
    for seconds in 20, 20, 200:  # The first run also imports modules.
        directory = tmp_path / str(len(peak_bytes))
        write_tone(directory / "ann" / "1.wav", seconds)
        tracemalloc.start()
        summary = decode_directory(directory, directory / "store")
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert summary["utterance_count"] == seconds // 2
    added_audio_bytes = 2 * 180 * SAMPLE_RATE
    assert peak_bytes[2] - peak_bytes[1] < added_audio_bytes / 20


def test_the_split_follows_the_prefixes_and_is_stable():
    speakers = [f"{prefix}{number}" for prefix in ("am", "amx", "cv") for number in range(1000)]
    percentages = {"default": 8, "am": 40, "amx": 0}
    training, held_out = split_speakers(speakers, percentages, 0)
    assert sorted(training + held_out) == sorted(speakers)
    counts = [
        sum(name.rstrip("0123456789") == key for name in held_out) for key in ("am", "amx", "cv")
    ]
    np.testing.assert_allclose(counts, [400, 0, 80], rtol=0.3)
    assert set(split_speakers(speakers[::2], percentages, 0).held_out) <= set(held_out)


def test_a_small_corpus_holds_out_the_minimum_count_up_to_half():
    speakers = list(map(str, range(30)))
    assert len(split_speakers(speakers, {"default": 0}, 10).held_out) == 10
    assert len(split_speakers(speakers, {"default": 0}, 24).held_out) == 15
    with pytest.raises(PysvError, match="has 3 speakers"):
        split_speakers(speakers[:3], {"default": 8}, 24)

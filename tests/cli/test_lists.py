"""pysv evaluate and calibrate, on lists as people write them."""

import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile

from pysv.audio import decoder
from pysv.evaluation import evaluate, lines, read_dataset
from pysv.session import Setup
from tests import clips
from tests.command import run_pysv

NAMES = [*(f"owner-{n}" for n in (1, 2, 3, 4)), *(f"other-{n}" for n in (1, 2, 3)), "stranger"]
LISTS = {
    "wav.scp": "".join(f"{name} my audio/{name}.flac\n" for name in NAMES),
    "utt2spk": "".join(f"{name} {name.partition('-')[0]}\n" for name in NAMES),
    "enroll": "owner owner-1 owner-2 owner-3\nother other-1 other-2\n",
    "trials": "owner owner-4 target\nother owner-4 nontarget\nowner stranger nontarget\n"
    "other other-3 target\nowner other-3 nontarget\n",
}


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "my audio").mkdir()
    for name in NAMES:
        shutil.copy(clips.get_path(name), tmp_path / "my audio")
    for name, text in LISTS.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def run_evaluate(directory, *arguments):
    return run_pysv("evaluate", directory, "--method", "phrase-lite", *arguments)


def compute_scores(directory, *arguments):
    assert run_evaluate(directory, "--scores", directory / "out", *arguments).exit_code == 0
    return [line.split() for line in (directory / "out").read_text().splitlines()]


def test_scores_are_those_of_verify_in_the_order_of_the_trials(directory, profile):
    rows = compute_scores(directory)
    assert [row[:2] for row in rows] == [t.split()[:2] for t in LISTS["trials"].splitlines()]
    for model, name, score, decision in rows:
        if model == "owner":
            expected = run_pysv("verify", profile, clips.get_path(name), "--json").json
            assert (float(score), decision) == (expected["score"], expected["decision"])
    summary = run_evaluate(directory, "--json").json
    assert [summary[key] for key in ("trials", "targets", "eer", "far", "frr")] == [5, 2, 0, 0, 0]


@pytest.mark.parametrize(
    "reformat",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: re.sub(r" (?!audio)", " \t", text).replace("\n", " \n\n"),
        lambda text: text.replace("nontarget", "NonTarget").replace(" target", " TARGET").strip(),
    ],
)
def test_how_a_list_is_typed_changes_nothing(directory, reformat):
    expected = compute_scores(directory)
    for name, text in LISTS.items():
        (directory / name).write_bytes(reformat(text).encode())
    assert compute_scores(directory) == expected


def test_without_enroll_a_speaker_is_enrolled_from_what_is_not_a_probe(directory):
    expected = compute_scores(directory)
    (directory / "enroll").unlink()
    assert compute_scores(directory) == expected


def test_segments_score_as_files_do_from_one_decoding(directory, monkeypatch):
    expected = compute_scores(directory)
    parts = [clips.read_samples(name) for name in NAMES]
    ends = np.cumsum([0, *map(len, parts)]) / 16000
    soundfile.write(directory / "all.wav", np.concatenate(parts), 16000)
    (directory / "wav.scp").write_text("all all.wav\n")
    rows = [f"{name} all {ends[n]} {ends[n + 1]}\n" for n, name in enumerate(NAMES)]
    (directory / "segments").write_text("".join(reversed(rows)))
    assert compute_scores(directory) == expected

    opened, open_file = [], decoder.open_file
    monkeypatch.setattr(decoder, "open_file", lambda path: opened.append(path) or open_file(path))
    results = evaluate(read_dataset(directory), Setup.of("phrase-lite"), workers=1)
    assert results.scores.tolist() == [float(row[2]) for row in expected]
    assert len(opened) == 2  # For the models, and for the probes.


def test_a_voxceleb_list_may_have_spaces_in_its_paths(directory):
    (directory / "wav.scp").unlink()
    pairs = "1 my audio/owner-1.flac my audio/owner-4.flac\r\n"
    (directory / "pairs").write_text(pairs + "0\tmy audio/owner-1.flac\tmy audio/stranger.flac")
    first, second = compute_scores(directory, "--trials", directory / "pairs")
    assert first[:2] == ["my%20audio/owner-1.flac", "my%20audio/owner-4.flac"]
    assert (first[3], second[3]) == ("accept", "reject")
    (directory / "pairs").write_text(pairs + "0 a.wav b.wav")
    run_evaluate(directory, "--trials", directory / "pairs").assert_refused(
        "pairs, line 2", "a.wav"
    )


def test_trials_are_generated_from_a_directory_for_each_speaker(tmp_path):
    for name in NAMES:
        speaker, _, number = name.partition("-")
        (tmp_path / speaker).mkdir(exist_ok=True)
        shutil.copy(clips.get_path(name), tmp_path / speaker / f"take {4 * int(number or 1)}.FLAC")
    for unrelated_file in ("owner/notes.txt", "owner/._take 4.flac", "README"):
        (tmp_path / unrelated_file).write_text("not audio")
    rows = compute_scores(tmp_path)
    assert len(rows) == 6
    assert [row[:2] for row in rows if row[3] == "accept"] == [
        ["other", "other/take%2012.FLAC"],
        ["owner", "owner/take%2016.FLAC"],
    ]
    run_evaluate(tmp_path / "owner").assert_refused("subdirectory")


def test_no_trial_is_dropped_when_audio_is_unusable(directory):
    (directory / "my audio/stranger.flac").write_text("not audio")
    soundfile.write(directory / "my audio/other-1.flac", np.zeros(16000), 16000)
    rows = compute_scores(directory)
    assert [row[3] for row in rows] == ["accept", "refused", "refused", "refused", "reject"]
    assert {row[2] for row in rows[1:4]} == {"-inf"}
    assert run_evaluate(directory, "--json").json["frr"] == 0.5


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("wav.scp", "owner-1 my audio/owner-2.flac", "'owner-1' is repeated"),
        ("wav.scp", "new gone.wav", "no such file"),
        ("wav.scp", "new touch ran |", "command"),
        ("utt2spk", "nobody owner", "unknown utterance 'nobody'"),
        ("utt2spk", "owner-1 other", "'owner-1' is repeated"),
        ("enroll", "owner owner-4", "'owner' is repeated"),
        ("enroll", "new owner-4 nothing", "unknown utterance 'nothing'"),
        ("trials", "nobody owner-4 target", "unknown model 'nobody'"),
        ("trials", "owner nothing target", "unknown utterance 'nothing'"),
        ("trials", "owner owner-4 maybe", "'maybe' is not a label"),
        ("trials", "owner,owner-4,target", "expected"),
        ("segments", "a nothing 0 1", "unknown recording 'nothing'"),
        ("segments", "a owner-1 2 1", "a later end"),
        ("segments", "a owner-1 0,5 nan", "a later end"),
    ],
)
def test_a_bad_line_is_named(directory, monkeypatch, name, line, cause):
    monkeypatch.chdir(directory)
    text = LISTS.get(name, "") + "\n"
    (directory / name).write_text(text + line)
    run_evaluate(directory, "--scores", "out").assert_refused(
        f"{name}, line {text.count(chr(10)) + 1}:", cause
    )
    assert not (directory / "ran").exists()
    assert not (directory / "out").exists()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: LISTS["trials"].encode("utf-16"), "UTF-8"),
        (lambda: LISTS["trials"].encode("utf-16-le"), "UTF-8"),
        (lambda: b"\n" * (lines.MAX_LINES + 1), "5,000,000 lines"),
        (lambda: b"a" * 100_000, "65,535 characters"),
        (bytes, "no trials"),
    ],
)
def test_a_list_that_cannot_be_read_is_refused(directory, data, cause):
    (directory / "trials").write_bytes(data())
    run_evaluate(directory).assert_refused("trials", cause)


def test_the_report_compares_methods_and_keeps_ids_as_text(directory):
    markup = "<script>alert(1)</script>"
    for name in ("utt2spk", "enroll", "trials"):
        (directory / name).write_text(re.sub(r"\bother\b(?!-)", markup, LISTS[name]))
    (directory / "my audio/other-3.flac").write_text("not audio")
    assert (
        run_evaluate(directory, "--method", "dtw", "--report", directory / "out.html").exit_code
        == 0
    )
    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = texts.append
    page.feed((directory / "out.html").read_text())
    names = [tag for tag, _ in tags]
    assert names.count("svg") == 3
    assert not {"script", "link", "img"} & set(names)
    assert {markup, "phrase-lite", "dtw", "DET curve"} <= set(texts)
    assert any("not a sound file" in text for text in texts)


def test_a_calibration_holds_its_rate_and_only_for_its_method(corpus, tmp_path, takes, profile):
    listed = (corpus / "phrase/trials").read_text().splitlines()
    selected = [line for line in listed if re.match(r"ar0\d-a ar0\d-a", line)]
    (tmp_path / "trials").write_text("\n".join(selected))
    data = [corpus / "phrase", "--trials", tmp_path / "trials", "--method", "phrase-lite"]
    file, calibration_options = tmp_path / "custom.cal", ["--calibration", tmp_path / "custom.cal"]
    printed = run_pysv("calibrate", *data, "--out", file).stdout
    assert "9 speakers" in printed
    assert "Trust it less" in printed
    points = run_pysv("calibrate", *data, "--out", file, "--json").json["points"]
    assert [point["far"] for point in points] == [0.1, 0.05, 0.02, 0.01]
    measured = run_pysv("evaluate", *data, *calibration_options, "--far", 0.05, "--json").json[
        "far"
    ]
    assert 0 < measured == points[1]["measured_far"] < 0.05

    default = run_pysv("evaluate", *data, "--far", 0.05, "--json").json
    assert points[1]["default_measured_far"] == pytest.approx(default["far"])
    assert points[1]["default_frr"] == pytest.approx(default["frr"])

    identify = ["identify", clips.get_path("owner-4"), profile, shutil.copy(profile, tmp_path)]
    run_pysv(*identify, *calibration_options).assert_refused("2 profiles", "0.02")
    assert run_pysv(*identify, *calibration_options, "--far", 0.02).exit_code == 0

    verify = ["verify", profile, clips.get_path("owner-4"), "--json"]
    assert run_pysv(*verify, *calibration_options).json["threshold"] == points[3]["threshold"]
    run_pysv(*verify, *calibration_options, "--far", 0.001).assert_refused("the lowest is 0.01")
    run_pysv("enroll", tmp_path / "me", *takes, "--method", "phrase-lite", *calibration_options)
    assert (
        run_pysv("verify", tmp_path / "me", *verify[2:]).json
        == run_pysv(*verify, *calibration_options).json
    )
    run_pysv(
        "enroll", tmp_path / "new", *takes, "--method", "dtw", *calibration_options
    ).assert_refused("for phrase-lite")
    file.write_bytes(file.read_bytes()[:-1])
    run_pysv(*verify, *calibration_options).assert_refused(file, "damaged")


def test_too_few_trials_give_no_calibration(directory):
    run_pysv("calibrate", directory, "--out", directory / "custom.cal").assert_refused("too few")
    assert not (directory / "custom.cal").exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "an input") for name in (*LISTS, "link")),
        ("my audio/owner-4.flac", "sound file"),
        ("me.psv", "only a profile"),
        ("custom.psw", "only a weights file"),
    ],
)
def test_an_output_replaces_no_input_or_protected_file(directory, profile, name, cause):
    (directory / "link").symlink_to("trials")
    shutil.copy(profile, directory / "me.psv")
    (directory / "custom.psw").write_bytes(Setup.of("phrase-lite").weights.data)
    expected = (directory / name).read_bytes()
    run_evaluate(
        directory, "--scores", directory / name, "--report", directory / "page"
    ).assert_refused(name, cause)
    run_evaluate(directory, "--report", directory / name).assert_refused(name, cause)
    run_pysv("calibrate", directory, "--out", directory / name).assert_refused(name, cause)
    assert (directory / name).read_bytes() == expected
    assert not (directory / "page").exists()


def test_scores_can_be_printed_but_not_share_a_file_with_the_report(directory):
    assert [
        line.split() for line in run_evaluate(directory, "--scores", "-").stdout.splitlines()
    ] == compute_scores(directory)
    run_evaluate(
        directory, "--scores", directory / "out", "--report", directory / "out"
    ).assert_refused("same file")


def test_few_trials_without_errors_give_wide_intervals(directory):
    summary = run_evaluate(directory, "--json").json
    assert all(low == 0 and high > 0.5 for low, high in summary["intervals"].values())
    assert (1 - summary["intervals"]["far"][1]) ** summary["nontargets"] == pytest.approx(0.05)


def test_without_trials_the_enroll_file_still_chooses_the_utterances(directory):
    (directory / "trials").unlink()
    (directory / "enroll").write_text("mine owner-2 owner-3 owner-4\ntheirs other-2 other-3\n")
    rows = compute_scores(directory)
    assert len(rows) == 6
    accepted = [row[:2] for row in rows if row[3] == "accept"]
    assert accepted == [["theirs", "other-1"], ["mine", "owner-1"]]


def test_paths_may_come_from_windows_or_from_a_kaldi_recipe(directory, monkeypatch):
    expected = compute_scores(directory)
    monkeypatch.chdir(directory.parent)
    for start in ("my audio\\", f"{directory.name}/my audio/"):
        (directory / "wav.scp").write_text(LISTS["wav.scp"].replace("my audio/", start))
        assert compute_scores(directory) == expected


@pytest.mark.parametrize(
    "path_format", ["wav/{}/{}/1.wav", ".\\wav\\{}\\{}\\1.wav", "DIRECTORY/wav/{}/{}/1.wav"]
)
def test_a_voxceleb_speaker_is_the_first_directory_that_differs(tmp_path, path_format):
    subdirectories = [("ann", "x"), ("ann", "y"), ("bob", "x")]
    for subdirectory in subdirectories:
        tmp_path.joinpath("wav", *subdirectory).mkdir(parents=True)
        tmp_path.joinpath("wav", *subdirectory, "1.wav").touch()
    a, b, c = (
        path_format.format(*subdirectory).replace("DIRECTORY", str(tmp_path))
        for subdirectory in subdirectories
    )
    (tmp_path / "trials").write_text(f"1 {a} {b}\n0 {a} {c}\n")
    dataset = read_dataset(tmp_path)
    assert [*map(dataset.get_trial_speakers, dataset.trials)] == [("ann", "ann"), ("ann", "bob")]


def test_a_speaker_may_have_more_files_than_a_process_can_open(tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "wav.scp").write_text(
        "".join(f"{n} {clips.get_path('owner-1')}\n" for n in range(300))
    )
    (tmp_path / "utt2spk").write_text("".join(f"{n} ann\n" for n in range(300)))
    (tmp_path / "trials").write_text("ann 7 target\n")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert "same recording" in run_evaluate(tmp_path).stdout
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)

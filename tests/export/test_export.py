"""pysv export, used as a firmware engineer would: through the command, then a compiler."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pysv
from pysv.cli import main
from pysv.device.export import FORMATS
from pysv.files import save_calibration
from pysv.session import Calibration, Setup
from tests import clips
from tests.sanitized import COMPILER, WARNINGS

TEST_DIRECTORY = Path(__file__).parent
ROOT = TEST_DIRECTORY.parents[1]
UTTERANCES = ["owner-1", "owner-2", "owner-3"]


def run_export(directory, *options):
    assert main(["export", str(directory), *map(str, options)]) == 0
    return directory


def run_program(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, **options)


def skip_without(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def build_with_cmake(source, build_directory, *options):
    flags = f"-DCMAKE_C_FLAGS={' '.join(WARNINGS)}"
    run_program("cmake", "-S", source, "-B", build_directory, flags, *options, check=True)
    run_program("cmake", "--build", build_directory, check=True)


def check_example(program, raw_directory, profile):
    """It gives the desktop's decisions and scores."""
    for probe in ("owner-4", "stranger"):
        expected = pysv.verify(profile, clips.get_path(probe))
        process = run_program(program, *UTTERANCES, probe, cwd=raw_directory)
        assert process.stdout == f"{expected.decision} {expected.score:.6f}\n"
        assert process.returncode == (probe == "stranger")


@pytest.fixture(scope="module")
def raw_directory(tmp_path_factory):
    return clips.write_raw(tmp_path_factory.mktemp("raw"))


@pytest.fixture(scope="module")
def profile():
    return pysv.enroll(map(clips.get_path, UTTERANCES), "phrase-lite")


@pytest.fixture(scope="module")
def profile_path(profile, tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "owner.psv"
    pysv.save_profile(profile, path)
    return path


@pytest.fixture(scope="module")
def library(profile_path, tmp_path_factory):
    """phrase-lite with a profile and a policy, and its objects."""
    directory = run_export(
        tmp_path_factory.mktemp("library"), "--profile", profile_path, "--far", 0.02
    )
    return directory


def build_program(directory, source, *flags, compiler=COMPILER):
    """`source` linked with the library, which is compiled once, by hand as its README says."""
    objects = [path.with_suffix(".o") for path in sorted(directory.glob("src/**/*.c"))]
    for path in objects:
        if not path.exists():
            run_program(
                *COMPILER, *WARNINGS, "-O1", "-c", path.with_suffix(".c"), "-o", path, check=True
            )
    program = source.with_suffix("")
    run_program(
        *compiler, *flags, f"-I{directory / 'src'}", source, *objects, "-o", program, check=True
    )
    return program


@skip_without("cmake")
def test_the_default_export_builds_with_cmake_and_scores_as_the_desktop(
    tmp_path, raw_directory, capsys
):
    directory = run_export(tmp_path / "a directory")
    assert re.search(
        r"flash.*self-test RAM\nphrase +cortex-m0plus +\d+\.\d", capsys.readouterr().out
    )
    assert len((directory / "example.c").read_text().splitlines()) <= 30
    build_with_cmake(directory, tmp_path / "build")
    check_example(
        tmp_path / "build" / "example", raw_directory, pysv.enroll(map(clips.get_path, UTTERANCES))
    )


def test_every_method_at_once_passes_its_selftest(tmp_path):
    names = [name for name, method in pysv.methods.METHODS.items() if method.has_fixed_point]
    directory = run_export(tmp_path, *(f"--method={name}" for name in names))
    assert (
        "self-test passed"
        in run_program(build_program(directory, directory / "example.c", *WARNINGS)).stdout
    )


def test_only_the_chosen_methods_sources_and_one_header_are_there(library):
    assert [path.name for path in library.glob("src/*.*")] == ["pysv.h"]
    names = " ".join(path.name for path in library.glob("src/**/*.[ch]"))
    assert "phrase_lite" in names
    assert not re.search(r"gmm|vqit|lpc|\bspeech", names)
    assert (library / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


@skip_without("c++")
def test_the_exported_profile_and_policy_serve_a_cpp_program(
    library, profile, raw_directory, tmp_path
):
    assert (library / "src/pysv/exported/profile.c").stat().st_mode & 0o077 == 0
    source = Path(shutil.copy(TEST_DIRECTORY / "with_profile.cpp", tmp_path))
    program = build_program(library, source, "-std=c++11", *WARNINGS[1:], compiler=["c++"])
    expected = pysv.verify(profile, clips.get_path("owner-4"), far=0.02)
    with (raw_directory / "owner-4").open() as audio:
        actual = run_program(program, stdin=audio, check=True).stdout.split()
    assert [int(value) / 65536 for value in actual] == [expected.score, expected.threshold]


def test_a_calibration_becomes_the_policy(library, tmp_path):
    save_calibration(Calibration((1.0, 2.0, 3.0, 4.5)), Setup.of("phrase-lite"), tmp_path / "c")
    directory = run_export(
        tmp_path / "out", "--method=phrase-lite", "--calibration", tmp_path / "c"
    )
    source = directory / "src/pysv/exported/setups.c"
    assert "{4, {65536, 131072, 196608, 294912}}" in source.read_text()
    run_program(*COMPILER, *WARNINGS, "-fsyntax-only", source, check=True)


def test_the_selftest_notices_one_wrong_bit_in_the_arithmetic(library, tmp_path):
    build_program(library, library / "example.c")
    directory = Path(shutil.copytree(library, tmp_path / "copy"))
    source = directory / "src/pysv/base/fixed.c"
    text, signature = source.read_text(), "int32_t pysv_log2_q16(uint32_t x)"
    wrong = f"{signature} {{ return right(x) ^ 128; }}\n"
    source.write_text(text.replace(signature, "static int32_t right(uint32_t x)") + wrong)
    source.with_suffix(".o").unlink()
    process = run_program(build_program(directory, directory / "example.c"), stderr=subprocess.PIPE)
    assert (process.returncode, process.stderr) == (2, pysv.Status.SELFTEST_FAILED.text + "\n")


@pytest.mark.parametrize("page", ["reference/c.md", "guides/integration.md"])
def test_the_c_example_in_the_docs_builds(page, library, raw_directory, tmp_path):
    source = tmp_path / "page.c"
    (text,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    source.write_text(text)
    if page == "guides/integration.md":
        run_program(
            *COMPILER, *WARNINGS, f"-I{library / 'src'}", "-fsyntax-only", source, check=True
        )
    else:
        printed = run_program(
            build_program(library, source, *WARNINGS), cwd=raw_directory, check=True
        ).stdout
        assert re.findall(r"\S+: \w+", printed)[-2:] == ["owner-4: accept", "stranger: reject"]


@skip_without("cmake")
@pytest.mark.parametrize("format_name", ["esp-idf", "zephyr"])
def test_a_component_builds_with_a_mock_of_its_sdk(format_name, tmp_path, raw_directory, profile):
    directory = run_export(tmp_path / "pysv", "--method=phrase-lite", "--format", format_name)
    example = ROOT / "pysv/data/export/c/example.c"
    build_with_cmake(
        TEST_DIRECTORY / "sdks",
        tmp_path / "build",
        f"-DCOMPONENT={directory}",
        f"-DEXAMPLE={example}",
    )
    check_example(tmp_path / "build" / "example", raw_directory, profile)


def build_sketch(library_directory, board, build_directory):
    build_directory.mkdir()
    run_program(
        *("arduino-builder", "-compile", f"-fqbn=host:host:{board}", "-tools=/usr/bin"),
        *("-hardware=/usr/share/arduino-builder", f"-hardware={TEST_DIRECTORY / 'arduino'}"),
        *(f"-libraries={library_directory.parent}", f"-build-path={build_directory}"),
        f"-prefs=c_compiler={' '.join(COMPILER)}",
        library_directory / "examples/VoiceLock/VoiceLock.ino",
        check=True,
    )
    return build_directory / "program"


def run_sketch(program, names, *arguments):
    """The console's lines while the microphone plays these clips. The flash persists."""
    audio = clips.concatenate(*names).tobytes()
    process = subprocess.run(
        [program, *arguments], input=audio, cwd=program.parent, capture_output=True, check=True
    )
    # A voice that is far from the owner's may be rejected or ignored.
    return [line for line in process.stdout.decode().splitlines() if line != "Rejected."]


@skip_without("arduino-builder")
@pytest.mark.parametrize("board", ["esp32", "rp2040", "nano33"])
def test_the_sketch_enrolls_and_unlocks_on_a_mock_of_each_board(board, tmp_path, profile_path):
    """The Nano has the desktop's profile instead of enrolling."""
    options = ["--profile", profile_path] if board == "nano33" else ["--method=phrase-lite"]
    directory = run_export(tmp_path / "libraries" / "pysv", "--format=arduino", *options)
    program = build_sketch(directory, board, tmp_path / "build")
    if board != "nano33":
        progress = ["33% done. Speak again.", "66% done. Speak again."]
        for _ in range(2):  # The second enrollment erases the first profile.
            actual = run_sketch(program, UTTERANCES, "set-up")
            assert actual == ["Ready.", "Speak now.", *progress, "Enrolled."]
    actual = run_sketch(program, ["owner-wrong-phrase", "owner-4", "stranger", "stranger-speech"])
    assert actual == ["Ready.", "Open.", "[pin high]", "[pin low]"]


@skip_without("arduino-builder")
def test_the_sketch_accepts_an_answer_only_to_its_own_prompt(tmp_path):
    lists = [clips.get_path(f"owner-words-{number}") for number in (1, 2, 3)]
    pysv.save_profile(pysv.enroll(lists, "challenge"), tmp_path / "me.psv")
    options = "--format=arduino", "--profile", tmp_path / "me.psv"
    library = run_export(tmp_path / "libraries" / "pysv", *options)
    program = build_sketch(library, "rp2040", tmp_path / "build")

    def answer_prompt(seed, samples):
        audio = np.concatenate([samples, clips.concatenate()]).astype(np.int16).tobytes()
        command = [program, "talk", str(seed)]
        output = subprocess.check_output(command, input=audio, cwd=program.parent)
        return output.decode().splitlines()[1:3]

    request = answer_prompt(1, clips.concatenate())[0]  # The seed determines the prompt.
    answer = clips.join_answer(map(int, request.removeprefix("Say the words").split()))
    assert answer_prompt(1, answer) == [request, "Open."]
    assert answer_prompt(2, answer)[1] == "Rejected."


@skip_without("cmake")
@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("-DCMAKE_BUILD_TYPE=", ["-O2"]),
        ("-DCMAKE_BUILD_TYPE=Debug", []),
        ("-DCMAKE_BUILD_TYPE=MinSizeRel", ["-Os"]),
        ("-DCMAKE_C_FLAGS=-O1", ["-O1"]),
    ],
)
def test_the_cmake_target_follows_the_build_type(library, tmp_path, option, expected):
    options = option, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    run_program("cmake", "-S", library, "-B", tmp_path, *options, check=True)
    commands = json.loads((tmp_path / "compile_commands.json").read_text())
    assert re.findall(r"(?<= )-O\w", commands[0]["command"]) == expected


def test_the_sample_store_and_ring_are_large_enough(tmp_path):
    directory = run_export(tmp_path, "--method=phrase", "--method=speech")
    source = tmp_path / "sizes.c"
    source.write_text(
        '#include "src/pysv.h"\n'
        "char store_fits[PYSV_EXPORTED_STORE_SIZE(2, 4096) <= 512 * 1024 ? 1 : -1];\n"
        "char ring_fits[PYSV_RING_SAMPLES > 4096 ? 1 : -1];\n"  # speech overruns 4096 at 64 MHz.
    )
    run_program(*COMPILER, *WARNINGS, f"-I{directory}", "-fsyntax-only", source, check=True)


@skip_without("c++")
def test_a_released_profile_is_exported_with_its_released_weights(tmp_path, raw_directory):
    path = ROOT / "tests/released/0.1.0/phrase.psv"
    directory = run_export(tmp_path, "--profile", path)
    source = Path(shutil.copy(TEST_DIRECTORY / "with_profile.cpp", tmp_path))
    program = build_program(directory, source, compiler=["c++"])
    expected = pysv.verify(pysv.load_profile(path), clips.get_path("owner-4"))
    with (raw_directory / "owner-4").open() as audio:
        actual = run_program(program, stdin=audio, check=True).stdout.split()
    assert [int(value) / 65536 for value in actual] == [expected.score, expected.threshold]


def test_every_format_has_the_same_sources_and_names_them_all(tmp_path):
    directories = {
        k: run_export(tmp_path / k, "--method=speech-lite", f"--format={k}") for k in FORMATS
    }
    sources = [
        {path.relative_to(directory): path.read_text() for path in directory.glob("src/**/*.[ch]")}
        for directory in directories.values()
    ]
    assert all(each == sources[0] for each in sources)
    listed = re.findall(
        r"src/\S+\.c", (directories["micropython"] / "micropython.cmake").read_text()
    )
    assert sorted(map(Path, listed)) == sorted(p for p in sources[0] if p.suffix == ".c")
    assert json.loads((directories["platformio"] / "library.json").read_text())["name"] == "pysv"


def test_only_an_earlier_export_is_overwritten_and_only_with_force(tmp_path, profile_path):
    (tmp_path / "README.md").write_text("mine")
    assert main(["export", str(tmp_path), "--force"]) == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    directory = run_export(tmp_path / "out", "--profile", profile_path)
    assert main(["export", str(directory)]) == 2
    (directory / "mine.c").write_text("mine")
    run_export(directory, "--method=speech-lite", "--force")
    assert (directory / "mine.c").exists()
    assert not [*directory.rglob("phrase_lite.c"), *directory.glob("src/pysv/exported/profile.c")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--method=gmm-em", "no fixed-point form"),
        ("--far=0.0000001", "does not reach"),
        ("--method=speech --profile={profile}", "another method"),
        ("--profile={float}", "float engine"),
        ("--method=speech --weights={weights}", "weights"),
    ],
)
def test_an_unusable_configuration_is_refused(options, cause, tmp_path, profile_path, capsys):
    paths = {"profile": profile_path, "float": tmp_path / "float.psv"}
    paths["weights"] = pysv.formats.weights.WEIGHTS_DIRECTORY / "phrase-lite.psw"
    if "{float}" in options:
        float_profile = pysv.enroll(map(clips.get_path, UTTERANCES), "phrase-lite", engine="float")
        pysv.save_profile(float_profile, paths["float"])
    arguments = [option.format(**paths) for option in options.split()]
    assert main(["export", str(tmp_path / "out"), *arguments]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_each_method_takes_its_own_options_in_a_new_repository(tmp_path, profile_path):
    (tmp_path / ".git").mkdir()
    run_export(
        tmp_path, "--method=vq", "--size=16", "--method=phrase-lite", "--profile", profile_path
    )
    assert "#define PYSV_SETUP pysv_phrase_lite_setup" in (tmp_path / "src/pysv.h").read_text()
    assert (tmp_path / "src/pysv/methods/vq.c").exists()

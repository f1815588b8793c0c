"""A user's session with one running QEMU, through the command line."""

import wave

import pytest

from tests import clips
from tests.command import run_pysv
from tests.device.qemu import Qemu

LITE = "--method", "phrase-lite"


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_serial_engine_enrolls_verifies_and_records(tmp_path):
    assert (
        "phrase-lite for microbit" in run_pysv("firmware", "lock.elf", "--board", "microbit").stdout
    )
    utterance, probe = clips.get_path("owner-1"), clips.get_path("owner-4")
    run_pysv("enroll", "host.psv", utterance, *LITE)
    with Qemu("microbit", "lock.elf") as qemu:
        serial = "--engine", "serial", "--port", qemu.port
        run_pysv("enroll", "board.psv", utterance, *serial).assert_refused(
            "the board runs phrase-lite"
        )
        assert run_pysv("enroll", "board.psv", utterance, *LITE, *serial).exit_code == 0
        assert (tmp_path / "board.psv").read_bytes() == (tmp_path / "host.psv").read_bytes()
        for audio in probe, clips.get_path("stranger"):
            verify = "verify", "board.psv", audio, "--json"
            assert run_pysv(*verify, *serial) == run_pysv(*verify)

        record = "record", "recording.wav", "--port", qemu.port, "--seconds", 0.1
        assert "no microphone" in run_pysv(*record).stderr
        with wave.open("recording.wav") as file:
            assert (file.getframerate(), file.getnframes()) == (16000, 1600)
        run_pysv(*record).assert_refused("--force")


def test_the_simulator_reports_its_cost():
    sim = "--engine", "sim", "--target", "rv32imc", "--json"
    for arguments in (
        ("enroll", "me.psv", clips.get_path("owner-1"), *LITE),
        ("verify", "me.psv", clips.get_path("owner-4")),
    ):
        cost = run_pysv(*arguments, *sim).json["cost"]
        assert cost["instructions"] > cost["stages"]["features"] > 10_000 * cost["frames"] > 0
        assert cost["cycles"] > cost["instructions"]
        assert cost["flash_bytes"] > cost["ram_bytes"] > 4000


def test_the_users_flags_reach_the_compiler():
    run_pysv("enroll", "me.psv", clips.get_path("owner-1"), *LITE)
    verify = "verify", "me.psv", clips.get_path("owner-4")
    run_pysv(*verify, "--cflags=-Os").assert_refused("'cflags' needs the engine sim")
    run_pysv(*verify, "--engine", "sim", "--cflags=-mno-such-flag").assert_refused("no-such-flag")
    firmware = "firmware", "lock.elf", "--board", "microbit"
    run_pysv(*firmware, "--cflags=-mno-such-flag").assert_refused("no-such-flag")


def test_the_simulator_evaluates_a_directory_as_the_host_does(tmp_path):
    for speaker, names in {"a": "owner-1 owner-2 owner-3 owner-4", "b": "other-1 other-2"}.items():
        (tmp_path / "set" / speaker).mkdir(parents=True)
        for name in names.split():
            (tmp_path / "set" / speaker / f"{name}.flac").symlink_to(clips.get_path(name))
    for engine in "c", "sim":
        assert (
            run_pysv("evaluate", "set", *LITE, "--engine", engine, "--scores", engine).exit_code
            == 0
        )
    assert (tmp_path / "sim").read_text() == (tmp_path / "c").read_text() != ""


def test_a_refused_build_writes_nothing(tmp_path):
    for method, cause in ("gmm-em", "no fixed-point form"), ("speech", "does not fit"):
        run_pysv("firmware", "lock.elf", "--board", "microbit", "--method", method).assert_refused(
            cause
        )
    assert not list(tmp_path.iterdir())

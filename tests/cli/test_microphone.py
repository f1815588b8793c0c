"""enroll --mic and listen, through PortAudio and an ALSA device that plays a file."""

import ctypes.util
import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from pysv.cli.meter import format_level_meter
from tests import clips
from tests.command import COMMAND, ENVIRONMENT, run_pysv, spawn_pysv


@pytest.fixture
def microphone(tmp_path):
    """Returns the environment in which the default microphone records these clips."""
    if sys.platform != "linux" or not ctypes.util.find_library("portaudio"):
        pytest.skip("the virtual microphone needs ALSA and libportaudio2")

    def configure_microphone(*names):
        clips.concatenate(*names).tofile(tmp_path / "room.raw")
        (tmp_path / "alsa.conf").write_text(
            "pcm.!default { type file; slave.pcm { type null }; format raw; "
            f'file "/dev/null"; infile "{tmp_path}/room.raw" }}\n'
            "pcm.usb_left { type null }\npcm.usb_right { type null }\n"
        )
        return {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}

    return configure_microphone


def test_enrollment_prompts_and_asks_again_for_a_bad_utterance(microphone, tmp_path):
    environment = microphone("owner-1", "owner-2", "owner-speech-1", "owner-3")
    run = spawn_pysv("enroll", tmp_path / "me.psv", "--mic", "--json", env=environment)
    assert run.json["takes"] == 3
    assert "at most 4 s" in run.stderr
    assert (run.stderr.count("Take 3"), run.stderr.count("Refused")) == (2, 1)
    assert run_pysv("verify", tmp_path / "me.psv", clips.get_path("owner-4")).exit_code == 0


def test_listen_prints_decisions_as_they_happen_until_interrupted(microphone, profile):
    with subprocess.Popen(
        [*COMMAND, "listen", profile, "--json"],
        stdout=subprocess.PIPE,
        env=ENVIRONMENT | microphone("stranger", "owner-4"),
        preexec_fn=lambda: (signal.signal(signal.SIGINT, signal.SIG_DFL), signal.alarm(60)),
    ) as process:
        decisions = [json.loads(process.stdout.readline())["decision"] for _ in range(2)]
        process.send_signal(signal.SIGINT)
    assert (decisions, process.returncode) == (["reject", "accept"], 0)


@pytest.mark.parametrize(
    ("device", "cause"), [("none", "no microphone"), ("99", "no microphone"), ("usb", "more than")]
)
def test_an_unknown_or_ambiguous_device_is_refused(microphone, profile, device, cause):
    result = spawn_pysv("listen", profile, "--device", device, env=microphone())
    result.assert_refused(f"--device {device} matches {cause}", "default", "usb_left")


@pytest.mark.parametrize(("first", "status"), [("owner-4", 0), ("stranger", 1)])
def test_listen_once_gives_the_first_decision_in_a_file(tmp_path, profile, first, status):
    soundfile.write(tmp_path / "room.wav", clips.concatenate(first, "owner-4", "stranger"), 16000)
    assert run_pysv("listen", profile, tmp_path / "room.wav", "--once").exit_code == status


def test_the_meter_shows_the_level():
    assert format_level_meter(np.int16([1036, -1036]).tobytes()) == f"[{'#' * 15:30}] -30 dBFS "
    assert format_level_meter(np.int16([32767, -32768]).tobytes()).endswith("too loud")


def test_a_missing_extra_names_its_command(profile, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    run_pysv("listen", profile).assert_refused("sounddevice", 'pip install ".[mic]"')

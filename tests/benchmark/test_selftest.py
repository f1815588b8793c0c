"""`pysv selftest` passes a correct build, and locates the fault in a broken one."""

import numpy as np
import pytest
import soundfile

from tests import clips
from tests.command import run_pysv
from tests.device.common import require_program

LITE = "--method", "phrase-lite"


@pytest.mark.parametrize("options", [(), ("--method", "dtw", "--features", "lpcc")])
def test_the_default_build_is_bit_exact_and_within_every_bound(options):
    result = run_pysv("selftest", *options, "--json")
    report = result.json
    assert (result.exit_code, report["bit_exact"], report["first_difference"]) == (0, True, None)
    errors = {stage["stage"]: (stage["error"], stage["bound"]) for stage in report["stages"]}
    assert {"paper_features" if options else "encoder", "profile", "score"} <= errors.keys()
    assert all(0 < errors[name][0] <= errors[name][1] for name in ("window", "fft", "mfcc"))
    assert report["within_bounds"]


def test_the_users_audio_and_compiler_work_together():
    require_program("arm-none-eabi-gcc")
    audio = clips.get_path("owner-1"), clips.get_path("owner-4")
    result = run_pysv("selftest", *audio, *LITE, "--compiler", "gcc")
    assert result.exit_code == 0
    assert "arm-none-eabi-gcc" in result.stdout.splitlines()[0]
    assert result.stdout.splitlines()[-1].startswith("Bit-exact")


BROKEN_COMPILER = """#!/bin/sh
for argument in "$@"; do
    case $argument in */frames.c | */mfcc.c) set -- -include "$0-${argument##*/}.h" "$@" ;; esac
done
exec arm-none-eabi-gcc "$@"
"""
# Each precedes that source file: one gives a wrong constant, and one a crash.
FAULTS = {
    "frames.c": """
        #include "generated/frames.h"
        #undef PYSV_EMPHASIS_Q14
        #define PYSV_EMPHASIS_Q14 15000
    """,
    "mfcc.c": """
        #include "frontend/mfcc.h"
        void pysv_compute_mfcc(const int16_t *a, size_t b, int32_t *c) { __builtin_trap(); }
        #define pysv_compute_mfcc compute_unused_mfcc
    """,
}


def test_a_broken_build_fails_at_the_first_stage_and_frame(tmp_path):
    require_program("arm-none-eabi-gcc")
    (compiler := tmp_path / "gcc").write_text(BROKEN_COMPILER)
    compiler.chmod(0o755)
    for name, header in FAULTS.items():
        (tmp_path / f"gcc-{name}.h").write_text(header)
    # Frame 19 is the first that holds anything but zeros.
    samples = np.pad(clips.read_samples("owner-1"), (20 * 256, 0))
    soundfile.write(audio := tmp_path / "padded.wav", samples, 16000)
    command = "selftest", audio, *LITE, "--compiler", compiler, "--cflags=-O1"

    result = run_pysv(*command, "--json")
    assert (result.exit_code, result.json["bit_exact"]) == (1, False)
    differences = {stage["stage"]: stage["difference"] for stage in result.json["stages"]}
    assert differences["energy_vad"] is differences["fft"] is differences["neural_vad"] is None
    assert "faulted in pysv_compute_mfcc" in differences["mfcc"]["detail"]
    assert differences["profile"]
    assert result.json["first_difference"] == differences["window"] | {
        "stage": "window",
        "frame": 19,
    }
    assert "first stage that differs is window, at frame 19 of" in run_pysv(*command).stdout


def test_unusable_input_is_refused_with_its_cause(tmp_path):
    soundfile.write(silence := tmp_path / "silence.wav", np.zeros(16000), 16000)
    soundfile.write(long := tmp_path / "long.wav", np.zeros(121 * 8000), 8000)
    run_pysv("selftest", silence).assert_refused("silence.wav", "no speech")
    run_pysv("selftest", long).assert_refused("long.wav", "at most 120 s")
    run_pysv("selftest", "--method", "gmm-em").assert_refused("no fixed-point form")
    run_pysv("selftest", "--cflags", "-mno-such-flag").assert_refused("the build failed")

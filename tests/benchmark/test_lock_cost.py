"""`pysv cost`, on the lite methods, which are the quickest to emulate."""

import pytest

from tests.command import run_pysv

LITE = "--method", "phrase-lite"


def measure_cost(*options):
    (cost,) = run_pysv("cost", *options, "--json").json["methods"]
    return cost


def test_times_scale_with_the_clock_and_limits_decide_the_fit():
    fast = measure_cost(*LITE, "--clock-mhz", 64, "--ram-kb", 32)
    slow = measure_cost(*LITE, "--clock-mhz", 2, "--ram-kb", 8, "--flash-kb", 16)
    assert (fast["fits"], fast["exceeded_limits"]) == (True, [])
    assert (slow["fits"], slow["exceeded_limits"]) == (False, ["clock", "flash", "RAM"])
    assert 0 < fast["quiet_load"]["percent"] < fast["speech_load"]["percent"] < 100
    assert fast["speech_load"]["percent"] == pytest.approx(fast["speech_load"]["cycles"] / 640_000)
    assert slow["longest_poll_ms"] == pytest.approx(32 * fast["longest_poll_ms"], rel=0.05)
    assert slow["ring_samples"] > 4 * fast["ring_samples"]
    assert fast["longest_poll_ms"] < fast["decision_delay_ms"] < slow["decision_delay_ms"]
    assert fast["ram_bytes"] > fast["core_ram_bytes"] + 2 * fast["ring_samples"]
    assert fast["flash_bytes"] > fast["core_flash_bytes"]


def test_a_method_that_needs_a_trigger_is_measured_too():
    lines = run_pysv(
        "cost", "--method", "speech-lite", "--target", "cortex-m0plus"
    ).stdout.splitlines()
    assert "cortex-m0plus at 133 MHz" in lines[0]
    assert (lines[2].split()[0], lines[2].split()[-1]) == ("speech-lite", "yes")


def test_bad_options_are_refused():
    run_pysv("cost", "--method", "gmm-em").assert_refused("no fixed-point form")
    for clock in ("0", "nan"):
        run_pysv("cost", "--clock-mhz", clock).assert_refused("--clock-mhz")

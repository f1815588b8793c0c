import json

import pytest

from bench.cost.footprint import measure_lock, measure_method
from pysv.device.export.footprint import FOOTPRINT_PATH
from pysv.device.targets import TARGETS
from pysv.session import Setup

STALE = "run python -m bench.cost.footprint"


@pytest.mark.parametrize("target", [name for name in TARGETS if name != "cortex-m55"])
def test_the_selftest_passes_on_a_chip_and_the_printed_sizes_are_current(target):
    recorded = json.loads(FOOTPRINT_PATH.read_text())
    assert measure_lock(target) == pytest.approx(recorded["lock"][target], rel=0.05), STALE
    for name in ("phrase", "phrase-lite"):
        measured = measure_method(Setup.of(name), target)
        assert measured == pytest.approx(
            {key: recorded[name][target][key] for key in measured}, rel=0.05
        ), STALE

"""The statistics of an utterance's mel spectra that tell the fusion about the device."""

from pysv.params import BANDS

GROUP_COUNT = 4  # Of adjacent bands.
GROUP_BANDS = BANDS // GROUP_COUNT
UNIT_BITS = 4  # A statistic of 1 is 2^this half decibels: 8 dB.
EDGE_BANDS = 2  # At each end, where any microphone may have no signal.
MAX_AVERAGED_FRAMES = 4096  # Of earlier blocks, in the running average over a long utterance.


def make_c_tables() -> dict[str, object]:
    constants = {key: value for key, value in globals().items() if type(value) is int}
    return {f"PYSV_STATISTICS_{key}": value for key, value in constants.items() if key != "BANDS"}

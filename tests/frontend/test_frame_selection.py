from hypothesis import given, settings
from hypothesis import strategies as st

from pysv.native._core import ffi, lib
from pysv.reference.frontend.energy_vad import EnergyVadFrame
from pysv.reference.frontend.frame_selection import FrameSelection

CAPACITY = 256

# Runs of frames: the gap before the run, its length, its level, the floor and the log odds.
RUNS = st.lists(
    st.tuples(
        st.sampled_from([1, 1, 1, 2, 3, 13, 17, 18, 300]),
        st.integers(1, 9),
        st.integers(0, 217),
        st.integers(0, 100),
        st.integers(-40, 100),
        st.booleans(),  # Whether to prune after it.
    ),
    min_size=1,
    max_size=CAPACITY // 9,
)


class NativeSelection:
    """Each row holds its frame's time."""

    def __init__(self):
        self.times = ffi.new("int32_t[]", CAPACITY)
        self.infos = ffi.new("pysv_frame_info_t[]", CAPACITY)
        fields = ffi.cast("int8_t *", self.times), self.infos, 4, CAPACITY
        self.struct = ffi.new("pysv_frame_selection_t *", fields)
        lib.pysv_selection_reset(self.struct)

    def append(self, time, gap, level, floor, logit):
        self.struct.frame_gap = min(self.struct.frame_gap + gap, 255)
        vad = ffi.new("pysv_energy_vad_t *", {"level": level, "floor": floor, "activity": 1})
        ffi.cast("int32_t *", lib.pysv_selection_append(self.struct, vad, logit))[0] = time


@settings(max_examples=200)
@given(RUNS)
def test_the_core_selects_the_references_frames(runs):
    native, reference, time = NativeSelection(), FrameSelection(), 0

    def prune_both(final):
        lib.pysv_selection_prune(native.struct, final)
        reference.prune(final)
        expected = [info.time for info in reference.frame_infos]
        assert list(native.times[0 : native.struct.count]) == expected

    for first_gap, length, level, floor, logit, prunes in runs:
        for gap in [first_gap] + [1] * (length - 1):
            time += gap
            native.append(time, gap, level, floor, logit)
            reference.append(None, time, EnergyVadFrame(True, level, floor, True), logit)
        if prunes:
            prune_both(final=False)
    prune_both(final=True)
    count = native.struct.count
    actual_logit = lib.pysv_selection_get_speech_logit_q3(native.struct, count)
    assert abs(actual_logit - reference.get_speech_logit(count)) <= 1  # Ties round differently.
    quality = ffi.new("pysv_quality_t *")
    lib.pysv_selection_get_levels(native.struct, -7 * 128, quality)
    expected = reference.get_quality(count, -7)
    actual = quality.level_db, quality.snr_db, quality.treble_db
    assert actual == (expected.level_db, expected.snr_db, expected.high_band_level_db)

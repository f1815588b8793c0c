"""The C engine: the calls of pysv.h, with Python owning the memory."""

from dataclasses import astuple
from typing import Any
from weakref import WeakKeyDictionary

from pysv import params
from pysv.formats.profile import Profile
from pysv.methods import FEATURES, RULES
from pysv.native._core import ffi, lib
from pysv.session import Audio, Calibration, Policy, Quality, Score, Setup
from pysv.status import Refusal, Status


def check_status(status: int) -> None:
    if status:
        raise Refusal(Status(status))


@ffi.def_extern()
def append_to_profile(context: Any, data: Any, size: int) -> bool:
    """The sink's callback. Its context points at the address of the next byte."""
    cursor = ffi.cast("uint8_t **", context)
    ffi.memmove(cursor[0], data, size)
    cursor[0] += size
    return True


def _allocate_aligned(size: int) -> Any:
    return ffi.new("uint64_t[]", size // 8 + 1)


def _convert_calibration(calibration: Calibration | None) -> Any:
    if not calibration:
        return ffi.NULL
    return ffi.new("pysv_calibration_t *", (len(calibration.thresholds), calibration.to_q16()))


def make_policy_struct(policy: Policy) -> tuple[Any, Any]:
    """A pysv_policy_t, and the calibration that it points to, which must stay referenced."""
    calibration = _convert_calibration(policy.calibration)
    fields = policy.far_ppm, policy.profile_count, calibration
    return ffi.new("pysv_policy_t *", fields), calibration


def read_score(result: Any, samples: tuple[int, int] | None = None) -> Score:
    """From a pysv_result_t."""
    score, threshold = result.score_q16 / params.SCORE_ONE, result.threshold_q16 / params.SCORE_ONE
    return Score(score, threshold, result.accepted, result.same_words, samples)


class NativeSession:
    """`handle` is the pysv_t, for the calls that Session leaves out."""

    def __init__(self, setup: Setup) -> None:
        features, rule, *sizes = astuple(setup.options)
        self._weights = ffi.from_buffer("uint8_t[]", setup.weights.runtime_data)
        method = getattr(lib, f"{setup.method.c_symbol}_address")
        options = FEATURES.index(features), RULES.index(rule), *sizes
        c_setup = ffi.new("pysv_setup_t *", (method, self._weights, len(self._weights), options))
        self.c_setup = c_setup
        self._work = _allocate_aligned(lib.pysv_work_size(c_setup))
        handle = ffi.new("pysv_t **")
        check_status(lib.pysv_init(handle, c_setup, self._work, ffi.sizeof(self._work)))
        self.handle = handle[0]
        self._method = setup.method
        self._views: WeakKeyDictionary[Profile, Any] = WeakKeyDictionary()
        self._result = ffi.new("pysv_result_t *")

    def open_profile(self, profile: Profile) -> Any:
        """Each profile's checksum is read once."""
        view = self._views.get(profile)
        if view is None:
            view = ffi.new("pysv_profile_t *")
            check_status(lib.pysv_profile_open(view, profile.data, len(profile.data)))
            self._views[profile] = view
        return view

    def push(self, block: bytes | memoryview) -> int:
        samples = ffi.from_buffer("int16_t[]", block)
        return int(lib.pysv_push(self.handle, samples, len(samples)))

    def capture(self, audio: Audio) -> Quality:
        check_status(lib.pysv_begin(self.handle, audio.rate))
        for block in audio.blocks():
            check_status(self.push(block))
        check_status(lib.pysv_end(self.handle))
        return self.get_quality()

    def get_quality(self) -> Quality:
        quality = lib.pysv_quality(self.handle)
        return Quality(quality.frames, quality.level_db, quality.snr_db, quality.treble_db)

    def holds_recording(self) -> bool:
        return bool(lib.pysv_holds_recording(self.handle))

    def set_prompt(self, prompt: tuple[int, ...] | None) -> None:
        c_prompt = ffi.new("pysv_prompt_t *", (prompt, len(prompt))) if prompt else ffi.NULL
        check_status(lib.pysv_set_prompt(self.handle, c_prompt))

    def verify(self, profile: Profile, policy: Policy) -> Score:
        if self._method.is_challenge:
            self.set_prompt(policy.prompt)
        c_policy, _calibration_struct = make_policy_struct(policy)
        view = self.open_profile(profile)
        check_status(lib.pysv_verify(self.handle, view, c_policy, self._result))
        return read_score(self._result)

    def search(self, audio: Audio, profile: Profile, policy: Policy) -> Score:
        c_policy, _calibration_struct = make_policy_struct(policy)
        attempt = ffi.new("pysv_attempt_t *")
        cursor, count = ffi.new("int16_t **"), ffi.new("size_t *")
        check_status(lib.pysv_begin(self.handle, audio.rate))
        check_status(lib.pysv_watch(self.handle, self.open_profile(profile), 1, c_policy, True))
        try:
            for block in audio.blocks():  # All are read, so that a damaged file is refused.
                cursor[0] = samples = ffi.from_buffer("int16_t[]", block)
                count[0] = len(samples)
                lib.pysv_watch_poll(self.handle, cursor, count, 0, attempt)
        finally:  # This stops the watch, which points to `c_policy`.
            count[0] = 0
            lib.pysv_watch_end(self.handle)
            lib.pysv_watch_poll(self.handle, cursor, count, 0, attempt)
        check_status(attempt.status)
        return read_score(attempt.result, (attempt.first_sample, attempt.last_sample))

    def get_attempt_features(self) -> list[float]:
        """With a spotter: those of the last `verify` or `search`, indexed by Feature."""
        features_q16 = ffi.new("int32_t[]", lib.PYSV_FUSION_FEATURE_COUNT)
        check_status(lib.pysv_get_attempt_features(self.handle, features_q16))
        return [value / params.SCORE_ONE for value in features_q16]

    def compute_fusion_features(self, profile: Profile) -> list[float]:
        """Of the captured utterance against a profile, indexed by Feature."""
        features_q16 = ffi.new("int32_t[]", lib.PYSV_FUSION_FEATURE_COUNT)
        check_status(
            lib.pysv_get_fusion_features(self.handle, self.open_profile(profile), features_q16)
        )
        return [value / params.SCORE_ONE for value in features_q16]

    def compute_word_costs(self) -> tuple[float, float]:
        """The twin of pysv_get_word_costs."""
        costs_q16 = ffi.new("int32_t[2]")
        check_status(lib.pysv_get_word_costs(self.handle, costs_q16))
        return costs_q16[0] / params.SCORE_ONE, costs_q16[1] / params.SCORE_ONE

    def compute_min_pair_cost(self, profile: Profile) -> float:
        """The twin of pysv_compute_min_pair_cost_q16."""
        scratch = _allocate_aligned(ffi.sizeof(self._work))  # The work memory has such a scratch.
        cost_q16 = lib.pysv_compute_min_pair_cost_q16(self.open_profile(profile), scratch)
        return float(cost_q16 / params.SCORE_ONE)

    def _make_sink(self) -> Any:
        """A sink with space for the largest profile. It replaces the session's last one."""
        capacity = lib.pysv_profile_limit(self.handle, self._method.max_take_count)
        self._profile_buffer = _allocate_aligned(capacity)
        start = ffi.cast("uint8_t *", self._profile_buffer)
        self._cursor = ffi.new("uint8_t **", start)
        return ffi.new("pysv_sink_t *", (lib.append_to_profile, self._cursor, start, capacity))

    def enroll_begin(self, base_profile: Profile | None) -> None:
        self._base_profile = base_profile  # The core reads it until the end.
        view = self.open_profile(base_profile) if base_profile else ffi.NULL
        check_status(lib.pysv_enroll_begin(self.handle, self._make_sink(), view))

    def enroll_take(self) -> None:
        check_status(lib.pysv_enroll_take(self.handle))

    def enroll_contrast(self) -> None:
        check_status(lib.pysv_enroll_contrast(self.handle))

    def enroll_finish(self, calibration: Calibration | None) -> bytes:
        size = ffi.new("size_t *")
        check_status(lib.pysv_enroll_finish(self.handle, _convert_calibration(calibration), size))
        return bytes(ffi.buffer(self._profile_buffer, size[0]))

    def migrate(self, profile: Profile) -> bytes:
        return self._edit_profile(lib.pysv_migrate, profile)

    def adapt(self, profile: Profile, score: Score) -> bytes:
        scores_q16 = (round(value * params.SCORE_ONE) for value in (score.score, score.threshold))
        result = ffi.new("pysv_result_t *", (*scores_q16, score.accepted, score.same_words))
        return self._edit_profile(lib.pysv_adapt, profile, result)

    def drop_take(self, profile: Profile, index: int) -> bytes:
        return self._edit_profile(lib.pysv_drop_take, profile, index)

    def discard_adapted(self, profile: Profile) -> bytes:
        return self._edit_profile(lib.pysv_discard_adapted, profile)

    def _edit_profile(self, function: Any, profile: Profile, *arguments: Any) -> bytes:
        view, size = self.open_profile(profile), ffi.new("size_t *")
        check_status(function(self.handle, view, *arguments, self._make_sink(), size))
        return bytes(ffi.buffer(self._profile_buffer, size[0]))

    def get_cost(self) -> None:
        return None

    def close(self) -> None:
        self._views.clear()

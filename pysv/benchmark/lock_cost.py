"""The memory, load and latency of a whole lock, from a run in emulated real time.

A block of audio arrives every 16 ms, and each poll advances the clock by its estimated cycles.
"""

import math
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pysv.audio import from_array, read_samples
from pysv.benchmark.clips import open_demo_clip, open_owner_clips
from pysv.device.board import ANY_USER, EVENTS
from pysv.device.emulator import CallResult, Emulator
from pysv.device.engine import SimSession
from pysv.device.firmware import BOARD_DIRECTORY, list_setup_sources
from pysv.device.toolchain import BuildOptions, build_image
from pysv.enrollment import enroll_with_session, prepare_takes
from pysv.formats.profile import Profile
from pysv.methods import Method
from pysv.native.engine import NativeSession, check_status
from pysv.params import (
    FRAME_SECONDS,
    HOP,
    MAX_ADAPTED_UTTERANCES,
    RECOMMENDED_UTTERANCES,
    SAMPLE_RATE,
)
from pysv.session import Session, Setup

type Samples = NDArray[np.int16]

PHRASE_SECONDS = 2
# For a target with no timing table. A Cortex-M55 takes two cycles for most vector instructions.
ASSUMED_CYCLES_PER_INSTRUCTION = 2

_NOISE_DEVIATION = 2.5  # In sample units, as in the demo clips.
_DECISION_TIMEOUT_S = 10
_RING_CAPACITY = 20 * SAMPLE_RATE
_ROOT_SYMBOLS = (
    *("start_lock", "install_profile", "poll_lock", "get_ring_occupancy", "get_store_size", "lock"),
    *("firmware_setup", "pysv_work_size", "pysv_lock_feed", "pysv_lock_can_sleep"),
    *("pysv_lock_trigger", "pysv_lock_enroll", "pysv_lock_delete"),
)


@dataclass(frozen=True)
class Load:
    """For one second of audio."""

    instructions: int
    cycles: int
    percent: float  # Of the processor's time.

    def subtract(self, other: Load) -> Load:
        return Load(
            self.instructions - other.instructions,
            self.cycles - other.cycles,
            self.percent - other.percent,
        )


@dataclass(frozen=True)
class LockCost:
    method: str
    flash_bytes: int  # The core, its weights and the lock, without the store.
    ram_bytes: int  # Work memory, the lock's state, the peak stack and the ring.
    core_flash_bytes: int  # These two are the sim engine's: no lock and no ring.
    core_ram_bytes: int
    ring_samples: int  # The peak occupancy at 16 kHz, plus one block.
    store_bytes: int  # On flash with pages of 4,096 bytes.
    quiet_load: Load
    speech_load: Load
    added_user_load: Load | None  # In speech. None if the method does not listen continuously.
    longest_poll_ms: float
    decision_delay_ms: float | None  # From the end of the speech; None after the timeout.

    @property
    def keeps_up(self) -> bool:
        return self.speech_load.percent < 100 and self.decision_delay_ms is not None


def _make_noise(seconds: float, seed: int = 0) -> Samples:
    noise = np.random.default_rng(seed).normal(0, _NOISE_DEVIATION, round(seconds * SAMPLE_RATE))
    return noise.round().astype(np.int16)


def _trim_silence(samples: Samples) -> Samples:
    levels = samples[: len(samples) // HOP * HOP].reshape(-1, HOP).std(axis=1)
    active = np.flatnonzero(levels > levels.max() / 30)
    return samples[active[0] * HOP : (active[-1] + 1) * HOP]


def _listens_continuously(method: Method) -> bool:
    return method.is_phrase and not method.is_challenge


def make_utterances(method: Method) -> list[Samples]:
    """The demo's utterances without their silence: an enrollment, and then a probe. A phrase is
    extended to about PHRASE_SECONDS by playing its end backward."""
    utterances = [_trim_silence(read_samples(audio)) for audio in open_owner_clips(method)]
    if not _listens_continuously(method):
        return utterances
    factor = PHRASE_SECONDS * SAMPLE_RATE / len(utterances[-1])
    return [np.concatenate([each, each[::-1]])[: round(factor * len(each))] for each in utterances]


class _LockRun:
    """A lock with `user_count` copies of one profile, and the clock of its processor."""

    def __init__(
        self, elf: Path, target: str, clock_hz: float, profile: Profile, user_count: int
    ) -> None:
        self.emulator = emulator = Emulator(elf, target, strict=False)
        addresses = emulator.image.addresses
        self._lock, self._clock_hz = addresses["lock"], clock_hz
        self._is_challenge = profile.method.is_challenge
        storage_start = addresses["storage_start"]
        emulator.map_ram(storage_start, store_bytes := addresses["storage_end"] - storage_start)
        emulator.write(storage_start, b"\xff" * store_bytes)
        self.work_bytes = emulator.call("pysv_work_size", addresses["firmware_setup"]).result
        memory = emulator.copy_to_ram(bytes(self.work_bytes + 2 * _RING_CAPACITY))
        check_status(emulator.call("start_lock", memory, _RING_CAPACITY).result)
        for user in range(user_count):
            data = profile.data
            check_status(emulator.call("install_profile", user, data, len(data)).result)
        self.now = self.audio_time = self.longest_poll = 0.0  # In seconds.
        self.peak_occupancy = self.peak_stack = self._instructions = self._cycles = 0
        self.decision_times: list[float] = []

    def _run(self, function: str, *arguments: object) -> CallResult:
        """Calls a function, and advances the clock by its cycles."""
        call = self.emulator.call(function, *arguments)
        cycles = call.cycles or call.instructions * ASSUMED_CYCLES_PER_INSTRUCTION
        self._instructions += call.instructions
        self._cycles += cycles
        self.now += cycles / self._clock_hz
        self.peak_stack = max(self.peak_stack, call.stack_bytes)
        return call

    def trigger(self) -> None:
        now_ms = int(1000 * self.now)
        if self._is_challenge:  # The answer need not match: a rejection costs as much.
            arguments = ANY_USER, bytes(range(16)), now_ms, bytearray(8)
            check_status(self._run("pysv_lock_challenge", self._lock, *arguments).result)
        else:
            check_status(self._run("pysv_lock_trigger", self._lock, ANY_USER, now_ms).result)

    def _poll(self) -> None:
        occupancy, start = self.emulator.call("get_ring_occupancy").result, self.now
        event = self._run("poll_lock", int(1000 * start)).result
        self.longest_poll = max(self.longest_poll, self.now - start)
        if event >= 0 and EVENTS[event] in ("accepted", "rejected"):
            self.decision_times.append(self.now)
        else:  # Audio that is lost during a decision belongs to no attempt.
            arrived = math.floor((self.now - self.audio_time) / FRAME_SECONDS) * HOP
            self.peak_occupancy = max(self.peak_occupancy, occupancy + max(arrived, 0))

    def _has_work(self) -> bool:
        return not self.emulator.call("pysv_lock_can_sleep", self._lock).result

    def play(self, samples: Samples) -> None:
        """Feeds each block at its time, and polls while there is work before the next block."""
        for block in np.resize(samples, (-(-len(samples) // HOP), HOP)):
            while self.now < self.audio_time + FRAME_SECONDS and self._has_work():
                self._poll()
            self.audio_time += FRAME_SECONDS
            self.now = max(self.now, self.audio_time)
            self._run("pysv_lock_feed", self._lock, block.tobytes(), HOP)

    def _finish_pending_work(self) -> None:
        """The microphone pauses meanwhile."""
        while self._has_work():
            self.audio_time = self.now
            self._poll()
        self.audio_time = self.now

    def measure_load(self, samples: Samples) -> Load:
        """Includes the work that is still pending at the end, so it can exceed 100%."""
        self._finish_pending_work()
        instructions, cycles = self._instructions, self._cycles
        self.play(samples)
        self._finish_pending_work()
        seconds = len(samples) / SAMPLE_RATE
        cycle_rate = (self._cycles - cycles) / seconds
        instruction_rate = (self._instructions - instructions) / seconds
        return Load(round(instruction_rate), round(cycle_rate), 100 * cycle_rate / self._clock_hz)

    def measure_speech_load(self, is_continuous: bool) -> Load:
        """During another speaker's continuous talk, once the noise floor has settled."""
        if not is_continuous:
            self.trigger()
        self.play(_make_noise(1))
        return self.measure_load(_trim_silence(read_samples(open_demo_clip("stranger-speech"))))

    def measure_decision_delay(self, probe: Samples) -> float | None:
        self.play(probe)
        speech_end = self.audio_time
        while self.audio_time < speech_end + _DECISION_TIMEOUT_S:
            if self.decision_times:
                return self.decision_times[0] - speech_end
            self.play(_make_noise(8 * FRAME_SECONDS, seed=round(1000 * self.audio_time)))
        return None


def _enroll(session: Session, setup: Setup) -> Profile:
    padded = (
        np.concatenate([_make_noise(0.4, 2 * index), samples, _make_noise(0.6, 2 * index + 1)])
        for index, samples in enumerate(make_utterances(setup.method)[:-1])
    )
    recordings = (from_array(samples, SAMPLE_RATE) for samples in padded)
    return enroll_with_session(session, prepare_takes(setup, recordings))


def _build_harness(setup: Setup, options: BuildOptions) -> Path:
    target, compiler, flags = options
    harness = Path(__file__).with_name("lock_harness.c")
    sources = [*list_setup_sources(setup), harness, BOARD_DIRECTORY / "emulated.c"]
    keep = [*_ROOT_SYMBOLS, *["pysv_lock_challenge"] * setup.method.is_challenge]
    return build_image(sources, target, keep, compiler=compiler, flags=flags)


def _play_scenario(run: _LockRun, method: Method) -> tuple[Load, float | None, Load]:
    """The load in quiet, the delay of the owner's decision, and the load in speech."""
    if not _listens_continuously(method):
        run.trigger()
    run.play(_make_noise(1, seed=1))
    quiet_load = run.measure_load(_make_noise(1, seed=2))
    delay = run.measure_decision_delay(make_utterances(method)[-1])
    return quiet_load, delay, run.measure_speech_load(_listens_continuously(method))


def measure_ring_samples(setup: Setup, options: BuildOptions, clock_mhz: float) -> int:
    """The ring_samples of `measure_lock_cost` alone, in a third of its time."""
    with closing(NativeSession(setup)) as session:
        profile = _enroll(session, setup)
    run = _LockRun(_build_harness(setup, options), options.target, clock_mhz * 1e6, profile, 1)
    _play_scenario(run, setup.method)
    return run.peak_occupancy + HOP


def measure_lock_cost(
    setup: Setup, options: BuildOptions, clock_mhz: float, user_count: int = 1
) -> LockCost:
    elf = _build_harness(setup, options)
    with closing(SimSession(setup, *options)) as session:
        profile, core = _enroll(session, setup), session.get_cost()
    start_run = partial(_LockRun, elf, options.target, clock_mhz * 1e6, profile)
    run = start_run(user_count)
    quiet_load, delay, speech_load = _play_scenario(run, setup.method)
    added_user_load = None
    if _listens_continuously(setup.method):
        one, two = (start_run(count).measure_speech_load(is_continuous=True) for count in (1, 2))
        added_user_load = two.subtract(one)

    image, ring_samples = run.emulator.image, run.peak_occupancy + HOP
    utterance_count = RECOMMENDED_UTTERANCES + MAX_ADAPTED_UTTERANCES
    if setup.method.is_challenge:
        utterance_count = setup.method.max_take_count
    memory_bytes = max(core.ram_bytes, run.work_bytes + run.peak_stack)
    return LockCost(
        setup.method.name,
        image.flash_bytes,
        memory_bytes + image.static_ram_bytes + 2 * ring_samples,
        core.flash_bytes,
        core.ram_bytes,
        ring_samples,
        run.emulator.call("get_store_size", user_count, utterance_count).result,
        quiet_load,
        speech_load,
        added_user_load,
        1000 * run.longest_poll,
        None if delay is None else 1000 * delay,
    )

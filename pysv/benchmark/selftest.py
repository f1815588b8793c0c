"""Compare a cross-compiled core with the desktop's, stage by stage."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from pysv.benchmark.clips import make_demo_policy
from pysv.benchmark.stages import Array, Signal, Stage, list_stages
from pysv.device.emulator import EmulationError, Emulator
from pysv.device.engine import SimSession
from pysv.device.toolchain import BuildError, BuildOptions, build_image
from pysv.enrollment import enroll_with_session, prepare_takes
from pysv.formats import records
from pysv.formats.profile import Profile
from pysv.native._core import ffi, lib
from pysv.native.engine import NativeSession
from pysv.params import CORE_RATES
from pysv.probe import verify_recording
from pysv.reference import bounds
from pysv.reference.engine import ReferenceSession
from pysv.session import Audio, Score, Session, Setup
from pysv.sources import list_core_sources
from pysv.status import PysvError, error_context

MAX_SECONDS = 120  # Of one recording, so that every stage's output fits the emulator's RAM.


@dataclass(frozen=True)
class Difference:
    signal: str
    frame: int | None  # None if the stage's output is not a sequence of frames.
    detail: str


@dataclass(frozen=True)
class StageResult:
    stage: str
    difference: Difference | None  # The first one between the chip and the desktop.
    error: float | None = None  # Against the float reference, where it is nearest its bound.
    bound: float | None = None
    error_unit: str = ""

    @property
    def is_within_bound(self) -> bool:
        return self.error is None or self.bound is None or self.error <= self.bound


def read_signal(audio: Audio, setup: Setup) -> Signal:
    data = bytearray()
    for block in audio.blocks():
        data += block
        if len(data) > 2 * MAX_SECONDS * audio.rate:
            raise PysvError(f"{audio.name}: the self-test takes at most {MAX_SECONDS} s of a file")
    return Signal(audio.name, setup, audio.rate, np.frombuffer(bytes(data), np.int16))


def make_seeded_signals(setup: Setup) -> Iterator[Signal]:
    """At each input rate: from silence to clipping, where overflows and roundings show."""
    generator = np.random.default_rng(0)
    for rate in CORE_RATES:
        times = np.arange(rate // 8) / rate
        noise = generator.normal(size=len(times))
        segments = [
            0 * noise,
            noise * np.geomspace(1, 1e5, len(times)),
            4e4 * np.sin(2 * np.pi * (200 + 2000 * times) * times),
            32768 * np.sign(noise),
            32768.0 * (-1) ** (np.arange(len(times)) // 64),
        ]
        samples = np.clip(np.concatenate(segments).round(), -32768, 32767).astype(np.int16)
        yield Signal(f"the test signal at {rate} Hz", setup, rate, samples, is_speech=False)


def _to_audio(signal: Signal) -> Audio:
    return Audio(signal.name, signal.rate, lambda: [signal.input_samples.data])


def _call_desktop(name: str, *arguments: Any) -> Any:
    function = getattr(lib, name)
    # The emulator copies each buffer, so a function may write to one that is given as bytes.
    writable = (bytearray(each) if isinstance(each, bytes) else each for each in arguments)
    values = [each if isinstance(each, int) else ffi.from_buffer(each) for each in writable]
    return function(*map(ffi.cast, ffi.typeof(function).args, values, strict=True))


def _find_difference(stage: Stage, name: str, actual: Array, expected: Array) -> Difference | None:
    if len(actual) != len(expected):
        detail = f"{len(actual)} frames, where the desktop has {len(expected)}"
        return Difference(name, min(len(actual), len(expected)), detail)
    if not len(positions := np.argwhere(actual != expected)):
        return None
    row, column = positions[0].tolist()
    detail = (
        f"value {column} is {actual[row, column]}, where the desktop has {expected[row, column]}"
    )
    return Difference(name, row * stage.frame_stride if stage.frame_stride else None, detail)


def _check_stage(stage: Stage, emulator: Emulator, signals: Sequence[Signal]) -> StageResult:
    difference, errors, limits = None, [], []
    for signal in signals:
        expected = stage.run(_call_desktop, signal)
        expected.flags.writeable = False  # So the emulator does not copy it back.
        signal.outputs[stage.name] = expected
        if signal.is_speech or stage.frame_stride == 1:  # The networks' bounds assume speech.
            error, limit = np.broadcast_arrays(*stage.compare_with_reference(signal, expected))
            errors.append(error.ravel())
            limits.append(limit.ravel())
        try:
            actual = stage.run(lambda *arguments: emulator.call(*arguments).result, signal)
            difference = difference or _find_difference(stage, signal.name, actual, expected)
        except EmulationError as fault:
            difference = Difference(signal.name, None, str(fault))
            emulator.reset()
    error, limit = np.concatenate(errors), np.concatenate(limits)
    worst = np.argmax(error / np.maximum(limit, np.finfo(np.float32).tiny))
    return StageResult(
        stage.name, difference, float(error[worst]), float(limit[worst]), stage.error_unit
    )


@dataclass(frozen=True)
class _SessionTrace:
    profile: Profile
    score: Score


def _trace_session(session: Session, setup: Setup, signals: Sequence[Signal]) -> _SessionTrace:
    """The last signal is the probe. If it is the only one, it is also enrolled."""
    utterances = prepare_takes(setup, map(_to_audio, signals[:-1] or signals))
    profile, policy = enroll_with_session(session, utterances), make_demo_policy(setup.method)
    with error_context(signals[-1].name):
        score = verify_recording(session, setup, _to_audio(signals[-1]), profile, policy)
    return _SessionTrace(profile, score)


def _score_with_reference(setup: Setup, signals: Sequence[Signal]) -> tuple[float, float | None]:
    """The float engine's score and its bound.

    Only the four main methods have a derived bound."""
    session = ReferenceSession(setup)
    trace = _trace_session(session, setup, signals)
    if setup.method.option_names or setup.method.is_challenge:
        return trace.score.score, None
    if setup.has_spotter:
        features = session.get_attempt_features()
    else:
        features = session.compute_fusion_features(trace.profile)
    return trace.score.score, bounds.compute_score_bound(setup, np.array(features))


def _compare_values(signal_name: str, actual: object, expected: object) -> Difference | None:
    detail = f"{actual}, where the desktop has {expected}"
    return None if actual == expected else Difference(signal_name, None, detail)


def _compare_profiles(actual: Profile, expected: Profile) -> Difference | None:
    chip, desktop = (records.unpack(each.data[:4], each.data) for each in (actual, expected))
    for index, (chip_record, record) in enumerate(zip_longest(chip, desktop, fillvalue=("", b""))):
        if chip_record != record:
            pairs = enumerate(zip_longest(chip_record[1], record[1]))
            offset = next((offset for offset, (a, b) in pairs if a != b), 0)
            detail = f"record {index} ({record[0]}) differs from byte {offset}"
            return Difference("the enrollment", None, detail)
    return None


def _check_session(
    setup: Setup, options: BuildOptions, signals: Sequence[Signal], expected: _SessionTrace
) -> list[StageResult]:
    """The stages that run only inside a session, on the whole firmware."""
    try:
        with closing(SimSession(setup, *options, strict=True)) as session:
            actual = _trace_session(session, setup, signals)
        utterances = enumerate(zip(actual.profile.takes, expected.profile.takes, strict=False), 1)
        differences = (
            _compare_values(f"take {n}", a.quality, b.quality) for n, (a, b) in utterances
        )
        selection = next(filter(None, differences), None)
        profile = _compare_profiles(actual.profile, expected.profile)
        score = _compare_values(signals[-1].name, actual.score, expected.score)
    except BuildError:
        raise
    except PysvError as error:
        selection = profile = score = Difference("the session", None, str(error))
    reference_score, bound = _score_with_reference(setup, signals)
    return [
        StageResult("frame_selection", selection),
        StageResult("profile", profile),
        StageResult("score", score, abs(expected.score.score - reference_score), bound, "score"),
    ]


def run_selftest(
    setup: Setup, options: BuildOptions, speech: Sequence[Signal], extra: Sequence[Signal] = ()
) -> Iterator[StageResult]:
    """One result for each stage, in the order of the data flow. The last of `speech` is verified
    against the others. `extra` are signals for the single stages only."""
    if not setup.method.has_fixed_point:
        raise PysvError(f"the method {setup.method.name} has no fixed-point form")
    expected = _trace_session(NativeSession(setup), setup, speech)  # Refuses unusable audio first.
    stages = list_stages(setup)
    keep = sorted({f"pysv_run_{stage.entry_point}_stage" for stage in stages})
    target, compiler, flags = options
    elf = build_image(list_core_sources(), target, keep, compiler=compiler, flags=flags)
    emulator = Emulator(elf, target)
    yield from (_check_stage(stage, emulator, [*speech, *extra]) for stage in stages)
    yield from _check_session(setup, options, speech, expected)

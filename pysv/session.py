"""What every engine offers: the calls of pysv.h, and the values that they pass."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

from pysv.formats.calibration import Calibration as Calibration
from pysv.formats.profile import Profile
from pysv.formats.profile import Quality as Quality
from pysv.formats.setup import Setup as Setup
from pysv.params import DEFAULT_FAR_PPM


@dataclass(frozen=True)
class Audio:
    """Mono audio at one of CORE_RATES. `blocks()` yields it from the start, as native int16."""

    name: str
    rate: int
    blocks: Callable[[], Iterable[bytes | memoryview]]


@dataclass(frozen=True)
class Policy:
    """The twin of pysv_policy_t."""

    far_ppm: int = DEFAULT_FAR_PPM
    profile_count: int = 1
    calibration: Calibration | None = None
    prompt: tuple[int, ...] | None = None  # For `challenge`: the argument of pysv_set_prompt.


@dataclass(frozen=True)
class Score:
    """The twin of pysv_result_t."""

    score: float
    threshold: float
    accepted: bool
    same_words: bool
    # From a search: the phrase's first and last sample.
    samples: tuple[int, int] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Cost:
    """What the core executed on an emulated chip."""

    instructions: int
    audio_seconds: float
    frames: int
    flash_bytes: int
    ram_bytes: int
    stages: dict[str, int]  # Instructions.
    cycles: int | None = None  # Estimated, if the target has a timing table.
    stage_cycles: dict[str, int] | None = None

    def subtract(self, earlier: Cost) -> Cost:
        """What was added to an earlier cost of the same session. The sizes stay."""
        earlier_cycles = earlier.stage_cycles or {}
        return replace(
            self,
            cycles=self.cycles and self.cycles - (earlier.cycles or 0),
            stage_cycles=self.stage_cycles
            and {name: n - earlier_cycles.get(name, 0) for name, n in self.stage_cycles.items()},
            instructions=self.instructions - earlier.instructions,
            audio_seconds=self.audio_seconds - earlier.audio_seconds,
            frames=self.frames - earlier.frames,
            stages={name: n - earlier.stages.get(name, 0) for name, n in self.stages.items()},
        )


class Session(Protocol):
    """One engine, set up for one method. Any call may raise Refusal. Use it from one thread."""

    def capture(self, audio: Audio) -> Quality:
        """Analyze one utterance, which the calls below then use."""

    def holds_recording(self) -> bool:
        """With a spotter: whether `verify` sees all of the captured audio, as `search` would."""

    def verify(self, profile: Profile, policy: Policy) -> Score: ...

    def search(self, audio: Audio, profile: Profile, policy: Policy) -> Score:
        """With a spotter: scores the first phrase in audio of any length, as one attempt."""

    def enroll_begin(self, base_profile: Profile | None) -> None: ...

    def enroll_take(self) -> None: ...

    def enroll_contrast(self) -> None: ...

    def enroll_finish(self, calibration: Calibration | None) -> bytes: ...

    def get_cost(self) -> Cost | None:
        """Since the session was opened; None unless the engine counts."""

    def close(self) -> None: ...


class EditingSession(Session, Protocol):
    """The engines `c` and `float`, which can also return a changed copy of a profile's bytes."""

    def migrate(self, profile: Profile) -> bytes: ...

    def adapt(self, profile: Profile, score: Score) -> bytes:
        """Adds the captured utterance, which got `score` against this profile."""

    def drop_take(self, profile: Profile, index: int) -> bytes: ...

    def discard_adapted(self, profile: Profile) -> bytes: ...

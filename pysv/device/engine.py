"""The `sim` and `serial` engines: one session over the link, to a simulated board or a real one.

A session leaves no profile on the board, and never changes the lock's users.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import astuple

from pysv.device.board import Board
from pysv.device.firmware import measure_core_size
from pysv.device.link import Command, Port, split_into_bodies
from pysv.device.simulator import Simulator
from pysv.formats.profile import Profile
from pysv.methods import FEATURES, RULES
from pysv.params import FAR_GRID_PPM, FRAME, HOP, SAMPLE_RATE, SCORE_ONE
from pysv.session import Audio, Calibration, Cost, Policy, Quality, Score, Setup
from pysv.status import PysvError, Refusal, Status


class LinkSession:
    """A pysv.session.Session on the board at `port`."""

    def __init__(self, setup: Setup, port: str | Port) -> None:
        with ExitStack() as stack:
            self._board = stack.enter_context(Board(port))
            self._link = self._board.link
            state = self._board.get_state()
            if state.method != setup.method:
                raise PysvError(
                    f"the board runs {state.method.name}, not {setup.method.name}: choose that "
                    f"method, or build its image with `pysv firmware --method {setup.method.name}`"
                )
            stack.enter_context(self._board.acquire())
            has_weights = state.weights_id == setup.weights.id
            self._open_session(
                setup, (0, 0) if has_weights else self._board.upload(setup.weights.runtime_data)
            )
            self._exit_stack = stack.pop_all()
        self._uploaded: dict[bytes, tuple[int, int]] = {}
        self._seconds, self._frames = 0.0, 0

    def _open_session(self, setup: Setup, weights: tuple[int, int]) -> None:
        features, rule, *sizes = astuple(setup.options)
        try:
            self._link.send_words(
                Command.OPEN, *weights, FEATURES.index(features), RULES.index(rule), *sizes
            )
        except Refusal as refusal:
            if refusal.status is Status.BAD_MEMORY:
                raise PysvError("the board has too little RAM for these options") from None
            raise

    def _send_audio(self, command: Command, audio: Audio) -> None:
        sample_count = 0
        try:
            for body in split_into_bodies(audio.blocks()):
                sample_count += len(body) // 2
                self._link.send(command, body)
        finally:
            self._seconds += sample_count / audio.rate
            self._frames += max(0, (sample_count * SAMPLE_RATE // audio.rate - FRAME) // HOP + 1)

    def _pack_trial(self, profile: Profile, policy: Policy) -> list[int]:
        policy_words = policy.far_ppm, policy.profile_count, *_pack_calibration(policy.calibration)
        return [*self._upload_profile(profile), *policy_words]

    def capture(self, audio: Audio) -> Quality:
        self._link.send_words(Command.BEGIN, audio.rate)
        self._send_audio(Command.PUSH, audio)
        return Quality(*self._link.send_words(Command.END))

    def holds_recording(self) -> bool:
        return bool(*self._link.send_words(Command.HOLDS))

    def verify(self, profile: Profile, policy: Policy) -> Score:
        if profile.method.is_challenge:
            self._link.send(Command.SET_PROMPT, bytes(policy.prompt or ()))
        trial = self._pack_trial(profile, policy)
        return _unpack_score(*self._link.send_words(Command.VERIFY, *trial))

    def search(self, audio: Audio, profile: Profile, policy: Policy) -> Score:
        trial = self._pack_trial(profile, policy)
        self._link.send_words(Command.BEGIN, audio.rate)
        self._link.send_words(Command.WATCH, *trial)
        self._send_audio(Command.SEARCH, audio)
        return _unpack_score(*self._link.send_words(Command.SEARCH))

    def enroll_begin(self, base_profile: Profile | None) -> None:
        self._clear_scratch()
        self._link.send_words(
            Command.ENROLL_BEGIN, *(self._upload_profile(base_profile) if base_profile else (0, 0))
        )

    def enroll_take(self) -> None:
        self._link.send_words(Command.ENROLL_TAKE)

    def enroll_contrast(self) -> None:
        self._link.send_words(Command.ENROLL_CONTRAST)

    def enroll_finish(self, calibration: Calibration | None) -> bytes:
        return self._board.download(
            *self._link.send_words(Command.ENROLL_FINISH, *_pack_calibration(calibration))
        )

    def get_cost(self) -> Cost | None:
        return None

    def close(self) -> None:
        self._exit_stack.close()

    def _upload_profile(self, profile: Profile) -> tuple[int, int]:
        """The profile's offset and size in the scratch flash. It is uploaded once while it fits."""
        if profile.data not in self._uploaded:
            try:
                self._uploaded[profile.data] = self._board.upload(profile.data)
            except Refusal as refusal:
                if refusal.status is not Status.NO_ROOM:
                    raise
                self._clear_scratch()
                self._uploaded[profile.data] = self._board.upload(profile.data)
        return self._uploaded[profile.data]

    def _clear_scratch(self) -> None:
        self._uploaded.clear()
        self._link.send_words(Command.CLEAR)


class SimSession(LinkSession):
    """A LinkSession on its own simulated board, which counts what the core executes."""

    def __init__(
        self,
        setup: Setup,
        target: str,
        compiler: str = "zig",
        flags: Sequence[str] = (),
        *,
        strict: bool = False,
    ) -> None:
        self._flash_bytes, self._work_bytes = measure_core_size(setup, target, compiler, flags)
        self.simulator = Simulator(setup, target, compiler, flags, strict=strict)
        self.simulator.start_counting()
        super().__init__(setup, self.simulator)

    def get_cost(self) -> Cost:
        emulator = self.simulator.emulator
        return Cost(
            emulator.instructions,
            self._seconds,
            self._frames,
            self._flash_bytes,
            self._work_bytes + emulator.stack_bytes,
            emulator.stage_instructions,
            emulator.cycles,
            emulator.stage_cycles,
        )

    def close(self) -> None:
        self.simulator.emulator.unmark_stages()  # Restarting the lock is not part of the cost.
        super().close()


def _unpack_score(
    score_q16: int, threshold_q16: int, accepted: int, same_words: int, *span: int
) -> Score:
    score, threshold = score_q16 / SCORE_ONE, threshold_q16 / SCORE_ONE
    sample_span = (span[0] % 2**32, span[1] % 2**32) if span else None
    return Score(score, threshold, bool(accepted), bool(same_words), sample_span)


def _pack_calibration(calibration: Calibration | None) -> list[int]:
    thresholds = calibration.to_q16() if calibration else []
    return [len(thresholds), *thresholds, *[0] * (len(FAR_GRID_PPM) - len(thresholds))]


def open_serial(setup: Setup, port: str) -> LinkSession:
    return LinkSession(setup, port)

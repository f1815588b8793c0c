"""Decisions on a stream of audio, as a chip makes them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

lazy from numpy.typing import NDArray

from pysv.audio import to_int16
from pysv.challenge import Prompt, check_prompt, draw_prompt
from pysv.formats.profile import Profile
from pysv.formats.weights import Weights
from pysv.native.engine import NativeSession
from pysv.native.listener import Attempt, NativeListener
from pysv.params import CORE_RATES, SAMPLE_RATE
from pysv.session import Calibration
from pysv.status import PysvError, Refusal, Status
from pysv.verifier import Decision, convert_refusal, convert_score, make_policy

_NO_SPEECH_STATUSES = (Status.SILENT, Status.TOO_SHORT, Status.NOT_SPEECH)


class Listener:
    """Decides on each attempt in a stream: the phrase in any voice, or with a text-independent
    method, each utterance. Other sounds give no decision.

    With `challenge`, each utterance answers `prompt`, and every decision draws a new one. The
    argument `prompt` sets only the first.
    """

    def __init__(
        self,
        profile: Profile,
        rate: int = SAMPLE_RATE,
        *,
        far: float | None = None,
        weights: Weights | None = None,
        calibration: Calibration | None = None,
        prompt: Sequence[int] | None = None,
    ) -> None:
        if profile.is_float:
            raise Refusal(Status.FLOAT_PROFILE)
        if rate not in CORE_RATES:
            raise Refusal(Status.BAD_RATE)
        setup = profile.setup(weights).select_backend(calibration)
        policy = make_policy(setup, far, calibration or profile.get_calibration(setup))
        self._session = NativeSession(setup)
        self.prompt: Prompt | None = None
        if setup.method.is_challenge:
            self._set_prompt(draw_prompt() if prompt is None else check_prompt(prompt))
        elif prompt is not None:
            raise PysvError(f"the method is {setup.method.name}; only challenge takes a prompt")
        prompted = setup.method.is_challenge or not setup.method.is_phrase
        self._listener = NativeListener(self._session, rate, prompted, [profile], policy)
        self._rate = rate
        self._is_muted = False

    def push(self, samples: NDArray | bytes | bytearray | memoryview) -> list[Decision]:
        """Any amount of audio: an array as from_array takes it, or the bytes of mono int16."""
        if isinstance(samples, bytes | bytearray) or getattr(samples, "format", None) == "B":
            block = bytes(samples)
        else:
            block = to_int16(samples).tobytes()
        if len(block) % 2:
            raise PysvError(f"samples has {len(block)} bytes; int16 samples need an even number")
        return self._convert_attempts(self._listener.push(block))

    def lose(self) -> list[Decision]:
        """Call it when audio was lost. That voids the utterance in progress."""
        return self._convert_attempts(self._listener.report_overrun())

    def flush(self) -> list[Decision]:
        """Call it when the stream ends, to decide on a phrase at its very end."""
        decisions = self._convert_attempts(self._listener.flush())
        if not self._is_muted:
            self._listener.start()
        return decisions

    def set_muted(self, is_muted: bool) -> None:
        """Muting discards a phrase in progress. Muted audio still counts in sample indices."""
        if is_muted:
            self._listener.stop()
        elif self._is_muted:
            self._listener.start()
        self._is_muted = is_muted

    def is_idle(self) -> bool:
        """Whether no phrase can be in progress."""
        return self._listener.is_idle()

    def _set_prompt(self, prompt: Prompt) -> None:
        self.prompt = prompt
        self._session.set_prompt(prompt)

    def _convert_attempts(self, attempts: Iterable[Attempt]) -> list[Decision]:
        decisions = []
        for attempt in attempts:  # The stream advances only as this loop does.
            status = attempt.status
            if status in _NO_SPEECH_STATUSES:
                continue
            decision = convert_refusal(Refusal(status)) if status else convert_score(attempt.score)
            decisions.append(replace(decision, seconds=attempt.position / self._rate))
            if previous_prompt := self.prompt:
                while self.prompt == previous_prompt:
                    self._set_prompt(draw_prompt(len(previous_prompt)))
        return decisions

"""Deciding on audio against one profile or several, on any engine."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from pysv.audio import Source, open_audio
from pysv.challenge import Prompt, check_prompt
from pysv.editing import Adapter
from pysv.engines import Engine
from pysv.formats.profile import Profile
from pysv.formats.weights import Weights, get_calibration_tag
from pysv.params import DEFAULT_FAR_PPM, FAR_GRID_PPM
from pysv.probe import Probe, verify_recording
from pysv.session import Calibration, Cost, Policy, Score, Setup
from pysv.status import PysvError, Refusal, Status, error_context


@dataclass(frozen=True)
class Decision:
    """True only if accepted. If the audio was refused, there is a reason and no score."""

    accepted: bool
    score: float | None = None  # Higher is more alike.
    threshold: float | None = None
    same_words: bool = False  # Probably the phrase, in whatever voice.
    reason: str | None = None
    cost: Cost | None = None  # From the engine sim.
    seconds: float | None = None  # From a Listener: how far into the stream.
    adapted_profile: Profile | None = None  # With `adapt`, if this utterance was added.
    # The phrase's first and last sample, from a Listener or from `verify` with a spotter.
    samples: tuple[int, int] | None = field(default=None, compare=False)

    def __bool__(self) -> bool:
        return self.accepted

    @property
    def decision(self) -> str:
        return "refused" if self.reason else "accept" if self.accepted else "reject"


@dataclass(frozen=True)
class Identity:
    """True only if somebody was accepted. `name` is None for none of them."""

    name: str | None
    decisions: dict[str, Decision]

    def __bool__(self) -> bool:
        return self.name is not None


class Verifier:
    """Keeps an engine open for many verifications. Give each thread its own."""

    def __init__(
        self,
        profile: Profile,
        *,
        far: float | None = None,
        engine: Engine | str | None = None,
        weights: Weights | None = None,
        calibration: Calibration | None = None,
        adapt: bool = False,
    ) -> None:
        """`far` is the share of impostors' attempts to let in: by default 0.01.

        With `adapt`, an utterance that is accepted well above the threshold is added to a copy of
        the profile, which later calls use. Save each Decision's `adapted_profile` to keep it.
        """
        self._setup = setup = profile.setup(weights).select_backend(calibration)
        self._profile = profile
        self._policy = make_policy(setup, far, calibration or profile.get_calibration(setup))
        self._adapter = Adapter(setup, self._policy) if adapt else None
        self._session = Engine.resolve(engine, profile).open_session(setup)
        self._total_cost: Cost | None = None

    def verify(self, audio: Source, prompt: Sequence[int] | None = None) -> Decision:
        """Silence, noise and the like give a refused Decision. A bad file raises PysvError.

        The method `challenge` needs `prompt`, the word indices that the speaker was asked for.
        """
        policy = replace(self._policy, prompt=_check_prompt(self._setup, prompt))
        audio = open_audio(audio)
        arguments = self._session, self._setup, audio, self._profile, policy
        decision = _make_decision(partial(verify_recording, *arguments))
        if self._adapter and decision:
            adapted_profile = self._adapter.adapt(self._profile, audio)
            decision = replace(decision, adapted_profile=adapted_profile)
            self._profile = adapted_profile or self._profile
        previous, total = self._total_cost, self._session.get_cost()
        self._total_cost = total
        cost = total.subtract(previous) if total and previous else total
        return replace(decision, cost=cost)

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def verify(
    profile: Profile,
    audio: Source,
    *,
    far: float | None = None,
    engine: Engine | str | None = None,
    weights: Weights | None = None,
    calibration: Calibration | None = None,
    adapt: bool = False,
    prompt: Sequence[int] | None = None,
) -> Decision:
    """One verification: see Verifier."""
    with Verifier(
        profile, far=far, engine=engine, weights=weights, calibration=calibration, adapt=adapt
    ) as verifier:
        return verifier.verify(audio, prompt)


def identify(
    profiles: Mapping[str, Profile],
    audio: Source,
    *,
    far: float | None = None,
    engine: Engine | str | None = None,
    weights: Weights | None = None,
    calibration: Calibration | None = None,
) -> Identity:
    """Who is speaking. A stranger is taken for any one of them at the rate `far` in all."""
    audio = open_audio(audio)
    groups: dict[tuple[Setup, Engine], dict[str, Policy]] = {}
    for name, profile in profiles.items():
        with error_context(name):
            setup = profile.setup(weights).select_backend(calibration)
        policy = make_policy(
            setup, far, calibration or profile.get_calibration(setup), len(profiles)
        )
        groups.setdefault((setup, Engine.resolve(engine, profile)), {})[name] = policy
    decisions = {}
    for (setup, group_engine), policies in groups.items():
        with closing(group_engine.open_session(setup)) as session:
            probe = Probe(session, setup, audio)
            for name, policy in policies.items():
                with error_context(name):
                    decisions[name] = _make_decision(partial(probe.verify, profiles[name], policy))
    margins = {name: (d.score or 0) - (d.threshold or 0) for name, d in decisions.items() if d}
    best = max(margins, key=margins.__getitem__, default=None)
    return Identity(best, {name: decisions[name] for name in profiles})


def make_policy(
    setup: Setup, far: float | None, calibration: Calibration | None = None, profile_count: int = 1
) -> Policy:
    """Refuses a rate that the calibration, or else the weights' own, does not reach."""
    if setup.options.rule != "calibrated":
        if far is not None or calibration or profile_count > 1:
            raise PysvError(f"the threshold {setup.options.rule} holds no false accept rate")
        return Policy()
    if calibration:
        setup.check_calibration(calibration)
    known = calibration or Calibration.unpack(setup.weights[get_calibration_tag(setup.method.id)])
    lowest, highest = FAR_GRID_PPM[len(known.thresholds) - 1], FAR_GRID_PPM[0]
    ppm = DEFAULT_FAR_PPM if far is None else round(far * 1e6, 3)
    if not lowest <= ppm <= highest:
        raise PysvError(
            f"the calibration does not reach a false accept rate of {ppm / 1e6:g}: "
            f"the lowest is {lowest / 1e6:g} and the highest {highest / 1e6:g}"
        )
    if calibration and ppm < lowest * profile_count:
        raise PysvError(
            f"the calibration does not reach a false accept rate of {ppm / 1e6:g} shared among "
            f"{profile_count} profiles: the lowest for so many is {lowest * profile_count / 1e6:g}"
        )
    return Policy(int(ppm), profile_count, calibration)


def convert_score(score: Score) -> Decision:
    samples = score.samples if score.same_words else None
    return Decision(score.accepted, score.score, score.threshold, score.same_words, samples=samples)


def convert_refusal(refusal: Refusal) -> Decision:
    """Raises `refusal` unless the audio caused it."""
    if not refusal.status.is_audio_error:
        raise refusal
    return Decision(False, reason=refusal.status.text)


def _check_prompt(setup: Setup, prompt: Sequence[int] | None) -> Prompt | None:
    if prompt is None:
        if setup.method.is_challenge:
            raise Refusal(Status.NO_PROMPT)
        return None
    if not setup.method.is_challenge:
        raise PysvError(f"the method is {setup.method.name}; only challenge takes a prompt")
    return check_prompt(prompt)


def _make_decision(compute_score: Callable[[], Score]) -> Decision:
    try:
        return convert_score(compute_score())
    except Refusal as refusal:
        return convert_refusal(refusal)

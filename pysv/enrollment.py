"""Making a profile, on any engine."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from pysv.audio import Source, is_source, open_audio
from pysv.challenge import split_word_lists
from pysv.engines import Engine
from pysv.formats.profile import Profile
from pysv.formats.weights import Weights
from pysv.methods import DEFAULT_METHOD
from pysv.session import Audio, Calibration, Session, Setup
from pysv.status import AudioError, PysvError, Refusal, Status, error_context
lazy from pysv.speaker_change import check_single_speaker


def enroll(
    takes: Iterable[Source] | Source,
    method: str | None = None,
    *,
    add_to: Profile | None = None,
    others: Iterable[Source] = (),
    engine: Engine | str | None = None,
    weights: Weights | None = None,
    calibration: Calibration | None = None,
    **options: Any,
) -> Profile:
    """A profile from three takes of a phrase, 10 to 20 s of free speech, or three word lists.

    `add_to` is an earlier profile to start from; it is not changed. `options` are the published
    methods': features, size, probe_size, max_frames, seed, rule. A take that is refused raises
    Refusal, which names it.
    """
    setup = resolve_enrollment_setup(method, add_to, weights, **options)
    setup = setup.select_backend(calibration)
    with closing(Engine.resolve(engine, add_to).open_session(setup)) as session:
        return enroll_with_session(
            session,
            prepare_takes(setup, _open_sources(takes, "take"), add_to),
            _open_sources(others, "other"),
            add_to,
            calibration,
        )


def prepare_takes(
    setup: Setup, recordings: Iterable[Audio], base_profile: Profile | None = None
) -> Iterable[Audio]:
    """The session's takes: the recordings themselves or, for `challenge`, their words."""
    is_word_list = setup.method.is_challenge and not base_profile  # Extending one is refused.
    return split_word_lists(recordings) if is_word_list else check_recordings(recordings, setup)


def resolve_enrollment_setup(
    method: str | None, base_profile: Profile | None, weights: Weights | None, **options: Any
) -> Setup:
    """With an earlier profile, its own setup, which whatever was chosen must agree with."""
    if not base_profile:
        return Setup.of(method or DEFAULT_METHOD, weights, **options)
    chosen = {name: value for name, value in options.items() if value is not None}
    differs = any(
        getattr(base_profile.options, name, None) != value for name, value in chosen.items()
    )
    if differs or method not in (None, base_profile.method.name):
        raise Refusal(Status.OTHER_METHOD)
    return base_profile.setup(weights)


def check_recordings(takes: Iterable[Audio], setup: Setup) -> Iterator[Audio]:
    """Yields the takes. For `speech` and `speech-lite`, it refuses one that holds two people."""
    for audio in takes:
        if setup.method.name in ("speech", "speech-lite"):
            check_single_speaker(audio)
        yield audio


def enroll_with_session(
    session: Session,
    takes: Iterable[Audio],
    others: Iterable[Audio] = (),
    base_profile: Profile | None = None,
    calibration: Calibration | None = None,
) -> Profile:
    if base_profile and calibration:  # Added takes are verified with the profile's calibration.
        begin_enrollment(session, base_profile)
        base_profile = finish_enrollment(session, (), calibration)
    begin_enrollment(session, base_profile)
    _capture_each(session, takes, session.enroll_take)
    return finish_enrollment(session, others, calibration)


def begin_enrollment(session: Session, base_profile: Profile | None) -> None:
    try:
        session.enroll_begin(base_profile)
    except Refusal as refusal:
        if base_profile and refusal.status is Status.UNSUPPORTED:
            method = base_profile.method.name
            cause = f"this {method} profile cannot be extended: enroll all the takes again"
            raise PysvError(cause) from None
        raise


def finish_enrollment(
    session: Session, others: Iterable[Audio], calibration: Calibration | None
) -> Profile:
    """`others` are other speakers' takes, for the rules Th1 and Th2."""
    _capture_each(session, others, session.enroll_contrast)
    return Profile.from_bytes(session.enroll_finish(calibration))


def _capture_each(session: Session, takes: Iterable[Audio], add: Callable[[], None]) -> None:
    for audio in takes:
        with error_context(audio.name):
            session.capture(audio)
            add()


def _open_sources(sources: Any, label: str) -> Iterator[Audio]:
    """An array has no name of its own, so it gets one such as "take 2"."""
    is_single = is_source(sources) or hasattr(sources, "read")
    for number, source in enumerate([sources] if is_single else sources, 1):
        if not isinstance(source, tuple):
            yield open_audio(source)
            continue
        name = f"{label} {number}"
        try:
            audio = open_audio(source)
        except AudioError as error:
            raise AudioError(f"{name}: {error}") from None
        yield replace(audio, name=name)

"""Interactive enrollment from a microphone."""

from collections.abc import Iterable, Iterator

import click

from pysv.audio.microphone import Block, open_microphone
from pysv.cli.meter import show_level_meter
from pysv.enrollment import begin_enrollment, finish_enrollment
from pysv.formats.profile import Profile
from pysv.native.engine import NativeSession
from pysv.native.listener import NativeListener
from pysv.session import Audio, Calibration, Session, Setup
from pysv.status import PysvError, Refusal, Status
from pysv.tables.challenge import WORD_COUNT

_MAX_RETRIES = 3  # Of one take.


def enroll_from_microphone(
    session: Session,
    setup: Setup,
    device: str | None,
    cohort: Iterable[Audio],
    base_profile: Profile | None,
    calibration: Calibration | None,
) -> Profile:
    """Prompts for at least one utterance, and until the core has the recommended amount."""
    if not isinstance(session, NativeSession):
        raise PysvError("--mic needs --engine c")
    expects_phrase = setup.method.is_phrase or "rule" in setup.method.option_names
    request = "say your phrase" if expects_phrase else "talk about anything"
    begin_enrollment(session, base_profile)
    take_number, failure_count = 1, 0
    with open_microphone(device) as (rate, blocks):
        listener = NativeListener(session, rate, prompted=True)
        statuses = _read_statuses(listener, show_level_meter(blocks))
        while take_number == 1 or listener.get_enrollment_percent() < 100:
            if setup.method.is_challenge:
                request = f"say word {(take_number - 1) % WORD_COUNT}"
            click.echo(f"Take {take_number}: {request}, then pause.", err=True)
            status = _enroll_utterance(session, next(statuses))
            if status is Status.OK:
                take_number, failure_count = take_number + 1, 0
                click.echo(f"  Good: {listener.get_enrollment_percent()}% done.", err=True)
            elif status.is_audio_error and failure_count < _MAX_RETRIES:
                failure_count += 1
                click.echo(f"  Refused: {status.text}.", err=True)
            else:
                raise Refusal(status, "the microphone")
    return finish_enrollment(session, cohort, calibration)


def _read_statuses(listener: NativeListener, blocks: Iterable[Block]) -> Iterator[Status]:
    for block in blocks:
        if block.had_overrun:
            yield from (attempt.status for attempt in listener.report_overrun())
        yield from (attempt.status for attempt in listener.push(block.samples))


def _enroll_utterance(session: Session, capture_status: Status) -> Status:
    if capture_status is Status.OK:
        try:
            session.enroll_take()
        except Refusal as refusal:
            return refusal.status
    return capture_status

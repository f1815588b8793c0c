"""pysv enroll"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import click

from pysv.cli import options, output
from pysv.cli.inspect import describe_profile
from pysv.engines import Engine
from pysv.enrollment import enroll_with_session, prepare_takes, resolve_enrollment_setup
from pysv.files import load_profile, lock_output, stage_profile
from pysv.formats.profile import MAGIC, Profile
from pysv.formats.weights import Weights
from pysv.params import FRAME_SECONDS, RECOMMENDED_FRAMES, RECOMMENDED_UTTERANCES
from pysv.session import Cost
from pysv.status import PysvError, Refusal, Status, error_context
lazy from pysv.cli.prompts import enroll_from_microphone


@click.command()
@click.argument("path", metavar="PROFILE")
@click.argument("audio", nargs=-1)
@options.make_method_option()
@click.option("--mic", is_flag=True, help="Record the takes from a microphone.")
@options.device
@click.option("--add", is_flag=True, help="Add these takes to PROFILE.")
@click.option("--force", is_flag=True, help="Replace PROFILE.")
@options.calibration
@options.weights
@options.method_options
@click.option(
    "--other", "others", metavar="AUDIO", multiple=True, help="Another speaker, for th1 and th2."
)
@options.engine
@options.as_json
def enroll(
    path: str,
    audio: tuple[str, ...],
    method: str | None,
    mic: bool,
    device: str | None,
    add: bool,
    force: bool,
    calibration_path: str | None,
    weights: Weights | None,
    choices: dict[str, Any],
    others: tuple[str, ...],
    engine: Engine,
    as_json: bool,
) -> None:
    """Make a profile. Give three takes of a phrase, or 10 to 20 s of free speech."""
    options.check_output(path, MAGIC, audio + others)
    if mic == bool(audio):
        raise click.UsageError("Give either AUDIO or --mic.")
    if os.path.lexists(path) and not (add or force):
        raise PysvError(f"{path} exists: give --force to replace it, or --add to add takes")
    # Held from the read to the commit, so that overlapping runs are serialized.
    click.get_current_context().with_resource(lock_output(path, add))
    base_profile = load_profile(path) if add else None
    with _suggest_speech_method(), error_context(path):
        setup = resolve_enrollment_setup(method, base_profile, weights, **choices)
        calibration = options.read_calibration(calibration_path, setup)
        setup = setup.select_backend(calibration)
        if setup.options.rule == "calibrated" and others:
            raise click.UsageError("--other needs --threshold th1 or th2.")
        if setup.options.rule != "calibrated" and calibration:
            raise click.UsageError("--calibration does not go with th1 or th2.")
        with closing(Engine.resolve(engine, base_profile).open_session(setup)) as session:
            cohort = map(options.read_audio, others)
            if mic:
                profile = enroll_from_microphone(
                    session, setup, device, cohort, base_profile, calibration
                )
            else:
                utterances = prepare_takes(setup, map(options.read_audio, audio), base_profile)
                profile = enroll_with_session(
                    session, utterances, cohort, base_profile, calibration
                )
            cost = session.get_cost()
    with stage_profile(profile, path, overwrite=add or force):
        _print_summary(path, profile, cost, as_json)


def _print_summary(path: str, profile: Profile, cost: Cost | None, as_json: bool) -> None:
    fields, utterance_count = describe_profile(profile), len(profile.takes)
    if as_json:
        output.print_json({"profile": path, **fields, **output.get_cost_fields(cost)})
        return
    noun = "takes" if utterance_count > 1 else "take"
    click.echo(
        f"enrolled {path}: {fields['method']}, {utterance_count} {noun}, "
        f"{fields['speech_seconds']:.1f} s of speech, {fields['bytes']:,} bytes"
    )
    output.print_cost(cost)
    if advice := _get_advice(profile):
        click.echo(f"It would be more accurate with {advice}.")


@contextmanager
def _suggest_speech_method() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.status is Status.TOO_LONG:
            raise PysvError(f"{refusal}: for free speech, enroll with --method speech") from None
        raise


def _get_advice(profile: Profile) -> str | None:
    frame_count = sum(take.quality.frames for take in profile.takes)
    if profile.method.name.startswith("gmm"):
        return "two minutes of speech" if frame_count * FRAME_SECONDS < 60 else None
    if profile.method.name.startswith("speech"):
        return "10 to 20 s of speech" if frame_count < RECOMMENDED_FRAMES else None
    return (
        f"{RECOMMENDED_UTTERANCES} takes" if len(profile.takes) < RECOMMENDED_UTTERANCES else None
    )

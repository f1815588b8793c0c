"""pysv listen"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress

import click

from pysv.audio.microphone import Block, open_microphone
from pysv.cli import EXIT_REJECTED, options, output
from pysv.cli.meter import show_level_meter
from pysv.files import load_profile
from pysv.formats.weights import Weights
from pysv.listener import Listener
from pysv.status import PysvError, error_context
from pysv.verifier import Decision


@click.command()
@click.argument("path", metavar="PROFILE")
@click.argument("audio", required=False)
@options.device
@click.option("--once", is_flag=True, help="Stop at the first decision, with its exit status.")
@options.prompt
@options.far
@options.calibration
@options.weights
@options.as_json
def listen(
    path: str,
    audio: str | None,
    device: str | None,
    once: bool,
    prompt: list[int] | None,
    far: float | None,
    calibration_path: str | None,
    weights: Weights | None,
    as_json: bool,
) -> None:
    """Decide on each attempt as it comes. It listens to the microphone, or to AUDIO."""
    profile = load_profile(path)
    with ExitStack() as stack, error_context(path):
        calibration = options.read_calibration(calibration_path, profile.setup(weights))
        if audio is None:
            rate, blocks = stack.enter_context(open_microphone(device))
            blocks = show_level_meter(blocks)
            click.echo("Listening. Ctrl-C stops it.", err=True)
        else:
            recording = options.read_audio(audio)
            rate, blocks = recording.rate, (Block(bytes(b), False) for b in recording.blocks())
        listener = Listener(
            profile, rate, far=far, weights=weights, calibration=calibration, prompt=prompt
        )
        if not once:
            stack.enter_context(suppress(KeyboardInterrupt))
        for decision in _iterate_decisions(listener, blocks):
            _print_decision(decision, as_json)
            if once and not decision.reason:
                raise click.exceptions.Exit(0 if decision else EXIT_REJECTED)
        if once:
            raise PysvError(f"{audio}: it holds no utterance to decide on")


def _iterate_decisions(listener: Listener, blocks: Iterable[Block]) -> Iterator[Decision]:
    shown_prompt = None
    for block in blocks:
        if listener.prompt and listener.prompt != shown_prompt:
            shown_prompt = listener.prompt
            click.echo(f"Say the words {','.join(map(str, shown_prompt))}.", err=True)
        if block.had_overrun:
            yield from listener.lose()
        yield from listener.push(block.samples)
    yield from listener.flush()


def _print_decision(decision: Decision, as_json: bool) -> None:
    if as_json:
        fields = {
            "seconds": decision.seconds,
            "same_words": decision.same_words,
            "samples": decision.samples,
        }
        output.print_json(output.get_decision_fields(decision) | fields)
    else:
        click.echo(f"{decision.seconds:7.1f} s  {output.format_decision(decision)}")

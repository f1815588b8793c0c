"""pysv record"""

import io
import os
import wave

import click

from pysv.files import PRIVATE_MODE, check_writable, stage_file
from pysv.status import PysvError
lazy from pysv.device.board import Board


@click.command()
@click.argument("path", metavar="OUT.wav")
@click.option("--port", metavar="URL", required=True, help="A device, or a pyserial URL.")
@click.option("--seconds", type=click.FloatRange(0.1, 600), default=4.0, show_default=True)
@click.option("--force", is_flag=True, help="Replace OUT.wav.")
def record(path: str, port: str, seconds: float, force: bool) -> None:
    """Save what a board's microphone hears. The board must be in set-up mode."""
    if os.path.lexists(path) and not force:
        raise PysvError(f"{path} exists: give --force to replace it")
    check_writable(path)
    with Board(port) as board:
        state = board.get_state()
        if state.in_setup:
            click.echo(f"recording for {seconds:g} s", err=True)
        samples = board.record(round(seconds * state.rate))
    file = io.BytesIO()
    with wave.open(file, "wb") as wav_writer:
        wav_writer.setparams((1, 2, state.rate, 0, "NONE", ""))
        wav_writer.writeframes(samples)
    with stage_file(path, file.getvalue(), force, PRIVATE_MODE):
        click.echo(f"saved {path}: {seconds:g} s at {state.rate} Hz")
        if not state.has_microphone:
            click.echo("This board has no microphone, so it recorded silence.", err=True)

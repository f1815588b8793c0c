"""pysv check"""

from dataclasses import asdict
from pathlib import Path

import click

from pysv.audio.diagnosis.faults import Finding, find_faults
from pysv.audio.diagnosis.measurements import Measurements, measure_audio
from pysv.audio.diagnosis.speech import detect_speech
from pysv.cli import options, output
from pysv.transaction import Transaction
lazy from pysv.audio.diagnosis.plot import FORMATS, render_plot


@click.command()
@click.argument("path", metavar="AUDIO")
@click.option("--plot", metavar="OUT.png", help="Draw the waveform and the spectrogram.")
@options.as_json
def check(path: str, plot: str | None, as_json: bool) -> None:
    """Diagnose a microphone. AUDIO is a recording of a few words and a pause."""
    plot_format = Path(plot or "").suffix[1:].lower()
    if plot:
        if plot_format not in FORMATS:
            raise click.UsageError(f"--plot is {plot}; it must end in one of {', '.join(FORMATS)}.")
        options.check_output(plot, inputs=[path])
    audio = options.read_audio(path)
    measurements, speech = measure_audio(audio), detect_speech(audio)
    findings = find_faults(measurements, speech.status)
    with Transaction() as transaction:
        if plot:
            image = render_plot(audio, measurements.seconds, speech.segments, plot_format)
            transaction.write(plot, image)
        if as_json:
            fields = asdict(measurements) | {"speech_seconds": speech.seconds}
            output.print_json(fields | {"findings": [finding._asdict() for finding in findings]})
        else:
            _print_report(measurements, speech.seconds, findings)


def _print_report(measured: Measurements, speech_seconds: float, findings: list[Finding]) -> None:
    snr_db = measured.level_db - measured.noise_db
    output.print_fields(
        {
            "Length": f"{measured.seconds:.1f} s, read at {measured.rate} Hz",
            "Speech": f"{speech_seconds:.1f} s",
            "Level": f"{measured.level_db:.0f} dBFS, peaking at {measured.peak_db:.0f}",
            "Noise": f"{measured.noise_db:.0f} dBFS, {snr_db:.0f} dB below",
            "Clipping": f"{measured.clipped:.2%} of the samples",
            "DC offset": f"{measured.dc:+z.1%} of full scale",
            "Bandwidth": f"{measured.bandwidth_hz / 1000:.1f} kHz",
            "Dropouts": measured.dropouts,
        }
    )
    for finding in findings:
        click.echo(f"\n{finding.cause}\n  {finding.remedy}")
    if not findings:
        click.echo("\nNothing is wrong with this recording.")

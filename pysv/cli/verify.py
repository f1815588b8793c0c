"""pysv verify"""

import click

from pysv import verifier
from pysv.cli import EXIT_NO_DECISION, EXIT_REJECTED, options, output
from pysv.engines import Engine
from pysv.files import load_profile, lock_output, stage_profile
from pysv.formats.weights import Weights
from pysv.status import error_context


@click.command()
@click.argument("path", metavar="PROFILE")
@click.argument("audio")
@options.far
@click.option(
    "--adapt",
    is_flag=True,
    help="Add the recording to PROFILE if it is accepted well above the threshold.",
)
@options.prompt
@options.calibration
@options.weights
@options.engine
@options.as_json
def verify(
    path: str,
    audio: str,
    far: float | None,
    adapt: bool,
    prompt: list[int] | None,
    calibration_path: str | None,
    weights: Weights | None,
    engine: Engine,
    as_json: bool,
) -> int:
    """Accept or reject a recording. AUDIO may be - for standard input."""
    context = click.get_current_context()
    context.with_resource(lock_output(path, adapt))
    profile = load_profile(path)
    probe = options.read_audio(audio)
    with error_context(path):
        calibration = options.read_calibration(calibration_path, profile.setup(weights))
        decision = verifier.verify(
            profile,
            probe,
            far=far,
            engine=engine,
            weights=weights,
            calibration=calibration,
            adapt=adapt,
            prompt=prompt,
        )
    if decision.adapted_profile:
        context.with_resource(stage_profile(decision.adapted_profile, path, overwrite=True))
    if as_json:
        fields = {"adapted": bool(decision.adapted_profile)} if adapt else {}
        output.print_json(output.get_decision_fields(decision) | fields)
    elif not decision.reason:
        click.echo(output.format_decision(decision))
        if decision.adapted_profile:
            click.echo(f"adapted {path}")
        output.print_cost(decision.cost)
    if decision.reason:
        output.print_error(f"{probe.name}: {decision.reason}")
        return EXIT_NO_DECISION
    return 0 if decision else EXIT_REJECTED

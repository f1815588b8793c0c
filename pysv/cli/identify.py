"""pysv identify"""

import click

from pysv import verifier
from pysv.cli import EXIT_REJECTED, options, output
from pysv.engines import Engine
from pysv.files import load_profile
from pysv.formats.weights import Weights
from pysv.status import PysvError, error_context


@click.command()
@click.argument("audio")
@click.argument("paths", metavar="PROFILE...", nargs=-1, required=True)
@options.far
@options.calibration
@options.weights
@options.engine
@options.as_json
def identify(
    audio: str,
    paths: tuple[str, ...],
    far: float | None,
    calibration_path: str | None,
    weights: Weights | None,
    engine: Engine,
    as_json: bool,
) -> int:
    """Say which profile is speaking, or "none of them".

    --far holds over all the profiles together, so the threshold rises with their number.
    """
    profiles = {path: load_profile(path) for path in paths}
    with error_context(paths[0]):
        calibration = options.read_calibration(calibration_path, profiles[paths[0]].setup(weights))
    probe = options.read_audio(audio)
    identity = verifier.identify(
        profiles, probe, far=far, engine=engine, weights=weights, calibration=calibration
    )
    if all(decision.reason for decision in identity.decisions.values()):
        raise PysvError(f"{probe.name}: {identity.decisions[paths[0]].reason}")
    if as_json:
        decisions = {
            path: output.get_decision_fields(result) for path, result in identity.decisions.items()
        }
        decision = "accept" if identity else "reject"
        output.print_json({"decision": decision, "profile": identity.name, "profiles": decisions})
    else:
        click.echo(identity.name or "none of them")
    return 0 if identity else EXIT_REJECTED

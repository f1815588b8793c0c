"""pysv export"""

from pathlib import Path
from typing import Any

import click

from pysv.cli import options
from pysv.device.export import FORMATS, writer
from pysv.device.export.library import Library
from pysv.enrollment import resolve_enrollment_setup
from pysv.files import load_profile
from pysv.formats.profile import Profile
from pysv.formats.weights import Weights
from pysv.methods import DEFAULT_METHOD
from pysv.session import Setup
from pysv.status import PysvError, Refusal, Status, error_context
from pysv.verifier import make_policy


@click.command()
@click.argument("path", metavar="DIR", type=click.Path(path_type=Path))
@options.make_method_option("methods", multiple=True)
@click.option("--format", "kind", type=click.Choice(FORMATS), default="c", show_default=True)
@click.option("--profile", "profile_path", metavar="PROFILE", help="Include it, as a const array.")
@click.option("--force", is_flag=True, help="Replace an earlier export in DIR.")
@options.far
@options.calibration
@options.weights
@options.method_options
def export(
    path: Path,
    methods: tuple[str, ...],
    kind: str,
    profile_path: str | None,
    force: bool,
    far: float | None,
    calibration_path: str | None,
    weights: Weights | None,
    choices: dict[str, Any],
) -> None:
    """Write a self-contained C library, for your own firmware."""
    profile = load_profile(profile_path) if profile_path else None
    default = profile.method.name if profile else DEFAULT_METHOD
    setups = list(options.make_setups(methods or (default,), weights, choices).values())
    if profile and profile_path:
        with error_context(profile_path):
            setups = _put_profile_setup_first(profile, setups, weights, choices)
    for index, setup in enumerate(setups):
        if not setup.method.has_fixed_point:
            raise PysvError(f"{setup.method.name} has no fixed-point form, so no chip can run it")
        # Each method must reach the rate, and a calibration must be for it. The policies are equal.
        calibration = options.read_calibration(calibration_path, setup)
        setups[index] = setup.select_backend(calibration)
        policy = make_policy(setups[index], far, calibration)
    if profile and profile.calibration and not calibration:
        make_policy(setups[0], far, profile.get_calibration(setups[0]))

    library = Library.from_setups(setups, policy, profile)
    with writer.stage_library(path, library.render_files(kind), replace=force):
        click.echo(f"Wrote {path}: its README.md says how to build it.")
        click.echo(library.format_footprint())
        if profile:
            click.echo(
                "A profile made on another microphone is rejected more often: "
                "enroll on the device if you can."
            )


def _put_profile_setup_first(
    profile: Profile, setups: list[Setup], weights: Weights | None, choices: dict[str, Any]
) -> list[Setup]:
    """Replaces the setup of the profile's method with the profile's own, at index 0."""
    if profile.is_float:
        raise Refusal(Status.FLOAT_PROFILE)
    others = [setup for setup in setups if setup.method != profile.method]
    if others == setups:
        raise Refusal(Status.OTHER_METHOD)
    profile_options = {
        name: value for name, value in choices.items() if name in profile.method.option_names
    }
    return [resolve_enrollment_setup(None, profile, weights, **profile_options), *others]

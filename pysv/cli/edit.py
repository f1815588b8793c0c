"""pysv edit"""

import click

from pysv import editing
from pysv.cli import options, output
from pysv.cli.inspect import describe_profile
from pysv.files import load_profile, lock_output, stage_profile
from pysv.formats.weights import Weights
from pysv.status import PysvError, error_context


@click.command()
@click.argument("path", metavar="PROFILE")
@click.option(
    "--drop-take", "number", type=int, metavar="N", help="Remove take N, as pysv inspect lists it."
)
@click.option("--discard-adapted", is_flag=True, help="Remove every take that --adapt added.")
@options.weights
@options.as_json
def edit(
    path: str, number: int | None, discard_adapted: bool, weights: Weights | None, as_json: bool
) -> None:
    """Remove takes from a profile."""
    if (number is not None) == discard_adapted:
        raise click.UsageError("Give either --drop-take or --discard-adapted.")
    with lock_output(path):
        original = load_profile(path)
        count = len(original.takes)
        if number is not None and not 1 <= number <= count:
            raise PysvError(f"{path}: --drop-take is {number}; it must be from 1 to {count}")
        with error_context(path):
            if number is None:
                profile = editing.discard_adapted(original, weights=weights)
            else:
                profile = editing.drop_take(original, number - 1, weights=weights)
        with stage_profile(profile, path, overwrite=True):
            if as_json:
                output.print_json({"profile": path, **describe_profile(profile)})
            else:
                click.echo(f"{path}: removed {count - len(profile.takes)} of {count} takes")

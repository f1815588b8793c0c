"""pysv migrate"""

import click

from pysv import editing
from pysv.cli import options, output
from pysv.cli.inspect import describe_profile
from pysv.files import load_profile, lock_output, stage_profile
from pysv.formats.weights import Weights
from pysv.status import error_context


@click.command()
@click.argument("path", metavar="PROFILE")
@options.weights
@options.as_json
def migrate(path: str, weights: Weights | None, as_json: bool) -> None:
    """Rebuild a phrase profile for the current weights, or for --weights, with no new takes."""
    context = click.get_current_context()
    context.with_resource(lock_output(path))
    original = load_profile(path)
    with error_context(path):
        profile = editing.migrate(original, weights=weights)
    is_changed = profile is not original
    if is_changed:
        context.with_resource(stage_profile(profile, path, overwrite=True))
    if as_json:
        output.print_json({"profile": path, "migrated": is_changed, **describe_profile(profile)})
    elif not is_changed:
        click.echo(f"{path} already has the extractor {profile.weights_id:08x}")
    else:
        click.echo(
            f"migrated {path} from the extractor {original.weights_id:08x} to "
            f"{profile.weights_id:08x}"
        )
        if original.calibration:
            click.echo("Its calibration was for the old weights, so it now has the default one.")

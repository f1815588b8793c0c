"""pysv calibrate"""

from typing import Any

import click

from pysv import evaluation
from pysv.cli import options, output
from pysv.engines import Engine
from pysv.evaluation.calibration import compute_operating_points, fit_to_results, is_default_better
from pysv.evaluation.lists import get_list_paths
from pysv.files import pack_calibration, stage_file
from pysv.formats.calibration import MAGIC as CALIBRATION_MAGIC
from pysv.formats.weights import Weights, get_calibration_tag
from pysv.methods import DEFAULT_METHOD
from pysv.params import DEFAULT_FAR_PPM
from pysv.session import Calibration, Setup

MIN_RECOMMENDED_SPEAKERS = 20
_DEFAULT_FAR = DEFAULT_FAR_PPM / 1e6


@click.command()
@click.argument("directory", metavar="DIR")
@click.option("--out", metavar="FILE", required=True, help="For --calibration.")
@options.trials
@options.make_method_option()
@options.weights
@options.method_options
@options.engine
@options.as_json
def calibrate(
    directory: str,
    out: str,
    trials: str | None,
    method: str | None,
    weights: Weights | None,
    choices: dict[str, Any],
    engine: Engine,
    as_json: bool,
) -> None:
    """Fit the thresholds to recordings from your own device.

    DIR is as for evaluate. For a pass phrase, everyone must say the same one.
    """
    setup = Setup.of(method or DEFAULT_METHOD, weights, **choices)
    if setup.options.rule != "calibrated":
        raise click.UsageError("th1 and th2 come from the enrollment, not from a calibration.")
    dataset = evaluation.read_dataset(directory, trials)
    options.check_output(
        out, CALIBRATION_MAGIC, get_list_paths(directory, trials) + dataset.list_files()
    )
    with output.open_progress_bar(setup.method.name) as show_progress:
        results = evaluation.evaluate(dataset, setup, engine, progress=show_progress)
    calibration = fit_to_results(results)
    default = Calibration.unpack(setup.weights[get_calibration_tag(setup.method.id)])
    points = compute_operating_points(results, calibration, default)
    is_scored_impostor = ~results.is_target & ~results.refused
    trial_count = int(is_scored_impostor.sum())
    speaker_count = len(set(results.speaker_indices[is_scored_impostor].flat))
    # The point at the default rate, or the nearest that the calibration reaches.
    main_point = [point for point in points if point["far"] >= _DEFAULT_FAR][-1]
    with stage_file(out, pack_calibration(calibration, setup)):
        if as_json:
            counts = {"speakers": speaker_count, "nontargets": trial_count}
            comparison = {"points": points, "default_is_better": is_default_better(main_point)}
            output.print_json({"method": setup.method.name, **counts, **comparison})
            return
        click.echo(
            f"Wrote {out}, from {trial_count:,} impostor trials among {speaker_count} speakers."
        )
        _print_points(points)
        _print_advice(main_point, speaker_count)


def _print_points(points: list[dict[str, Any]]) -> None:
    click.echo(f"\n{'':17}{'this calibration':>30}{'the default':>30}")
    click.echo(" --far  threshold" + "  false accepts  false rejects" * 2)
    for point in points:
        rates = [
            point[key] for key in ("measured_far", "frr", "default_measured_far", "default_frr")
        ]
        cells = "".join(f"{'unknown' if rate is None else f'{rate:.2%}':>15}" for rate in rates)
        click.echo(f"{point['far']:6g}  {point['threshold']:9.3f}{cells}")


def _print_advice(point: dict[str, Any], speaker_count: int) -> None:
    click.echo(
        "\nEach threshold holds its rate with 95% confidence, for people and a device like these."
        "\nA lower rate needs more recordings, and is refused. N profiles together need --far / N."
    )
    if point["far"] > _DEFAULT_FAR:
        click.echo(
            f"The default rate, {_DEFAULT_FAR:g}, is not reached: give --far, or record more."
        )
    if is_default_better(point):
        click.echo(
            f"The default is better here: at --far {point['far']:g} it holds the rate and rejects "
            f"{point['default_frr']:.1%} of the owners, against {point['frr']:.1%}. "
            "Keep the default, or record more."
        )
    if speaker_count < MIN_RECOMMENDED_SPEAKERS:
        click.echo(
            f"Trust it less: {speaker_count} speakers may not include two similar voices, so "
            f"strangers may be accepted more often. Record {MIN_RECOMMENDED_SPEAKERS} or more."
        )

"""pysv evaluate"""

from pathlib import Path
from typing import Any

import click

from pysv import evaluation
from pysv.cli import options, output
from pysv.engines import Engine
from pysv.evaluation.lists import get_list_paths
from pysv.evaluation.summary import format_summary, summarize
from pysv.formats.weights import Weights
from pysv.methods import DEFAULT_METHOD
from pysv.transaction import Transaction
from pysv.verifier import make_policy
lazy from pysv.evaluation.report import render_report


@click.command()
@click.argument("directory", metavar="DIR")
@options.trials
@options.make_method_option("methods", multiple=True)
@click.option(
    "--scores", metavar="OUT", help="Write each trial's score and decision; - prints them."
)
@click.option("--report", metavar="OUT.html", help="Write a page of curves and tables.")
@options.far
@options.calibration
@options.weights
@options.method_options
@options.engine
@options.as_json
def evaluate(
    directory: str,
    trials: str | None,
    methods: tuple[str, ...],
    scores: str | None,
    report: str | None,
    far: float | None,
    calibration_path: str | None,
    weights: Weights | None,
    choices: dict[str, Any],
    engine: Engine,
    as_json: bool,
) -> None:
    """Measure error rates. DIR is a Kaldi directory, or has a subdirectory per speaker."""
    setups = options.make_setups(methods or (DEFAULT_METHOD,), weights, choices)
    if scores and len(setups) > 1:
        raise click.UsageError("--scores takes one method at a time.")
    policies = {}
    for name, setup in setups.items():
        calibration = options.read_calibration(calibration_path, setup)
        setups[name] = setup.select_backend(calibration)
        policies[name] = make_policy(setups[name], far, calibration)
    dataset = evaluation.read_dataset(directory, trials)
    prints_scores = scores in ("-", "/dev/stdout")
    for path in filter(None, (None if prints_scores else scores, report)):
        options.check_output(path, inputs=get_list_paths(directory, trials) + dataset.list_files())
    if scores and report and Path(scores).resolve() == Path(report).resolve():
        raise click.UsageError("--scores and --report name the same file.")
    runs = {}
    for name, setup in setups.items():
        with output.open_progress_bar(name) as show_progress:
            runs[name] = evaluation.evaluate(
                dataset, setup, engine, policies[name], progress=show_progress
            )
    summaries = {name: summarize(results) for name, results in runs.items()}
    with Transaction() as transaction:
        if report:
            page = render_report(Path(directory).resolve().name, runs, summaries)
            transaction.write(report, page.encode(errors="backslashreplace"))
        for name, results in runs.items():
            if prints_scores:
                click.echo("".join(results.format_score_lines()), nl=False)
            elif scores:
                transaction.write(scores, "".join(results.format_score_lines()).encode())
            if as_json:
                output.print_json({"method": name, **summaries[name]})
            elif not prints_scores:
                output.print_fields({"Method": name, **format_summary(summaries[name])})
                for reason, count in results.count_refusals()[:5]:
                    click.echo(f"  {count:,} refused: {reason}")
                click.echo()

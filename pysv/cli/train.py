"""pysv train"""

from pathlib import Path
lazy import shutil

import click

from pysv.cli import options, output
from pysv.extras import import_optional
from pysv.files import write_atomically
from pysv.formats.weights import MAGIC
lazy from pysv.evaluation.lists import get_list_paths

_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)
_WORK_SUFFIX = ".pysv-train"


@click.command()
@click.argument("speech_directories", metavar="DIR...", type=_DIRECTORY, nargs=-1, required=True)
@click.option(
    "--noise",
    "noise_directories",
    metavar="DIR",
    type=_DIRECTORY,
    multiple=True,
    required=True,
    help="Recordings of noise. Repeat it for several directories.",
)
@click.option("--out", "output_path", metavar="FILE", help="The file to write, for --weights.")
@click.option(
    "--output-directory",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keeps the decoded audio, checkpoints, weights and report.  "
    "[default: FILE.pysv-train, which is removed after a complete run]",
)
@click.option(
    "--config",
    "config_source",
    metavar="NAME|FILE",
    default="encoder",
    show_default=True,
    help="A .toml file, or encoder (for both phrase and speech), phrase, speech, phrase-lite, "
    "speech-lite, challenge, gmm, vq-dtw, neural-vad or signal-check.",
)
@click.option("--set", "overrides", metavar="KEY=VALUE", multiple=True, help="Override a setting.")
@click.option("--steps", type=click.IntRange(1), help="The encoder's training steps.")
@click.option("--seed", type=click.IntRange(0), help="[default: 0]")
@click.option("--until", "last_stage", metavar="STAGE", help="Stop after this stage.")
@click.option("--redo", metavar="STAGE", multiple=True, help="Discard this stage's saved state.")
def train(
    speech_directories: tuple[Path, ...],
    noise_directories: tuple[Path, ...],
    output_path: str | None,
    output_directory: Path | None,
    config_source: str,
    overrides: tuple[str, ...],
    steps: int | None,
    seed: int | None,
    last_stage: str | None,
    redo: tuple[str, ...],
) -> None:
    """Train a complete, calibrated weights file from speech on disk.

    Each DIR is a Kaldi, Common Voice, Speech Commands or LibriSpeech directory, or has one
    subdirectory for each speaker. The same command resumes an interrupted run.
    """
    if not (output_path or output_directory):
        raise click.UsageError("Give --out FILE or --output-directory DIR.")
    recipe = import_optional("pysv.training.recipe", "train")
    configs = import_optional("pysv.training.config", "train")
    seed_override = () if seed is None else (f"seed={seed}",)
    config = configs.load_config(config_source, overrides + seed_override)
    if steps:
        config = configs.set_step_count(config, steps)
    if output_path:
        inputs = [path for directory in speech_directories for path in get_list_paths(directory)]
        options.check_output(output_path, MAGIC if config.methods else b"", inputs)
        recipe.check_outside_package(Path(output_path))

    directory = output_directory or Path(f"{output_path}{_WORK_SUFFIX}")
    result = recipe.run_recipe(
        config,
        speech_directories,
        noise_directories,
        directory,
        redo_stages=redo,
        last_stage=last_stage,
        open_progress=output.open_progress_bar,
    )
    if not result:
        click.echo(f"Completed the stages up to {last_stage} in {directory}.")
        return
    if output_path:
        write_atomically(output_path, result.path.read_bytes())
    if not output_directory:
        shutil.rmtree(directory)
    click.echo(f"{result.report}\nWrote {output_path or result.path}.")

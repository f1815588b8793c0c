"""Prints how the EER depends on the choices that Memon and Lech leave open.

    python -m bench.papers.mixture_sensitivity CORPUS

Each LibriSpeech speaker of CORPUS/train with several chapters enrolls on two minutes of speech, and
is probed from another chapter.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click

from bench.papers.mixture_trials import MixtureTrials
from pysv.evaluation import Dataset, Trial
from pysv.evaluation.kaldi import read_utterances
from pysv.reference.models.em import init_mixture, train_em
from pysv.reference.models.gmm import Mixture, build_from_codebook
from pysv.reference.models.kmeans import train_kmeans
from pysv.reference.models.lbg import train_lbg
from pysv.reference.models.vqit import train_vqit
from pysv.reference.types import Floats
from pysv.session import Setup
from pysv.tables.mixture import MIN_VARIANCE, VARIANCE_SMOOTHING_DIVISOR

_COMPONENT_COUNT, _ENROLLMENT_SECONDS, _PROBE_COUNT = 32, 120, 6


def build_cross_chapter_dataset(directory: Path) -> Dataset:
    utterances = read_utterances(directory)
    seconds = {name: span[1] - span[0] for name, (_, _, span) in utterances.items() if span}
    chapters: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name in sorted(name for name in seconds if name.startswith("ls")):
        chapters[utterances[name].speaker][name.rpartition("-")[0]].append(name)
    models, probes = {}, []
    for speaker, names_by_chapter in chapters.items():
        probe_chapter, *other_chapters = sorted(names_by_chapter.values(), key=len)
        enrollment, total_seconds = [], 0.0
        for name in (name for chapter in reversed(other_chapters) for name in chapter):
            if total_seconds < _ENROLLMENT_SECONDS and seconds[name] > 2:
                enrollment.append(name)
                total_seconds += seconds[name]
        if total_seconds >= _ENROLLMENT_SECONDS:
            models[speaker] = tuple(enrollment)
            probes += sorted(probe_chapter, key=seconds.__getitem__)[-_PROBE_COUNT:]
    trials = [Trial(m, name, m == utterances[name].speaker) for name in probes for m in models]
    return Dataset(utterances, models, trials)


def _compute_variance_floor(rows: Floats, divisor: int) -> Floats:
    return rows.var(axis=0) / divisor + MIN_VARIANCE


def _train_by_em(
    rows: Floats, floor_divisor: int = VARIANCE_SMOOTHING_DIVISOR, **options: int
) -> Mixture:
    floor = _compute_variance_floor(rows, floor_divisor)
    return train_em(rows, init_mixture(rows, _COMPONENT_COUNT, floor), floor, **options)[0]


def _train_by_codebook(
    trainer: Callable,
    rows: Floats,
    floor_divisor: int = VARIANCE_SMOOTHING_DIVISOR,
    **options: object,
) -> Mixture:
    centroids = trainer(rows, _COMPONENT_COUNT, **options).centroids
    return build_from_codebook(rows, centroids, _compute_variance_floor(rows, floor_divisor))


def iterate_variants() -> Iterator[tuple[str, Callable[[Floats], Mixture]]]:
    """Each trainer with its defaults, and then with one option changed."""
    tolerances = [{"tolerance": 0}, {"tolerance": 2**-5}]
    schedules = range(1, 13), range(12, 24), [8] * 12, [4 + step / 4 for step in range(48)]
    trainers: dict[str, tuple[Callable, list]] = {
        "EM": (_train_by_em, [{"max_passes": 8}, {"max_passes": 100}]),
        "K-means": (partial(_train_by_codebook, train_kmeans), tolerances),
        "LBG": (partial(_train_by_codebook, train_lbg), tolerances),
        "VQIT": (partial(_train_by_codebook, train_vqit), [{"schedule": s} for s in schedules]),
    }
    for name, (train, trainer_options) in trainers.items():
        for options in [{}, {"floor_divisor": 16}, {"floor_divisor": 256}, *trainer_options]:
            yield f"{name} {options or ''}"[:48], partial(train, **options)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(corpus: Path) -> None:
    dataset = build_cross_chapter_dataset(corpus / "train")
    setups = [Setup.of("gmm-em", features=features) for features in ("mfcc", "lpc")]
    experiments = [(MixtureTrials(dataset, setup), setup) for setup in setups]
    click.echo(f"{len(dataset.models)} speakers. EER with MFCC, and with LPC:")
    for name, train in iterate_variants():
        eers = (trials.run(setup, train).figures()["eer"] for trials, setup in experiments)
        click.echo(f"{name:50}" + "".join(f"{eer:8.1%}" for eer in eers))


if __name__ == "__main__":
    main()

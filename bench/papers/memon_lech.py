"""Memon and Lech's experiment on `speech-long`: four trainers, two feature kinds, five seeds."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from bench.corpus import load_dataset
from bench.papers.intervals import classify_claim, compute_interval, format_estimate
from bench.papers.mixture_trials import (
    ALL_FRAMES,
    TRAINERS,
    MixtureTrials,
    bootstrap_eer,
    make_seeded_setups,
)
from bench.report import format_table, save_plot
from pysv.engines import Engine
from pysv.evaluation import evaluate
from pysv.evaluation.metrics import Floats
from pysv.methods import METHODS
from pysv.session import Setup

DEFAULT_MAX_FRAMES = METHODS["gmm-em"].defaults.max_frames
# The paper's "rate of verifying a speaker", in percent.
PUBLISHED_RATES = {
    "mfcc": {"em": 96.5, "kmeans": 80, "lbg": 81.5, "vqit": 96},
    "lpc": {"em": 81, "kmeans": 73, "lbg": 74.5, "vqit": 79.8},
}


class Variant(NamedTuple):
    features: str
    trainer: str
    engine: str = "float"
    max_frames: int = ALL_FRAMES


type EerSamples = dict[Variant, Floats]  # From bootstrap_eer.
type Decisions = dict[tuple[str, str], str]  # FAR/FRR by features and trainer.


def run_experiment(corpus: Path, image_directory: Path) -> dict[str, str]:
    eers, decisions = _measure_variants(corpus / "speech-long")
    _plot_eers(eers, image_directory / "papers-memon-lech.svg")
    header = ["Claim", "Lead in the paper", "Lead here", "Verdict"]
    return {
        "memon-lech-table": _format_results(eers, decisions),
        "memon-lech-claims": format_table(header, _iterate_claims(eers)),
    }


def _measure_variants(directory: Path) -> tuple[EerSamples, Decisions]:
    """The decisions are those of the speakers that the built-in thresholds were not fitted on."""
    dataset, eers, decisions = load_dataset(directory), {}, {}
    for features in PUBLISHED_RATES:
        trials = MixtureTrials(dataset, Setup.of("gmm-em", features=features))
        for trainer in tqdm(TRAINERS, features, disable=None):
            uncapped = make_seeded_setups(trainer, features=features, max_frames=ALL_FRAMES)
            eers[Variant(features, trainer)] = bootstrap_eer(list(map(trials.run, uncapped)))
            setups = make_seeded_setups(trainer, features=features)
            runs = list(map(trials.run, setups))
            eers[Variant(features, trainer, "float", DEFAULT_MAX_FRAMES)] = bootstrap_eer(runs)
            if trainer != "em":
                runs = [evaluate(dataset, setup, Engine("c")) for setup in setups]
                eers[Variant(features, trainer, "c", DEFAULT_MAX_FRAMES)] = bootstrap_eer(runs)
            rates = runs[0].select_speakers(dataset.list_speakers()[1::2]).figures()
            decisions[features, trainer] = f"{100 * rates['far']:.1f}/{100 * rates['frr']:.1f}"
    return eers, decisions


def _format_results(eers: EerSamples, decisions: Decisions) -> str:
    columns = ("float", ALL_FRAMES), ("float", DEFAULT_MAX_FRAMES), ("c", DEFAULT_MAX_FRAMES)
    rows = []
    for features, (trainer, label) in product(PUBLISHED_RATES, TRAINERS.items()):
        variants = [Variant(features, trainer, *column) for column in columns]
        cells = [format_estimate(eers[variant]) if variant in eers else "" for variant in variants]
        published = f"{100 - PUBLISHED_RATES[features][trainer]:.1f}"
        rows.append(
            [f"{label}, {features.upper()}", published, *cells, decisions[features, trainer]]
        )
    return format_table(["Trainer", "Paper", "Float, uncapped", "Float", "Fixed", "FAR/FRR"], rows)


def _iterate_claims(eers: EerSamples) -> Iterator[list[str]]:
    """Each claim is judged under the paper's conditions: floating point, and all frames."""
    for features, rates in PUBLISHED_RATES.items():
        for better, worse, tolerance in ("vqit", "em", 1), ("vqit", "lbg", 0), ("lbg", "kmeans", 0):
            lead = eers[Variant(features, worse)] - eers[Variant(features, better)]
            relation = "is within a point of" if tolerance else "beats"
            yield [
                f"{TRAINERS[better]} {relation} {TRAINERS[worse]}, {features.upper()}",
                f"{rates[better] - rates[worse]:+.1f}",
                format_estimate(lead, "+.1f"),
                classify_claim(*compute_interval(lead + tolerance)),
            ]
    mfcc_rates, lpc_rates = PUBLISHED_RATES["mfcc"], PUBLISHED_RATES["lpc"]
    published_lead = np.mean([mfcc_rates[name] - lpc_rates[name] for name in TRAINERS])
    lead = np.mean([eers[Variant("lpc", n)] - eers[Variant("mfcc", n)] for n in TRAINERS], axis=0)
    verdict = classify_claim(*compute_interval(lead))
    yield ["MFCC beats LPC", f"{published_lead:+.1f}", format_estimate(lead, "+.1f"), verdict]


def _plot_eers(eers: EerSamples, path: Path) -> None:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    panels = figure.subplots(1, len(PUBLISHED_RATES), sharey=True)
    for axes, (features, rates) in zip(panels, PUBLISHED_RATES.items(), strict=True):
        axes.plot([100 - rates[name] for name in TRAINERS], "kx", label="Paper: 100 - rate")
        for engine, label, x_offset in ("float", "Float", -0.12), ("c", "Fixed point", 0.12):
            variants = [Variant(features, name, engine, DEFAULT_MAX_FRAMES) for name in TRAINERS]
            indices = np.flatnonzero([variant in eers for variant in variants])
            samples = [eers[variants[index]] for index in indices]
            (line,) = axes.plot(indices + x_offset, [each[0] for each in samples], "o", label=label)
            bounds = np.transpose(list(map(compute_interval, samples)))
            axes.vlines(indices + x_offset, *bounds, line.get_color())
        axes.set(title=features.upper(), xticks=range(len(TRAINERS)), xticklabels=TRAINERS.values())
    panels[0].set(ylabel="EER, %", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    save_plot(figure, path)

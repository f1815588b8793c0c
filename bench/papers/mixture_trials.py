"""Float-engine trials of the gmm-* methods, with features extracted once for many setups."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from pysv.evaluation import Dataset, Results
from pysv.formats.weights import get_calibration_tag
from pysv.params import DEFAULT_FAR_PPM
from pysv.reference.engine import ReferenceSession
from pysv.reference.models.frame_reservoir import FrameReservoir
from pysv.reference.models.gmm import Mixture
from pysv.reference.threshold import compute_threshold
from pysv.reference.types import Floats
from pysv.session import Calibration, Setup
from pysv.status import Refusal

TRAINERS = {"em": "EM", "kmeans": "K-means", "lbg": "LBG", "vqit": "VQIT"}
ALL_FRAMES = 2**16 - 1  # The largest max_frames: 17 minutes of speech.

_SEED_COUNT = 5


class MixtureTrials:
    """Holds the feature rows of `dataset`, of the kind that `setup` selects."""

    def __init__(self, dataset: Dataset, setup: Setup) -> None:
        models = dict.fromkeys(trial.model for trial in dataset.trials)
        names = [name for model in models for name in dataset.models[model]]
        names += [trial.utterance for trial in dataset.trials]
        options = replace(setup.options, max_frames=ALL_FRAMES)
        session = ReferenceSession(replace(setup, options=options))
        self.dataset, self.rows, self.qualities = dataset, {}, {}
        for name, load in dataset.read_utterances(dict.fromkeys(names)):
            with suppress(Refusal):
                self.qualities[name] = session.capture(load())
                self.rows[name] = session.probe.reservoir.rows

    def run(self, setup: Setup, train: Callable[[Floats], Mixture] | None = None) -> Results:
        """`train`, if given, replaces the method's own trainer."""
        method: Any = ReferenceSession(setup).method
        method.train = train or method.train
        max_frames, results = setup.options.max_frames, Results.create_empty(self.dataset)
        models, probes = {}, {}
        for index, (model, probe, _) in enumerate(self.dataset.trials):
            enrollment = self.dataset.models[model]
            if not self.rows.keys() >= {probe, *enrollment}:
                continue
            if model not in models:
                reservoir = FrameReservoir(max_frames)
                for name in enrollment:
                    reservoir.merge(FrameReservoir.from_blocks([self.rows[name]], max_frames))
                models[model] = method.train_model(reservoir.rows)
            if probe not in probes:
                probes[probe] = method.analyze([self.rows[probe]])
            quality = self.qualities[probe]
            results.scores[index] = method.compare(probes[probe], quality, models[model])
        calibration = Calibration.unpack(setup.weights[get_calibration_tag(setup.method.id)])
        results.accepted[:] = results.scores >= compute_threshold(calibration, DEFAULT_FAR_PPM, 1)
        return results


def make_seeded_setups(trainer: str, **options: Any) -> list[Setup]:
    """One for each of _SEED_COUNT seeds, or one for LBG, which is deterministic."""
    seeds = range(1 if trainer == "lbg" else _SEED_COUNT)
    return [Setup.of(f"gmm-{trainer}", seed=seed, **options) for seed in seeds]


def bootstrap_eer(runs: list[Results]) -> Floats:
    """The mean EER of `runs` in percent: first as measured, then for each speaker resampling."""
    samples = [[run.figures()["eer"], *run.bootstrap_metrics()["eer"]] for run in runs]
    return 100 * np.mean(samples, axis=0)

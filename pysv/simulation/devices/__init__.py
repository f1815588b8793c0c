"""Random recording devices: a linear filter, additive noise and distortions, in that order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from pysv.simulation.devices import additive, linear, nonlinear
from pysv.simulation.signals import (
    RESPONSE_HZ,
    Samples,
    apply_response,
    design_minimum_phase,
    set_level,
)

LINEAR_FAMILIES = tuple(linear.FAMILIES)
ADDITIVE_FAMILIES = tuple(additive.FAMILIES)
NONLINEAR_FAMILIES = tuple(nonlinear.FAMILIES)
FAMILIES = LINEAR_FAMILIES + ADDITIVE_FAMILIES + NONLINEAR_FAMILIES
# No network or back end is fitted on these, so they measure generalization to unseen devices.
HELD_OUT_FAMILIES = ("comb", "whine", "crossover", "dropouts")
TRAINING_FAMILIES = tuple(family for family in FAMILIES if family not in HELD_OUT_FAMILIES)

_FAMILY_COUNT_PROBABILITIES = (0.55, 0.3, 0.15)  # Of one, two and three families in a device.
# A long-term speech spectrum, in power: flat from 150 to 500 Hz, then -9 dB an octave.
_SPEECH_POWER = RESPONSE_HZ**4 / (RESPONSE_HZ**4 + 150**4) / (1 + (RESPONSE_HZ / 500) ** 3)


@dataclass(frozen=True)
class Device:
    """One device. Its parameters are fixed; its noise is new in every recording."""

    families: tuple[str, ...] = ()
    impulse_response: Samples | None = None  # Of all linear stages; it keeps the speech level.
    noises: tuple[tuple[additive.NoiseSource, float], ...] = ()  # With their SNR in dB.
    distortions: tuple[nonlinear.Distortion, ...] = ()

    def record(self, rng: Generator, samples: ArrayLike) -> Samples:
        """Pass `samples` through the device. Their speech should be at about SPEECH_RMS."""
        output = np.asarray(samples, np.float32)
        if self.impulse_response is not None:
            output = apply_response(output, self.impulse_response)
        for make_noise, snr_db in self.noises:
            output = output + set_level(make_noise(rng, len(output)), snr_db)
        for distort in self.distortions:
            output = np.asarray(distort(rng, output), np.float32)
        return output


def make_device(rng: Generator, families: Sequence[str]) -> Device:
    """A device with one random stage from each of `families`."""
    if unknown := sorted(set(families) - set(FAMILIES)):
        raise ValueError(f"families has {unknown}; each must be one of {', '.join(FAMILIES)}")
    gains_db = [linear.FAMILIES[name](rng) for name in families if name in linear.FAMILIES]
    impulse_response = None
    if gains_db:
        gain_db = np.sum(gains_db, axis=0)
        gain_db -= 10 * np.log10(np.average(10 ** (gain_db / 10), weights=_SPEECH_POWER))
        impulse_response = design_minimum_phase(np.maximum(gain_db, -80))
    return Device(
        tuple(families),
        impulse_response,
        tuple(additive.FAMILIES[name](rng) for name in families if name in additive.FAMILIES),
        tuple(nonlinear.FAMILIES[name](rng) for name in families if name in nonlinear.FAMILIES),
    )


def draw_device(rng: Generator, families: Sequence[str] = TRAINING_FAMILIES) -> Device:
    """A device that combines one to three of `families`. A repeated name is drawn more often."""
    count = 1 + rng.choice(len(_FAMILY_COUNT_PROBABILITIES), p=_FAMILY_COUNT_PROBABILITIES)
    indices = rng.integers(len(families), size=count)
    return make_device(rng, list(dict.fromkeys(families[index] for index in indices)))

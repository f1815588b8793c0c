"""The device, room and background that everyone in an episode shares, and scenes for probes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pysv.params import SAMPLE_RATE
from pysv.simulation import scenes
from pysv.simulation.delivery import vary_delivery
from pysv.simulation.devices import Device, draw_device, make_device
from pysv.simulation.devices.linear import draw_tilt
from pysv.simulation.rooms import draw_room_response, make_room_response
from pysv.simulation.signals import (
    Samples,
    apply_response,
    change_speed,
    design_minimum_phase,
    round_to_int16,
    set_level,
)

NO_SCENE = "none"
# The scenes that only a probe has, with their probabilities. The last two need a phrase.
SCENE_PROBABILITIES = {
    NO_SCENE: 0.3,
    "far_field": 0.17,
    "noise": 0.08,
    "talker": 0.15,
    "music": 0.08,
    "other_device": 0.12,
    "adjacent_speech": 0.06,
    "hesitation": 0.04,
}
PHRASE_SCENES = ("adjacent_speech", "hesitation")

_PADDING = (SAMPLE_RATE * 3 // 10, SAMPLE_RATE // 5)  # The energy VAD needs a noise floor first.

SoundSource = Callable[[Generator], np.ndarray]


@dataclass(frozen=True)
class Environment:
    """Whatever is None is absent. Levels are in dB under the speech."""

    device: Device
    speed: float | None  # Applied to every speaker, for a wider range of voices.
    room_response: Samples | None
    background: np.ndarray | None
    background_db: float
    noise_floor_db: float
    gain: float  # After the device.
    draw_talk: SoundSource
    draw_noise: SoundSource

    def record(
        self, rng: Generator, speech: Samples, is_varied: bool = False, scene: str = NO_SCENE
    ) -> NDArray[np.int16]:
        """With `is_varied`, the speaker has another delivery and position, as on another day."""
        response = self.room_response
        if self.speed:
            speech = change_speed(speech, self.speed)
        if is_varied:
            speech = vary_delivery(rng, speech)
            speech = apply_response(speech, design_minimum_phase(draw_tilt(rng) * rng.random()))
            if response is not None or rng.random() < 0.3:
                response = make_room_response(rng, rng.uniform(0.15, 0.5), rng.uniform(5, 20))
        speech = set_level(speech)
        if scene == "far_field":
            response = draw_room_response(rng)
        elif scene == "hesitation":
            speech = scenes.insert_hesitation(speech, rng.uniform(0.2, 0.7))
        elif scene == "adjacent_speech":
            before, after = rng.permutation([rng.uniform(0.4, 1), float(rng.choice([0, 0.6]))])
            speech = scenes.add_adjacent_speech(rng, speech, self.draw_talk(rng), before, after)
        sound = np.pad(speech, _PADDING)
        if response is not None:
            sound = set_level(apply_response(sound, response)) * np.sqrt(len(speech) / len(sound))
        sound = self._add_scene(rng, sound * 10 ** (rng.normal(0, 1.5) / 20), scene)
        if self.background is not None:
            sound = scenes.add_background(rng, sound, self.background, self.background_db)
        sound = sound + set_level(rng.standard_normal(len(sound), np.float32), self.noise_floor_db)
        return round_to_int16(self.gain * self.device.record(rng, sound))

    def _add_scene(self, rng: Generator, sound: Samples, scene: str) -> Samples:
        match scene:
            case "far_field":
                return scenes.add_background(rng, sound, self.draw_noise(rng), rng.uniform(9, 25))
            case "noise":
                return make_device(rng, ["hiss"]).record(rng, sound * rng.uniform(0.4, 1))
            case "talker":
                return scenes.add_background(rng, sound, self.draw_talk(rng), rng.uniform(8, 25))
            case "music":
                return scenes.add_music(rng, sound, rng.uniform(8, 22))
            case "other_device":
                return draw_device(rng, ["tilt", "ripple", "enclosure", "hiss"]).record(rng, sound)
        return sound


def draw_environment(
    rng: Generator, families: Sequence[str], draw_talk: SoundSource, draw_noise: SoundSource
) -> Environment:
    """A fifth of the environments have an ideal device; the others have one from `families`."""
    background, background_db = None, 0.0
    if rng.random() < 0.12:
        background, background_db = draw_noise(rng), rng.uniform(12, 32)
    elif rng.random() < 0.04:
        background, background_db = draw_talk(rng), rng.uniform(18, 30)
    return Environment(
        device=draw_device(rng, families) if rng.random() < 0.8 else Device(),
        speed=rng.uniform(0.9, 1.15) if rng.random() < 0.25 else None,
        room_response=draw_room_response(rng) if rng.random() < 0.2 else None,
        background=background,
        background_db=background_db,
        noise_floor_db=rng.uniform(42, 75),
        gain=10 ** (rng.uniform(-14, 3) / 20),
        draw_talk=draw_talk,
        draw_noise=draw_noise,
    )


def draw_scene(rng: Generator, is_phrase: bool) -> str:
    names = [name for name in SCENE_PROBABILITIES if is_phrase or name not in PHRASE_SCENES]
    weights = np.array([SCENE_PROBABILITIES[name] for name in names])
    return names[rng.choice(len(names), p=weights / weights.sum())]

"""Synthesize the clips of `pysv demo` with Piper: python examples/make_demo_clips.py

Needs `pip install piper-tts huggingface_hub scipy soundfile`, and downloads three voices.
"""

from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig
from scipy.signal import lfilter, resample_poly

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "pysv" / "data" / "demo"
RATE = 16000
SEED = 1

PHRASE = "Open the garden door."
WORDS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
WORD_PAUSE_SECONDS = 0.4
MAX_WORD_SECONDS = 0.8
OWNER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium"
STRANGER_VOICE = "en/en_US/john/medium/en_US-john-medium"
WORD_LISTS = {
    OWNER_VOICE: [f"owner-words-{number}" for number in (1, 2, 3, 4)],
    STRANGER_VOICE: ["stranger-words"],
}
VOICES = {
    OWNER_VOICE: {
        **{f"owner-{utterance}": PHRASE for utterance in (1, 2, 3, 4)},
        "owner-wrong-phrase": "Switch all lights off.",
        "owner-speech-1": "We left the harbour just before sunrise, with a thin mist on the water. "
        "By noon the wind had changed, so the youngest of the crew climbed up to fix the sail, "
        "while I cooked lunch.",
        "owner-speech-2": "Most evenings she reads by the window until the street lamps come on.",
    },
    STRANGER_VOICE: {
        "stranger": PHRASE,
        "stranger-speech": "The next train to the coast leaves from platform nine in half an hour.",
    },
    "en/en_GB/cori/high/en_GB-cori-high": {f"other-{utterance}": PHRASE for utterance in (1, 2, 3)},
}


def load_voice(name: str) -> PiperVoice:
    model, config = (
        hf_hub_download("rhasspy/piper-voices", name + e) for e in (".onnx", ".onnx.json")
    )
    return PiperVoice.load(model, config)


def synthesize_speech(voice: PiperVoice, text: str, rng: np.random.Generator) -> NDArray:
    """The model samples new timing and intonation; the pace, pitch and level vary too."""
    config = SynthesisConfig(length_scale=rng.uniform(1.0, 1.15))
    speech = np.concatenate([part.audio_float_array for part in voice.synthesize(text, config)])
    playback_rate = round(voice.config.sample_rate * rng.uniform(0.985, 1.015), -1)
    speech = resample_poly(speech, RATE, int(playback_rate))
    return speech * (rng.uniform(5000, 9000) / np.abs(speech).max())


def synthesize_word(voice: PiperVoice, word: str, rng: np.random.Generator) -> NDArray:
    """Trimmed to 40 dB under its peak. It retries if the model appends extra syllables."""
    while True:
        speech = synthesize_speech(voice, f"{word}.", rng)
        active = np.flatnonzero(np.abs(speech) > np.abs(speech).max() / 100)
        if active[-1] - active[0] <= MAX_WORD_SECONDS * RATE:
            return speech[active[0] : active[-1]]


def synthesize_word_list(voice: PiperVoice, rng: np.random.Generator) -> NDArray:
    pause = np.zeros(round(WORD_PAUSE_SECONDS * RATE))
    words = [synthesize_word(voice, word, rng) for word in WORDS]
    return np.concatenate([part for word in words for part in (pause, word)][1:])


def write_clip(name: str, speech: NDArray, rng: np.random.Generator) -> None:
    """Pads `speech`, and adds room noise about 50 dB under it."""
    padded = np.pad(speech, rng.integers(RATE // 4, RATE * 2 // 5, size=2))
    samples = np.round(padded + lfilter([1], [1, -0.7], rng.normal(0, 2, len(padded))))
    path = OUTPUT_DIRECTORY / f"{name}.flac"
    soundfile.write(path, samples.astype(np.int16), RATE, "PCM_16", compression_level=1)


def write_phrase_clips() -> None:
    onnxruntime.set_seed(SEED)
    rng = np.random.default_rng(SEED)
    for voice_name, texts in VOICES.items():
        voice = load_voice(voice_name)
        for name, text in texts.items():
            write_clip(name, synthesize_speech(voice, text, rng), rng)


def write_word_lists() -> None:
    for seed, (voice_name, names) in enumerate(WORD_LISTS.items(), SEED):
        onnxruntime.set_seed(seed)
        rng = np.random.default_rng(seed)
        voice = load_voice(voice_name)
        for name in names:
            write_clip(name, synthesize_word_list(voice, rng), rng)


if __name__ == "__main__":
    write_phrase_clips()
    write_word_lists()

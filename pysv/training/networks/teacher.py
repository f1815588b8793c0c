"""Phonetic targets from the encoder of a Whisper model, which is used for training only."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import interpolate, layer_norm, normalize
lazy from transformers import WhisperFeatureExtractor, WhisperModel

from pysv.params import HOP, SAMPLE_RATE
from pysv.training.data.store import SpeechStore
from pysv.training.networks.clustering import cluster_directions
from pysv.training.networks.optimizer import HAS_BFLOAT16, Progress, select_device

VECTOR_LENGTH = 127  # Of a stored vector.

_DIMENSIONS = 96
_CHUNK_HOPS = 30 * SAMPLE_RATE // HOP  # Whisper reads 30 s at a time.
_STATISTICS_CHUNKS = 100  # Spread over the store, for the position means and the projection.
_SPEAKER_PRIOR_HOPS = 60  # Shrinks the mean of a speaker who has little speech in a chunk.
_UNIT_COUNT = 400
_CLUSTERED_HOPS = 200_000


class PhoneticTargets(NamedTuple):
    vectors: NDArray[np.int8]  # (hop, dimension), memory-mapped, for each hop of the store.
    units: NDArray[np.float32]  # (unit, dimension): centroids of length 1.


def compute_targets(
    store: SpeechStore, teacher_name: str, directory: Path, progress: Progress
) -> PhoneticTargets:
    """`teacher_name` is a model on the Hugging Face hub, or a directory that holds one. Complete
    targets in `directory` are reused."""
    vectors_path, units_path = directory / "vectors.npy", directory / "units.npy"
    if not units_path.exists():
        directory.mkdir(exist_ok=True)
        vectors = _write_vectors(_Teacher(store, teacher_name), vectors_path, progress)
        hops = np.random.default_rng(0).integers(len(vectors), size=_CLUSTERED_HOPS)[: len(vectors)]
        speech = torch.tensor(vectors[hops[store.is_speech[hops]]], device=select_device()).float()
        np.save(units_path, cluster_directions(speech, _UNIT_COUNT).cpu().numpy())
    return PhoneticTargets(np.load(vectors_path, "r"), np.load(units_path))


@torch.no_grad()
def _write_vectors(teacher: _Teacher, path: Path, progress: Progress) -> NDArray[np.int8]:
    """The teacher's outputs less the means of each position and speaker, reduced by PCA."""
    starts = range(0, teacher.hop_count, _CHUNK_HOPS)
    sampled_starts = starts[:: max(len(starts) // _STATISTICS_CHUNKS, 1)]
    sampled = {start: teacher.encode_chunk(start) for start in sampled_starts}
    position_means = sum(sampled.values()) / (len(sampled) + 1)

    def compute_centered(start: int) -> tuple[Tensor, Tensor]:
        chunk = sampled[start] if start in sampled else teacher.encode_chunk(start)
        return teacher.remove_speaker_means(chunk - position_means, start)

    speech = (vectors[is_speech] for vectors, is_speech in map(compute_centered, sampled))
    projection = torch.linalg.eigh(sum(each.T @ each for each in speech))[1][:, -_DIMENSIONS:]
    shape = teacher.hop_count, projection.shape[1]
    stored = np.lib.format.open_memmap(path, "w+", np.int8, shape)
    for index, start in enumerate(starts):
        vectors = normalize(compute_centered(start)[0] @ projection) * VECTOR_LENGTH
        stored[start : start + _CHUNK_HOPS] = vectors.round().char().cpu().numpy()
        progress(index + 1, len(starts))
    stored.flush()
    return stored


class _Teacher:
    def __init__(self, store: SpeechStore, name: str) -> None:
        self._store, self._device, self.hop_count = store, select_device(), len(store.hops)
        self._encoder = WhisperModel.from_pretrained(name, dtype="float32").encoder.to(self._device)
        self._extractor = WhisperFeatureExtractor(self._encoder.config.num_mel_bins)

    def encode_chunk(self, start: int) -> Tensor:
        """(_CHUNK_HOPS, channel) from hop `start`: the sum of the encoder's last two layers."""
        samples = self._store.hops[start : start + _CHUNK_HOPS].ravel().astype(np.float32)
        samples *= 0.5 / max(np.abs(samples).max(), 1)
        features = self._extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with torch.autocast(self._device.type, torch.bfloat16, enabled=HAS_BFLOAT16):
            output = self._encoder(
                features.input_features.to(self._device), output_hidden_states=True
            )
        first, second = (layer_norm(x.float(), x.shape[-1:]) for x in output.hidden_states[-2:])
        return interpolate((first + second).mT, _CHUNK_HOPS, mode="linear")[0].T

    def remove_speaker_means(self, chunk: Tensor, start: int) -> tuple[Tensor, Tensor]:
        """The vectors of the hops that exist, and which of them are speech."""
        hops = np.arange(start, min(start + _CHUNK_HOPS, self.hop_count))
        utterances = np.searchsorted(self._store.offsets, hops, side="right") - 1
        speakers = np.unique(self._store.speakers[utterances], return_inverse=True)[1]
        is_speech = torch.tensor(self._store.is_speech[hops], device=self._device)
        membership = chunk.new_tensor(np.eye(speakers.max() + 1)[speakers])
        weights, vectors = membership.T * is_speech, chunk[: len(hops)]
        means = weights @ vectors / (weights.sum(1, keepdim=True) + _SPEAKER_PRIOR_HOPS)
        return vectors - membership @ means, is_speech

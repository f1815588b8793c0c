"""Training batches: groups of speakers who share a device, and often their words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pysv.params import BANDS
from pysv.training.data.store import SpeechStore
from pysv.training.networks.augmentation import AugmentationSettings, CropRenderer
from pysv.training.networks.feature_cache import WARPS, build_feature_cache
from pysv.training.networks.optimizer import Progress
from pysv.training.networks.sampler import CropSampler, Indices

_NEGATIVES_PER_SPEAKER = 14  # Other classes that a step scores.
_MAX_MASKED_BANDS = 5
_RENDERED_GROUP_COUNT = 4  # At a time, so that their spectra fit the processor's cache.
_AUGMENTATION = AugmentationSettings(
    room_share=0.4,
    tempo_range=(0.75, 1.3),
    pitch_deviation=0.045,
    formant_deviation=0.015,
    talker_share=0.12,
    noise_share=0.2,
    distortion_share=0.15,
    vad_range_db=(28, 42),
)


@dataclass(frozen=True)
class BatchSettings:
    group_count: int = 8
    group_size: int = 11  # Speakers, with two crops each.
    phrase_group_count: int = 1  # Of the groups: those whose speakers all say the same words.
    frame_counts: tuple[int, ...] = (48, 72, 96, 128)  # Of a crop, step by step.
    kept_frame_share: float = 0.75  # Of the frames that are drawn for a crop.
    multi_session_weight: float = 2.5
    worker_count: int = 0  # Processes that draw batches. It does not change the result.
    margin_hops: int = 10  # Of silence around speech.
    augmentation: AugmentationSettings = _AUGMENTATION


# For fitting a cohort. Faulty devices are more frequent, and nearly always shared. There are no
# phrases, because their few corpora would be mistaken for devices.
COHORT_BATCHES = BatchSettings(
    group_count=4,
    group_size=16,
    phrase_group_count=0,
    frame_counts=(224,),
    multi_session_weight=4,
    augmentation=replace(
        _AUGMENTATION,
        bank_size=600,
        room_share=0.25,
        talker_share=0.03,
        noise_share=0.1,
        faulty_response_share=0.3,
        device_noise_share=0.3,
        distortion_share=0.3,
        other_device_share=0.1,
    ),
)


class EncoderBatch(NamedTuple):
    mel_db: Tensor  # (crop, frame, band), in the order (group, speaker, enrollment or probe).
    band_mask: Tensor  # (crop, 1, band): false in a few adjacent bands.
    classes: Tensor  # Those that the step scores. A speaker at another warp is another class.
    targets: Tensor  # (group, speaker): indices into `classes`.

    @property
    def is_impostor(self) -> Tensor:
        """(group, speaker, speaker): a group may hold a speaker twice."""
        return self.targets[:, :, None] != self.targets[:, None, :]

    def to(self, device: torch.device) -> EncoderBatch:
        return EncoderBatch(*(each.to(device, non_blocking=True) for each in self))


class BatchSource:
    def __init__(
        self,
        store: SpeechStore,
        speakers: Sequence[str],
        noises: SpeechStore,
        settings: BatchSettings,
        seed: int,
        progress: Progress,
    ) -> None:
        """Draws from `speakers` only. `progress` follows the building of the feature cache."""
        utterances = np.flatnonzero(np.isin(store.speakers, speakers))
        spectra = build_feature_cache(store, seed, progress)
        self.settings = settings
        self.renderer = CropRenderer(store, spectra, noises, settings.augmentation, seed)
        self.sampler = CropSampler(
            store, utterances, settings.multi_session_weight, settings.margin_hops
        )

    @property
    def class_count(self) -> int:
        return self.sampler.speaker_count * len(WARPS)

    @property
    def phrase_group_count(self) -> int:
        """They are the first groups of a batch."""
        return self.settings.phrase_group_count if self.sampler.has_repeated_texts else 0

    def draw_training_batch(self, rng: Generator, step: int) -> EncoderBatch:
        counts, group_count = self.settings.frame_counts, self.settings.group_count
        warps = rng.integers(len(WARPS), size=group_count)
        return self.draw_batch(rng, counts[step % len(counts)], warps)

    def draw_batch(self, rng: Generator, frame_count: int, warps: Indices) -> EncoderBatch:
        """`warps` has an index into WARPS for each group."""
        sampler, size, count = self.sampler, self.settings.group_size, self.phrase_group_count
        hop_count = 2 * round(frame_count / self.settings.kept_frame_share / 2)
        parts = [sampler.draw_phrases(rng, count, size, hop_count)] if count else []
        parts.append(sampler.draw_free_speech(rng, len(warps) - count, size, hop_count))
        hops, speakers = (np.concatenate(each) for each in zip(*parts, strict=True))
        crops = [
            self.renderer.render(
                rng,
                hops[groups].reshape(-1, hop_count),
                warps[groups].repeat(2 * size),
                2 * size,
                frame_count,
            ).mel_db
            for groups in np.array_split(
                np.arange(len(warps)), max(len(warps) // _RENDERED_GROUP_COUNT, 1)
            )
        ]
        labels = speakers * len(WARPS) + warps[:, None]
        # A speaker's other warps have the same microphone, which makes them hard negatives.
        warped_copies = speakers.reshape(-1, 1) * len(WARPS) + np.arange(len(WARPS))
        others = sampler.draw_speakers(rng, _NEGATIVES_PER_SPEAKER * speakers.size) * len(WARPS)
        classes = np.union1d(warped_copies, others + rng.choice(warps, len(others)))
        arrays = _draw_band_masks(rng, 2 * speakers.size), classes, np.searchsorted(classes, labels)
        return EncoderBatch(torch.cat(crops), *map(torch.from_numpy, arrays))


def _draw_band_masks(rng: Generator, count: int) -> np.ndarray:
    first_bands = rng.uniform(-_MAX_MASKED_BANDS, BANDS, (count, 1, 1))
    offsets = np.arange(BANDS) - first_bands
    return (offsets < 0) | (offsets >= rng.uniform(0, _MAX_MASKED_BANDS, (count, 1, 1)))

"""The recipe's two network stages, each from a speech store to records of a weights file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pysv.tables import encoder as encoder_table
from pysv.tables import spotter as spotter_table
from pysv.training.data.store import SpeechStore
from pysv.training.networks.augmentation import CropRenderer
from pysv.training.networks.cohort import fit_cohort
from pysv.training.networks.encoder import EncoderSettings, train_encoder
from pysv.training.networks.encoder_batches import BatchSource
from pysv.training.networks.feature_cache import NEUTRAL_WARP, build_feature_cache
from pysv.training.networks.optimizer import Progress
from pysv.training.networks.quantization import quantize_encoder, quantize_spotter
from pysv.training.networks.sampler import CropSampler
from pysv.training.networks.spotter import SpotterSettings, draw_spotter_crops, train_spotter
from pysv.training.networks.spotter_corpus import write_spotter_store
from pysv.training.networks.teacher import compute_targets
from pysv.training.networks.whitening import embed_groups, fit_whitening
from pysv.training.weights_source import load_source

_CHECKPOINT_FILE = "checkpoint.pt"
_CALIBRATION_BATCHES = 4  # Crops for the quantization ranges, in training batches.
_CALIBRATION_FRAMES = 96


def build_spotter_records(
    store: SpeechStore,
    speakers: Sequence[str],
    noises: SpeechStore,
    settings: SpotterSettings,
    *,
    seed: int,
    directory: Path,
    progress: Progress,
) -> dict[str, bytes]:
    """Trains on `speakers`. `directory` keeps the teacher's targets and the checkpoint."""
    utterances = np.flatnonzero(np.isin(store.speakers, speakers))
    subset = write_spotter_store(store, utterances, settings.hours, directory / "speech", seed)
    targets = compute_targets(subset, settings.teacher, directory / "teacher", progress)
    spectra = build_feature_cache(subset, seed, progress)
    sampler = CropSampler(subset, np.arange(len(subset)))
    renderer = CropRenderer(subset, spectra, noises, settings.augmentation, seed)
    model = train_spotter(
        subset,
        sampler,
        renderer,
        targets,
        settings,
        seed=seed,
        checkpoint_path=directory / _CHECKPOINT_FILE,
        progress=progress,
    )
    rng, crop_count = np.random.default_rng(seed), _CALIBRATION_BATCHES * settings.batch_size
    crops = draw_spotter_crops(rng, sampler, renderer, crop_count, _CALIBRATION_FRAMES)
    return {spotter_table.TAG: quantize_spotter(model, crops.mel_db).pack()}


def build_encoder_records(
    store: SpeechStore,
    speakers: Sequence[str],
    noises: SpeechStore,
    spotter_record: bytes | None,
    settings: EncoderSettings,
    *,
    seed: int,
    directory: Path,
    progress: Progress,
) -> dict[str, bytes]:
    """Trains on `speakers`. With a `spotter_record`, it also gives the frame-level layer."""
    initial_network = None
    if settings.initial_weights:
        record = load_source(settings.initial_weights)[encoder_table.TAG]
        initial_network = encoder_table.Network.unpack(record)
    source = BatchSource(store, speakers, noises, settings.batches, seed, progress)
    model = train_encoder(
        source,
        initial_network,
        spotter_table.SpotterNetwork.unpack(spotter_record) if spotter_record else None,
        settings,
        seed=seed,
        checkpoint_path=directory / _CHECKPOINT_FILE,
        progress=progress,
    )
    rng = np.random.default_rng(seed)
    cohort_source = BatchSource(store, speakers, noises, settings.cohort_batches, seed, progress)
    groups = embed_groups(rng, model, cohort_source, settings.cohort_batch_count)
    whitening = fit_whitening(groups.embeddings)
    cohort = fit_cohort(groups, whitening, settings.cohort_size, settings.nearest_count, seed)
    warps = np.full(_CALIBRATION_BATCHES * settings.batches.group_count, NEUTRAL_WARP)
    mel_db = source.draw_batch(rng, _CALIBRATION_FRAMES, warps).mel_db
    network, frame_layer = quantize_encoder(
        model, mel_db, whitening, cohort, min(settings.nearest_count, len(cohort))
    )
    records = {encoder_table.TAG: network.pack()}
    return records | ({spotter_table.FRAME_LAYER_TAG: frame_layer.pack()} if frame_layer else {})

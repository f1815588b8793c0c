"""The parts of the networks' training: sampling, augmentation, resuming and quantization."""

from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from pysv.formats.weights import load_built_in  # noqa: E402
from pysv.params import BANDS, HOP, SAMPLE_RATE  # noqa: E402
from pysv.reference.frontend.frames import split_frames  # noqa: E402
from pysv.reference.frontend.mel import compute_mel  # noqa: E402
from pysv.reference.models import encoder as reference_encoder  # noqa: E402
from pysv.reference.models import spotter as reference_spotter  # noqa: E402
from pysv.tables import encoder as encoder_table  # noqa: E402
from pysv.tables.layers import Matrix  # noqa: E402
from pysv.tables.spotter import ROW_LENGTH  # noqa: E402
from pysv.training.data.store import UtteranceLabels, write_store  # noqa: E402
from pysv.training.networks import models, optimizer, quantization  # noqa: E402
from pysv.training.networks.augmentation import AugmentationSettings, CropRenderer  # noqa: E402
from pysv.training.networks.cohort import fit_cohort  # noqa: E402
from pysv.training.networks.feature_cache import NEUTRAL_WARP, build_feature_cache  # noqa: E402
from pysv.training.networks.initialization import get_layer_shapes, load_network  # noqa: E402
from pysv.training.networks.sampler import CropSampler  # noqa: E402
from pysv.training.networks.voice_shift import VoiceShifter  # noqa: E402
from pysv.training.networks.whitening import EmbeddedGroups, Whitening, fit_whitening  # noqa: E402
from pysv.training.projections.codebook_model import CodebookModel  # noqa: E402
from tests import clips  # noqa: E402

LAYERS = ((4, 32), (3, 32), (1, 48))
# Clip, speaker, session and text. Only speaker "b" has two sessions.
CORPUS = (
    ("owner-1", "a", "", "first"),
    ("owner-2", "a", "", "first"),
    ("owner-3", "a", "", "second"),
    ("other-1", "b", "1", "first"),
    ("other-2", "b", "2", "first"),
    ("stranger", "held-out", "", "first"),
)


def ignore_progress(done, total):
    pass


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    utterances = ((UtteranceLabels(*row), clips.read_samples(row[0])) for row in CORPUS)
    return write_store(tmp_path_factory.mktemp("store"), utterances)


@pytest.fixture(scope="module")
def spectra(store):
    return build_feature_cache(store, 0, ignore_progress)


@pytest.fixture(scope="module")
def mel_db():
    """(1, frame, band), in whole half decibels as the core holds them."""
    samples = clips.read_samples("owner-speech-2")[: 129 * HOP].astype(float)
    return torch.tensor(np.round(2 * compute_mel(split_frames(samples))) / 2).float()[None]


def find_utterances(store, hops):
    return np.searchsorted(store.offsets, hops, side="right") - 1


def estimate_batch_norms(model, mel_db):
    for _ in range(60):
        outputs = model(mel_db.view(4, -1, BANDS))
        if isinstance(model, models.EncoderModel):
            model.compute_embeddings(outputs)
    return model.eval()


def test_cached_spectra_match_the_front_end(store, spectra):
    expected = 2 * compute_mel(split_frames(store.get_samples(0).astype(float)))
    actual = spectra[0, NEUTRAL_WARP, 1 : len(expected) + 1]
    # The cache does not remove each frame's mean, which shows in quiet bands and the lowest two.
    is_compared = (expected > expected.max(axis=1, keepdims=True) - 40) & (np.arange(BANDS) > 1)
    assert np.quantile(np.abs(actual - expected)[is_compared & (expected > 60)], 0.99) <= 0.75


def test_free_speech_pairs_use_two_sessions_and_no_held_out_speaker(store):
    pairs = CropSampler(store, np.arange(5)).draw_free_speech(np.random.default_rng(0), 20, 4, 40)
    utterances = find_utterances(store, pairs.hops)
    expected_speakers = np.array(["a", "b"])[pairs.speakers]
    assert (store.speakers[utterances] == expected_speakers[..., None, None]).all()
    sessions = store.sessions[utterances[expected_speakers == "b"]]
    assert (sessions[:, 0] != sessions[:, 1]).all()
    for enrollment, probe in pairs.hops[expected_speakers == "a"]:
        assert len(np.intersect1d(enrollment, probe)) <= 1  # An odd length shares its middle hop.


def test_phrase_pairs_share_the_text_but_not_the_recording(store):
    pairs = CropSampler(store, np.arange(5)).draw_phrases(np.random.default_rng(0), 10, 2, 40)
    utterances = find_utterances(store, pairs.hops)
    assert (store.texts[utterances] == "first").all()
    assert (utterances[:, :, 0] != utterances[:, :, 1]).all()
    assert (pairs.speakers[:, 0] != pairs.speakers[:, 1]).all()


@pytest.mark.parametrize(("other_device_share", "is_shared"), [(0, True), (1, False)])
def test_a_group_shares_its_device(store, spectra, other_device_share, is_shared):
    settings = AugmentationSettings(
        bank_size=8,
        room_share=0,
        tempo_share=0,
        talker_share=0,
        noise_share=0,
        other_device_share=other_device_share,
    )
    hops = np.tile(np.flatnonzero(store.is_speech)[:64], (32, 1))
    renderer = CropRenderer(store, spectra, store, settings, 0)
    crops = renderer.render(np.random.default_rng(0), hops, np.full(32, NEUTRAL_WARP), 4, 64)
    mean_db = crops.mel_db.cpu().mean(1)
    shapes_db = (mean_db - mean_db.mean(1, keepdim=True)).view(8, 4, BANDS)
    assert (shapes_db.std(1).mean() < 1) == is_shared


def test_a_distortion_is_shared_by_its_group(store, spectra):
    dry = AugmentationSettings(8, room_share=0, tempo_share=0, talker_share=0, noise_share=0)
    settings = replace(dry, distortion_share=1, other_device_share=0, device_noise_share=0)
    hops = np.tile(np.flatnonzero(store.is_speech)[:64], (64, 1))

    def measure_spreads_db(settings):
        renderer = CropRenderer(store, spectra, store, settings, 0)
        crops = renderer.render(np.random.default_rng(0), hops, np.full(64, NEUTRAL_WARP), 4, 64)
        shapes_db = crops.mel_db - crops.mel_db.mean(1, keepdim=True)
        shapes_db = (shapes_db - shapes_db.mean(2, keepdim=True)).view(16, 4, -1)
        return shapes_db.std(1).mean(), shapes_db.mean(1).std(0).mean()

    within_db, between_db = measure_spreads_db(settings)
    assert between_db > within_db
    assert between_db > 1.2 * measure_spreads_db(replace(settings, distortion_share=0))[1]


def test_a_pitch_shift_moves_the_harmonics_and_keeps_the_envelope():
    def compute_spectrum_db(pitch_hz):
        harmonics_hz = np.arange(pitch_hz, 7000, pitch_hz)
        phases = 2 * np.pi * harmonics_hz[:, None] * np.arange(4 * HOP) / SAMPLE_RATE
        samples = 1e5 / harmonics_hz @ np.sin(phases + harmonics_hz[:, None] ** 2)
        return torch.tensor(compute_mel(split_frames(samples))).float().mean(0)

    original_db, higher_db = compute_spectrum_db(220), compute_spectrum_db(220 * np.exp(0.06))
    shifted_db = VoiceShifter(0.06, 0).shift_voices(
        np.random.default_rng(0), original_db.expand(100, 1, BANDS)
    )[:, 0]
    harmonic_bands = slice(3, 14)
    changes_db = torch.cat([higher_db[None], shifted_db]) - original_db
    correlations = changes_db[:, harmonic_bands].corrcoef()[0, 1:].nan_to_num()
    assert correlations.max() > 0.6  # A higher pitch was drawn,
    assert correlations.min() < 0  # and a lower one.
    assert (shifted_db - original_db)[:, 28:].abs().max() < 0.5


def test_the_codebook_model_reproduces_its_record():
    record = load_built_in("speech-lite").records["BACK"]
    assert CodebookModel(record).pack_record() == record


def test_the_cohort_score_rises_where_a_device_makes_impostors_alike():
    embeddings = np.random.default_rng(0).normal(size=(200, 6, 2, 32))
    embeddings[:40, ..., 0] += 5  # The device of these groups.
    groups = EmbeddedGroups(embeddings, ~torch.eye(6, dtype=torch.bool).expand(200, 6, 6))
    cohort = fit_cohort(groups, Whitening(np.zeros(32), np.eye(32)), 16, 4, seed=0)
    units = embeddings[:, :, 0] / np.linalg.norm(embeddings[:, :, 0], axis=-1, keepdims=True)
    scores = np.sort(units @ cohort.T)[..., -4:].mean(axis=-1)
    cosines = (units[:, :3] * units[:, 3:]).sum(axis=-1)
    expected_rise = cosines[:40].mean() - cosines[40:].mean()
    assert scores[:40].mean() - scores[40:].mean() > expected_rise / 2


def test_resumed_training_equals_uninterrupted_training(tmp_path, monkeypatch):
    monkeypatch.setattr(optimizer, "_CHECKPOINT_STEPS", 3)

    def train_model(name, interrupted_step=None, worker_count=0):
        torch.manual_seed(0)
        model = torch.nn.Linear(4, 2)

        def draw_batch(rng, step):
            return torch.from_numpy(rng.random((8, 4), np.float32))

        def compute_loss(batch, step):
            if step == interrupted_step:
                raise KeyboardInterrupt
            return (model(batch) - 1).square().mean()

        options = {"step_count": 8, "learning_rate": 0.5, "weight_decay": 0.1, "seed": 0}
        optimizer.minimize_loss(
            model,
            draw_batch,
            compute_loss,
            worker_count=worker_count,
            checkpoint_path=tmp_path / name,
            progress=ignore_progress,
            **options,
        )
        return torch.nn.utils.parameters_to_vector(model.parameters())

    with pytest.raises(KeyboardInterrupt):
        train_model("resumed.pt", interrupted_step=5)
    expected = train_model("uninterrupted.pt")
    assert torch.equal(train_model("resumed.pt", interrupted_step=1), expected)
    assert torch.equal(train_model("parallel.pt", worker_count=1), expected)


def test_whitening_centers_embeddings_and_shrinks_a_dominant_direction():
    embeddings = 5 + np.random.default_rng(0).normal(size=(4000, 64)) * np.r_[4, np.ones(63)]
    center, matrix = fit_whitening(embeddings)
    whitened = (embeddings - center) @ matrix
    assert np.abs(whitened.mean(axis=0)).max() < 1e-9
    assert whitened.std(axis=0).max() < 1.25 * whitened.std(axis=0).min()


@torch.no_grad()
def test_quantized_spotter_matches_its_model(mel_db):
    torch.manual_seed(0)
    model = estimate_batch_norms(models.SpotterModel(LAYERS), mel_db)
    network = quantization.quantize_spotter(model, mel_db)
    actual = reference_spotter.Spotter(network).push(2 * mel_db[0].double().numpy() - 140)
    speech_logits, rows = (each[0].numpy() for each in model(mel_db))
    assert np.abs(actual[:, 0] / models.SPEECH_LOGIT_SCALE - speech_logits).max() < 0.25
    assert (actual[:, 1:] / ROW_LENGTH * rows).sum(axis=1).min() > 0.99


@torch.no_grad()
def test_quantized_encoder_matches_its_model(mel_db):
    torch.manual_seed(0)
    model = estimate_batch_norms(models.EncoderModel(LAYERS, has_frame_features=True), mel_db)
    rng = np.random.default_rng(0)
    whitening = Whitening(rng.normal(size=128), rng.normal(size=(128, 128)))
    network, frame_layer = quantization.quantize_encoder(model, mel_db, whitening, np.eye(128), 1)

    rows, activations = 2 * mel_db[0].double().numpy() - 140, model(mel_db)
    expected = (
        model.compute_embeddings(activations)[0].numpy() - whitening.center
    ) @ whitening.matrix
    actual = reference_encoder.compute_embedding(network, [rows])
    assert actual @ expected / np.linalg.norm(expected) > 0.99
    (outputs,) = reference_encoder.compute_outputs(network, [rows])
    features = reference_spotter.compute_frame_features(frame_layer, outputs) / ROW_LENGTH
    assert (features * model.compute_frame_features(activations)[0].numpy()).sum(1).mean() > 0.99


@torch.no_grad()
def test_a_loaded_network_keeps_its_outputs(mel_db):
    network = encoder_table.Network.unpack(load_built_in("0.1.0/encoder")[encoder_table.TAG])
    model = models.EncoderModel(get_layer_shapes(network), has_frame_features=False)
    load_network(model, network, torch.cat([mel_db, mel_db.flip(1)]))
    zeros = np.zeros(BANDS, np.int32)
    identity = Matrix(np.eye(BANDS, dtype=np.int8), zeros, zeros + 1)
    rows = 2 * mel_db[0].double().numpy() - 140
    (expected,) = reference_encoder.compute_outputs(replace(network, centering=identity), [rows])
    assert np.corrcoef(model(mel_db).flatten(), expected.ravel())[0, 1] > 0.98

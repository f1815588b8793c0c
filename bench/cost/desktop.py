"""pysv's C core beside desktop libraries, on one thread, in the lowest CPU time of several runs."""

import platform
import re
import time
from collections.abc import Callable
from pathlib import Path

import kaldi_native_fbank as kaldi
import librosa
import numpy as np
from dtaidistance import dtw_ndim
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from bench.cost import inputs
from bench.report import format_table
from pysv.audio import read_samples
from pysv.evaluation import read_dataset
from pysv.native import codebook
from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.params import BANDS, FRAME, HOP, SAMPLE_RATE

type Implementations = dict[str, Callable[[], object]]

CENTROID_COUNT = 32
SEEDS = range(5)


def _compute_cepstra_q7(samples: np.ndarray, count: int = inputs.CEPSTRUM_COUNT) -> np.ndarray:
    out = np.empty(((len(samples) - FRAME) // HOP + 1, count), np.int32)
    buffers = to_pointer(out, np.int32, None, count), allocate_scratch(lib.PYSV_MEL_SCRATCH)
    lib.pysv_compute_mfcc_frames(to_pointer(samples, np.int16, None), len(out), count, *buffers)
    return out


def _list_mfcc_implementations(samples: np.ndarray) -> Implementations:
    floats = np.float32(samples)
    sample_list, options = floats.tolist(), kaldi.MfccOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, "hamming"
    options.frame_opts.frame_length_ms, options.frame_opts.frame_shift_ms = 32, 16
    options.mel_opts.num_bins, options.num_ceps = BANDS, inputs.CEPSTRUM_COUNT
    shape = {"n_fft": FRAME, "hop_length": HOP, "n_mels": BANDS, "n_mfcc": inputs.CEPSTRUM_COUNT}
    return {
        "pysv": lambda: _compute_cepstra_q7(samples),
        "librosa": lambda: librosa.feature.mfcc(y=floats, sr=SAMPLE_RATE, center=False, **shape),
        "kaldi-native-fbank": lambda: kaldi.OnlineMfcc(options).accept_waveform(
            SAMPLE_RATE, sample_list
        ),
    }


def _list_kmeans_implementations(rows: np.ndarray) -> Implementations:
    """Both start from the same rows and run until no row changes its cluster."""
    floats, initial_centroids = np.float32(rows), []
    dimension = rows.shape[1]
    rows = np.pad(rows, [(0, 0), (0, -dimension % 4)])
    for seed in SEEDS:
        job = codebook.TrainingJob(rows, CENTROID_COUNT, seed)
        lib.pysv_init_random_centroids(job.struct)
        initial_centroids.append(np.float32(job.centroids[:, :dimension]))

    def make_peer(algorithm: str) -> Callable[[], list[KMeans]]:
        options = {"n_init": 1, "tol": 0, "algorithm": algorithm}
        return lambda: [
            KMeans(CENTROID_COUNT, init=each, **options).fit(floats) for each in initial_centroids
        ]

    return {
        "pysv": lambda: [
            codebook.train_codebook("kmeans", rows, CENTROID_COUNT, seed, 0) for seed in SEEDS
        ],
        "scikit-learn": make_peer("lloyd"),
        "scikit-learn (Elkan)": make_peer("elkan"),
    }


def _list_dtw_implementations(a: np.ndarray, b: np.ndarray) -> Implementations:
    def run_core() -> int:
        fields = {
            "a": codebook.to_row_pointer(a),
            "b": codebook.to_row_pointer(b),
            "width": a.shape[1],
        }
        alignment = ffi.new(
            "pysv_dtw_alignment_t *", fields | {"a_count": len(a), "b_count": len(b)}
        )
        return lib.pysv_run_dtw(
            alignment, allocate_scratch(lib.pysv_get_dtw_scratch_size(alignment))
        ).total

    x, y = a * 1.0, b * 1.0
    return {
        "pysv": run_core,
        "dtaidistance": lambda: dtw_ndim.distance_fast(x, y),
        "librosa": lambda: librosa.sequence.dtw(x.T, y.T, metric="sqeuclidean", backtrack=False),
    }


def _measure_min_times(runs: Implementations, round_count: int = 15) -> dict[str, float]:
    """The runs are interleaved, so that all see the same machine load."""
    min_times = dict.fromkeys(runs, np.inf)
    for _ in range(round_count):
        for name, run in runs.items():
            start = time.process_time()
            run()
            min_times[name] = min(min_times[name], time.process_time() - start)
    return min_times


def _get_processor_name() -> str:
    path = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", path.read_text()) if path.exists() else None
    return f"{match[1] if match else platform.processor()}, {platform.machine()}"


def measure_desktop(corpus: Path) -> dict[str, str]:
    dataset = read_dataset(corpus / "speech-long")
    recordings = [
        read_samples(load())
        for _, load in dataset.read_utterances(next(iter(dataset.models.values())))
    ]
    samples = np.concatenate(recordings)[: 48 * SAMPLE_RATE]
    rows = inputs.quantize_rows(
        _compute_cepstra_q7(samples, inputs.CEPSTRUM_COUNT + 1)[:, 1:] / 128
    )
    jobs = {
        "MFCC, 1 s": _list_mfcc_implementations(samples[:SAMPLE_RATE]),
        "MFCC, 48 s": _list_mfcc_implementations(samples),
        "K-means, 3,000x13": _list_kmeans_implementations(rows[:, :13]),
        "K-means, 3,000x20": _list_kmeans_implementations(rows),
        "DTW, 100x100": _list_dtw_implementations(rows[:100], rows[100:200]),
        "DTW, 500x500": _list_dtw_implementations(rows[:500], rows[500:1000]),
    }
    table = []
    for title, runs in jobs.items():
        with threadpool_limits(1):
            times = _measure_min_times(runs)
        own_time, peer = times.pop("pysv"), min(times, key=times.__getitem__)
        milliseconds = (f"{1000 * seconds:.3g}" for seconds in (own_time, times[peer]))
        table.append([title, peer, *milliseconds, f"{times[peer] / own_time:.1f}"])
    header = "Work", "Fastest peer", "pysv", "Peer", "Ratio"
    return {"desktop": f"{format_table(header, table)}\n\nOn {_get_processor_name()}."}

"""Time the Python API and the command line, on small and large inputs."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import pysv
from bench.report import format_table
from pysv.audio import open_audio, read_samples
from pysv.evaluation import read_dataset
from pysv.methods import METHODS
from pysv.params import SAMPLE_RATE

PYSV = [sys.executable, "-m", "pysv"]
TIMED_METHODS = "phrase", "speech", "phrase-lite", "speech-lite", "gmm-em"
# A child inherits its parent's peak memory, so a small parent starts the command.
_PEAK_MEMORY_SCRIPT = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""


def get_cpu_time() -> float:
    """Of this process and its finished children, in seconds."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure_min_time(
    function: Callable[..., object],
    *arguments: object,
    run_count: int = 2,
) -> float:
    durations = []
    for _ in range(run_count):
        start = get_cpu_time()
        function(*arguments)
        durations.append(get_cpu_time() - start)
    return min(durations)


def run_command(*command: object) -> bytes:
    """Exit status 1, a rejection, is not a failure."""
    process = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=False)
    if process.returncode not in (0, 1):
        raise RuntimeError(f"{command} exited with status {process.returncode}")
    return process.stdout


def _read_last_trial(directory: Path) -> list[np.ndarray]:
    """The enrollment utterances of the last target trial, followed by its probe."""
    dataset = read_dataset(directory)
    trial = [trial for trial in dataset.trials if trial.is_target][-1]
    names = [*dataset.models[trial.model], trial.utterance]
    samples = {name: read_samples(load()) for name, load in dataset.read_utterances(names)}
    return [samples[name] for name in names]


def _pad_tenfold(samples: np.ndarray) -> np.ndarray:
    noise = np.random.default_rng(0).normal(0, 2, 9 * len(samples) // 2).astype(np.int16)
    return np.concatenate([noise, samples, noise])


class InputFiles:
    """WAV files for each job, in `directory`."""

    def __init__(self, corpus: Path, directory: Path) -> None:
        self.directory, self._file_numbers = directory, count()
        *utterances, probe = _read_last_trial(corpus / "phrase")
        enrollment, long_probe = _read_last_trial(corpus / "speech-long")
        self.long_speech = np.resize(enrollment, 200 * SAMPLE_RATE)
        self._phrase_jobs = {
            "Enroll": self._write_files(*utterances),
            "Enroll x10": self._write_files(*map(_pad_tenfold, utterances)),
            "Verify": self._write_files(probe),
            "Verify x10": self._write_files(_pad_tenfold(probe)),
        }
        self._speech_jobs = {
            "Enroll": self._write_files(self.long_speech[: 20 * SAMPLE_RATE]),
            "Enroll x10": self._write_files(self.long_speech),
            "Verify": self._write_files(long_probe[: 3 * SAMPLE_RATE]),
            "Verify x10": self._write_files(long_probe),
        }

    def get_jobs(self, method: str) -> dict[str, list[Path]]:
        return self._phrase_jobs if METHODS[method].is_phrase else self._speech_jobs

    def write_profile(self, method: str) -> Path:
        path = self.directory / f"{method}.psv"
        pysv.save_profile(
            pysv.enroll(self.get_jobs(method)["Enroll"], method), path, overwrite=True
        )
        return path

    def _write_files(self, *recordings: np.ndarray) -> list[Path]:
        paths = [self.directory / f"{next(self._file_numbers)}.wav" for _ in recordings]
        for path, samples in zip(paths, recordings, strict=True):
            soundfile.write(path, samples, SAMPLE_RATE)
        return paths


@contextmanager
def _open_input_files(corpus: Path) -> Iterator[InputFiles]:
    with TemporaryDirectory() as directory:
        yield InputFiles(corpus, Path(directory))


def measure_latency(corpus: Path) -> dict[str, str]:
    """The CPU time of whole commands, beside the work that they cannot avoid."""
    with _open_input_files(corpus) as files:
        verify = [
            *PYSV,
            "verify",
            files.write_profile("phrase"),
            *files.get_jobs("phrase")["Verify"],
        ]
        verify_time = measure_min_time(run_command, *verify, run_count=5)
        sim_time = measure_min_time(run_command, *verify, "--engine", "sim")
    import_time = measure_min_time(run_command, sys.executable, "-c", "import numpy", run_count=5)
    directory = corpus / "speech"
    paths = {utterance.path for utterance in read_dataset(directory).utterances.values()}
    decoding_time = measure_min_time(
        lambda: [len(read_samples(open_audio(p))) for p in paths], run_count=1
    )
    evaluation_time = measure_min_time(
        run_command, *PYSV, "evaluate", directory, "--method", "speech", run_count=1
    )
    rows = [
        ("`verify`", f"{verify_time:.2f}", f"`import numpy`: {import_time:.2f}"),
        ("`verify --engine sim`", f"{sim_time:.2f}", ""),
        ("`evaluate`, `speech`", f"{evaluation_time:.1f}", f"Decoding: {decoding_time:.1f}"),
        ("`benchmark`", f"{measure_min_time(run_command, *PYSV, 'benchmark'):.1f}", ""),
        ("`selftest`", f"{measure_min_time(run_command, *PYSV, 'selftest'):.1f}", ""),
    ]
    return {"latency": format_table(["Command", "CPU seconds", "Baseline"], rows)}


def measure_long_input(corpus: Path) -> dict[str, str]:
    rows = []
    with _open_input_files(corpus) as files:
        path = files.directory / "hour.wav"
        with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
            for _ in range(3600 * SAMPLE_RATE // len(files.long_speech)):
                file.write(files.long_speech)
        commands = {
            f"`verify`, `{method}`": ["verify", files.write_profile(method), path]
            for method in ("speech", "speech-lite", "gmm-em")
        } | {"`check --plot`": ["check", path, "--plot", files.directory / "hour.png"]}
        for label, command in commands.items():
            start = get_cpu_time()
            peak_kib = int(run_command(sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *PYSV, *command))
            rows.append((label, f"{get_cpu_time() - start:.1f}", f"{peak_kib * 1.024e-3:.0f}"))
    return {"hour": format_table(["One hour of speech", "CPU seconds", "Peak MB"], rows)}


def _time_jobs(files: InputFiles, method: str) -> Iterator[str]:
    """For each job, the milliseconds of the API and of the command."""
    profile_path = files.write_profile(method)
    for job, paths in files.get_jobs(method).items():
        if job.startswith("Enroll"):
            api_time = measure_min_time(pysv.enroll, paths, method)
            command = ["enroll", files.directory / "new.psv", *paths, "--method", method, "--force"]
        else:
            api_time = measure_min_time(pysv.verify, pysv.load_profile(profile_path), *paths)
            command = ["verify", profile_path, *paths]
        durations = api_time, measure_min_time(run_command, *PYSV, *command)
        yield "/".join(f"{1000 * seconds:.{seconds < 0.01:d}f}" for seconds in durations)


def measure_interfaces(corpus: Path) -> dict[str, str]:
    with _open_input_files(corpus) as files:
        rows = [(f"`{method}`", *_time_jobs(files, method)) for method in TIMED_METHODS]
        return {"interfaces": format_table(["Method", *files.get_jobs("phrase")], rows)}

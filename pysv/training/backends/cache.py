"""Rendered episodes and their trials on disk, so that a fit can be resumed or repeated."""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from pysv.training.backends.episodes import Episode, Probe
from pysv.training.backends.trials import Trials

_SHARD_SIZE = 25  # Episodes: about 80 MB.


def load_or_render_episodes(
    draw_episode: Callable[[Generator], Episode], count: int, seed: int, directory: Path, key: str
) -> Iterator[Episode]:
    """Episode i depends only on `seed` and i. `key` describes all that `draw_episode` reads."""
    directory.mkdir(parents=True, exist_ok=True)
    digest = _compute_digest(f"{seed} {key}")
    for start in range(0, count, _SHARD_SIZE):
        stop = min(start + _SHARD_SIZE, count)
        path = directory / f"episodes-{digest}-{start:05}-{stop:05}.pickle"
        if not path.exists():
            episodes = (draw_episode(np.random.default_rng([seed, i])) for i in range(start, stop))
            rows = [(*episode[:-1], [*map(tuple, episode.probes)]) for episode in episodes]
            _save_atomically(path, rows)
        for group, families, enrollments, probes in pickle.loads(path.read_bytes()):
            yield Episode(group, families, enrollments, [Probe(*probe) for probe in probes])


def load_or_collect_trials(collect: Callable[[], Trials], directory: Path, key: str) -> Trials:
    """`key` describes all that `collect` reads."""
    path = directory / f"trials-{_compute_digest(key)}.pickle"
    if not path.exists():
        _save_atomically(path, vars(collect()))
    return Trials(**pickle.loads(path.read_bytes()))


def _compute_digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:12]


def _save_atomically(path: Path, value: object) -> None:
    partial_path = path.with_suffix(".partial")
    partial_path.write_bytes(pickle.dumps(value))
    partial_path.replace(path)

"""Spreading an evaluation over the cores."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from pysv.engines import Engine
from pysv.evaluation import Dataset, Trial, evaluate, parallel
from pysv.evaluation.dataset import Utterance
from pysv.session import Setup
from tests import clips


def run_in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_a_program_with_threads_is_not_forked():
    actual = run_in_thread(
        lambda: list(parallel.map_tasks(lambda n: (n, os.getpid()), range(4), 2))
    )
    assert actual == [(n, os.getpid()) for n in range(4)]


@pytest.mark.parametrize("engine", ["c", "float", "sim"])
def test_threads_give_the_scores_of_one_worker(engine):
    names = "owner-1", "owner-2", "other-1", "other-2"
    utterances = {name: Utterance(clips.get_path(name), name[:5]) for name in names}
    trials = [
        Trial(model, name, model[:5] == name[:5]) for model in names[::2] for name in names[1::2]
    ]
    data = Dataset(utterances, {name: (name,) for name in names[::2]}, trials)

    def compute_scores(workers):
        return evaluate(
            data, Setup.of("phrase-lite"), Engine(engine), workers=workers
        ).scores.tolist()

    assert run_in_thread(lambda: compute_scores(2)) == compute_scores(1)

"""`pysv benchmark`, and its count of the float reference's operations."""

import numpy as np
import pytest

from pysv.benchmark.operations import count_operations
from pysv.benchmark.trainers import DIMENSION, extract_rows, measure_training
from pysv.reference.models import em
from pysv.reference.models.gmm import compute_log_likelihoods, compute_variance_floor
from tests import clips
from tests.command import run_pysv


def test_the_command_counts_every_trainer_on_the_users_audio(tmp_path):
    options = "--size", 4, "--max-frames", 60, "--plot", tmp_path / "cost.svg", "--json"
    report = run_pysv("benchmark", clips.get_path("owner-1"), *options).json
    em_cost, *others = report["trainers"]
    assert [cost["trainer"] for cost in report["trainers"]] == ["em", "kmeans", "lbg", "vqit"]
    assert report["frames"] == 60
    assert em_cost["exponentials"] % (60 * 4) == 0 < em_cost["exponentials"]
    assert em_cost["instructions"] > others[0]["instructions"]
    for cost in report["trainers"]:
        assert cost["instructions"] < cost["cycles"] < 2 * cost["instructions"]
        assert cost["log_likelihood"] == pytest.approx(em_cost["log_likelihood"], rel=0.05)
    assert "K-means" in (tmp_path / "cost.svg").read_text()


def test_the_chips_em_matches_the_float_reference():
    rows = extract_rows([clips.load_audio("owner-1")])
    floats = rows[:, :DIMENSION] * 1.0
    floor = compute_variance_floor(floats)
    mixture, passes = em.train_em(floats, em.init_mixture(floats, 4, floor), floor)
    cost = measure_training("em", rows, 4, "cortex-m4")
    assert cost.passes == passes
    # Single precision, with 24 bits, against double.
    expected = compute_log_likelihoods(floats, mixture).mean()
    assert cost.log_likelihood == pytest.approx(expected, rel=1e-4)


def test_operations_are_counted_by_kind():
    counts = count_operations(lambda rows: np.exp(rows @ rows.T).sum(axis=1), np.ones((3, 5)))
    assert counts == {"multiplies": 45, "adds": 36 + 6, "exponentials": 9}


def test_bad_options_are_refused_before_anything_is_written(tmp_path):
    clip = clips.get_path("owner-1")
    run_pysv("benchmark", clip, "--size", 256).assert_refused("size is 256", "frames of speech")
    run_pysv("benchmark", "--plot", tmp_path / "cost.doc").assert_refused(".svg")
    assert not list(tmp_path.iterdir())

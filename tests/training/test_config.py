"""The recipe's configuration and its overrides."""

import json

import pytest

pytest.importorskip("torch")

from pysv.formats.weights import load_built_in
from pysv.training.config import list_built_in_configs, load_config
from pysv.training.runner import flatten_mapping
from pysv.training.weights_source import load_source


def get_settings(config):
    return dict(flatten_mapping(config.model_dump(mode="json")))


@pytest.mark.parametrize("name", list_built_in_configs())
def test_an_override_leaves_every_other_setting_unchanged(name):
    expected = get_settings(load_config(name))
    for key, value in expected.items():
        if value is not None and not key.endswith("."):  # TOML has no null, or bare empty key.
            assert get_settings(load_config(name, [f"{key}={json.dumps(value)}"])) == expected, key


def test_a_nested_override_keeps_the_defaults_of_its_stage():
    config = load_config("encoder", ["encoder.batches.augmentation.noise_share=0.9"])
    augmentation = config.encoder.batches.augmentation
    assert (augmentation.noise_share, augmentation.distortion_share) == (0.9, 0.15)


def test_weights_paths_are_relative_to_the_configuration(tmp_path):
    path = tmp_path / "my.toml"
    path.write_text('base = "encoder"\nreuse.SPOT = "a.psw"\nencoder.initial_weights = "b.psw"')
    config = load_config(str(path))
    assert config.reuse["SPOT"] == str(tmp_path / "a.psw")
    assert config.encoder.initial_weights == str(tmp_path / "b.psw")


def test_file_suffixes_may_be_upper_case(tmp_path):
    (tmp_path / "MY.PSW").write_bytes(load_built_in("speech-lite").data)
    (tmp_path / "MY.TOML").write_text('reuse.BACK = "MY.PSW"')
    source = load_config(str(tmp_path / "MY.TOML")).reuse["BACK"]
    assert load_source(source).id == load_built_in("speech-lite").id

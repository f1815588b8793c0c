import json
from dataclasses import replace

import pytest

import pysv
from pysv.files import save_calibration
from pysv.formats import records
from pysv.formats.identity import compute_identity
from pysv.formats.profile import MAGIC, Profile
from pysv.formats.weights import MAGIC as WEIGHTS_MAGIC
from pysv.formats.weights import Weights, load_built_in
from pysv.methods import METHODS
from pysv.native._core import ffi, lib
from pysv.params import FRONT_END
from pysv.session import Calibration, Policy, Setup
from pysv.status import PysvError, Refusal, Status
from pysv.tables.front_end import FRONT_END_ID, NEURAL_VAD_PATH, compute_front_end_id
from pysv.tables.map_adaptation import BACKGROUND
from tests import clips
from tests.command import run_pysv
from tests.weights import shift_thresholds

RELEASED = load_built_in("0.1.0/encoder")
UTTERANCES = [clips.get_path(f"owner-{number}") for number in (1, 2, 3)]
PROBE = clips.get_path("owner-4")
CALIBRATION = Calibration((-4.0, -3.0, -2.0, -1.25))


def flip_bit(record, offset):
    changed = bytearray(record)
    changed[offset] ^= 1
    return bytes(changed)


@pytest.mark.parametrize(
    ("method", "tag", "offset", "changes_extractor", "changes_backend"),
    [
        ("phrase", "CA01", 0, False, True),
        ("phrase", "FU01", 0, False, True),
        ("phrase", "TEMP", 0, False, True),  # A limit of the enrollment spread.
        ("phrase", "ENCO", -1, False, True),  # The cohort.
        ("phrase", "TEMP", 8, True, True),
        ("phrase", "SKET", 0, True, True),
        ("phrase", "ENCO", 1000, True, True),
        ("phrase", "CA02", 0, False, False),
        ("phrase", "BACK", 0, False, False),
        ("speech", "BACK", BACKGROUND.fields["codewords"][1], True, True),
        ("speech", "BACK", BACKGROUND.fields["importance_q6"][1], False, True),
        ("speech", "TEMP", 8, False, False),
    ],
)
def test_each_id_covers_its_part(method, tag, offset, changes_extractor, changes_backend):
    changed = RELEASED.replace_records({tag: flip_bit(RELEASED[tag], offset)})
    before, after = (each.get_identity(METHODS[method]) for each in (RELEASED, changed))
    assert (before.extractor != after.extractor) == changes_extractor
    assert (before.backend != after.backend) == changes_backend


@pytest.mark.parametrize("name", ["phrase", "speech", "phrase-lite", "speech-lite"])
def test_a_built_in_file_is_for_one_method_and_its_ids_are_current(name):
    weights = load_built_in(name)
    assert weights.methods == [METHODS[name]]
    expected = Weights.from_records(weights.records).get_identity(METHODS[name])
    assert weights.get_identity(METHODS[name]) == expected


def test_the_ids_cover_the_neural_vad():
    layers = json.loads(NEURAL_VAD_PATH.read_bytes())
    assert compute_front_end_id(layers) == FRONT_END_ID == lib.PYSV_FRONT_END_ID
    layers[0][1][0] += 1
    assert compute_front_end_id(layers) != FRONT_END_ID


def test_a_users_file_without_ids_keeps_its_profiles_under_a_new_backend():
    tagged = RELEASED.records | {"ENCO": flip_bit(RELEASED["ENCO"], 1000)}
    custom_weights = Weights(records.pack(WEIGHTS_MAGIC, tagged.items()))
    assert compute_identity(tagged, METHODS["phrase"]).extractor != custom_weights.id
    profile = pysv.enroll(UTTERANCES, weights=custom_weights)
    assert profile.weights_id == custom_weights.id
    assert pysv.verify(profile, PROBE, weights=shift_thresholds(Setup.of("phrase", custom_weights)))
    with pytest.raises(Refusal, match="weights"):
        pysv.verify(profile, PROBE)


def test_the_provenance_changes_no_id_and_no_flash_byte():
    plain = Weights.from_records(RELEASED.records)
    described = Weights(Weights.from_records(RELEASED.records, {"seed": 7}).data)
    assert (described.provenance, plain.provenance) == ({"seed": 7}, None)
    assert (described.runtime_data, described.id) == (plain.data, plain.id)


@pytest.mark.parametrize("engine", ["c", "float"])
def test_an_embedded_calibration_applies_only_to_its_backend(engine):
    setup = Setup.of("phrase-lite")
    other = replace(setup, weights=shift_thresholds(setup))
    profile = pysv.enroll(UTTERANCES[:2], "phrase-lite", engine=engine, calibration=CALIBRATION)
    # Adding a take under another back end must not relabel the calibration.
    profile = pysv.enroll(UTTERANCES[2:], add_to=profile, weights=other.weights)
    default = Calibration.unpack(other.weights["CA03"])
    for each, calibration in (setup, CALIBRATION), (other, default):
        session = pysv.Engine(engine).open_session(each)
        session.capture(clips.load_audio("owner-4"))
        assert session.verify(profile, Policy()).threshold == calibration.thresholds[3]


@pytest.mark.parametrize(
    ("method", "name"), [("phrase", "encoder"), ("phrase-lite", "phrase-lite")]
)
def test_a_calibration_of_an_earlier_release_selects_its_weights(method, name, tmp_path):
    weights, path = load_built_in(f"0.1.0/{name}"), tmp_path / "custom.cal"
    save_calibration(CALIBRATION, Setup.of(method, weights), path)
    assert f"{method} {weights.id:08x} mfcc calibrated 0 0 0 0".encode() in path.read_bytes()
    expected = pysv.enroll(UTTERANCES, method, weights=weights)
    expected_score = pysv.verify(expected, PROBE, weights=weights).score
    calibration = pysv.load_calibration(path, expected.setup())
    embedded = pysv.enroll(UTTERANCES, method, calibration=calibration)
    for decision in (
        pysv.verify(expected, PROBE, calibration=calibration),
        pysv.verify(embedded, PROBE),
    ):
        assert (decision.score, decision.threshold) == (expected_score, CALIBRATION.thresholds[3])
    with pytest.raises(PysvError, match="other weights"):
        pysv.load_calibration(path, Setup.of(method, shift_thresholds(Setup.of(method))))


@pytest.mark.parametrize(
    ("front_end", "expected"),
    [(FRONT_END - 1, Status.OLDER_FRONT_END), (FRONT_END + 1, Status.NEWER_FORMAT)],
)
def test_another_front_end_is_reported_as_older_or_newer(front_end, expected):
    (_, head), *other_records = records.unpack(
        MAGIC, pysv.enroll(UTTERANCES[0], "phrase-lite").data
    )
    data = records.pack(MAGIC, [("HEAD", bytes([head[0], front_end]) + head[2:]), *other_records])
    assert lib.pysv_profile_open(ffi.new("pysv_profile_t *"), data, len(data)) == expected
    with pytest.raises(Refusal) as caught:
        Profile.from_bytes(data)
    assert caught.value.status is expected


def test_inspect_describes_weights_and_calibrations(tmp_path):
    setup = Setup.of("phrase-lite")
    weights = setup.weights.replace_records({}, {"seed": 7, "data": {"name": "a\x1b[2J"}})
    (tmp_path / "custom.psw").write_bytes(weights.data)
    save_calibration(CALIBRATION, setup, tmp_path / "custom.cal")
    described = run_pysv("inspect", tmp_path / "custom.psw", "--json").json
    assert described["provenance"] == weights.provenance
    assert described["methods"]["phrase-lite"]["extractor_id"] == f"{setup.identity.extractor:08x}"
    text = run_pysv("inspect", tmp_path / "custom.psw").stdout
    assert "provenance seed" in text
    assert "\x1b" not in text
    described = run_pysv("inspect", tmp_path / "custom.cal", "--json").json
    assert described["backend_id"] == f"{setup.identity.backend:08x}"
    assert described["thresholds"]["0.01"] == CALIBRATION.thresholds[3]
    (tmp_path / "custom.psw").write_bytes(weights.data[:-1])
    run_pysv("inspect", tmp_path / "custom.psw").assert_refused("custom.psw", "damaged")

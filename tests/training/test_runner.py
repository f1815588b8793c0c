import pytest

from pysv.status import PysvError

pytest.importorskip("filelock")

from pysv.training.runner import StageResult, run_stage


def complete_stage():
    return StageResult({"ABCD": b"123"}, {"loss": 0.5})


def interrupt_stage():
    raise KeyboardInterrupt


@pytest.fixture
def directory(tmp_path):
    """The directory of an interrupted stage that left a checkpoint."""
    with pytest.raises(KeyboardInterrupt):
        run_stage(tmp_path / "stage", interrupt_stage, {"steps": 1}, {"TEMP": 7})
    (tmp_path / "stage" / "checkpoint").touch()
    return tmp_path / "stage"


def test_a_stage_resumes_from_its_checkpoint_and_runs_once(directory):
    first = run_stage(directory, complete_stage, {"steps": 1}, {"TEMP": 7})
    assert (directory / "checkpoint").exists()
    assert run_stage(directory, interrupt_stage, {"steps": 1}, {"TEMP": 7}) == first
    assert first.records == {"ABCD": b"123"}


def test_a_changed_setting_is_refused_and_keeps_the_checkpoint(directory):
    with pytest.raises(PysvError, match="steps = 1, not 2"):
        run_stage(directory, complete_stage, {"steps": 2}, {"TEMP": 8})
    assert (directory / "checkpoint").exists()


@pytest.mark.parametrize(("steps", "checksum", "redo"), [(1, 8, False), (2, 7, True)])
def test_a_changed_input_or_redo_discards_the_checkpoint(directory, steps, checksum, redo):
    run_stage(directory, complete_stage, {"steps": steps}, {"TEMP": checksum}, redo)
    assert not (directory / "checkpoint").exists()


def test_a_running_stage_is_locked(tmp_path):
    def run_again():
        return run_stage(tmp_path / "stage", complete_stage, {}, {})

    with pytest.raises(PysvError, match="another process"):
        run_stage(tmp_path / "stage", run_again, {}, {})

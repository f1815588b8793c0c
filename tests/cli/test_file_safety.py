"""A failed command changes no file, and overlapping updates of a profile lose nothing."""

import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import pysv
from pysv.transaction import Transaction
from tests import clips
from tests.command import COMMAND, ENVIRONMENT, run_pysv

EXPORT = ["export", "library", "--method=speech-lite", "--force"]


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def run_in(directory, arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, cwd=directory, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True, **options
    )


@pytest.fixture
def workspace(tmp_path, profile, monkeypatch):
    """A directory with an earlier output of each command."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(profile, "me.psv")
    assert run_pysv("export", "library", "--method=phrase-lite").exit_code == 0
    for name in ("owner-1", "owner-2", "other-1", "other-2"):
        os.makedirs(f"voices/{name[:5]}", exist_ok=True)
        shutil.copy(clips.get_path(name), f"voices/{name[:5]}")
    for name in ("scores", "plot.svg"):
        (tmp_path / name).write_text("earlier")
    return tmp_path


def test_an_export_that_exceeds_the_file_size_limit_changes_nothing(workspace):
    expected = read_tree(workspace)
    result = run_in(
        workspace,
        EXPORT,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (15000,) * 2),
    )
    assert (result.returncode, "too large" in result.stderr) == (2, True)
    assert read_tree(workspace) == expected


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    "arguments",
    [
        EXPORT,
        ["enroll", "me.psv", clips.get_path("owner-4"), "--add", "--json"],
        ["verify", "me.psv", clips.get_path("owner-4"), "--adapt"],
        ["edit", "me.psv", "--drop-take=1"],
        ["evaluate", "voices", "--method=phrase-lite", "--scores=scores"],
        ["check", clips.get_path("owner-4"), "--plot=plot.svg"],
        ["demo", "--save=new/clips"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_command_that_cannot_print_changes_nothing(workspace, arguments):
    expected = read_tree(workspace)
    with open("/dev/full", "w") as full_device:
        result = run_in(workspace, arguments, stdout=full_device)
    assert (result.returncode, result.stderr) == (2, "pysv: No space left on device\n")
    assert read_tree(workspace) == expected


@pytest.mark.parametrize("failing_index", range(7))
def test_a_failure_at_any_rename_is_rolled_back(tmp_path, monkeypatch, failing_index):
    for name in "abcd":
        (tmp_path / name).write_text(name)
    expected, calls = read_tree(tmp_path), iter(range(100))

    def rename_or_fail(source, target, rename=os.replace):
        if next(calls) == failing_index:
            raise OSError(5, "Input/output error")
        rename(source, target)

    monkeypatch.setattr(os, "rename", rename_or_fail)
    monkeypatch.setattr(os, "replace", rename_or_fail)
    transaction = Transaction()
    transaction.make_directory(tmp_path / "new")
    transaction.remove(tmp_path / "a")
    for name in ("b", "new/e", "c", "d"):
        transaction.write(tmp_path / name, b"changed")
    with pytest.raises(pysv.PysvError, match="Input/output"), transaction:
        pass
    assert read_tree(tmp_path) == expected


def test_overlapping_additions_keep_every_utterance(tmp_path, takes):
    run_pysv("enroll", tmp_path / "me.psv", *takes[:2], "--method=phrase-lite")
    command = [*COMMAND, "enroll", tmp_path / "me.psv", "--add"]
    os.mkfifo(tmp_path / "pipe")
    # Opening the pipe returns once the first run has read the profile and waits for its audio.
    with (
        subprocess.Popen([*command, tmp_path / "pipe"], env=ENVIRONMENT) as first,
        ThreadPoolExecutor() as pool,
        open(tmp_path / "pipe", "wb") as pipe,
    ):
        second = pool.submit(run_pysv, *command[len(COMMAND) :], takes[2])
        with pytest.raises(TimeoutError):
            second.result(timeout=0.3)
        pipe.write(clips.get_path("owner-4").read_bytes())
    assert (first.returncode, second.result().exit_code) == (0, 0)
    assert len(pysv.load_profile(tmp_path / "me.psv").takes) == 4
    assert sorted(os.listdir(tmp_path)) == ["me.psv", "pipe"]


def test_the_lock_of_a_dead_process_is_taken_over(workspace):
    script = "import os, pysv\nwith pysv.lock_file('me.psv'): os._exit(0)"
    subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, check=True)
    assert run_pysv("enroll", "me.psv", clips.get_path("owner-4"), "--add").exit_code == 0

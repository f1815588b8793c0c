import pytest

from tests import clips
from tests.command import run_pysv


@pytest.fixture(scope="session")
def takes():
    return [clips.get_path(f"owner-{number}") for number in (1, 2, 3)]


@pytest.fixture(scope="session")
def profile(tmp_path_factory, takes):
    """The demo's owner. No test may change the file."""
    path = tmp_path_factory.mktemp("profile") / "owner.psv"
    assert run_pysv("enroll", path, *takes, "--method", "phrase-lite").exit_code == 0
    return path

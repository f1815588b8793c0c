import pytest

from pysv.device.simulator import Simulator
from pysv.enrollment import enroll_with_session
from pysv.session import Setup
from tests import clips
from tests.device.common import TAKES, run_on_host


@pytest.fixture(scope="session")
def lite():
    return Setup.of("phrase-lite")


@pytest.fixture(scope="session")
def profile(lite):
    return run_on_host(enroll_with_session, lite, map(clips.load_audio, TAKES))


@pytest.fixture
def simulator(lite):
    return Simulator(lite, "cortex-m0plus")

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """The directory of real speech."""
    directory = Path(os.environ.get("PYSV_CORPUS", Path(__file__).parents[2] / "shared" / "corpus"))
    if not directory.is_dir():
        pytest.skip(f"no speech corpus at {directory}: set PYSV_CORPUS")
    return directory

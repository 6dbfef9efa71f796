import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real predictions with published values, which lies beside the checkout."""
    if not REFERENCE_DATA.is_dir():
        (pytest.fail if os.environ.get("OFFDIAG_NO_SKIPS") else pytest.skip)("the reference data is absent")
    return REFERENCE_DATA

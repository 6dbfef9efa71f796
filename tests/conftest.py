import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.slow_rules import is_slow, is_slow_file

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real predictions with published values, which lies beside the checkout."""
    if not REFERENCE_DATA.is_dir():
        pytest.skip("the reference data is absent")
    return REFERENCE_DATA


def pytest_ignore_collect(collection_path, config):
    # None leaves the decision to pytest, whereas False would overrule its --ignore.
    return True if config.option.markexpr == "not slow" and is_slow_file(collection_path) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(is_slow, items):
        item.add_marker(pytest.mark.slow)


def _refuse_skip(report):
    if report.skipped and os.environ.get("OFFDIAG_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))

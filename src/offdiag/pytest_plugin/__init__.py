"""The `offdiag` fixture.

Pytest loads this in every run, of any project. So it imports the library only once a test needs it, and uses nothing
that pytest 6.2 or pluggy 0.13 lacks.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from offdiag.pytest_plugin.summary import Summary, accepted_by, lines_of

if TYPE_CHECKING:
    from offdiag.pytest_plugin.checker import Checker


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("offdiag", "classifier gates")
    group.addoption(
        "--offdiag-update",
        action="store_true",
        help="Save the current predictions as the baselines that delta() and broken rules compare with.",
    )
    group.addoption("--offdiag-allow-inconclusive", action="store_true", help="Pass a miss that noise could explain.")
    group.addoption("--offdiag-markdown", metavar="FILE", help="Also write the summary table here, as Markdown.")


def pytest_configure(config: pytest.Config) -> None:
    # Under pytest-xdist only the controller sees every test's report.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Summary(config), "offdiag-summary")


# The older kind of wrapper, since pluggy knows `wrapper=True` only from 1.1.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    for name, entries in (("offdiag", lines_of(item)), ("offdiag_accepted", accepted_by(item))):
        if entries and outcome.excinfo is None:
            # A report's attributes travel with it from a worker to the controller.
            vars(outcome.get_result())[name] = entries.copy()
            entries.clear()


@pytest.fixture
def offdiag(request: pytest.FixtureRequest) -> Checker:
    """Holds predictions to rules: `offdiag.check(y_true, y_pred, require="f1_macro >= 0.8")`."""
    from offdiag.pytest_plugin.checker import Checker

    return Checker(request.node)

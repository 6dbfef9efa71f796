"""The plugin under the old releases of pytest and pluggy that `make old-pytest` installs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import pluggy, pytest

def test_unrelated():
    assert pytest.__version__.startswith("{release}") and pluggy.__version__ < "1.1"

class TestModel:
    def test_gate(self, offdiag):
        offdiag.check([0, 1] * 50, [0, 1] * 50, require=["accuracy >= 0.9", "delta(accuracy) >= 0"])

def test_miss(offdiag):
    offdiag.check([0, 1] * 50, [0, 0] * 50, require="accuracy >= 0.9")
"""


@pytest.mark.parametrize("release", ["6.2", "7.2"])
def test_the_plugin_works_and_its_baselines_suit_the_newest_pytest(release, tmp_path):
    folder = Path(sys.prefix, "old-pytest", release)
    if not folder.is_dir():
        pytest.skip("run `make old-pytest`")
    (tmp_path / "test_gate.py").write_text(TESTS.format(release=release))

    def run(*flags, first_on_path=()):
        path = os.pathsep.join(filter(None, [*first_on_path, os.environ.get("PYTHONPATH")]))
        # The other plugins here need a newer pytest. `-p` loads ours by its entry point all the same.
        environment = os.environ | {"PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-m", "pytest", "-p", "offdiag", *flags]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert "1 failed, 2 passed" in run("--offdiag-update", "--offdiag-markdown=gates.md", first_on_path=[str(folder)])
    table = (tmp_path / "gates.md").read_text()
    assert "test_gate.py::TestModel::test_gate | pass |" in table
    assert "test_gate.py::test_miss | fail |" in table
    assert "1 passed, 2 deselected" in run("-k", "TestModel")
